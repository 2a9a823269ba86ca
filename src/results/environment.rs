//! Records the device, tools and command that rows were measured with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Where and how rows were measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub command: String,
    pub date: String,
    pub ulpscope: String,
    pub device: String,
    /// Such as sm_90; `None` for a CPU.
    pub arch: Option<String>,
    pub multiprocessors: Option<u32>,
    pub driver: Option<String>,
    /// Each tool's version, by its name.
    pub compilers: BTreeMap<String, String>,
    /// The reason that a run has no GPU rows.
    pub missing: Option<String>,
    /// The kernels ran on the emulator.
    #[serde(default)]
    pub emulated: bool,
    #[serde(default)]
    pub tool_paths: ToolPaths,
}

impl Environment {
    /// Whether errors measured in `self` are comparable with errors measured in `other`. An emulated run is comparable
    /// only with runs of the same architecture.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        if self.emulated || other.emulated {
            self.arch == other.arch
        } else {
            self.arch.is_some() == other.arch.is_some()
        }
    }
}

/// The tools that the user chose with `--nvrtc`, `--libdevice` and `--python`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolPaths {
    pub nvrtc: Option<String>,
    pub libdevice: Option<String>,
    /// Each frontend's interpreter, by the frontend's name.
    pub python: BTreeMap<String, String>,
}
