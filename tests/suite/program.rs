//! Runs the ulpscope binary in a temporary working directory.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;

pub struct Program {
    directory: TempDir,
    pub env: Vec<(&'static str, PathBuf)>,
}

pub struct ProcessOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A directory in the layout of a CUDA toolkit, with tests/mock as its driver and NVRTC. It persists across test runs.
static MOCK_TOOLKIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let toolkit = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock-gpu");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mock/build.sh");
    assert!(Command::new(script).arg(&toolkit).status().unwrap().success());
    toolkit
});

/// The CLI under test. `.ci/gpu` sets the variable, because it runs the tests away from the build directory.
pub fn get_binary_path() -> PathBuf {
    std::env::var_os("ULPSCOPE_TEST_BINARY").map_or_else(|| env!("CARGO_BIN_EXE_ulpscope").into(), PathBuf::from)
}

impl Program {
    /// Uses this machine's GPU, if it has one.
    pub fn new() -> Self {
        Self { directory: TempDir::new().unwrap(), env: Vec::new() }
    }

    pub fn without_gpu() -> Self {
        Self { env: vec![("CUDA_VISIBLE_DEVICES", "".into())], ..Self::new() }
    }

    /// With no GPU, and a data directory that has the tools, as after running `doctor`'s install commands.
    pub fn with_tools() -> Self {
        let mut program = Self::without_gpu();
        fs::create_dir(program.path("data")).unwrap();
        std::os::unix::fs::symlink(get_tools_directory(), program.path("data/ulpscope")).unwrap();
        program.env.extend([("XDG_DATA_HOME", program.path("data")), ("XDG_CACHE_HOME", program.path("cache"))]);
        program
    }

    pub fn on_mock_gpu() -> Self {
        let env = vec![
            ("LD_LIBRARY_PATH", MOCK_TOOLKIT.join("lib")),
            ("CUDA_HOME", MOCK_TOOLKIT.clone()),
            ("XDG_CACHE_HOME", MOCK_TOOLKIT.join("cache")),
        ];
        Self { env, ..Self::new() }
    }

