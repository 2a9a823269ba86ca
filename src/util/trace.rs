//! Records where a command's time goes, in all of its processes.

use std::{
    fs::File,
    io::Write,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

/// The environment variable that names the file to which each span appends a line of JSON.
const TRACE_VARIABLE: &str = "ULPSCOPE_TRACE";

static TRACE_FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let file = File::options().create(true).append(true).open(std::env::var_os(TRACE_VARIABLE)?);
    file.inspect_err(|error| eprintln!("warning: cannot open the file in {TRACE_VARIABLE}: {error}")).ok()
});

/// The time from [`start_span`] until it is dropped.
#[must_use]
pub struct Span {
    name: &'static str,
    start_time: Duration,
}

fn get_unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn start_span(name: &'static str) -> Span {
    Span { name, start_time: get_unix_time() }
}

/// Calls `work` in a span.
pub fn run_in_span<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    let _span = start_span(name);
    work()
}

impl Drop for Span {
    fn drop(&mut self) {
        if let Some(mut file) = TRACE_FILE.as_ref() {
            let [start, end] = [self.start_time, get_unix_time()].map(|time| time.as_secs_f64());
            let event =
                serde_json::json!({"name": self.name, "process": std::process::id(), "start": start, "end": end});
            // One write keeps the lines of several processes whole. A lost line affects no result.
            let _ = file.write_all(format!("{event}\n").as_bytes());
        }
    }
}
