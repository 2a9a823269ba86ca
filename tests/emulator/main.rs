//! Compares the emulator with outputs that were recorded on an H100, and checks its errors. No GPU is needed.

mod faults;
mod known_answers;
mod sfu;
mod toolchain;
