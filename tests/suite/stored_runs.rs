//! Tests `report`, `check` and `diff` on runs that were measured without a GPU.

use serde_json::{Value, json};

use crate::program::Program;

const SMALL_RUN_OPTIONS: &str = "--ops exp,log --samples 5000";

fn copy_and_edit_run(program: &Program, from: &str, to: &str, edit: impl FnOnce(&mut Value)) {
    let mut run: Value = serde_json::from_str(&program.read(&format!("{from}/results.json"))).unwrap();
    edit(&mut run);
    program.write(&format!("{to}/results.json"), run.to_string());
}

#[test]
fn an_emulated_run_is_labeled_and_round_trips() {
    let program = Program::without_gpu();
    let table = program.run_for_text(&format!("compare {SMALL_RUN_OPTIONS} --out run"), 0);
    assert!(
        table.starts_with("Emulated run:")
            && table.contains('≥')
            && table.lines().all(|line| line.chars().count() <= 100),
        "{table}"
    );
    let (results_json, page) = (program.read("run/results.json"), program.read("run/README.md"));
    assert_eq!(program.run_for_text("report run --json", 0), results_json);
    assert_eq!(program.run_for_text("report run --out copy", 0), table);
    assert_eq!(program.read("copy/README.md"), page);
    assert_eq!(program.read("run/results.csv").lines().count(), 9);
    assert!(std::fs::read(program.path("run/results.parquet")).unwrap().starts_with(b"PAR1"));
    assert!(program.read("run/plots/log-f32-binades.svg").contains("max ULP"));

    program.run_for_text("compare --ops cbrt --paths generated --out run --overwrite", 2);
    assert_eq!(program.read("run/results.json"), results_json);
    program.write("run/plots/mine.svg", "<svg/>");
    program.measure_rows("--ops sqrt --samples 100 --out run --overwrite");
    assert!(program.path("run/plots/mine.svg").exists() && !program.path("run/plots/log-f32-binades.svg").exists());
    assert_eq!(program.run_for_json("report run copy copy", 0)["rows"].as_array().unwrap().len(), 12);
}

#[test]
fn user_supplied_text_is_escaped() {
    let program = Program::without_gpu();
    program.measure_rows("--define 'my_op=-select(x<0,x*x,2*x*y)' --paths host --samples 100 --out run");
    assert!(program.read("run/README.md").contains("`-select(x<0,x*x,2*x*y)`"));
    assert!(program.read("run/results.csv").contains("\"'-select(x<0,x*x,2*x*y)\""));

    copy_and_edit_run(&program, "run", "odd", |run| {
        (run["rows"][0]["op"], run["rows"][0]["path"]) = (json!("../<b>|"), json!("<script>&\u{1b}[2J"))
    });
    assert!(!program.run_for_text("report odd", 0).contains('\u{1b}'));
    assert!(program.read("odd/README.md").contains(r"\<script\>\&") && !program.read("odd/README.md").contains("<b>"));
    assert!(program.read("odd/plots/----b---f32-binades.svg").contains("&lt;script&gt;&amp;"));
}

#[test]
fn a_baseline_check_fails_on_regressions_and_incomparable_rows() {
    let program = Program::without_gpu();
    program.measure_rows(&format!("{SMALL_RUN_OPTIONS} --out base"));
    program.measure_rows(&format!("{SMALL_RUN_OPTIONS} --seed 1 --out reseeded"));
    program.measure_rows("--ops exp --samples 5000 --out fewer");
    copy_and_edit_run(&program, "base", "worse", |run| run["rows"][0]["max_ulp"] = json!(3.5));
    copy_and_edit_run(&program, "base", "wider", |run| {
        let row = &mut run["rows"][0];
        (row["max_abs"], row["max_rel"], row["max_distance"]) = (json!(1e36), json!(0.25), json!(9));
    });
    copy_and_edit_run(&program, "base", "cut", |run| run["complete"] = json!(false));
    program.run_for_text("check base --against base", 0);
    program.run_for_text("check base --against worse", 0);
    let causes = [
        ("worse", "max_ulp is 3.5"),
        ("worse", "ulpscope eval exp "),
        ("wider", "max_abs is 1"),
        ("wider", "max_rel is 0.25"),
        ("wider", "max_distance is 9"),
        ("reseeded", "other inputs"),
        ("fewer", "this run does not"),
        ("cut", "incomplete"),
    ];
    for (run, cause) in causes {
        assert!(program.run_for_text(&format!("check {run} --against base"), 1).contains(cause), "{run}");
    }
    program.measure_rows("--ops exp --paths generated --samples 5000 --out unbounded");
    assert!(program.run_for_text("check unbounded --against cuda", 1).contains("nothing was checked"));
    assert!(program.run_for_text("check worse --against opencl", 1).contains("over the limit"));
}

