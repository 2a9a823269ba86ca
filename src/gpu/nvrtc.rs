//! Loads NVRTC from a given file. cudarc's loader can load only the first library on the search path.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    fmt, fs,
    path::{Path, PathBuf},
    ptr,
};

use libloading::Library;
use serde::{Deserialize, Serialize};

use super::Compiled;
use crate::error::{Context, Result, ensure, error};

/// A CUDA release, such as 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

type Handle = *mut c_void;
type CStringArray = *const *const c_char;

pub struct Nvrtc {
    pub path: PathBuf,
    pub version: Version,
    /// The supported target architectures.
    pub archs: Vec<u32>,
    library: Library,
    _builtins: Vec<Library>,
}

impl Nvrtc {
    pub fn load(path: &Path) -> Result<Self> {
        let context = || format!("{} is not a usable NVRTC", path.display());
        let path = fs::canonicalize(path).with_context(context)?;
        // NVRTC opens its builtins by name, which fails outside the loader's search path unless they are already loaded.
        let builtin_files =
            crate::util::files::find_matching_files(path.parent().unwrap_or(&path), "libnvrtc-builtins.so.*");
        // SAFETY: these are NVIDIA's libraries, or the one that the user named, and the signatures are nvrtc.h's.
        unsafe {
            let builtins = builtin_files.iter().filter_map(|file| Library::new(file).ok()).collect();
            let library = Library::new(&path).with_context(context)?;
            let (mut major, mut minor, mut arch_count) = (0, 0, 0);
            library.get::<extern "C" fn(&mut c_int, &mut c_int) -> c_int>("nvrtcVersion").with_context(context)?(
                &mut major, &mut minor,
            );
            let version = Version(major as u32, minor as u32);
            ensure!(
                version.0 >= 12,
                Toolchain,
                "{} is NVRTC {version}, and ulpscope needs 12.0 or later",
                path.display()
            );
            library.get::<extern "C" fn(&mut c_int) -> c_int>("nvrtcGetNumSupportedArchs")?(&mut arch_count);
            let mut archs = vec![0; arch_count as usize];
            library.get::<extern "C" fn(*mut u32) -> c_int>("nvrtcGetSupportedArchs")?(archs.as_mut_ptr());
            Ok(Self { path, version, archs, library, _builtins: builtins })
        }
    }

    /// `output_name` is ProgramLog, PTX or CUBIN.
    unsafe fn read_output(&self, program: Handle, output_name: &str) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asks for.
        unsafe {
            self.library.get::<extern "C" fn(Handle, &mut usize) -> c_int>(format!("nvrtcGet{output_name}Size"))?(
                program, &mut size,
            );
            let mut bytes = vec![0; size];
            self.library.get::<extern "C" fn(Handle, *mut u8) -> c_int>(format!("nvrtcGet{output_name}"))?(
                program,
                bytes.as_mut_ptr(),
            );
            Ok(bytes)
        }
    }

    /// A compile error holds NVRTC's log.
    pub fn compile(&self, source: &str, headers: &[(&str, &str)], options: &[String]) -> Result<Compiled> {
        let to_c_strings = |texts: Vec<&str>| texts.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>();
        let to_pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
        let source = CString::new(source).map_err(|_| error!(Compile, "the source contains a NUL byte"))?;
        let names = to_c_strings(headers.iter().map(|header| header.0).collect())?;
        let contents = to_c_strings(headers.iter().map(|header| header.1).collect())?;
        let options = to_c_strings(options.iter().map(String::as_str).collect())?;
        let decode_text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_string();
        let mut program: Handle = ptr::null_mut();
        // SAFETY: the signatures are nvrtc.h's, and every string outlives the program.
        unsafe {
            type Create =
                extern "C" fn(&mut Handle, *const c_char, *const c_char, c_int, CStringArray, CStringArray) -> c_int;
            let (names, contents) = (to_pointers(&names), to_pointers(&contents));
            let create = self.library.get::<Create>("nvrtcCreateProgram")?;
            let status = create(
                &mut program,
                source.as_ptr(),
                c"ulpscope.cu".as_ptr(),
                names.len() as c_int,
                contents.as_ptr(),
                names.as_ptr(),
            );
            ensure!(status == 0, Toolchain, "NVRTC cannot create a program (error {status})");
            let compile =
                self.library.get::<extern "C" fn(Handle, c_int, CStringArray) -> c_int>("nvrtcCompileProgram")?;
            let status = compile(program, options.len() as c_int, to_pointers(&options).as_ptr());
            let result = (|| {
                ensure!(status == 0, Compile, "{}", decode_text(self.read_output(program, "ProgramLog")?));
                Ok(Compiled {
                    cubin: self.read_output(program, "CUBIN")?,
                    ptx: decode_text(self.read_output(program, "PTX")?),
                })
            })();
            self.library.get::<extern "C" fn(&mut Handle) -> c_int>("nvrtcDestroyProgram")?(&mut program);
            result
        }
    }
}
