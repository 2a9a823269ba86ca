//! Compiles and loads the test kernels, once for all tests.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use ulpscope::emulator::{EmulatorError, Kernel, LaunchConfig, Memory, Module, disassemble};

/// The name of each cubin, its source, and its flags.
const CUDA_BUILDS: [(&str, &str, &[&str]); 11] = [
    ("control", "control.cu", &[]),
    ("convert", "convert.cu", &[]),
    ("faults", "faults.cu", &[]),
    ("float", "float.cu", &[]),
    ("float-fast", "float.cu", &["--use_fast_math"]),
    ("half", "half.cu", &[]),
    ("inputs", "inputs.cu", &[]),
    ("integer", "integer.cu", &[]),
    ("library", "library.cu", &[]),
    ("library-f64", "library.cu", &["-DDOUBLE"]),
    ("library-fast", "library.cu", &["--use_fast_math"]),
];

pub struct LoadedCubin {
    pub bytes: Vec<u8>,
    pub disassembly: String,
    pub module: Module,
}

pub type Cubins = BTreeMap<String, LoadedCubin>;

pub static CUBINS: LazyLock<Cubins> = LazyLock::new(|| {
    load_cubins(|directory| {
        std::thread::scope(|scope| {
            for (name, source, flags) in CUDA_BUILDS {
                scope
                    .spawn(move || compile_cuda(source, "sm_90", flags, &directory.join(name).with_extension("cubin")));
            }
        });
    })
});

pub fn load_triton_cubins() -> Cubins {
    let script = get_project_path("tests/emulator/kernels/triton_kernels.py");
    load_cubins(|directory| {
        run_command(Command::new(get_project_path("target/tools/triton/bin/python")).arg(script).arg(directory))
    })
}

/// Loads the cubins that `compile` writes to a directory.
fn load_cubins(compile: impl FnOnce(&Path)) -> Cubins {
    let directory = tempfile::tempdir().unwrap();
    compile(directory.path());
    // record.py reads these copies.
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emulator");
    fs::create_dir_all(&copies).unwrap();
    let paths: Vec<PathBuf> = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    let cubins: Vec<Vec<u8>> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    let texts = disassemble(&get_cuda_tool("nvdisasm"), &cubins.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
    let load_cubin = |(path, (bytes, disassembly)): (&PathBuf, (Vec<u8>, String))| {
        let module = Module::load(&bytes, &disassembly).unwrap();
        fs::write(copies.join(path.file_name().unwrap()), &bytes).unwrap();
        (path.file_stem().unwrap().display().to_string(), LoadedCubin { bytes, disassembly, module })
    };
    paths.iter().zip(cubins.into_iter().zip(texts)).map(load_cubin).collect()
}

fn get_project_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative_path)
}

pub fn get_cuda_tool(name: &str) -> PathBuf {
    ulpscope::gpu::toolkit::find_files(&[&format!("bin/{name}")]).next().expect("scripts/setup.sh installs it")
}

fn run_command(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
}

pub fn compile_cuda(source: &str, architecture: &str, flags: &[&str], output: &Path) {
    let mut command = Command::new(get_cuda_tool("nvcc"));
    command.args(["-cubin", "-std=c++20", "-w", "-arch", architecture]).args(flags).arg("-o").arg(output);
    run_command(command.arg(get_project_path("tests/emulator/kernels").join(source)));
}

/// Launches `kernel` with 64-bit parameters, which the emulator truncates to their declared sizes.
pub fn launch_kernel(
    kernel: &Kernel,
    memory: &mut Memory,
    config: LaunchConfig,
    parameters: &[u64],
) -> Result<(), EmulatorError> {
    kernel.launch(memory, config, &parameters.iter().map(bytemuck::bytes_of).collect::<Vec<_>>(), &|| false)
}
