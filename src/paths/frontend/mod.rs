//! The client of a frontend: a Python process that drives one compiler or framework.

#[allow(unsafe_code)]
mod caller;
mod jit_function;
mod kernel;
mod protocol;
mod tool;

use std::{
    env, fmt, fs,
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use include_dir::{Dir, include_dir};
use serde::{Serialize, de::DeserializeOwned};

pub use caller::Caller;
pub(super) use jit_function::{DeclaredParameter, JitReply, JitStep, KernelArgument, ParameterRole};
pub(super) use kernel::{EntryPoint, FUNCTION_NAME, FrontendKernel, wrap_ptx_function};
pub use protocol::RunRequest;
pub(super) use protocol::{CompileRequest, UserCode};
pub use tool::Tool;

use crate::{
    error::{Context, Error, Result, error},
    gpu::DeviceInfo,
    util::subprocess::JsonLinesClient,
};
use protocol::{Failure, HelloReply, Reply, Request, RunReply};

static SCRIPTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/python/ulpscope/frontends");
/// The name that a frontend process imports [`SCRIPTS`] by.
const PACKAGE_NAME: &str = "ulpscope_frontends";
const REPLY_TIMEOUT: Duration = Duration::from_secs(110);

struct Process {
    client: JsonLinesClient,
    tool_version: String,
}

/// The process starts on first use, and restarts after a crash or a timeout.
pub struct Frontend {
    pub tool: Tool,
    pub python: PathBuf,
    device: usize,
    process: Mutex<Option<Process>>,
    /// If it is set, it serves the requests, and no process starts.
    caller: Option<Caller>,
}

impl fmt::Debug for Frontend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.tool.name())
    }
}

impl Frontend {
    /// `python` defaults to the interpreter that [`Tool::get_install_command`] installs, or else to `python3`.
    pub fn new(tool: Tool, python: Option<&PathBuf>, device: usize) -> Self {
        let installed = Some(tool.get_environment_directory().join("bin/python")).filter(|python| python.exists());
        let python = python.cloned().or(installed).unwrap_or("python3".into());
        Self { tool, python, device, process: Mutex::default(), caller: None }
    }

    /// The frontend of a callable in the process that started ulpscope.
    pub(super) fn from_caller(tool: Tool, caller: Caller) -> Self {
        Self { tool, python: PathBuf::new(), device: 0, process: Mutex::default(), caller: Some(caller) }
    }

    /// The tool's version. Fails with [`Error::Toolchain`] if the tool is not installed.
    pub fn get_version(&self) -> Result<String> {
        if let Some(caller) = self.caller {
            return caller.send_request(&Request::Hello).map(|HelloReply { version }| version);
        }
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        let running = process.take().map_or_else(|| self.start_process(), Ok)?;
        Ok(process.insert(running).tool_version.clone())
    }

    /// Runs a live function, and blocks until the GPU has finished.
    pub fn run_live(&self, request: &RunRequest) -> Result<()> {
        self.send_request::<RunReply>(&Request::Run(request)).map(drop)
    }

    pub(super) fn compile(&self, request: &CompileRequest) -> Result<FrontendKernel> {
        let kernel: FrontendKernel = self.send_request(&Request::Compile(request))?;
        Ok(FrontendKernel { caller: self.caller, ..kernel.normalize(self.tool, self.get_version()?) })
    }

    fn send_request<T: DeserializeOwned>(&self, request: &impl Serialize) -> Result<T> {
        if let Some(caller) = self.caller {
            return caller.send_request(request);
        }
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        // If the exchange fails, `running` is dropped, which kills the process.
        let mut running = process.take().map_or_else(|| self.start_process(), Ok)?;
        let reply = self.exchange_messages(&mut running.client, request)?;
        *process = Some(running);
        reply
    }

    fn start_process(&self) -> Result<Process> {
        let name = self.tool.name();
        let visible_device =
            env::var("CUDA_VISIBLE_DEVICES").ok().and_then(|list| list.split(',').nth(self.device).map(String::from));
        let client = JsonLinesClient::spawn(|directory| {
            let (package, launcher) = (directory.join(PACKAGE_NAME), directory.join("launch_frontend.py"));
            fs::create_dir(&package)?;
            SCRIPTS.files().try_for_each(|script| fs::write(package.join(script.path()), script.contents()))?;
            // `python -m` would let the working directory shadow the tool's modules.
            let module = format!("{PACKAGE_NAME}.for_{name}");
            fs::write(&launcher, format!("import runpy\nrunpy.run_module('{module}', None, '__main__', True)\n"))?;
            let mut command = Command::new(&self.python);
            command
                .arg(launcher)
                .env("TMPDIR", directory)
                .env("CUDA_VISIBLE_DEVICES", visible_device.unwrap_or(self.device.to_string()));
            Ok(command)
        });
        let mut client = client.map_err(|error| error!(Toolchain, "{error}; give --python {name}=PATH"))?;
        let HelloReply { version } = self.exchange_messages(&mut client, &Request::Hello)??;
        Ok(Process { client, tool_version: version })
    }

    /// The outer error is a transport failure. The inner error is a failure that the frontend reported.
    fn exchange_messages<T: DeserializeOwned>(
        &self,
        client: &mut JsonLinesClient,
        request: &impl Serialize,
    ) -> Result<Result<T>> {
        let timeout_error =
            || error!(Timeout, "it did not reply within the time limit of {} s", REPLY_TIMEOUT.as_secs());
        let reply = client.send(request).and_then(|()| client.receive(REPLY_TIMEOUT)?.ok_or_else(timeout_error));
        Ok(match reply.with_context(|| format!("the {} frontend failed", self.tool.name()))? {
            Reply::Success(value) => Ok(value),
            Reply::Failure(failure) => Err(self.convert_failure(&failure)),
        })
    }

    fn convert_failure(&self, failure: &Failure) -> Error {
        let (name, message) = (self.tool.name(), failure.get_message());
        match failure {
            Failure::Missing(_) => error!(
                Toolchain,
                "{name} is not installed for {} ({message}); install it with: {}",
                self.python.display(),
                self.tool.get_install_command(DeviceInfo::query(self.device).ok().as_ref())
            ),
            Failure::Unavailable(_) => error!(Unavailable, "{name}{}", message.strip_prefix("it").unwrap_or(message)),
            Failure::Error(_) => error!(Frontend, "{name}: {message}"),
        }
    }
}
