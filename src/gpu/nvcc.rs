//! Runs nvcc, which compiles the host code and the C++ library headers that NVRTC cannot.

use std::{fs, path::PathBuf, process::Command};

use super::parse_compiler_version;
use crate::error::{Context, Result, ensure, error};

/// Options that only permit more programs. PyTorch extensions and CUTLASS are built with them.
const COMMON_OPTIONS: [&str; 4] =
    ["--std=c++17", "--expt-relaxed-constexpr", "--extended-lambda", "--disable-warnings"];
/// The short options whose value can follow a space in one flag, as NVRTC permits: `-I include`.
const SPACED_OPTIONS: [&str; 8] = ["-I", "-D", "-U", "-include", "-isystem", "-ccbin", "-Xcompiler", "-Xptxas"];
/// One mistake in a template can produce thousands of lines.
const MAX_LOG_LINES: usize = 30;

#[derive(Clone, Debug)]
pub struct Nvcc {
    pub program: PathBuf,
}

/// The command-line words of one flag.
fn split_flag(flag: &str) -> Vec<&str> {
    let is_option =
        |option: &str| SPACED_OPTIONS.contains(&option) || (option.starts_with("--") && !option.contains('='));
    let pair = flag.split_once(' ').filter(|(option, _)| is_option(option));
    pair.map_or(vec![flag], |(option, value)| vec![option, value.trim_start()])
}

impl Nvcc {
    /// Runs the phase `phase_option` on `input`, and returns the output file. A compile error holds nvcc's log.
    fn run_phase(
        &self,
        phase_option: &str,
        (file_name, input): (&str, &str),
        flags: &[String],
        arch: u32,
    ) -> Result<Vec<u8>> {
        let directory = tempfile::tempdir()?;
        let [input_file, output_file] = [file_name, "output"].map(|name| directory.path().join(name));
        fs::write(&input_file, input)?;
        // The working directory is unchanged, since the user's flags can have relative paths.
        let output = Command::new(&self.program)
            .args([phase_option, &format!("--gpu-architecture=sm_{arch}")])
            .args(COMMON_OPTIONS)
            .args(flags.iter().flat_map(|flag| split_flag(flag)))
            .arg(&input_file)
            .arg("--output-file")
            .arg(&output_file)
            .output()
            .map_err(|cause| error!(Toolchain, "cannot run {}: {cause}", self.program.display()))?;
        let log = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
        let log = log.replace(&format!("{}/", directory.path().display()), "");
        let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).take(MAX_LOG_LINES).collect();
        ensure!(output.status.success(), Compile, "{}", lines.join("\n"));
        fs::read(output_file).context("nvcc wrote no output; check --kernel-flag")
    }

    pub(super) fn compile_to_ptx(&self, source: &str, flags: &[String], arch: u32) -> Result<String> {
        Ok(String::from_utf8_lossy_owned(self.run_phase("--ptx", ("ulpscope.cu", source), flags, arch)?))
    }

    pub(super) fn assemble_ptx(&self, ptx: &str, flags: &[String], arch: u32) -> Result<Vec<u8>> {
        self.run_phase("--cubin", ("ulpscope.ptx", ptx), flags, arch)
    }

    /// The full version, such as 13.0.88. It compiles an empty file, and so fails if the host compiler is unusable.
    pub fn probe_version(&self) -> Result<String> {
        let ptx = self.compile_to_ptx("", &[], 80).context("it cannot compile, and needs a g++ that it supports")?;
        parse_compiler_version(&ptx).map(String::from).ok_or_else(|| error!(Toolchain, "its PTX has no version"))
    }
}

#[cfg(test)]
mod tests {
    use super::split_flag;

    #[test]
    fn only_an_option_is_split_from_its_value() {
        assert_eq!(split_flag("-I my include"), ["-I", "my include"]);
        assert_eq!(split_flag("--define-macro A=1"), ["--define-macro", "A=1"]);
        for flag in ["-Imy include", "-DTYPE=unsigned int", "--include-path=my include"] {
            assert_eq!(split_flag(flag), [flag]);
        }
    }
}
