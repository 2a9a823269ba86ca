//! Each command on the emulator.

use serde_json::json;

use crate::program::{Program, get_published_f64_error, parse_error_value};

#[test]
fn a_default_run_is_emulated_and_counts_instructions() {
    let program = Program::without_gpu();
    let text = program.run_for_text("compare --ops exp --samples 2^16 --out run", 0);
    assert!(text.contains("Emulated run") && text.contains("static instructions") && !text.contains("G/s"), "{text}");
    let run: serde_json::Value = serde_json::from_str(&program.read("run/results.json")).unwrap();
    let rows = run["rows"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| &row["path"]).collect::<Vec<_>>(), ["precise", "fast", "libdevice", "generated"]);
    assert!(rows.iter().all(|row| row["device"] == "emulated sm_90" && row["compute_gops"].is_null()));
    assert_eq!(rows[1]["instructions"]["by_unit"]["sfu"], 1);
}

#[test]
fn accuracy_gates_pass_and_speed_gates_refuse() {
    let program = Program::without_gpu();
    program.run_for_text("compare --ops exp --dtype bf16 --paths precise --out run", 0);
    assert!(program.run_for_text("check run --against run", 0).contains("Checked on emulated sm_90"));
    assert!(program.run_for_text("check run --against run --max-slowdown 0.1", 1).contains("timed on a GPU"));
    program.write("speed.toml", "[[limit]]\nmin_compute_gops = 1\n");
    program.run_for_text("check run --against speed.toml", 1);
}

#[test]
fn the_device_option_selects_the_backend() {
    let program = Program::without_gpu();
    assert_eq!(
        program.run_for_json("eval exp 1 --device emulator --paths fast", 0)["rows"][0]["device"],
        "emulated sm_90"
    );
    for command in ["eval exp 1 --device 0", "eval exp 1 --device emu", "doctor --verify-emulator"] {
        assert_eq!(program.run(command).status, 2, "{command}");
    }
}

#[test]
fn a_faulty_kernel_fails_only_its_own_row() {
    let kernels = [
        ("clock=cuda:x + clock()", "does not support `"),
        ("wild=cuda:*(const float*)(size_t)__float_as_uint(x)", "out of bounds"),
        ("endless=cuda:[&] { while (x != 3) x = sqrtf(x); return x; }()", "exceeded the limit"),
    ];
    let options: String = kernels.iter().flat_map(|(kernel, _)| [" --kernel '", kernel, "'"]).collect();
    let run =
        Program::without_gpu().run_for_json(&format!("compare --ops sqrt --range 1..1 --paths precise{options}"), 1);
    assert_eq!(run["rows"][0]["status"], "ok");
    for (row, (_, expected)) in run["rows"].as_array().unwrap()[1..].iter().zip(kernels) {
        assert!(row["status"] == "failed" && row["reason"].as_str().unwrap().contains(expected), "{row}");
    }
}

#[test]
fn two_paths_are_compared_bit_for_bit() {
    let program = Program::without_gpu();
    let options = "--ops exp --range 1..1.01";
    assert_eq!(program.run_for_json(&format!("diff {options} --paths precise,libdevice"), 0)[0]["differing"], 0);
    assert!(
        parse_error_value(&program.run_for_json(&format!("diff {options} --paths precise,fast"), 1)[0]["differing"])
            > 1000.0
    );
}

#[test]
fn shards_merge_into_the_whole_run() {
    let (program, options) = (Program::without_gpu(), "--ops log --paths fast --range 1..1.1");
    let whole = program.measure_rows(options).remove(0);
    for shard in [1, 2] {
        program.measure_rows(&format!("{options} --shard {shard}/2 --out part{shard}"));
    }
    let merged = &program.run_for_json("report part1 part2 --out merged", 0)["rows"][0];
    assert_eq!(merged["exhaustive"], true);
    for field in ["output_hash", "misrounded", "max_ulp", "worst_x"] {
        assert_eq!(merged[field], whole[field], "{field}");
    }
}

#[test]
fn a_search_adds_maxima_but_no_counts() {
    let options = "--ops pow --paths fastmath --inputs search --samples 2^17 --kernel 'k=cuda:__powf(fabsf(x), y)'";
    for row in Program::without_gpu().measure_rows(options) {
        let families = row["families"].as_object().unwrap();
        let sampled = families.iter().filter(|(name, _)| *name != "searched");
        assert_eq!(
            row["wrong_class"],
            json!(sampled.map(|(_, family)| family["wrong_class"].as_u64().unwrap()).sum::<u64>())
        );
        assert!(parse_error_value(&families["searched"]["wrong_class"]) > 0.0);
        assert!(
            parse_error_value(&row["max_ulp"]) >= parse_error_value(&families["searched"]["worst"]["rank"]) * 0.999
        );
    }
}

#[test]
fn a_small_search_nears_the_published_worst_errors() {
    // Random samples of this size reach 93% and 97% of these errors.
    let rows = Program::without_gpu()
        .measure_rows("--ops exp10,cospi --dtype f64 --paths precise --inputs search --samples 2^20");
    for row in rows {
        let published = get_published_f64_error(row["op"].as_str().unwrap());
        assert!(parse_error_value(&row["max_ulp"]) > 0.98 * published, "{}: {}", row["op"], row["max_ulp"]);
    }
}

#[test]
fn show_labels_the_branches_and_functions_of_each_kernel() {
    for arch in ["sm_80", "sm_90"] {
        let kernels =
            Program::without_gpu().run_for_json(&format!("show div,sin --dtype f64 --paths precise --arch {arch}"), 0);
        for (index, function_name) in ["div_rn_f64_full", "trig_reduction_slowpathd"].into_iter().enumerate() {
            let lines: Vec<&str> = kernels[index]["sass"].as_str().unwrap().lines().collect();
            assert_eq!(lines[0], "ulpscope_single:");
            assert!(lines.iter().any(|line| line.contains("CALL.REL") && line.contains(function_name)), "{lines:#?}");
            for line in lines.iter().filter(|line| line.contains("BRA")) {
                let label = line.split_once("`(").unwrap().1.replace(')', ":");
                assert!(lines.contains(&label.as_str()), "{line}");
            }
        }
    }
}

#[test]
fn a_time_limit_stops_a_long_sweep() {
    let run = Program::without_gpu().run_for_json("compare --ops sin --paths precise --inputs all --time-limit 0.2", 1);
    assert!(run["rows"][0]["reason"].as_str().unwrap().contains("time limit"), "{run}");
}

#[test]
fn documented_bounds_follow_their_exemptions() {
    let program = Program::without_gpu();
    program.measure_rows("--ops sin,cos --dtype bf16 --paths precise,fastmath --out bf16");
    program.run_for_text("check bf16 --against cuda", 0);
    // OpenCL allows f32 subnormals to be flushed, but not the wrong sign of zero.
    program.measure_rows(
        "--ops sin --range -1e-40..1e-40 --paths k --kernel 'k=cuda:fabsf(x) < 1e-38f ? x * 0.f : x' --out flush",
    );
    program.run_for_text("check flush --against opencl", 0);
    program.measure_rows("--ops sin --range -1e-40..1e-40 --paths k --kernel 'k=cuda:x == 0 ? 0.f : x' --out sign");
    assert!(program.run_for_text("check sign --against opencl", 1).contains("zero"));
}
