//! Tests the terminal's output and the report's pages. `ULPSCOPE_UPDATE_SNAPSHOTS=1` rewrites tests/snapshots.

use std::{fs, path::Path};

use serde_json::{Value, json};
use ulpscope::results::Run;

use crate::program::Program;

fn assert_snapshot_matches(name: &str, actual: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots").join(name);
    if std::env::var_os("ULPSCOPE_UPDATE_SNAPSHOTS").is_some() {
        fs::write(&file, actual).unwrap();
    }
    let expected = fs::read_to_string(&file).unwrap();
    let difference = actual.lines().zip(expected.lines()).find(|(actual, expected)| actual != expected);
    assert!(actual == expected, "{name} differs, first at {difference:#?}; ULPSCOPE_UPDATE_SNAPSHOTS=1 rewrites it");
}

/// Writes the rows of tests/data/report-run that `is_selected` accepts, given a label such as `exp f32 fast`, to run/.
fn copy_stored_rows(program: &Program, is_selected: impl Fn(&str) -> bool) {
    let mut run = Run::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/report-run")).unwrap();
    run.rows.retain(|row| is_selected(&row.label()));
    program.write("run/results.json", run.to_json());
}

/// Asserts that each link and image in the Markdown files under `directory` has a target, anchors included.
pub fn assert_links_resolve(directory: &Path) {
    let pattern = format!("{}/**/*.md", glob::Pattern::escape(directory.to_str().unwrap()));
    let mut link_count = 0;
    for page in glob::glob(&pattern).unwrap().flatten() {
        let text = fs::read_to_string(&page).unwrap();
        for event in pulldown_cmark::Parser::new(&text) {
            use pulldown_cmark::{Event::Start, Tag};
            let (Start(Tag::Link { dest_url, .. }) | Start(Tag::Image { dest_url, .. })) = event else { continue };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = |line: &str| {
                let heading = line.strip_prefix("## ").unwrap_or_default().replace(' ', "-");
                heading.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).eq(anchor.chars())
            };
            assert!(target.exists(), "{page:?} links to {dest_url}");
            assert!(anchor.is_empty() || fs::read_to_string(&target).unwrap().lines().any(has_anchor), "{dest_url}");
            link_count += 1;
        }
    }
    assert!(link_count > 0);
}

#[test]
fn terminal_output_matches_its_snapshots() {
    let program = Program::without_gpu();
    copy_stored_rows(&program, |label| {
        let has_problem = ["exp f32 ", "gelu bf16 ", "pow f32 "].iter().any(|prefix| label.starts_with(prefix));
        has_problem
            && [" precise", " fast", " fastmath", " libdevice", " generated"].iter().any(|path| label.ends_with(path))
    });
    let text = program.run_for_text("report run", 0);
    assert!(text.lines().all(|line| line.chars().count() <= 100));
    assert!(!text.contains("x = -103.97208"), "a zero with an error of half an ULP needs no remark");
    assert_snapshot_matches("terminal.txt", &text);
    let quiet = program.run("report run --quiet");
    assert_eq!(quiet.stderr, "");
    assert_snapshot_matches("terminal-quiet.txt", &quiet.stdout);
    assert_links_resolve(&program.path("run"));
}

#[test]
fn pages_and_plots_match_their_snapshots() {
    let program = Program::without_gpu();
    copy_stored_rows(&program, |_| true);
    program.run_for_text("report run", 0);
    for file in
        ["README.md", "ops/gelu.md", "topics/summary.md", "plots/exp-f32-speed.svg", "plots/gelu-bf16-errors.svg"]
    {
        assert_snapshot_matches(&file.replace('/', "-"), &program.read(&format!("run/{file}")));
    }
    assert!(program.path("run/plots/pow-f32-heat-map.svg").exists());
    assert_links_resolve(&program.path("run"));

    copy_stored_rows(&program, |label| label == "exp f32 precise");
    program.run_for_text("report run", 0);
    assert!(!program.path("run/topics/summary.md").exists() && !program.path("run/ops/gelu.md").exists());
}

#[test]
fn the_legend_explains_only_the_marks_that_appear() {
    let program = Program::without_gpu();
    for (label, expected) in
        [("gelu bf16 generated", [false; 2]), ("gelu bf16 precise", [false, true]), ("div f32 precise", [true, false])]
    {
        copy_stored_rows(&program, |other| other == label);
        let text = program.run_for_text("report run", 0);
        for output in [text.replace('\n', " "), program.read("run/README.md")] {
            assert_eq!(["≥ marks", "† marks"].map(|entry| output.contains(entry)), expected, "{output}");
            assert!(!output.contains("Static instructions"));
        }
    }
}

