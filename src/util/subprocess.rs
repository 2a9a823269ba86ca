//! A child process that exchanges lines of JSON. Workers and Python frontends both use it.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    os::{fd::AsFd, unix::process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use tempfile::TempDir;

use crate::error::{Context, Error, Result};

/// The prefix of a reply's line. A child's other output is ignored.
const REPLY_PREFIX: &str = "ulpscope:";
const STDERR_FILE: &str = "stderr.log";

/// A worker's children stay in its process group, so that killing the worker kills them too.
static IS_WORKER: AtomicBool = AtomicBool::new(false);

/// Dropping it kills the child and all that the child started.
pub struct JsonLinesClient {
    child: Child,
    replies: Receiver<String>,
    /// It holds the child's standard error, and files that a killed child cannot remove.
    directory: TempDir,
}

/// Starts a child that Ctrl-C does not reach, and that dies with the calling thread.
fn spawn_bound(command: &mut Command) -> io::Result<Child> {
    if !IS_WORKER.load(Ordering::Relaxed) {
        command.process_group(0);
    }
    // SAFETY: prctl is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    }
    .spawn()
}

impl JsonLinesClient {
    /// `build_command` gets a temporary directory that lives as long as the child.
    pub fn spawn(build_command: impl FnOnce(&Path) -> Result<Command>) -> Result<Self> {
        let directory = tempfile::Builder::new().prefix("ulpscope-").tempdir()?;
        let mut command = build_command(directory.path())?;
        let program = command.get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(directory.path().join(STDERR_FILE))?);

        // The child dies with the thread that starts it, so that is the thread that reads from it.
        let ((child_sender, child_receiver), (reply_sender, replies)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            let mut child = spawn_bound(&mut command);
            let stdout = child.as_mut().ok().and_then(|child| child.stdout.take());
            let _ = child_sender.send(child);
            for line in stdout.into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\n').map_while(Result::ok))
            {
                let line = String::from_utf8_lossy(&line);
                if let Some((_, reply)) = line.split_once(REPLY_PREFIX).filter(|(_, reply)| reply.starts_with('{')) {
                    let _ = reply_sender.send(reply.to_string());
                }
            }
        });
        let child = child_receiver.recv().map_err(io::Error::other).flatten();
        Ok(Self { child: child.with_context(|| format!("cannot run {program}"))?, replies, directory })
    }

    /// If the child has ended, the next [`Self::receive`] reports that.
    pub fn send(&mut self, request: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(request)? + "\n";
        let _ = self.child.stdin.as_mut().map(|stdin| stdin.write_all(line.as_bytes()));
        Ok(())
    }

    /// The next reply, or `None` after `timeout`. Fails with [`Error::Crashed`] if the child has ended.
    pub fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> Result<Option<T>> {
        match self.replies.recv_timeout(timeout) {
            Ok(reply) => Ok(Some(serde_json::from_str(&reply)?)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                let log = String::from_utf8_lossy_owned(fs::read(self.directory.path().join(STDERR_FILE))?);
                let is_message = |line: &&str| !line.trim().is_empty() && !line.contains("RUST_BACKTRACE");
                Err(Error::Crashed(log.lines().rfind(is_message).unwrap_or("it wrote no message").into()))
            }
        }
    }
}

impl Drop for JsonLinesClient {
    fn drop(&mut self) {
        let _span = super::trace::start_span("stop process");
        // SAFETY: any group of this number is the child's own, since the number is not reused before the wait.
        unsafe { libc::killpg(self.child.id() as libc::pid_t, libc::SIGKILL) };
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The child's end of a [`JsonLinesClient`].
pub struct ReplyWriter(File);

impl ReplyWriter {
    /// Makes this process a worker, and takes over standard output. Whatever else prints there goes to standard error.
    pub fn take_stdout() -> Result<Self> {
        IS_WORKER.store(true, Ordering::Relaxed);
        let private = io::stdout().as_fd().try_clone_to_owned()?;
        // SAFETY: both descriptors are open for the life of the process.
        unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
        Ok(Self(private.into()))
    }

    /// `reply` must serialize as an object.
    pub fn send(&mut self, reply: &impl Serialize) -> Result<()> {
        Ok(self.0.write_all(format!("{REPLY_PREFIX}{}\n", serde_json::to_string(reply)?).as_bytes())?)
    }
}