#[test]
fn speed_is_compared_with_noise_and_gated_only_on_request() {
    let program = Program::without_gpu();
    program.measure_rows("--ops exp --paths host --samples 100 --out base");
    for (name, speed, noise) in [("fast", 1000.0, 0.001), ("slow", 900.0, 0.001), ("noisy", 900.0, 0.05)] {
        copy_and_edit_run(&program, "base", name, |run| {
            (run["rows"][0]["stream_gops"], run["rows"][0]["stream_noise"]) = (json!(speed), json!(noise))
        });
    }
    assert!(program.run_for_text("diff fast slow", 1).contains("-10.0%"));
    program.run_for_text("diff fast noisy", 0);
    program.run_for_text("check slow --against fast", 0);
    program.run_for_text("check slow --against fast --max-slowdown 20", 0);
    assert!(program.run_for_text("check slow --against fast --max-slowdown 5", 1).contains("stream_gops is 900"));
}

#[test]
fn a_budget_has_its_own_limits_for_normal_subnormal_and_special_values() {
    let program = Program::without_gpu();
    program.measure_rows("--ops sigmoid --paths host --samples 50000 --out run");
    let check_budget = |budget: &str, status: i32| {
        program.write("budget.toml", budget.replace("]]\nmax", "]]\npath = \"host\"\nmax"));
        let outcome = program.run("check run --against budget.toml");
        assert_eq!(outcome.status, status, "{budget}: {}{}", outcome.stdout, outcome.stderr);
        outcome.stdout + &outcome.stderr
    };
    assert!(
        check_budget(
            "\u{feff}# ours\r\n\r\n[[limit]]\r\nop = \"sigmoid\"\r\npath = \"host\"\r\nmax_ulp_normal = 4\r\n",
            0
        )
        .contains("unproved")
    );
    assert!(check_budget("[[limit]]\nmax_ulp_normal = 4\nmax_ulp = 4.0", 1).contains("max_ulp is"));
    assert!(check_budget("[[limit]]\nflushed_outputs = 0", 1).contains("flushed_outputs is"));
    assert!(check_budget("[[limit]]\npath = \"fast\"\nmax_ulp = 4", 1).contains("matches no measured row"));
    assert!(check_budget("[[limit]]\nmax_ulps = 4", 2).contains("did you mean max_ulp?"));
    assert!(check_budget("\nmax_ulp = 4", 2).contains("line 2"));

    copy_and_edit_run(&program, "run", "run", |run| run["rows"][0]["wrong_class"] = json!(2));
    assert!(check_budget("[[limit]]\nmax_ulp_normal = 4", 1).contains("wrong_class is 2"));
    check_budget("[[limit]]\nmax_ulp_normal = 4\nwrong_class = 2\nundecided = 0", 0);
}

#[test]
fn a_budget_is_recomputed_for_a_merged_row() {
    let program = Program::without_gpu();
    let options = "--ops exp --paths generated --range 1..1.001";
    let shards = ["1", "2"]
        .map(|index| program.measure_rows(&format!("{options} --max-ulp 0.665 --shard {index}/2 --out {index}")));
    assert_eq!([&shards[0][0]["budget"]["met"], &shards[1][0]["budget"]["met"]], [true, false]);
    assert_eq!(program.run_for_json("report 1 2", 0)["rows"][0]["budget"]["met"], false);

    program.measure_rows("--ops exp --paths host --range 1..1.001 --max-ulp 4 --out lax");
    assert!(!program.run_for_text("report 1 2 lax", 0).contains("Within"));
}

