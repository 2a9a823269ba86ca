//! Links NVVM IR with libdevice bitcode and compiles it to PTX, through libNVVM.

use std::{
    ffi::{CString, c_char, c_int, c_void},
    ptr,
};

use libloading::Library;

use super::toolkit;
use crate::error::{Error, Result, ensure, error};

type Handle = *mut c_void;

/// Returns the PTX. `options` are libNVVM options, such as `-ftz=1`.
pub fn link_libdevice(ir: &str, libdevice: &[u8], options: &[String]) -> Result<String> {
    let file = toolkit::find_files(&["lib*/libnvvm.so.[0-9]", "nvvm/lib64/libnvvm.so*"]).next();
    let file = file.ok_or_else(|| {
        error!(Toolchain, "--libdevice needs libNVVM; install it with: {}", toolkit::get_local_install_command())
    })?;
    let options = options.iter().map(|option| CString::new(option.as_str())).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
    let mut program: Handle = ptr::null_mut();
    // SAFETY: the library is NVIDIA's, the signatures are nvvm.h's, and every buffer outlives the program.
    unsafe {
        // It is never unloaded, since other threads may be using it.
        let library = std::mem::ManuallyDrop::new(Library::new(&file)?);
        let read_output = |program: Handle, output_name: &str| {
            let mut size = 0;
            library.get::<extern "C" fn(Handle, &mut usize) -> c_int>(format!("nvvmGet{output_name}Size"))?(
                program, &mut size,
            );
            let mut bytes = vec![0; size];
            library.get::<extern "C" fn(Handle, *mut u8) -> c_int>(format!("nvvmGet{output_name}"))?(
                program,
                bytes.as_mut_ptr(),
            );
            Ok::<_, Error>(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_string())
        };
        library.get::<extern "C" fn(&mut Handle) -> c_int>("nvvmCreateProgram")?(&mut program);
        type AddModule = extern "C" fn(Handle, *const u8, usize, *const c_char) -> c_int;
        library.get::<AddModule>("nvvmAddModuleToProgram")?(program, ir.as_ptr(), ir.len(), c"calls".as_ptr());
        library.get::<AddModule>("nvvmLazyAddModuleToProgram")?(
            program,
            libdevice.as_ptr(),
            libdevice.len(),
            c"libdevice".as_ptr(),
        );
        let compile =
            library.get::<extern "C" fn(Handle, c_int, *const *const c_char) -> c_int>("nvvmCompileProgram")?;
        let status = compile(program, pointers.len() as c_int, pointers.as_ptr());
        let text = read_output(program, if status == 0 { "CompiledResult" } else { "ProgramLog" })?;
        library.get::<extern "C" fn(&mut Handle) -> c_int>("nvvmDestroyProgram")?(&mut program);
        ensure!(status == 0, Toolchain, "libNVVM cannot link this libdevice: {text}");
        Ok(text)
    }
}
