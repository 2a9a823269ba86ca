//! The structs and constants that Rust shares with device code. build.rs translates them from cuda/abi/.

// The device code uses some constants that Rust does not.
#![allow(dead_code)]

include!(concat!(env!("OUT_DIR"), "/abi.rs"));