    /// Compiles CUDA `source` for the mock GPU, and writes it as `{stem}.cubin` and `{stem}.ptx` for `--kernel`.
    pub fn compile_mock_entries(&self, stem: &str, source: &str) {
        let [source_path, cubin_path] = ["cu", "cubin"].map(|extension| self.path(&format!("{stem}.{extension}")));
        self.write(&format!("{stem}.cu"), source);
        let mut compiler = Command::new(MOCK_TOOLKIT.join("bin/compile.sh"));
        let output = compiler.arg(source_path).arg(&cubin_path).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let entry_names = String::from_utf8(output.stdout).unwrap();
        let entries: String = entry_names.lines().flat_map(|name| [".visible .entry ", name, "() {}\n"]).collect();
        self.write(&format!("{stem}.ptx"), format!("// mock module: {}\n{entries}", cubin_path.display()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split as a shell would split it.
    pub fn build_command(&self, line: &str) -> Command {
        let mut command = Command::new(get_binary_path());
        command
            .args(shlex::split(line.trim_start_matches("ulpscope ")).unwrap())
            .current_dir(self.directory.path())
            .envs(self.env.clone());
        command
    }

    pub fn run(&self, line: &str) -> ProcessOutput {
        let output = self.build_command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        ProcessOutput {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn run_for_text(&self, line: &str, status: i32) -> String {
        let outcome = self.run(line);
        assert_eq!(
            outcome.status,
            status,
            "{line}\n{}\n{}",
            outcome.stderr,
            outcome.stdout.chars().take(3000).collect::<String>()
        );
        outcome.stdout
    }

    pub fn run_for_json(&self, line: &str, status: i32) -> Value {
        serde_json::from_str(&self.run_for_text(&format!("{line} --json"), status)).unwrap()
    }

    /// The rows of an untimed `compare` in which no row fails.
    pub fn measure_rows(&self, options: &str) -> Vec<Value> {
        let outcome = self.run(&format!("compare --no-timing --json {options}"));
        let run: Value =
            serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{options}: {}", outcome.stderr));
        let rows = run["rows"].as_array().unwrap().clone();
        let failures: Vec<String> = rows
            .iter()
            .filter(|row| row["status"] == "failed")
            .map(|row| format!("{}: {}", format_label(row), row["reason"]))
            .collect();
        assert!(outcome.status == 0, "{options}:\n{}", failures.join("\n"));
        rows
    }

    /// Asserts that the screen and MPFR alone agree, and returns the screen's rows.
    pub fn assert_screen_matches_mpfr(&self, options: &str) -> Vec<Value> {
        let [screened, exact] =
            ["screen", "mpfr"].map(|reference| self.measure_rows(&format!("{options} --reference {reference}")));
        assert!(screened.iter().any(|row| row["status"] == "ok"), "{options}");
        let mismatches: Vec<String> =
            screened.iter().zip(&exact).flat_map(|(actual, expected)| find_mismatches(actual, expected)).collect();
        assert!(mismatches.is_empty(), "{options}:\n{}", mismatches.join("\n"));
        screened
    }
}

pub type CsvRecord = std::collections::HashMap<String, String>;

pub fn parse_csv(text: &str) -> Vec<CsvRecord> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Where .ci/run installs the compilers.
pub fn get_tools_directory() -> PathBuf {
    get_repository_root().join("target/tools")
}

pub fn format_label(row: &Value) -> String {
    ["op", "dtype", "path"].map(|field| row[field].as_str().unwrap()).join(" ")
}

pub fn parse_error_value(value: &Value) -> f64 {
    if value == "inf" { f64::INFINITY } else { value.as_f64().unwrap_or_else(|| panic!("{value} is not a number")) }
}

/// A stored float.
pub fn parse_stored_float(value: &Value) -> f64 {
    serde_json::from_value::<ulpscope::number::Value>(value.clone()).unwrap().to_f64()
}

pub const EXACT_FIELDS: [&str; 20] = [
    "status",
    "inputs",
    "exhaustive",
    "wrong_class",
    "misrounded",
    "missed_exact",
    "wrong_zero_sign",
    "flushed_inputs",
    "flushed_outputs",
    "unrepresentable",
    "saturated",
    "underflowed",
    "rounding_pattern",
    "undecided",
    "tolerance_failures",
    "max_distance",
    "output_hash",
    "histogram",
    "count_rel",
    "intervals",
];

pub fn find_mismatches(screened: &Value, exact: &Value) -> Vec<String> {
    let violations = |row: &Value| {
        row["bounds"]
            .as_array()
            .map(|bounds| bounds.iter().map(|bound| bound["violations"].clone()).collect::<Vec<_>>())
    };
    let mut fields: Vec<&str> = EXACT_FIELDS.into_iter().filter(|field| screened[field] != exact[field]).collect();
    fields.extend((violations(screened) != violations(exact)).then_some("bounds"));
    for (field, minimum_scale) in [
        ("max_ulp", 1.0),
        ("max_ulp_normal", 1.0),
        ("max_abs", 1e-300),
        ("max_rel", 1e-20),
        ("mean_abs", 1e-300),
        ("mean_rel", 1e-20),
        ("rms_error", 1e-300),
        ("relative_l2_error", 1e-20),
    ] {
        let is_close = |actual: f64, expected: f64| {
            actual == expected
                || (actual - expected).abs()
                    <= 2f64.powi(-20) * expected.max(minimum_scale) * if minimum_scale < 1.0 { 16.0 } else { 1.0 }
        };
        let (actual, expected) = (&screened[field], &exact[field]);
        fields.extend(
            (actual != expected
                && (actual.is_null()
                    || expected.is_null()
                    || !is_close(parse_error_value(actual), parse_error_value(expected))))
            .then_some(field),
        );
    }
    // Signed errors cancel, so their mean is compared on the scale of the absolute ones.
    let [actual, expected, scale] =
        [&screened["mean_signed_error"], &exact["mean_signed_error"], &exact["mean_abs"]].map(Value::as_f64);
    let has_bias = actual
        .zip(expected)
        .zip(scale)
        .is_some_and(|((actual, expected), scale)| (actual - expected).abs() > 2f64.powi(-16) * scale.max(1e-300));
    fields.extend(has_bias.then_some("mean_signed_error"));
    let get_worst_failure = |row: &Value| row["examples"]["tolerance_failures"]["x"].clone();
    fields.extend((get_worst_failure(screened) != get_worst_failure(exact)).then_some("tolerance_failures"));
    let example = |row: &Value, field: &str| row["examples"][field]["x"].clone();
    let line = |field: &str| {
        format!(
            "{} {field}: {} at {} against {} at {}",
            format_label(screened),
            screened[field],
            example(screened, field),
            exact[field],
            example(exact, field)
        )
    };
    fields.into_iter().map(|field| line(field).chars().take(400).collect()).collect()
}

/// The largest error of CUDA's f64 `op` at its published worst inputs.
pub fn get_published_f64_error(op: &str) -> f64 {
    let cases = parse_csv(include_str!("../data/published-worst-cases.csv"));
    let own_cases = cases.iter().filter(|case| case["op"] == op && case["dtype"] == "f64");
    own_cases.map(|case| case["h100_ulp"].parse().unwrap()).reduce(f64::max).unwrap()
}
