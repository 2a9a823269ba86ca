//! Tests that the README and reports/h100 match the stored runs, and that tables are inserted correctly.

use std::{fs, path::Path};

use ulpscope::{report::insert_run_tables, results::Run};

use crate::program::{Program, get_repository_root};

fn list_files(directory: &Path) -> Vec<std::path::PathBuf> {
    glob::glob(&format!("{}/**/*.*", glob::Pattern::escape(directory.to_str().unwrap()))).unwrap().flatten().collect()
}

#[test]
fn the_readme_table_matches_the_published_run() {
    let (readme, run) = (
        fs::read_to_string(get_repository_root().join("README.md")),
        Run::load(&get_repository_root().join("reports/h100")),
    );
    let readme = readme.unwrap();
    assert_eq!(insert_run_tables(&readme, &run.unwrap()).unwrap(), readme, "run `reports/remake pages`");
}

#[test]
fn a_single_zero_at_the_underflow_threshold_is_not_marked_as_flushing() {
    let run = Run::load(&get_repository_root().join("reports/h100")).unwrap();
    for (selection, is_flush_expected) in
        [("exp f32 fast", false), ("sin f32 fast", true), ("erfc bf16 fastmath", true)]
    {
        let table =
            insert_run_tables(&format!("<!-- ulpscope table: {selection} --><!-- end of ulpscope table -->"), &run);
        assert_eq!(table.unwrap().contains("† |"), is_flush_expected, "{selection}");
    }
}

#[test]
fn the_published_pages_match_their_results_and_size_limit() {
    let (program, published) = (Program::without_gpu(), get_repository_root().join("reports/h100"));
    let (published_files, mut bytes) = (list_files(&published), 0);
    let copy = |file: &Path| format!("h100/{}", file.strip_prefix(&published).unwrap().display());
    for file in &published_files {
        bytes += file.metadata().unwrap().len();
        if file.extension().is_some_and(|kind| kind == "json" || kind == "gz" || kind == "cuh") {
            program.write(&copy(file), fs::read(file).unwrap());
        }
    }
    assert!(bytes < 15 << 20, "{bytes}");
    crate::report::assert_links_resolve(&published);
    let front_page = fs::read_to_string(published.join("README.md")).unwrap();
    assert!(front_page.lines().count() <= 40 && !front_page.contains("\n|"), "the front page must fit two screens");
    program.run_for_text("report h100", 0);
    for page in ["README.md", "kernels/README.md", "ops/exp.md", "topics/switches.md", "plots/overview.svg"]
        .map(|name| published.join(name))
    {
        assert!(
            program.read(&copy(&page)) == fs::read_to_string(&page).unwrap(),
            "{page:?}: run `reports/remake pages`"
        );
    }
}

#[test]
fn inserting_a_table_preserves_the_rest_of_the_file() {
    let program = Program::without_gpu();
    program.measure_rows("--ops sqrt,exp --paths host,generated --range 1..1.001 --out run");
    let page = |selection: &str, body: &str| {
        format!("\u{feff}# Mine\r\n<!-- ulpscope table: {selection} -->{body}<!-- end of ulpscope table -->\r\nThe end")
    };
    program.write("mine.md", page("sqrt f32 host", "\r\nold\r\n"));
    program.run_for_text("report run --tables-in mine.md", 0);
    let filled = program.read("mine.md");
    assert!(filled.starts_with("\u{feff}# Mine\r\n") && filled.ends_with("-->\r\nThe end"), "{filled}");
    assert!(
        filled.contains("| sqrt on 1..1.001 | 0.5000 |\r\n") && !filled.contains("old") && !filled.contains("| exp"),
        "{filled}"
    );

    assert!(filled.contains("Emulated run:"), "{filled}");

    let code_examples =
        format!("\n\n```\n{}\n```\nWrite `<!-- ulpscope table: OPS -->`.\n", page("exp f32 host", "\nmine\n"));
    program.write("mine.md", page("core f32 host", "") + &code_examples);
    program.run_for_text("report run --tables-in mine.md", 0);
    let filled = program.read("mine.md");
    assert!(
        filled.ends_with(&code_examples) && filled.contains("| sqrt on") && filled.contains("| exp on"),
        "{filled}"
    );

    let invalid_cases = [
        ("<!-- ulpscope table: exp f32 host -->\nmine".to_string() + &code_examples, "lacks its"),
        (page("log f32 host", ""), "no log f32"),
        (page("exp f32 fast", ""), "no path fast"),
        (page("exp", ""), "write ops, a dtype and paths"),
        ("<!-- ulpscope table: exp f32 host -->\nmine".into(), "lacks its"),
        ("mine".into(), "no table marker"),
    ];
    for (text, cause) in invalid_cases {
        program.write("mine.md", &text);
        let outcome = program.run("report run --tables-in mine.md");
        assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{}", outcome.stderr);
        assert_eq!(program.read("mine.md"), text);
    }
}

#[test]
fn a_mistyped_table_marker_is_an_error_that_names_the_line() {
    let program = Program::without_gpu();
    program.measure_rows("--ops exp --paths host,generated --range 1..1.001 --out run");
    let (opening, closing) = ("<!-- ulpscope table: exp f32 host -->", "<!-- end of ulpscope table -->");
    let cases = [
        (format!("{opening}\n\n# Chapter\n\n<!-- ulpscope table exp f32 host -->\n{closing}"), "line 5: malformed"),
        (format!("{opening}\nText\n<!-- ulpscop table: exp f32 host -->\n{closing}"), "line 3: the table"),
        (format!("{opening}\n\nFirst\n\nSecond\n{closing}"), "line 5: the table"),
        (format!("{opening}\n\n# Chapter\n{closing}"), "line 3: the table"),
        (format!("{opening}\n{closing}\n{closing}"), "line 3: no <!--"),
    ];
    for (text, cause) in cases {
        program.write("mine.md", &text);
        let outcome = program.run("report run --tables-in mine.md");
        assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{}", outcome.stderr);
        assert_eq!(program.read("mine.md"), text);
    }
}

#[test]
fn a_table_keeps_the_indentation_of_its_marker() {
    let program = Program::without_gpu();
    program.measure_rows("--ops exp --paths host,generated --range 1..1.001 --out run");
    for (first_line, prefix) in [("- item\n\n  ", "  "), ("10. ", "    "), ("> ", "> ")] {
        let markers = format!("<!-- ulpscope table: exp f32 host -->\n{prefix}<!-- end of ulpscope table -->\n");
        program.write("mine.md", format!("{first_line}{markers}"));
        let [filled, refilled] = [(); 2].map(|()| {
            program.run_for_text("report run --tables-in mine.md", 0);
            program.read("mine.md")
        });
        assert_eq!(filled, refilled);
        let (_, body) = filled.split_once("-->\n").unwrap();
        assert!(body.contains(&format!("\n{prefix}| exp")), "{filled}");
        assert!(body.lines().all(|line| line.starts_with(prefix) || line == prefix.trim_end()), "{filled}");
    }
}
