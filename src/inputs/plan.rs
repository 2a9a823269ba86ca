//! Describes a family of inputs to the generator in cuda/inputs/generator.cuh.

use bytemuck::Zeroable;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::generator::generate_inputs;
use crate::{
    abi,
    number::{Dtype, Format, Input},
};

/// The distribution that an input is drawn from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::FromRepr,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub enum Family {
    All = abi::FAMILY_ALL,
    Bits = abi::FAMILY_BITS,
    Uniform = abi::FAMILY_UNIFORM,
    /// Uniform on the working range.
    Working = abi::FAMILY_WORKING,
    /// Every tuple of zeros, ones, infinities, NaNs and the format's boundary values.
    Special = abi::FAMILY_SPECIAL,
    /// (x, x).
    Equal = abi::FAMILY_EQUAL,
    #[strum(to_string = "exact quotient")]
    ExactQuotient = abi::FAMILY_EXACT_QUOTIENT,
    /// Numbers of few digits, whose results are often exact or tied.
    Short = abi::FAMILY_SHORT,
    /// Bases of either sign with integer exponents.
    #[strum(to_string = "integer power")]
    IntegerPower = abi::FAMILY_INTEGER_POWER,
    #[strum(to_string = "huge divisor")]
    HugeDivisor = abi::FAMILY_HUGE_DIVISOR,
    /// A base near 1 with a large exponent.
    #[strum(to_string = "near one")]
    NearOne = abi::FAMILY_NEAR_ONE,
    /// The last argument nearly cancels the others.
    Cancelling = abi::FAMILY_CANCELLING,
    Normal = abi::FAMILY_NORMAL,
    File,
    Searched,
}

impl Family {
    pub(super) const SPECIAL_VALUE_COUNT: u64 = abi::SPECIAL_VALUE_COUNT as u64;
    pub(super) const STRUCTURED: [Self; 7] = [
        Self::Equal,
        Self::ExactQuotient,
        Self::Short,
        Self::IntegerPower,
        Self::HugeDivisor,
        Self::NearOne,
        Self::Cancelling,
    ];

    /// Whether the family is an unbiased sample of the inputs. Means and histograms include only such families.
    pub fn is_representative(self) -> bool {
        matches!(self, Self::All | Self::Bits | Self::Uniform | Self::Normal | Self::File)
    }
}

pub use abi::{Axis, Plan};

impl Axis {
    pub fn format(&self) -> Format {
        let bit_counts = (self.exponent_bits as u32, self.mantissa_bits as u32);
        let mut formats = Dtype::VARIANTS.iter().map(|dtype| dtype.format());
        formats.find(|format| (format.exponent_bits, format.mantissa_bits) == bit_counts).expect("an axis has a dtype")
    }

    pub fn size(&self) -> u128 {
        u128::from(self.count[0]) + u128::from(self.count[1])
    }

    pub fn contains_code(&self, code: u64) -> bool {
        self.first.into_iter().zip(self.count).any(|(first, count)| code.wrapping_sub(first) < count)
    }
}

impl Plan {
    /// Panics if an axis is empty, or if the generator does not produce `family`.
    pub fn new(axes: &[Axis], family: Family, seed: u64) -> Self {
        assert!(family < Family::File && axes.iter().all(|axis| axis.size() > 0));
        let mut plan = Self { seed, family: family as u32, arity: axes.len() as i32, ..Self::zeroed() };
        plan.axes[..axes.len()].copy_from_slice(axes);
        plan
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes[..self.arity as usize]
    }

    pub fn family(&self) -> Family {
        Family::from_repr(self.family).expect("Plan::new stores a family")
    }

    /// Sets `inputs[i]` to the input of index `first + step * i`.
    pub fn fill_inputs(&self, first: u64, step: u64, inputs: &mut [Input]) {
        generate_inputs(self, first, step, inputs);
    }

    pub fn get_input(&self, index: u64) -> Input {
        let mut inputs = [Input::default()];
        self.fill_inputs(index, 1, &mut inputs);
        inputs[0]
    }
}
