//! Looks up functions of the system's libm.

use std::{ffi::c_int, sync::LazyLock};

use libloading::Library;

/// Looks up the function `name`, which must take up to three `T` and up to one `int`, and return a `T`.
pub(super) fn find_function<T: Copy + 'static>(name: &str) -> Option<extern "C" fn(T, T, T, c_int) -> T> {
    // SAFETY: libm is already loaded, and is never unloaded.
    static LIBM: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new("libm.so.6") }.ok());
    // SAFETY: the names come from the catalog. Floats and integers are passed in separate registers, so a callee
    // ignores extra ones.
    unsafe { LIBM.as_ref()?.get(name) }.ok().map(|symbol| *symbol)
}
