//! Tests that need a real GPU; `.ci/gpu` runs them. The known answers are for sm_90 with CUDA 13.0.

mod agreement;
mod casts;
mod compilers;
mod doubles;
mod exclusive;
mod formulas;
mod kernels;
mod known_answers;
mod profile;
mod real_source;
mod routes;
mod sanitizer;
mod search;
mod special_functions;
mod tolerance;

use crate::program::parse_csv;
