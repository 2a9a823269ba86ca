//! `generate`: measures candidate kernels, tunes them, and selects the fastest that meets an error budget.

mod cost;
mod goal;
mod header;
pub mod library;
mod optimizer;
mod request;
