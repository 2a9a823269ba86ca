//! Writes a run directory. A stored run stays intact until its replacement has been written completely.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use super::{
    kernels::GeneratedRun,
    lock::DirectoryLock,
    markdown::{self, NestedRuns},
    ownership::{ensure_replaceable, is_written_by_ulpscope},
};
use crate::{
    error::{Context, Result, ensure, error},
    ops::Op,
    results::{COMPRESSED_RESULTS_FILE_NAME, PathDiff, RESULTS_FILE_NAME, Run, compress_text, encode_tables},
    util::files::{MAX_FILE_BYTES, find_matching_files, read_text, write_atomically},
};

const CSV_FILE_NAME: &str = "results.csv";
const RESULT_FILES: [&str; 4] = [RESULTS_FILE_NAME, COMPRESSED_RESULTS_FILE_NAME, CSV_FILE_NAME, "results.parquet"];

/// A run directory that this process has locked for writing.
#[derive(Debug)]
pub struct RunDirectory {
    pub path: PathBuf,
    /// The directory contained a run when it was locked.
    pub has_previous_run: bool,
    /// The file for the rows of an unfinished run: results.json, or a new file if there is a previous run.
    pub checkpoint_file: PathBuf,
    /// The directories that this process created, deepest first. Dropping removes those that are empty.
    created_directories: Vec<PathBuf>,
    lock: Option<DirectoryLock>,
}

/// The new content of `target`, in a hidden file beside it. Dropping it removes that file.
struct StagedFile {
    temporary_file: TempPath,
    target: PathBuf,
}

impl StagedFile {
    fn write(target: PathBuf, content: &[u8], is_durable: bool) -> Result<Self> {
        let write_temporary_file = || {
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            // The name is fixed, so that the next run replaces a temporary file that a killed process left.
            let name = format!(".{}.ulpscope-draft", target.file_name().unwrap_or_default().display());
            let temporary_file = TempPath::try_from_path(target.with_file_name(name))?;
            let mut file = File::create(&temporary_file)?;
            file.write_all(content)?;
            fs::metadata(&target).map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
            if is_durable {
                file.sync_all()?;
            }
            io::Result::Ok(temporary_file)
        };
        let temporary_file = write_temporary_file().with_context(|| format!("cannot write {}", target.display()))?;
        Ok(Self { temporary_file, target })
    }

    fn commit(self) -> Result<()> {
        self.temporary_file.persist(&self.target).with_context(|| format!("cannot replace {}", self.target.display()))
    }
}

impl RunDirectory {
    /// Locks the directory `requested_path`, or else a new one under reports/runs/, for a new run.
    pub fn claim(requested_path: Option<&Path>, overwrite: bool) -> Result<Self> {
        let directory = Self::lock_directory(requested_path)?;
        RESULT_FILES
            .iter()
            .chain(&["README.md"])
            .try_for_each(|name| ensure_replaceable(&directory.path.join(name)))?;
        ensure!(
            overwrite || !directory.has_previous_run,
            OutputConflict,
            "{} already contains results; add --overwrite to replace them, or give another --out",
            directory.path.display()
        );
        Ok(directory)
    }

