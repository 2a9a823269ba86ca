//! The emulator backend and the CPU's screen, through the program. They need NVRTC and nvdisasm, and no GPU.

mod commands;
mod exhaustive;
mod hashes;
mod screen;
