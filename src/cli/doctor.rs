//! `doctor`: lists the components on this machine, and the commands that install the missing ones.

use rayon::prelude::*;
use serde::Serialize;

use super::{CommandOutput, options::ToolOptions};
use crate::{
    error::{Context, Error, Result, error},
    gpu::{Compiler, Device, DeviceInfo, disassembly, toolkit},
    measure::{EmulatorDifference, Tools, verify_emulator},
    number::Value,
    paths::{Frontend, Tool},
    report::{format_count, terminal::indent_lines, text::wrap_text},
};

#[derive(clap::Args)]
pub struct Args {
    /// Compare the emulator with this GPU, on every op and dtype of CUDA's paths
    #[arg(long)]
    verify_emulator: bool,
    #[command(flatten)]
    tools: ToolOptions,
}

#[derive(Serialize)]
struct ComponentStatus {
    name: String,
    found: bool,
    /// The version and location, or the consequence of its absence.
    detail: String,
    /// A command that installs it.
    install: Option<String>,
}

impl ComponentStatus {
    fn new(name: &str, found: Result<String>, install: Option<&String>) -> Self {
        let install = install.filter(|_| found.is_err()).cloned();
        Self {
            name: name.into(),
            found: found.is_ok(),
            detail: found.unwrap_or_else(|error| format!("{error}")),
            install,
        }
    }
}

fn run_verification(tools: &Tools) -> Result<CommandOutput> {
    let check = verify_emulator(tools).context("--verify-emulator compares the emulator with a GPU")?;
    let describe_difference = |difference: &EmulatorDifference| {
        let EmulatorDifference { problem, path, differing, x, gpu, emulator } = difference;
        let x = x.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        format!(
            "{problem} {path}: {} inputs differ; at {x}, the GPU gives {gpu} and the emulator {emulator}",
            format_count(*differing)
        )
    };
    let summary = format!(
        "The emulator differs from {} on {} of {} kernels, each on {} inputs.",
        check.device,
        check.differences.len(),
        check.kernels,
        format_count(check.inputs_per_kernel)
    );
    let text = indent_lines(check.differences.iter().map(describe_difference)) + &wrap_text(&summary, 0);
    CommandOutput::new(text, &check, check.differences.is_empty())
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let tools = args.tools.to_tools()?;
    if args.verify_emulator {
        return run_verification(&tools);
    }
    let device = DeviceInfo::query(tools.device).ok();
    let gpu = match DeviceInfo::find(tools.device) {
        Ok(device) => Ok(format!("{}, sm_{}, driver {}", device.name, device.arch, device.format_driver_version())),
        Err(error) if error.is_no_gpu() => {
            Err(error!(NoGpu, "{error}; the emulator measures errors, and timing needs a GPU with driver 525 or later"))
        }
        Err(error) => Err(error),
    };
    let probe_ipc = |device: DeviceInfo| Device::open(device)?.allocate(1)?.get_ipc_handle();
    let lacks_ipc = device.clone().is_some_and(|device| probe_ipc(device).is_err_and(|error| error == Error::NoIpc));
    let install = toolkit::get_install_command(device.as_ref());
    let compiler = toolkit::load_nvrtc(tools.nvrtc.as_deref(), device.as_ref()).and_then(|nvrtc| {
        let arch = device.as_ref().map(|device| device.arch).or(nvrtc.archs.first().copied()).unwrap_or_default();
        Compiler::new(nvrtc, arch)
    });
    let headers = compiler
        .as_ref()
        .ok()
        .and_then(|compiler| compiler.header_directory.as_ref())
        .map(|directory| directory.display().to_string());
    let assembler =
        compiler.as_ref().ok().and_then(|compiler| Some(compiler.assembler.as_ref()?.display().to_string()));
    let nvcc = compiler.as_ref().ok().and_then(|compiler| compiler.nvcc.clone()).or_else(toolkit::find_any_nvcc);
    let nvcc = nvcc
        .ok_or_else(|| {
            error!(Toolchain, "files with host code or the C++ library need it; CUDA 12 has it only in the toolkit")
        })
        .and_then(|nvcc| Ok(format!("{}, at {}", nvcc.probe_version()?, nvcc.program.display())));
    let can_install_nvcc = device.as_ref().is_none_or(|device| !device.needs_cuda_12());
    let nvrtc = match compiler {
        Ok(compiler) => Ok(format!("{}, at {}", compiler.get_full_version(), compiler.nvrtc.path.display())),
        Err(error) if tools.nvrtc.is_some() => Err(error),
        Err(_) => Err(error!(Toolchain, "every path but `host` needs it")),
    };
    let disassembler = disassembly::find_disassembler().map(|program| program.display().to_string());
    let mut components = vec![
        ComponentStatus::new("GPU", gpu, None),
        ComponentStatus::new("NVRTC", nvrtc, Some(&install)),
        ComponentStatus::new(
            "headers",
            headers.ok_or_else(|| error!(Toolchain, "f16 and bf16 need cuda_fp16.h beside NVRTC")),
            Some(&install),
        ),
        ComponentStatus::new(
            "nvdisasm",
            disassembler.ok_or_else(|| error!(Toolchain, "the emulator and `show` need it")),
            Some(&install),
        ),
        ComponentStatus::new(
            "ptxas",
            assembler.ok_or_else(|| error!(Toolchain, "it assembles PTX for the emulator, or for an older driver")),
            Some(&install),
        ),
        ComponentStatus::new("nvcc", nvcc, can_install_nvcc.then_some(&install)),
    ];

    components.par_extend(Tool::NAMES.par_iter().map(|&(name, tool)| {
        if tool.is_live() && lacks_ipc {
            return ComponentStatus::new(name, Err(Error::NoIpc), None);
        }
        let frontend = Frontend::new(tool, tools.python.get(&tool), tools.device);
        let found = frontend.get_version().map(|version| format!("{version}, through {}", frontend.python.display()));
        let remove_install_hint =
            |error: Error| error!(Frontend, "{}", error.to_string().split("; install").next().unwrap_or_default());
        ComponentStatus::new(name, found.map_err(remove_install_hint), Some(&tool.get_install_command(device.as_ref())))
    }));

    let format_line = |component: &ComponentStatus| {
        format!("{:10}{:9}{}\n", component.name, if component.found { "found" } else { "missing" }, component.detail)
    };
    let mut text: String = components.iter().map(format_line).collect();
    for group in components
        .iter()
        .filter(|component| component.install.is_some())
        .collect::<Vec<_>>()
        .chunk_by(|left, right| left.install == right.install)
    {
        let names: Vec<&str> = group.iter().map(|component| component.name.as_str()).collect();
        text += &format!("\nTo install {}:\n  {}\n", names.join(", "), group[0].install.as_deref().unwrap_or_default());
    }
    CommandOutput::new(text, &components, true)
}
