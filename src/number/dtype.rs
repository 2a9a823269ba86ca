//! Defines the data types of arguments and results.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Encoding, Format, Overflow};
use crate::util::names;

/// A data type of arguments and results.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    F32,
    F16,
    Bf16,
    F64,
    I32,
    Tf32,
    E4m3,
    E5m2,
    E2m3,
    E3m2,
    E2m1,
    E8m0,
}

impl Dtype {
    /// The floating-point types that have arithmetic.
    pub const FLOATS: [Self; 4] = [Self::F32, Self::F16, Self::Bf16, Self::F64];

    /// The format, with nearest-even rounding and no saturation.
    pub fn format(self) -> Format {
        match self {
            Self::F16 => Format::new(5, 10, Encoding::Ieee),
            Self::Bf16 => Format::new(8, 7, Encoding::Ieee),
            Self::F32 => Format::new(8, 23, Encoding::Ieee),
            Self::F64 => Format::new(11, 52, Encoding::Ieee),
            Self::I32 => Format::new(0, 31, Encoding::Finite),
            Self::Tf32 => Format::new(8, 10, Encoding::Ieee),
            Self::E4m3 => Format::new(4, 3, Encoding::NanOnly),
            Self::E5m2 => Format::new(5, 2, Encoding::Ieee),
            Self::E2m3 => Format::new(2, 3, Encoding::Finite),
            Self::E3m2 => Format::new(3, 2, Encoding::Finite),
            Self::E2m1 => Format::new(2, 1, Encoding::Finite),
            Self::E8m0 => Format::new(8, 0, Encoding::Exponent),
        }
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// Whether the type has no scalar arithmetic, so that an op on it computes in f32.
    pub fn is_storage_only(self) -> bool {
        self != Self::I32 && !Self::FLOATS.contains(&self)
    }

    /// The overflow mode of a conversion to this type, unless `--overflow` gives another.
    pub fn get_default_overflow(self) -> Overflow {
        if self.format().byte_count() == 1 || self == Self::I32 { Overflow::Saturate } else { Overflow::Nonfinite }
    }
}

impl FromStr for Dtype {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<Self> {
        names::parse_variant("dtype", name)
    }
}