#[test]
fn color_appears_only_where_the_environment_allows_it() {
    let mut program = Program::without_gpu();
    copy_stored_rows(&program, |label| label == "exp f32 precise");
    let plain = program.run_for_text("report run", 0);
    program.env.push(("CLICOLOR_FORCE", "1".into()));
    let colored = program.run_for_text("report run", 0);
    assert!(colored.contains("\u{1b}[32m  Verdict") && !plain.contains('\u{1b}'));
    assert_eq!(anstream::adapter::strip_str(&colored).to_string(), plain);
    assert!(!program.run_for_text("report run --json", 0).contains('\u{1b}'));
    program.env.push(("NO_COLOR", "1".into()));
    assert_eq!(program.run_for_text("report run", 0), plain);
}

#[test]
fn wrong_zeros_and_classes_are_shown_with_an_input() {
    let program = Program::without_gpu();
    let compare = |options: &str| {
        let text = program.run_for_text(&format!("compare {options} --dtype f16 --paths k --no-timing"), 0);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let text = compare("abs --kernel k=cuda:x --range 0..1");
    assert!(text.contains("k gives a zero of the wrong sign at x = -0 (-0x0p+0), where it gives -0."), "{text}");
    let text = compare("hypot --kernel 'k=cuda:hsqrt(x * x + y * y)' --range 300,1..1.002");
    assert!(text.contains("wrongly gives inf for y in 1..1.0019531 (all 3 inputs)"), "{text}");
    let text = compare("hypot --kernel 'k=cuda:hsqrt(x * x + y * y)' --range 300..300.25,1..1.002");
    assert!(
        text.contains("gives the wrong class on 6 inputs, as at x = 300, y = 1 (0x1.2cp+8 0x1p+0), where it gives inf"),
        "{text}"
    );

    // exp(x) is below the smallest subnormal here, so 0 is within 1 ULP.
    let text = compare("exp --kernel 'k=cuda:x - x' --range -17.3..-16.7");
    assert!(!text.contains("gives 0") && !text.contains("wrongly") && !text.contains("<0.01%"), "{text}");
    let text = compare("exp --kernel 'k=cuda:x - x' --range -12..-11");
    assert!(text.contains("gives 0 in place of a nonzero result for x in -12..-11"), "{text}");
}

#[test]
fn a_profile_agrees_with_an_exhaustive_sweep_of_its_range() {
    let program = Program::without_gpu();
    let options = "sin --dtype f16 --paths precise,libdevice-fast --tolerance torch";
    let rows = program.measure_rows(options);
    for (row, expected) in rows.iter().zip(program.measure_rows(&format!("{options} --range -4..4"))) {
        let (profile, get_number) = (&row["profile"], |value: &Value| value.as_f64().unwrap());
        assert_eq!((&profile["inputs"], &profile["exhaustive"]), (&expected["inputs"], &json!(true)));
        for field in ["max_ulp", "max_abs"] {
            assert!((get_number(&profile[field]) / get_number(&expected[field]) - 1.0).abs() < 1e-5, "{field}");
        }
        assert_eq!(get_number(&profile["max_tolerance_ratio"]) <= 1.0, expected["tolerance_failures"] == 0);
    }
}

#[test]
fn a_profile_locates_an_error_and_keeps_its_sign() {
    let program = Program::without_gpu();
    let find_cells = |values: &Value, is_selected: &dyn Fn(&Value) -> bool| -> Vec<usize> {
        values
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
            .filter(|(_, value)| is_selected(value))
            .map(|cell| cell.0)
            .collect()
    };
    let kernel = "k=cuda:x > 3.875f ? sqrtf(-x) : x < -3.75f ? -x - 0.5f : fabsf(x)";
    let row = &program.measure_rows(&format!("abs --kernel '{kernel}' --paths k --samples 2^12 --out curve"))[0];
    let cells = &row["profile"]["cells"];
    assert_eq!(find_cells(&cells["max_signed_ulp"], &|value| value.as_f64().is_some_and(|ulps| ulps < 0.0)), [0, 1]);
    assert_eq!(find_cells(&cells["max_abs"], &|value| value == 0.5), [0, 1]);
    assert_eq!(find_cells(&cells["max_abs"], &Value::is_null), [63]);
    assert!(row["profile"]["max_tolerance_ratio"] == "inf" && program.read("curve/README.md").contains("| no path |"));

    let kernel = "k=cuda:x > 3.6667f && y < -3.6667f ? 0.0f : hypotf(x, y)";
    let row = &program.measure_rows(&format!("hypot --kernel '{kernel}' --paths k --samples 2^14"))[0];
    assert_eq!(find_cells(&row["profile"]["cells"]["max_ulp"], &|value| value.as_f64().unwrap() > 100.0), [23]);
}

#[test]
fn shards_merge_into_the_profile_of_the_whole_run() {
    let program = Program::without_gpu();
    let whole = program.measure_rows("exp --paths host --samples 2^12");
    for index in [1, 2] {
        program.measure_rows(&format!("exp --paths host --samples 2^12 --shard {index}/2 --out part{index}"));
    }
    let merged = program.run_for_json("report part2 part1 --out whole", 0);
    assert!(whole[0]["profile"].is_object() && merged["rows"][0]["profile"] == whole[0]["profile"]);
}

#[test]
fn a_compact_run_keeps_every_value_and_replaces_only_its_own_files() {
    let program = Program::without_gpu();
    copy_stored_rows(&program, |label| label.starts_with("exp f32 "));
    let expected = program.run_for_json("report run", 0);
    let list_files =
        || ["results.json", "results.csv", "results.json.gz"].map(|name| program.path("run").join(name).exists());
    for command in ["report run --compact", "report run", "report run/results.json.gz"] {
        assert_eq!((program.run_for_json(command, 0), list_files()), (expected.clone(), [false, false, true]));
        assert_links_resolve(&program.path("run"));
    }
    let compare = "compare exp --paths host --samples 100 --out run";
    assert!(program.run(compare).stderr.contains("already contains results"));
    program.run_for_text(&format!("{compare} --overwrite"), 0);
    assert_eq!(list_files(), [true, true, false]);

    program.write("run/results.json.gz", "mine");
    assert!(program.run("report run --compact").stderr.contains("did not write"));
    assert!(program.run("check run/results.json.gz --against cuda").stderr.contains("cannot read"));
    assert_eq!((program.read("run/results.json.gz").as_str(), list_files()), ("mine", [true; 3]));
}

#[test]
fn stored_diffs_become_a_table_that_the_front_page_links() {
    let program = Program::without_gpu();
    let command = "diff --ops sqrt,cbrt,sin --dtype f16 --paths precise,libdevice-fast --range 1..4 --no-timing";
    let failed = program.run(command);
    assert!(failed.status == 2 && failed.stderr.contains("error: cbrt f16"), "{}", failed.stderr);
    assert!(failed.stdout.contains("sin f16"), "{}", failed.stdout);
    let outcome = program.run(&format!("{command} --skip-unavailable --json"));
    assert!(outcome.stderr.contains("Skipped cbrt f16"), "{}", outcome.stderr);
    copy_stored_rows(&program, |_| true);
    program.write("run/diffs/half.json", outcome.stdout);
    program.run_for_text("report run", 0);
    assert!(program.read("run/README.md").contains("(topics/precise-against-libdevice-fast.md)"));
    assert_snapshot_matches("topics-diffs.md", &program.read("run/topics/precise-against-libdevice-fast.md"));
}

#[test]
fn a_search_result_is_larger_only_if_it_exceeds_every_published_input() {
    let program = Program::without_gpu();
    copy_stored_rows(&program, |label| label == "exp f32 precise");
    for (errors, expected) in
        [(&["1.9"][..], "| larger |"), (&["1.9", "1.93099"], "| equal |"), (&["2", "1.9"], "| 96.5% of it |")]
    {
        let lines: String = errors.iter().flat_map(|error| ["exp,f32,", error, "\n"]).collect();
        program.write("records.csv", format!("op,dtype,measured_ulp\n{lines}"));
        program.run_for_text("report run --records records.csv", 0);
        assert!(program.read("run/README.md").contains(expected), "{expected}");
    }
}

#[test]
fn a_record_is_the_largest_error_of_the_nested_run_and_its_parent() {
    let program = Program::without_gpu();
    copy_stored_rows(&program, |label| label == "exp f32 precise");
    program.write("records.csv", "op,dtype,measured_ulp\nexp,f32,1.93099\n");
    program.measure_rows("--ops exp --paths precise --range 1..1.001 --records records.csv --out run/records");
    program.run_for_text("report run", 0);
    assert!(program.read("run/README.md").contains("| equal |"));
}

#[test]
fn paths_with_one_largest_error_tie_in_the_verdict() {
    let command = "compare gelu --dtype bf16 --paths precise,fastmath --no-timing --quiet";
    let verdict = Program::without_gpu().run_for_text(command, 0);
    assert!(verdict.contains("precise and fastmath tie for most accurate"), "{verdict}");
}

#[test]
fn casts_are_judged_by_correct_rounding_in_each_mode() {
    let program = Program::without_gpu();
    for (name, modes) in [("nearest", ""), ("truncated", "--rounding toward-zero")] {
        let kernel = "--kernel 'mine=cuda:__float2bfloat16_rz(x)' --paths precise,mine";
        program.measure_rows(&format!("cast --out-dtype bf16 {kernel} --range 1..1.03 {modes} --out {name}"));
    }
    assert_snapshot_matches(
        "terminal-casts.txt",
        program.run_for_text("report nearest truncated --out run", 0).split_once("\n\n").unwrap().1,
    );
    let page = program.read("run/README.md");
    assert!(
        page.contains("| correctly rounded | precise |") && page.contains("| correctly rounded | precise, mine |"),
        "{page}"
    );
    assert!(page.contains("| a truncation |") && !page.contains("of tolerance"), "{page}");
    assert_links_resolve(&program.path("run"));
}