    /// Locks the directory without checking its contents, as rewriting a stored run's report needs.
    pub fn lock_directory(requested_path: Option<&Path>) -> Result<Self> {
        let base_path = requested_path.unwrap_or(Path::new("reports/runs"));
        let describe_write_error =
            || format!("cannot write to {}; give --out a writable directory", base_path.display());
        let missing_ancestors =
            base_path.ancestors().take_while(|directory| !directory.exists() && *directory != Path::new(""));
        let mut directory = Self {
            path: base_path.into(),
            has_previous_run: false,
            checkpoint_file: PathBuf::new(),
            created_directories: missing_ancestors.map(Path::to_path_buf).collect(),
            lock: None,
        };
        fs::create_dir_all(base_path).with_context(describe_write_error)?;
        if requested_path.is_none() {
            let timestamp = jiff::Timestamp::now().strftime("%F-%H%M%S").to_string();
            for attempt in 1.. {
                directory.path =
                    base_path.join(if attempt == 1 { timestamp.clone() } else { format!("{timestamp}-{attempt}") });
                match fs::create_dir(&directory.path) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                    outcome => {
                        outcome.with_context(describe_write_error)?;
                        break;
                    }
                }
            }
            directory.created_directories.insert(0, directory.path.clone());
        }
        let lock =
            DirectoryLock::try_acquire(&directory.path).with_context(describe_write_error)?.ok_or_else(|| {
                error!(
                    OutputConflict,
                    "another ulpscope is writing to {}; wait for it, or give another --out",
                    directory.path.display()
                )
            })?;
        directory.lock = Some(lock);
        directory.has_previous_run = RESULT_FILES.iter().any(|name| directory.path.join(name).exists());
        // The checkpoint of an earlier unfinished run is kept too.
        let mut partial_files =
            (1..u32::MAX).map(|number| directory.path.join(format!("results.partial-{number}.json")));
        let unused_file = partial_files.find(|file| file.symlink_metadata().is_err());
        directory.checkpoint_file =
            unused_file.filter(|_| directory.has_previous_run).unwrap_or(directory.path.join(RESULTS_FILE_NAME));
        Ok(directory)
    }

    /// Fails if the directory has a file `name` that ulpscope did not write.
    pub fn ensure_replaceable(&self, name: &str) -> Result<()> {
        ensure_replaceable(&self.path.join(name))
    }

    /// Saves the rows so far in `checkpoint_file`, and leaves an earlier run as it is.
    pub fn write_checkpoint(&self, run: &Run) -> Result<()> {
        write_atomically(&self.checkpoint_file, run.to_json().as_bytes())
    }

    /// Replaces results.json, and leaves the report unchanged.
    pub fn write_results_file(&self, run: &Run) -> Result<()> {
        write_atomically(&self.path.join(RESULTS_FILE_NAME), run.to_json().as_bytes())
    }

    /// Loads the results in records/, kernels/ and diffs/. An unreadable file is skipped, and cannot block the report.
    fn load_nested_runs(&self) -> NestedRuns {
        let load_generated_run = |file: PathBuf| {
            let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
            let run = Run::load(file.parent()?).ok()?;
            let matches_op = *file.file_stem()? == *Op::format_function_name(&run.rows.first()?.op);
            matches_op.then_some(GeneratedRun { run, directory: name(file.parent()?)?, file: name(&file)? })
        };
        let files = find_matching_files(&self.path, "kernels/*/generated_*.*").into_iter().rev();
        let mut kernels: Vec<GeneratedRun> = files.filter_map(load_generated_run).collect();
        // A directory may contain one kernel in two languages.
        kernels.dedup_by(|left, right| left.directory == right.directory);
        let load_diffs =
            |file: PathBuf| serde_json::from_str::<Vec<PathDiff>>(&read_text(&file, MAX_FILE_BYTES).ok()?).ok();
        let diffs = find_matching_files(&self.path, "diffs/*.json").into_iter().filter_map(load_diffs).flatten();
        NestedRuns { records: Run::load(&self.path.join("records")).ok(), kernels, diffs: diffs.collect() }
    }

    /// Writes the tables, pages and plots, and removes those of an earlier run.
    pub fn write_report(&self, run: &Run) -> Result<()> {
        self.replace_files(run, &[], Run::find_results_file(&self.path).ends_with(COMPRESSED_RESULTS_FILE_NAME))
    }

    /// As [`Self::write_run`], with results.json.gz in place of results.json and results.csv.
    pub fn write_compact_run(&self, run: &Run) -> Result<()> {
        self.replace_files(run, &[(COMPRESSED_RESULTS_FILE_NAME, &compress_text(&run.to_json())?)], true)
    }

    /// Writes results.json, the report and `attachments`, given as (name, content). Replaces any previous run.
    pub fn write_run(&self, run: &Run, attachments: &[(&str, &str)]) -> Result<()> {
        let record = run.to_json();
        let files = [(RESULTS_FILE_NAME, record.as_str())].into_iter().chain(attachments.iter().copied());
        self.replace_files(run, &files.map(|(name, text)| (name, text.as_bytes())).collect::<Vec<_>>(), false)?;
        if self.has_previous_run && self.checkpoint_file.exists() {
            fs::remove_file(&self.checkpoint_file)?;
        }
        Ok(())
    }

    /// `primary_files` are those that `report` cannot derive from `run`.
    fn replace_files(&self, run: &Run, primary_files: &[(&str, &[u8])], is_compact: bool) -> Result<()> {
        let (pages, tables) =
            rayon::join(|| markdown::render_pages(run, &self.load_nested_runs(), is_compact), || encode_tables(run));
        let tables = tables?;
        let tables = tables.iter().filter(|(name, _)| !(is_compact && *name == CSV_FILE_NAME));
        let derived_files = tables.map(|(name, content)| (*name, &content[..]));
        let derived_files = derived_files.chain(pages.iter().map(|(name, text)| (name.as_str(), text.as_bytes())));
        let stage_file = |name: &str, content: &[u8], is_durable: bool| {
            self.ensure_replaceable(name)?;
            StagedFile::write(self.path.join(name), content, is_durable)
        };
        let primary = primary_files.iter().map(|(name, content)| stage_file(name, content, true));
        let primary = primary.collect::<Result<Vec<_>>>()?;
        let derived =
            derived_files.map(|(name, content)| stage_file(name, content, false)).collect::<Result<Vec<_>>>()?;

        // No further step needs disk space. The old report is removed before results.json changes, so a kill between
        // two steps leaves one complete results.json and no page or table of the other run.
        let old_pages = ["plots/*.svg", "ops/*.md", "topics/*.md", CSV_FILE_NAME]
            .into_iter()
            .flat_map(|pattern| find_matching_files(&self.path, pattern));
        let old_pages: Vec<PathBuf> = old_pages.filter(|file| is_written_by_ulpscope(file)).collect();
        for file in old_pages.iter().chain(derived.iter().map(|staged| &staged.target)).filter(|file| file.exists()) {
            fs::remove_file(file).with_context(|| format!("cannot replace {}", file.display()))?;
        }
        primary.into_iter().try_for_each(StagedFile::commit)?;
        let other_form = self.path.join(if is_compact { RESULTS_FILE_NAME } else { COMPRESSED_RESULTS_FILE_NAME });
        if !primary_files.is_empty() && is_written_by_ulpscope(&other_form) {
            fs::remove_file(&other_form).with_context(|| format!("cannot replace {}", other_form.display()))?;
        }
        derived.into_iter().try_for_each(StagedFile::commit)
    }
}

impl Drop for RunDirectory {
    fn drop(&mut self) {
        self.lock = None;
        let _ = self.created_directories.iter().try_for_each(fs::remove_dir);
    }
}
