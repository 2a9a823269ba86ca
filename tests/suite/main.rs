//! Tests through the program and the library. Those in `gpu`, `toolchain`, `long` and `exhaustive` are ignored unless asked for.

mod bad_input;
mod casts;
mod catalog;
mod doctor;
mod emulated;
mod field_cases;
mod files;
mod formulas;
mod generator;
mod gpu;
mod in_place;
mod layers;
mod mock_commands;
mod mock_gpu;
mod parsers;
mod path_diff;
mod program;
mod published;
mod real_source;
mod report;
mod routes;
mod run_directory;
mod stored_runs;
mod tensor_files;
mod tolerance;
mod toolchain;
