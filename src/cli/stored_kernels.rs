//! Implements `--from-run`, which turns the fitted kernels of a stored run into paths.

use std::{fs, path::PathBuf, sync::OnceLock};

use tempfile::TempDir;

use crate::{
    error::{Result, ensure},
    ops::Op,
    paths::{KernelSource, Path},
    results::{KernelOrigin, Run},
};

#[derive(clap::Args)]
pub struct StoredKernels {
    /// Take the fitted kernels that --paths names from this run of `generate`
    #[arg(long, value_name = "RUN", requires = "paths")]
    from_run: Option<PathBuf>,
    /// Contains the kernels' source files until the command ends.
    #[arg(skip)]
    source_directory: OnceLock<TempDir>,
}

fn strip_switches(path_name: &str) -> &str {
    path_name.split('+').next().unwrap_or_default().trim()
}

impl StoredKernels {
    /// Returns the stored kernels that `path_names` refer to. Each shadows a built-in path of the same name.
    pub fn load(&self, path_names: &[String]) -> Result<Vec<Path>> {
        let Some(run_path) = &self.from_run else { return Ok(Vec::new()) };
        let run = Run::load(run_path)?;
        let new_directory = TempDir::new()?;
        let directory = self.source_directory.get_or_init(|| new_directory).path();
        let mut kernels: Vec<Path> = Vec::new();
        for row in &run.rows {
            let Some(KernelOrigin::Fitted { code: Some(code), .. }) = &row.origin else { continue };
            let name = strip_switches(&row.path);
            let is_requested = path_names.iter().any(|path_name| strip_switches(path_name) == name);
            if !is_requested || kernels.iter().any(|kernel| kernel.name() == name) {
                continue;
            }
            let file = directory.join(format!("kernel{}.cuh", kernels.len()));
            fs::write(&file, code)?;
            // `Path::kernel` rejects the name of a built-in path, so the name is set afterwards.
            let mut path =
                Path::kernel(&format!("stored={}:{}", file.display(), Op::format_function_name(&row.op)), &[])?;
            if let KernelSource::User(kernel) = &mut path.source {
                kernel.name = name.into();
            }
            kernels.push(path);
        }
        ensure!(
            !kernels.is_empty(),
            InvalidArgument,
            "--from-run {} stores no fitted kernel named {}",
            run_path.display(),
            path_names.join(" or ")
        );
        Ok(kernels)
    }
}
