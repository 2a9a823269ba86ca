//! Searches for f32 coefficients that meet a budget after all rounding errors.

mod coefficients;
mod intervals;
mod linear;
mod targets;
mod tuner;

pub use intervals::IntervalSearch;
pub use targets::{Target, compute_targets};
pub use tuner::{Sample, Tuner};

/// A deterministic sequence of pseudorandom numbers (SplitMix64).
#[derive(Default)]
struct Random(u64);

impl Random {
    /// Uniform in [-1, 1).
    fn draw(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed as i64 >> 11) as f64 / (1u64 << 52) as f64
    }
}
