//! Tests the input file formats that common tools write.

use serde_json::Value;
use ulpscope::{
    inputs::FileInputs,
    number::Dtype,
    ops::{Op, Problem},
    results::KnownWorst,
};

use crate::program::Program;

pub fn encode_npy(descr: &str, is_fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran_order { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

fn measure_output_hash(name: &str, content: &[u8]) -> Result<Value, String> {
    let program = Program::without_gpu();
    program.write(name, content);
    let outcome = program.run(&format!("compare --ops div --paths host --inputs {name} --json"));
    serde_json::from_str::<Value>(&outcome.stdout)
        .map(|run| run["rows"][0]["output_hash"].clone())
        .map_err(|_| outcome.stderr)
}

#[test]
fn every_file_format_yields_the_same_inputs() {
    let expected_hash = measure_output_hash("a.txt", b"1.5 3\n-2 0.25\n7 inf\n").unwrap();
    let rows = [1.5, 3.0, -2.0, 0.25, 7.0, f64::INFINITY];
    let utf16: Vec<u8> = "\u{feff}1.5\t3\r\n-2\t0.25\r\n7\tinf\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [(&str, Vec<u8>); 8] = [
        ("a.csv", "\u{feff}x,y\r\n1.5,3\r\n\r\n-2,0.25\r\n7,Infinity".into()),
        ("a.csv", "\"x\";\"y\"\r\"1.5\";\"3\"\r-2;0.25\r;\r7;inf\r".into()),
        ("a.txt", "# inputs\n\n  0x1.8p0   +3e0 # first\n-2\t.25\n7. INF\n\n".into()),
        ("a.txt", utf16),
        ("a.npy", encode_npy("<f8", false, "(3, 2)", &rows.map(f64::to_le_bytes).concat())),
        ("a.npy", encode_npy(">f4", false, "(3, 2)", &rows.map(|value| (value as f32).to_be_bytes()).concat())),
        (
            "a.npy",
            encode_npy("<f8", true, "(3, 2)", &[0, 2, 4, 1, 3, 5].map(|index| rows[index].to_le_bytes()).concat()),
        ),
        (
            "a.npy",
            encode_npy(
                "<f2",
                false,
                "(3, 2)",
                &[0x3e00u16, 0x4200, 0xc000, 0x3400, 0x4700, 0x7c00].map(u16::to_le_bytes).concat(),
            ),
        ),
    ];
    for (index, (name, content)) in variants.iter().enumerate() {
        assert_eq!(measure_output_hash(name, content).as_ref(), Ok(&expected_hash), "variant {index}");
    }
}

#[test]
fn an_invalid_file_reports_the_cause() {
    let cases: [(&str, Vec<u8>, &str); 11] = [
        ("a.csv", "1,2\n#DIV/0!,3\n".into(), "line 2"),
        ("a.csv", "NA,NA\n1,2\n".into(), "line 1"),
        ("a.csv", "y,x\n1,2\n".into(), "in the order x, y"),
        ("a.csv", "x;y\n1,5;3\n".into(), "line 2 (the decimal mark is a point"),
        ("a.txt", "1 2\n3\n".into(), "line 2: div takes 2 number(s), not 1"),
        ("a.txt", "1 2\r\n\r\nthree 4\r\n".into(), "line 3: \"three\" is not a number"),
        ("a.txt", "x y\n".into(), "no inputs"),
        ("a.txt", vec![0x31, 0xff, 0xfe], "not UTF-8"),
        ("a.npy", encode_npy("<f8", false, "(6,)", &[0; 48]), "needs (N, 2)"),
        ("a.npy", encode_npy("<f8", false, "(3, 2)", &[0; 40]), "ends before"),
        ("a.npy", encode_npy("<f8", false, "(99999999999, 2)", &[]), "over 2^28"),
    ];
    for (name, content, cause) in cases {
        let message = measure_output_hash(name, &content).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

/// The bit patterns that `content` yields as the inputs of `op`.
fn read_inputs(op: &str, dtype: Dtype, content: &[u8]) -> Result<Vec<u64>, String> {
    let program = Program::without_gpu();
    program.write("inputs", content);
    let problem = Problem::new(Op::named(op).unwrap(), dtype, None).unwrap();
    FileInputs::read(&program.path("inputs"), &problem).map(|file| file.codes).map_err(|error| format!("{error:#}"))
}

#[test]
fn text_cells_are_read_as_the_expected_numbers() {
    use std::f32::consts::{FRAC_PI_2, TAU};
    let cases: [(&str, &str, &[f32]); 12] = [
        ("exp", "2*pi\n-pi/2\n0x1.8p1\n-inf\n1e-3\n0.5f\n", &[TAU, -FRAC_PI_2, 3.0, f32::NEG_INFINITY, 1e-3, 0.5]),
        ("exp", "x1 (f32)\n1.5,\n", &[1.5]),
        ("exp", "0\n1\n2.5\n", &[0.0, 1.0, 2.5]),
        ("exp", "0.0\n1.5\n", &[0.0, 1.5]),
        ("exp", ",0\n0,1.5\n1,2.5\n", &[1.5, 2.5]),
        ("exp", "\t0\n0\t1.5\n", &[1.5]),
        ("exp", "\"\",\"x\"\n\"1\",1.5\n", &[1.5]),
        ("div", ",x,y\n0,1.5,3\n", &[1.5, 3.0]),
        ("div", ",0,1\n0,1.5,3\n", &[1.5, 3.0]),
        ("div", "index,a,b\n7,1.5,3\n", &[1.5, 3.0]),
        ("div", "\tx y\n\t1.5 3\n", &[1.5, 3.0]),
        ("div", "\"first value\",\"second value\"\n1.5, 3,\n", &[1.5, 3.0]),
    ];
    for (op, text, expected) in cases {
        let expected = expected.iter().map(|value| value.to_bits().into()).collect();
        assert_eq!(read_inputs(op, Dtype::F32, text.as_bytes()), Ok(expected), "{text:?}");
    }
}

#[test]
fn ambiguous_text_cells_are_errors_that_name_the_line() {
    let cases = [
        ("exp", "[1.5]\n2\n", "line 1: \"[1.5]\" is not a number"),
        ("exp", "tensor(1.5)\n2\n", "line 1: \"tensor(1.5)\" is not a number"),
        ("exp", "tensor(nan)\n2\n", "line 1: \"tensor(nan)\" is not a number"),
        ("exp", "1\n(0.125)\n", "line 2: \"(0.125)\" is not a number"),
        ("exp", "1\n2024-01-05\n", "line 2: \"2024-01-05\" is not a number"),
        ("exp", "1\n1/5/2024\n", "line 2: \"1/5/2024\" is not a number"),
        ("exp", "x\n1\n\"\"\n", "line 3: column 1 is empty"),
        ("exp", "0\n1.5\n2.0\n", "line 1: \"0\" may be an input or pandas' default header"),
        ("div", "0,1\n1.5,2.0\n", "pandas' default header"),
        ("div", "1.5,,3\n", "line 1: column 2 is empty"),
        ("div", ",1.5,3\n2,3,4\n", "line 1: column 1 is empty"),
        ("div", ",value\n0,1.5\n", "line 2: div takes 2 number(s), not 1"),
        ("div", "\"1,5\"\n", "the decimal mark is a point"),
    ];
    for (op, text, cause) in cases {
        let message = read_inputs(op, Dtype::F32, text.as_bytes()).unwrap_err();
        assert!(message.contains(cause), "{text:?}: {message}");
    }
}

#[test]
fn npy_integers_of_every_type_round_once() {
    let read =
        |descr: &str, dtype: Dtype, data: &[u8]| read_inputs("exp", dtype, &encode_npy(descr, false, "(1,)", data));
    for size in [1, 2, 4, 8] {
        let (ones, maximum) = (&[0xff; 8][..size], (u64::MAX >> (64 - 8 * size)) as f32);
        assert_eq!(read(&format!("<i{size}"), Dtype::F32, ones), Ok(vec![0xbf80_0000]));
        assert_eq!(read(&format!("<u{size}"), Dtype::F32, ones), Ok(vec![maximum.to_bits().into()]));
    }
    let above_midpoint = (1i64 << 60) + (1 << 36) + 1;
    assert_eq!(read("<i8", Dtype::F32, &above_midpoint.to_le_bytes()), Ok(vec![0x5d80_0001]));
    assert_eq!(read(">i8", Dtype::F32, &(-above_midpoint).to_be_bytes()), Ok(vec![0xdd80_0001]));
    assert_eq!(read("<i8", Dtype::F32, &(above_midpoint - 1).to_le_bytes()), Ok(vec![0x5d80_0000]));
    assert_eq!(read("<u8", Dtype::Bf16, &((1u64 << 60) + (1 << 52) + 1).to_le_bytes()), Ok(vec![0x5d81]));
    assert_eq!(read("<i8", Dtype::F64, &((1i64 << 60) + 1).to_le_bytes()), Ok(vec![2f64.powi(60).to_bits()]));
}

#[test]
fn records_are_read_with_any_delimiter_and_header_case() {
    let program = Program::without_gpu();
    let load = |text: &str| {
        program.write("records.csv", text);
        KnownWorst::load(&program.path("records.csv")).map_err(|error| format!("{error:#}"))
    };
    let text = "Op,DTYPE,Published ULP,measured_ulp\r\nexp,f64,0.928,0.9283\r\n,,,\r\n";
    let expected = KnownWorst {
        op: "exp".into(),
        dtype: Dtype::F64,
        published_ulp: Some(0.928),
        measured_ulp: 0.9283,
        source: None,
    };
    for delimiter in [",", ";", "\t"] {
        assert_eq!(load(&text.replace(',', delimiter)), Ok(vec![expected.clone()]));
    }
    assert!(load(&text.replace("exp", "")).unwrap_err().contains("line 2 has no op"));
    assert!(load(&text.replace('.', ",")).unwrap_err().contains("line 2 has 6 cells"));
    assert!(load(&text.replace(',', ";").replace('.', ",")).unwrap_err().contains("line 2"));
}
