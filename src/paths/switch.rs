//! The floating-point switches of a path that ulpscope compiles.

use serde::{Deserialize, Serialize};
use strum::{EnumCount, IntoStaticStr, VariantArray, VariantNames};

use crate::{error::Result, util::names};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantArray,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Switch {
    Ftz,
    ApproxDiv,
    ApproxSqrt,
    NoFma,
    FastMath,
}

impl Switch {
    pub const NAMES: [(&str, Self); Self::COUNT] = super::build_name_table();

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The NVRTC flag.
    pub fn get_nvrtc_flag(self) -> &'static str {
        match self {
            Self::Ftz => "--ftz=true",
            Self::ApproxDiv => "--prec-div=false",
            Self::ApproxSqrt => "--prec-sqrt=false",
            Self::NoFma => "--fmad=false",
            Self::FastMath => "--use_fast_math",
        }
    }

    /// Whether `switches` contains or implies `self`. Fast math implies every switch but [`Self::NoFma`].
    pub(super) fn is_enabled_by(self, switches: &[Self]) -> bool {
        switches.contains(&self) || (self != Self::NoFma && switches.contains(&Self::FastMath))
    }

    /// The NVRTC flags of `switches`. Fast math is first, so that `+no-fma` overrides the contraction that it enables.
    pub(super) fn to_nvrtc_flags(switches: &[Self]) -> Vec<String> {
        let mut ordered = switches.to_vec();
        ordered.sort_by_key(|&switch| switch != Self::FastMath);
        ordered.into_iter().map(|switch| switch.get_nvrtc_flag().into()).collect()
    }

    /// Splits `NAME+SWITCH+...` into the name and the sorted, distinct switches.
    pub(super) fn split_path_name(text: &str) -> Result<(&str, Vec<Self>)> {
        let mut parts = text.split('+');
        let name = parts.next().unwrap_or_default();
        let mut switches = parts.map(|part| names::lookup("switch", part, &Self::NAMES)).collect::<Result<Vec<_>>>()?;
        switches.sort();
        switches.dedup();
        Ok((name, switches))
    }
}
