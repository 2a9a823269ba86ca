//! Translates the device ABI to Rust, and compiles the device code that the CPU runs too.

use std::{env, fmt::Write, fs, path::PathBuf};

const ABI_HEADERS: [&str; 7] = ["rounding", "inputs", "harness", "reference", "accuracy", "runs", "host"];

fn translate_type(c_type: &str) -> &str {
    match c_type {
        _ if c_type.ends_with('*') => "u64",
        "double" => "f64",
        "float" => "f32",
        "int" => "i32",
        "Index" => "usize",
        other => other,
    }
}

/// Splits `TYPE a, b` into its Rust type and its declarators.
fn split_declaration(declaration: &str) -> (&str, impl Iterator<Item = &str>) {
    let (c_type, names) = declaration.trim().trim_start_matches("const ").split_once(' ').expect("a type and a name");
    (translate_type(c_type), names.split(',').map(str::trim).filter(|name| !name.is_empty()))
}

/// A name without a value is one more than the name before it.
fn translate_constants(declaration: &str, rust: &mut String) {
    let ((rust_type, constants), mut next_value) = (split_declaration(declaration), "0".to_string());
    for constant in constants {
        let (name, value) = constant.split_once(" = ").unwrap_or((constant, &next_value));
        let _ = writeln!(rust, "pub const {name}: {rust_type} = {value};");
        next_value = format!("{name} + 1");
    }
}

/// `Pod` rejects implicit padding, so the layout is the same in both languages.
fn translate_struct(name: &str, body: &str, rust: &mut String) {
    // A ball has trailing padding, and never crosses to the GPU.
    let pod = if name == "Ball" { "" } else { ", bytemuck::Pod" };
    let _ = writeln!(
        rust,
        "#[repr(C)]\n#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable{pod})]\npub struct {name} {{"
    );
    for (rust_type, fields) in body.split_terminator(';').map(split_declaration) {
        for field in fields {
            let (name, lengths) = field.split_once('[').unwrap_or((field, ""));
            let lengths = lengths.split(['[', ']']).filter(|length| !length.is_empty());
            let field_type = lengths.rfold(rust_type.to_string(), |element, length| format!("[{element}; {length}]"));
            let _ = writeln!(rust, "    pub {name}: {field_type},");
        }
    }
    rust.push_str("}\n");
}

/// cuda/abi/types.h describes the subset of C++ that this reads.
fn translate_header(header: &str, rust: &mut String) {
    let code_lines = header.lines().map(str::trim).filter(|line| !line.starts_with(['#', '/']));
    let code = code_lines.collect::<Vec<_>>().join(" ");
    let mut rest = code.trim();
    while let Some((keyword, tail)) = rest.split_once(' ') {
        let (item, after) = tail.split_once(if keyword == "constexpr" { ";" } else { "};" }).expect("a terminator");
        let (head, body) = item.split_once('{').unwrap_or((item, ""));
        match keyword {
            "constexpr" => translate_constants(item, rust),
            "enum" => translate_constants(&format!("{} {body}", head.trim_matches([':', ' '])), rust),
            "struct" => translate_struct(head.trim(), body.trim(), rust),
            _ => panic!("an ABI header has an item that starts with {keyword:?}"),
        }
        rest = after.trim();
    }
}

fn main() {
    println!("cargo::rerun-if-changed=cuda");
    let mut rust = String::new();
    for name in ABI_HEADERS {
        translate_header(&fs::read_to_string(format!("cuda/abi/{name}.h")).expect("an ABI header"), &mut rust);
    }
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(output_directory.join("abi.rs"), rust).expect("OUT_DIR is writable");

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").include("cuda").opt_level(2).warnings(false);
    build.flags([
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-strict-aliasing",
        "-fno-exceptions",
        "-ftree-vectorize",
    ]);
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        build
            .clone()
            .file("cuda/host/reference.cpp")
            .define("VARIANT", "fma")
            .flags(["-mavx2", "-mfma"])
            .compile("host_fma");
    }
    build.files(["cuda/host/inputs.cpp", "cuda/host/reference.cpp"]).define("VARIANT", "baseline").compile("host");
}
