//! Kernel templates, and the fits and searches that give them coefficients.

mod candidates;
mod catalog_op;
mod general;
mod guard;
mod remez;
mod request;
mod search;
mod templates;

pub use candidates::{Candidate, Task};
use catalog_op::CatalogOp;
pub use general::{HALF_MAX_ULP, get_general_kernel, has_general_kernel, supports_dtype};
pub use guard::Guard;
pub use request::{Goal, Language, Order};
pub use search::{Sample, Tuner};
