//! `cargo bench --bench goals`: runs goals.py on this build of the program.

use std::process::Command;

fn main() -> anyhow::Result<()> {
    let status = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/goals.py"))
        .args(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')))
        .env("ULPSCOPE_BINARY", env!("CARGO_BIN_EXE_ulpscope"))
        .status()?;
    anyhow::ensure!(status.success(), "goals.py ended with {status}");
    Ok(())
}
