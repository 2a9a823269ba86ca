//! The implementations of an op. A [`Path`] builds a kernel, which is compiled separately from the reference.
//!
//! Each source of kernels has a submodule: `builtin`, `generated`, `frontend`, `user` and `export`.

mod builtin;
mod conversion;
mod export;
mod frontend;
mod generated;
mod harness;
mod inline;
mod kernel;
mod listing;
mod path;
mod ptx;
mod result_store;
mod switch;
mod toolchain;
mod user;

use strum::{VariantArray, VariantNames};

pub use builtin::Builtin;
pub(crate) use builtin::host::build_libm_kernel;
pub use export::Export;
pub use frontend::{Caller, Frontend, RunRequest, Tool};
pub(crate) use inline::compile_with_inlined_kernels;
pub use kernel::{BuiltKernel, CpuKernel, Description, Entry, LaunchValue, Purpose};
pub use listing::Listing;
pub use path::{KernelSource, Path, PathOrigin};
pub use switch::Switch;
pub use toolchain::{Target, Toolchain};
pub use user::UserKernel;

/// Pairs each of the `N` variants of `T` with its command-line name.
const fn build_name_table<T: VariantArray + VariantNames + Copy, const N: usize>() -> [(&'static str, T); N] {
    let (names, variants) = (<T as VariantNames>::VARIANTS, <T as VariantArray>::VARIANTS);
    let (mut table, mut index) = ([(names[0], variants[0]); N], 1);
    while index < N {
        table[index] = (names[index], variants[index]);
        index += 1;
    }
    table
}
