//! Executes the SASS of sm_90 cubins on the CPU, with the same result bits as an H100.
//!
//! [`disassemble`] runs nvdisasm, [`Module::load`] pairs its text with the cubin, [`Module::get_kernel`] decodes one
//! kernel, and [`Kernel::launch`] runs it on a [`Memory`]. docs/emulator.md describes the design and its limits.

#[cfg(target_endian = "big")]
compile_error!("the emulator requires a little-endian CPU");

mod access;
mod batch;
mod cubin;
mod decode;
mod disassembly;
mod error;
mod kernel;
mod lanes;
mod memory;
mod module;
mod program;
mod registers;
mod rounding;
mod scheduler;
pub mod sfu;

pub use cubin::{KernelAttributes, read_kernel_attributes};
pub use disassembly::{FunctionListing, NVDISASM_ARGUMENTS, disassemble, list_functions};
pub use error::{AddressSpace, EmulatorError, Fault};
pub use kernel::{Kernel, LaunchConfig};
pub use memory::Memory;
pub use module::Module;
pub use program::ExecutionUnit;
pub use scheduler::STEP_LIMIT;