#[test]
fn two_kernels_of_one_name_each_find_their_own_counterpart() {
    let program = Program::without_gpu();
    program.measure_rows("--ops exp --paths host,generated --samples 100 --out run");
    copy_and_edit_run(&program, "run", "duplicates", |run| {
        for (row, hash) in run["rows"].as_array_mut().unwrap().iter_mut().zip(["a", "b"]) {
            (row["path"], row["kernel_hash"], row["flags"]) = (json!("k"), json!(hash), json!(["-DA=1+1"]));
            row["misrounded"] = json!(u32::from(hash == "a"));
        }
    });
    program.run_for_text("diff duplicates duplicates", 0);
    program.run_for_text("report duplicates", 0);
    assert!(program.read("duplicates/results.csv").contains(",'-DA=1+1,"));
}

#[test]
fn two_definitions_of_one_name_get_distinct_labels() {
    let program = Program::without_gpu();
    for (name, formula) in [("a", "x+1"), ("b", "x*1")] {
        program.measure_rows(&format!("--define f={formula} --paths host --range 1..1.001 --out plain-{name}"));
        copy_and_edit_run(&program, &format!("plain-{name}"), name, |run| {
            run["rows"] = json!([run["rows"][0], run["rows"][0]]);
            run["rows"][1]["path"] = json!("host+ftz");
        });
    }
    let text = program.run_for_text("report a b --out both", 0);
    let page = program.read("both/README.md").replace('\\', "");
    for expected in ["(#f-1-f32)", "(#f-2-f32)", "## f (1) f32\n\nDefined as `x+1`", "## f (2) f32\n\nDefined as `x*1`"]
    {
        assert!(page.contains(expected), "{expected} in {page}");
    }
    let (_, effects) = text.split_once("What the switches changed").unwrap();
    assert!(effects.contains("f (1)") && effects.contains("f (2)"), "{effects}");

    program.write("mine.md", "<!-- ulpscope table: f f32 host -->\n<!-- end of ulpscope table -->\n");
    let outcome = program.run("report both --tables-in mine.md");
    assert!(outcome.status == 2 && outcome.stderr.contains("defines f in several ways"), "{}", outcome.stderr);
    assert!(!program.run_for_text("report a --tables-in mine.md", 0).contains("f (1)"));
}

#[test]
fn an_eval_line_names_the_tools_of_its_run() {
    let program = Program::without_gpu();
    program.measure_rows("--ops exp --paths host --samples 100 --python triton=python3 --out run");
    program.write("budget.toml", "[[limit]]\nmax_ulp = 0.01");
    assert!(
        program.run_for_text("check run --against budget.toml", 1).contains("--paths host --python triton=python3")
    );
}

#[test]
fn eval_prints_decimals_that_round_trip_in_the_dtype() {
    let program = Program::without_gpu();
    assert!(program.run_for_text("eval exp2 -30 --dtype f64", 0).contains("rounded  9.313225746154785e-10 "));
    assert!(program.run_for_text("eval exp2 -30", 0).contains("rounded  9.313226e-10 "));
    assert!(program.run_for_text("eval f 1e30 --define f=exp(x)/(1+exp(x))", 0).contains("correctly rounded  1 "));
    assert!(program.run_for_text("eval f 1e30 --define f=sin(exp(x))", 0).contains("exact              undecided"));
}

#[test]
fn a_formula_that_overflows_internally_fails_its_budget() {
    let program = Program::without_gpu();
    let row =
        &program.measure_rows("--define s=log(1+exp(x)) --dtype f16 --paths host --range 3000..60000 --out run")[0];
    assert_eq!([&row["undecided"], &row["wrong_class"]], [0, 4472]);
    program.write("budget.toml", "[[limit]]\npath = \"host\"\nmax_ulp = 1");
    assert!(program.run_for_text("check run --against budget.toml", 1).contains("wrong_class is 4472"));
}

