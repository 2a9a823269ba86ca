//! Runs ptxas, which assembles PTX to a cubin without a driver.

use crate::error::{Context, Result, ensure};
use std::{fs, path::Path, process::Command};

/// The suffix of an architecture-specific or family-specific `.target`, such as the `a` of `sm_90a`.
fn get_target_suffix(ptx: &str) -> &str {
    let target =
        ptx.lines().find_map(|line| line.trim_start().strip_prefix(".target")?.trim_start().strip_prefix("sm_"));
    let suffix = target.and_then(|target| target.trim_start_matches(|c: char| c.is_ascii_digit()).get(..1));
    suffix.filter(|suffix| matches!(*suffix, "a" | "f")).unwrap_or_default()
}

/// Returns the cubin for `sm_{arch}`. The error is the assembler's own message.
pub(super) fn assemble_ptx(program: &Path, ptx: &str, arch: u32) -> Result<Vec<u8>> {
    let directory = tempfile::tempdir()?;
    fs::write(directory.path().join("kernel.ptx"), ptx)?;
    let output = Command::new(program)
        .current_dir(directory.path())
        .arg(format!("--gpu-name=sm_{arch}{}", get_target_suffix(ptx)))
        .args(["kernel.ptx", "--output-file", "kernel.cubin"])
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    let log = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), Compile, "{} ({})", String::from_utf8_lossy(&log).trim(), output.status);
    Ok(fs::read(directory.path().join("kernel.cubin"))?)
}
