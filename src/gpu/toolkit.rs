//! Finds NVIDIA's libraries, headers and programs in toolkits and in Python wheels.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use super::{DeviceInfo, Nvcc, Nvrtc, Version};
use crate::{
    error::{Result, bail, ensure, error},
    util::files::find_matching_files,
};

/// The installation directory of the wheels and virtual environments that `doctor` recommends.
pub(crate) fn get_data_directory() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("ulpscope")
}

pub(super) fn get_cache_directory() -> PathBuf {
    dirs::cache_dir().unwrap_or_default().join("ulpscope")
}

fn find_wheels(site_packages: &Path) -> Vec<PathBuf> {
    find_matching_files(site_packages, "nvidia/cu*")
}

/// The installation prefixes to search, in order. Python runs lazily, after all other prefixes.
fn list_prefixes() -> impl Iterator<Item = PathBuf> {
    let environment_prefixes =
        ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let installed_wheels = find_matching_files(&get_data_directory(), "cuda-*")
        .into_iter()
        .flat_map(|site_packages| find_wheels(&site_packages));
    // The extras of ulpscope's wheel are in the Python environment that contains the binary.
    let own_wheels = env::current_exe().ok().and_then(|binary| {
        Some(find_matching_files(binary.parent()?.parent()?, "lib*/python3*/*-packages/nvidia/cu*"))
    });
    let installed_wheels = installed_wheels.chain(own_wheels.into_iter().flatten());
    let split_path_variable =
        |variable| env::var_os(variable).map_or(Vec::new(), |list| env::split_paths(&list).collect());
    let get_parent = |directory: PathBuf| directory.parent().map(Path::to_path_buf);
    let toolkits = ["usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "usr"]
        .into_iter()
        .flat_map(|pattern| find_matching_files(Path::new("/"), pattern));
    let python = std::iter::once_with(|| {
        let result = Command::new("python3").args(["-c", "import sys; print(*sys.path[1:], sep='\\n')"]).output();
        let search_path = result.map(|output| String::from_utf8_lossy_owned(output.stdout)).unwrap_or_default();
        search_path.lines().flat_map(|site_packages| find_wheels(Path::new(site_packages))).collect::<Vec<_>>()
    });
    let search_path_prefixes =
        split_path_variable("LD_LIBRARY_PATH").into_iter().chain(split_path_variable("PATH")).filter_map(get_parent);
    environment_prefixes.chain(installed_wheels).chain(toolkits).chain(search_path_prefixes).chain(python.flatten())
}

/// The files that match one of `patterns` in any installation, in order of preference.
pub fn find_files(patterns: &[&str]) -> impl Iterator<Item = PathBuf> {
    list_prefixes().flat_map(move |prefix| {
        patterns.iter().flat_map(move |pattern| find_matching_files(&prefix, pattern)).collect::<Vec<_>>()
    })
}

const NVRTC_PATTERNS: [&str; 3] =
    ["lib*/libnvrtc.so.1[2-9]", "lib/*-linux-gnu/libnvrtc.so.1[2-9]", "libnvrtc.so.1[2-9]"];

/// [`get_install_command`] for the first GPU of this machine.
pub(crate) fn get_local_install_command() -> String {
    get_install_command(DeviceInfo::query(0).ok().as_ref())
}

/// The command that installs NVRTC, nvcc, the headers and a disassembler in the data directory. CUDA 12's nvcc wheel
/// has only ptxas.
pub fn get_install_command(device_info: Option<&DeviceInfo>) -> String {
    let (directory, wheels) = match device_info.filter(|device_info| device_info.needs_cuda_12()) {
        None => (
            "cuda-13",
            ["cuda-nvrtc", "cuda-runtime", "nvvm", "cuda-nvcc", "cuda-crt", "cuda-cccl"]
                .map(|name| format!("'nvidia-{name}==13.0.*'"))
                .join(" "),
        ),
        // A driver rejects PTX from a toolkit with a later minor version.
        Some(device_info) => {
            let version_limit = Version(device_info.cuda.0, device_info.cuda.1 + 1);
            (
                "cuda-12",
                ["nvrtc", "runtime", "nvcc"].map(|name| format!("'nvidia-cuda-{name}-cu12<{version_limit}'")).join(" "),
            )
        }
    };
    let target = get_data_directory().join(directory);
    format!(
        "python3 -m pip install --upgrade --target {} {wheels} nvidia-cuda-nvdisasm",
        crate::util::quote_for_shell(&target.to_string_lossy())
    )
}

/// Loads NVRTC from `explicit_path`, a file or a directory, or else the first whose cubins `device_info` can run.
pub fn load_nvrtc(explicit_path: Option<&Path>, device_info: Option<&DeviceInfo>) -> Result<Nvrtc> {
    let is_compatible = |nvrtc: &Nvrtc| {
        device_info
            .is_none_or(|device_info| nvrtc.version.0 <= device_info.cuda.0 && nvrtc.archs.contains(&device_info.arch))
    };
    let Some(explicit_path) = explicit_path else {
        let found = find_files(&NVRTC_PATTERNS).filter_map(|file| Nvrtc::load(&file).ok()).find(is_compatible);
        let device_qualifier = device_info.map_or(String::new(), |device_info| {
            format!(" for sm_{} and a CUDA {} driver", device_info.arch, device_info.cuda)
        });
        return found.ok_or_else(|| {
            error!(
                Toolchain,
                "no NVRTC{device_qualifier} was found; install it with: {}",
                get_install_command(device_info)
            )
        });
    };
    let directories = std::iter::once(explicit_path.to_path_buf()).chain(find_wheels(explicit_path));
    let contained_file = directories
        .flat_map(|directory| {
            NVRTC_PATTERNS.iter().flat_map(|pattern| find_matching_files(&directory, pattern)).collect::<Vec<_>>()
        })
        .next();
    let Some(file) = contained_file.or_else(|| explicit_path.is_file().then(|| explicit_path.to_path_buf())) else {
        bail!(
            Toolchain,
            "--nvrtc {}: no libnvrtc.so.12 or .13 is there; name the library or its directory, or run `ulpscope doctor`",
            explicit_path.display()
        );
    };
    let nvrtc = Nvrtc::load(&file)?;
    ensure!(
        is_compatible(&nvrtc),
        Toolchain,
        "this GPU and driver cannot run code from NVRTC {}; omit --nvrtc",
        nvrtc.version
    );
    Ok(nvrtc)
}

/// The directory with cuda_fp16.h that belongs to this NVRTC.
pub(super) fn find_header_directory(nvrtc: &Nvrtc) -> Option<PathBuf> {
    let directories = nvrtc.path.ancestors().skip(2).take(2);
    directories
        .flat_map(|prefix| [prefix.join("include"), prefix.join("cuda_runtime/include")])
        .find(|directory| directory.join("cuda_fp16.h").is_file())
}

/// The ptxas that belongs to this NVRTC, in a toolkit or in a neighbouring wheel.
pub(super) fn find_assembler(nvrtc: &Nvrtc) -> Option<PathBuf> {
    let prefixes = nvrtc.path.ancestors().skip(2).take(3);
    prefixes
        .flat_map(|prefix| [prefix.join("bin/ptxas"), prefix.join("cuda_nvcc/bin/ptxas")])
        .find(|file| file.is_file())
}

/// The nvcc that belongs to this NVRTC.
pub(super) fn find_nvcc(nvrtc: &Nvrtc) -> Option<Nvcc> {
    let program = find_assembler(nvrtc)?.with_file_name("nvcc");
    program.is_file().then_some(Nvcc { program })
}

/// The nvcc of any installation.
pub fn find_any_nvcc() -> Option<Nvcc> {
    find_files(&["bin/nvcc"]).next().map(|program| Nvcc { program })
}