#[test]
fn the_eval_command_of_a_fitted_row_runs_the_stored_kernel() {
    let program = Program::on_mock_gpu();
    program.measure_rows("--ops exp --paths host --range 1..1.001 --out host");
    copy_and_edit_run(&program, "host", "fitted", |run| {
        let code = "__device__ float generated_exp(float x) { return 7.0f; }";
        run["rows"][0]["path"] = json!("generated");
        run["rows"][0]["origin"] = json!({"kind": "fitted", "code": code, "is_winner": true});
    });
    program.write("budget.toml", "[[limit]]\npath = \"generated\"\nmax_ulp = 0.01");
    let report = program.run_for_json("check fitted --against budget.toml", 1);
    let evaluation = program.run_for_json(report["violations"][0]["eval"].as_str().unwrap(), 0);
    assert_eq!([&evaluation["rows"][0]["path"], &evaluation["rows"][0]["result"]], ["generated", "0x1.cp+2"]);
    program.run_for_text("eval exp 1 --paths generated --from-run host", 2);
}

#[test]
fn the_time_limit_applies_on_the_cpu() {
    let run = Program::without_gpu().run_for_json("compare --ops erf --paths host --samples 2^30 --time-limit 0.01", 1);
    assert!(run["rows"][0]["reason"].as_str().unwrap().contains("time limit"));
}

#[test]
fn correct_nonfinite_results_meet_a_budget() {
    let program = Program::without_gpu();
    assert_eq!(
        program.measure_rows("--ops exp --paths host --range 100..100.01 --max-ulp 1")[0]["budget"]["met"],
        true
    );
    let undecided = "--define s=sin(exp(x)) --paths host --range 1e19..1e30 --inputs mixed --samples 2000 --max-ulp 1";
    assert_eq!(program.measure_rows(undecided)[0]["budget"]["met"], false);
    assert_eq!(program.run_for_json("eval absi -2147483648 --paths host", 0)["rows"][0]["wrong_class"], false);
}

#[test]
fn switch_effects_exclude_search_counts() {
    let program = Program::without_gpu();
    let rows = program.measure_rows("--ops exp --paths precise,generated --inputs search --samples 1e5 --out two");
    let [before, after] = [0, 1].map(|index| {
        let families = rows[index]["families"].as_object().unwrap().iter().filter(|(name, _)| *name != "searched");
        families.map(|(_, family)| family["misrounded"].as_i64().unwrap()).sum::<i64>()
    });
    copy_and_edit_run(&program, "two", "switched", |run| run["rows"][1]["path"] = json!("precise+ftz"));
    let text = program.run_for_text("report switched", 0);
    let (_, effects) = text.split_once("What the switches changed").unwrap();
    assert!(effects.contains("exp f32 precise*") && effects.contains(" and ≥") && !effects.contains('→'), "{effects}");
    assert!(effects.replace(',', "").contains(&format!(" {:+} ", after - before)), "{effects}");
}

#[test]
fn switch_effects_require_the_same_samples() {
    let program = Program::without_gpu();
    let cases = [("", "", true), ("", "--seed 1", false), ("--shard 1/2", "--shard 2/2", false)];
    for (index, (plain, switched, is_compared)) in cases.into_iter().enumerate() {
        let options = "--ops exp --dtype f64 --paths host --samples 2000 --overwrite";
        program.measure_rows(&format!("{options} {plain} --out plain"));
        program.measure_rows(&format!("{options} {switched} --out other"));
        copy_and_edit_run(&program, "other", "switched", |run| run["rows"][0]["path"] = json!("host+ftz"));
        let text = program.run(&format!("report plain switched --out both{index}")).stdout;
        assert!(text.contains("host+ftz") && text.contains("What the switches changed") == is_compared, "{text}");
    }
}
