//! Names the statistics that a gate can limit.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

/// A largest error. docs/numbers.md defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
pub enum Maximum {
    #[strum(serialize = "max_ulp")]
    Ulp,
    #[strum(serialize = "max_ulp_normal")]
    UlpNormal,
    #[strum(serialize = "max_abs")]
    Absolute,
    #[strum(serialize = "max_rel")]
    Relative,
    #[strum(serialize = "max_ulp_ftz")]
    UlpFtz,
}

/// A number of inputs. docs/numbers.md defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Count {
    WrongClass,
    MissedExact,
    WrongZeroSign,
    FlushedInputs,
    FlushedOutputs,
    Misrounded,
    Unrepresentable,
    Undecided,
    ToleranceFailures,
}

/// An error over all inputs together. docs/numbers.md defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
pub enum Mean {
    #[strum(serialize = "rms_error")]
    Rms,
    #[strum(serialize = "relative_l2_error")]
    RelativeL2,
    #[strum(serialize = "mean_signed_error")]
    Signed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Maximum(Maximum),
    MaxDistance,
    Count(Count),
    Mean(Mean),
}

impl Maximum {
    /// The key in the stored format.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Count {
    /// The key in the stored format.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Statistic {
    pub fn iter() -> impl Iterator<Item = Self> {
        let maxima = Maximum::iter().map(Self::Maximum).chain([Self::MaxDistance]);
        maxima.chain(Count::iter().map(Self::Count)).chain(Mean::iter().map(Self::Mean))
    }

    /// The key in the stored format.
    pub fn name(self) -> &'static str {
        match self {
            Self::Maximum(maximum) => maximum.name(),
            Self::MaxDistance => "max_distance",
            Self::Count(count) => count.name(),
            Self::Mean(mean) => mean.into(),
        }
    }
}
