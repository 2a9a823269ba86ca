//! Inputs from tensor files and from a normal distribution, and the dump of each input's values.

use std::{fs::File, path::Path};

use polars::prelude::{DataFrame, ParquetReader, SerReader};
use serde_json::json;
use ulpscope::{
    inputs::{FileInputs, InputKind, InputSource, InputSpec, NormalDistribution},
    number::Dtype,
    ops::Problem,
};

use crate::{
    files::encode_npy,
    program::{Program, parse_error_value},
};

/// A directory with the files of tests/data/tensors, which NumPy, ml_dtypes and safetensors wrote.
fn create_program_with_tensors() -> Program {
    let program = Program::without_gpu();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/tensors").read_dir().unwrap().flatten() {
        std::fs::copy(entry.path(), program.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    program
}

fn read_values(program: &Program, op: &str, sources: &str) -> Result<Vec<f64>, String> {
    let sources: Vec<String> = sources.split(',').map(|source| program.path(source).display().to_string()).collect();
    let problem = Problem::named(op, Dtype::F64).unwrap();
    let inputs = FileInputs::read_sources(&InputSource::parse_list(&sources.join(",")), &problem, None);
    Ok(inputs.map_err(|error| error.to_string())?.codes.into_iter().map(f64::from_bits).collect())
}

#[test]
fn every_tensor_format_yields_the_same_values() {
    let program = create_program_with_tensors();
    let (x, y) = ([1.5, -2.0, 0.25, 7.0, -0.5, 96.0], [1.0, -2.0, 3.0, -4.0, 5.0, -6.0]);
    for source in ["bf16.npy", "stored.npz", "deflated.npz:x", "model.safetensors:layer:0.x", "model.safetensors:half"]
    {
        assert_eq!(read_values(&program, "exp", source).unwrap(), x, "{source}");
    }
    let pairs: Vec<f64> = x.into_iter().zip(y).flat_map(<[f64; 2]>::from).collect();
    program.write("x.txt", "x\n1.5\n-2\n0.25\n7\n-0.5\n96\n");
    program.write("y.npy", encode_npy(">i2", false, "(6,)", &y.map(|value| (value as i16).to_be_bytes()).concat()));
    // `column_major` has y in Fortran order.
    for sources in ["bf16.npy,model.safetensors:y", "stored.npz,deflated.npz:column_major", "x.txt,y.npy"] {
        assert_eq!(read_values(&program, "pow", sources).unwrap(), pairs, "{sources}");
    }
}

#[test]
fn a_bad_tensor_source_gets_an_error_that_names_the_cause() {
    let program = create_program_with_tensors();
    let (model, mut archive) =
        ["model.safetensors", "stored.npz"].map(|name| std::fs::read(program.path(name)).unwrap()).into();
    program.write("short.safetensors", &model[..model.len() - 30]);
    program.write("text.safetensors", "1\n2\n3\n4\n5\n");
    program.write("text.npz", "1\n");
    program.write("one.txt", "1\n");
    let data_index = archive.windows(4).position(|bytes| bytes == 96f32.to_le_bytes()).unwrap();
    archive[data_index] ^= 1;
    program.write("corrupt.npz", archive);
    for (op, sources, expected) in [
        ("exp", "model.safetensors", "it has 4 tensors"),
        ("exp", "model.safetensors:halv", "did you mean \"half\""),
        ("exp", "model.safetensors:mask", "its type is BOOL"),
        ("exp", "short.safetensors:half", "ends before"),
        ("exp", "text.safetensors", "not a .safetensors file"),
        ("exp", "text.npz", "not a .npz archive"),
        ("exp", "corrupt.npz", "checksum"),
        ("exp", "bf16.npy:x", "only a .safetensors or .npz"),
        ("exp", "bf16.npy,bf16.npy", "takes 1 argument"),
        ("pow", "bf16.npy", "one file for each argument"),
        ("pow", "bf16.npy,one.txt", "has shape [1]"),
        ("pow", "bf16.npy,absent.npy", "absent.npy"),
        ("powi", "bf16.npy,bf16.npy", "1.5 in row 0 is not an i32"),
    ] {
        let error = read_values(&program, op, sources).unwrap_err();
        assert!(error.contains(expected), "{sources}: {error}");
    }
}

#[test]
fn a_range_filters_the_inputs_of_files() {
    let program = create_program_with_tensors();
    let options = "--ops pow --paths host --inputs bf16.npy,model.safetensors:y";
    let row = &program.measure_rows(&format!("{options} --range 0..10,-4..2"))[0];
    assert_eq!((&row["inputs"], &row["input_file"]["name"]), (&json!(2), &json!("bf16.npy, model.safetensors:y")));
    assert!(program.run(&format!("compare {options} --range 200..300")).stderr.contains("none of the 6 inputs"));
}

#[test]
fn normal_inputs_have_their_moments_and_stay_in_range() {
    let draw_values = |distribution: &str, range: Option<&str>| {
        let (distribution, range) = (distribution.parse::<NormalDistribution>()?, range.map(String::from));
        let spec = InputSpec { kind: Some(InputKind::Normal), distribution, range, ..InputSpec::default() };
        let part = spec.resolve(&Problem::named("exp", Dtype::F64)?, 100_000)?.parts.remove(0);
        Ok::<_, ulpscope::Error>(
            part.indices.clone().map(|index| f64::from_bits(part.get_input(index)[0])).collect::<Vec<_>>(),
        )
    };
    let values = draw_values("5,2", None).unwrap();
    for (power, expected, max_deviation) in [(1, 0.0, 0.015), (2, 1.0, 0.02), (3, 0.0, 0.06), (4, 3.0, 0.15)] {
        let moment = values.iter().map(|value| ((value - 5.0) / 2.0).powi(power)).sum::<f64>() / values.len() as f64;
        assert!((moment - expected).abs() < max_deviation, "moment {power} is {moment}");
    }
    assert!(draw_values("0,1", Some("1..2")).unwrap().iter().all(|value| (1.0..=2.0).contains(value)));
    for (distribution, range) in [("0,1", Some("4..5")), ("0,0", None), ("nan,1", None), ("3", None)] {
        assert!(draw_values(distribution, range).is_err(), "{distribution}");
    }
}

#[test]
fn the_gpu_generates_the_same_normal_inputs_as_the_cpu() {
    let options = "--ops exp --paths precise --inputs normal:1,3 --range -2..9 --samples 10000";
    let row = &Program::on_mock_gpu().assert_screen_matches_mpfr(options)[0];
    assert_eq!((&row["distribution"], &row["count_abs"]), (&json!({"mean": 1.0, "stddev": 3.0}), &json!(10_000)));
}

fn get_floats(frame: &DataFrame, name: &str) -> Vec<Option<f64>> {
    frame.column(name).unwrap().f64().unwrap().iter().collect()
}

#[test]
fn the_dump_has_the_values_that_the_rows_summarize() {
    let program = Program::without_gpu();
    let options = "--ops log --dtype f16 --range -0.001..0.01 --paths precise,host --rtol 2e-4 --dump values.parquet";
    let rows = program.measure_rows(options);
    let frame = ParquetReader::new(File::open(program.path("values.parquet")).unwrap()).finish().unwrap();
    let (inputs, exact_values) = (get_floats(&frame, "x"), get_floats(&frame, "exact"));
    for row in &rows {
        let get_name = |suffix: &str| format!("{}_{suffix}", row["path"].as_str().unwrap());
        let [outputs, errors, ulps] = ["output", "error", "ulp"].map(|suffix| get_floats(&frame, &get_name(suffix)));
        assert_eq!(row["inputs"], frame.height());
        for (index, x) in inputs.iter().flatten().enumerate() {
            let exact = exact_values[index].unwrap();
            match errors[index] {
                Some(error) => {
                    assert!((exact - x.ln()).abs() < 1e-13 && (outputs[index].unwrap() - exact - error).abs() < 1e-13)
                }
                None => assert!(*x <= 0.0 && !exact.is_finite()),
            }
        }
        assert!((ulps.into_iter().flatten().fold(0.0, f64::max) - parse_error_value(&row["max_ulp"])).abs() < 1e-6);
        let outcomes = frame.column(&get_name("within_tolerance")).unwrap().bool().unwrap().iter();
        let failure_count = outcomes.filter(|is_within| *is_within == Some(false)).count();
        assert!(failure_count > 0 && row["tolerance_failures"] == failure_count);
    }
    for (options, expected) in [
        ("--ops exp --dtype f16 --dump values.parquet", "--overwrite"),
        ("--ops exp --inputs all --dump new.parquet", "at most 2^24"),
        ("--ops exp,log --dump new.parquet", "one op"),
        ("--ops exp --dump new.csv", ".parquet"),
        ("--ops exp --dump absent/new.parquet", "does not exist"),
        ("--ops exp --out run --dump run/results.parquet", "own table"),
    ] {
        let outcome = program.run(&format!("compare --paths host {options}"));
        assert!(outcome.status == 2 && outcome.stderr.contains(expected), "{options}: {}", outcome.stderr);
    }
}
