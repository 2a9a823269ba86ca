//! Stores the maximum error per input binade.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ErrorValue;
use crate::number::text::round_up;

/// The maximum ULP error by (is negative, exponent). It is stored run-length encoded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "RunLengthEncoding", try_from = "RunLengthEncoding")]
pub struct Binades(pub BTreeMap<(bool, i32), f64>);

/// Each run is a first exponent, a last exponent and an error in ULP.
#[derive(Default, Serialize, Deserialize)]
struct RunLengthEncoding {
    positive: Vec<(i32, i32, ErrorValue)>,
    negative: Vec<(i32, i32, ErrorValue)>,
}

impl Binades {
    pub fn merge(&mut self, other: Self) {
        for (binade, ulps) in other.0 {
            self.0.entry(binade).and_modify(|maximum| *maximum = maximum.max(ulps)).or_insert(ulps);
        }
    }

    /// Rounds up to three digits. Errors below 10^-6 ULP, the screen's resolution, become 0.
    pub fn round_for_storage(&mut self) {
        for ulps in self.0.values_mut() {
            *ulps = if *ulps < 1e-6 { 0.0 } else { round_up(*ulps * (1.0 - 1e-7), 3) };
        }
    }
}

impl From<Binades> for RunLengthEncoding {
    fn from(binades: Binades) -> Self {
        let mut encoded = Self::default();
        for ((is_negative, exponent), ulps) in binades.0 {
            let runs = if is_negative { &mut encoded.negative } else { &mut encoded.positive };
            match runs.last_mut() {
                Some((_, last, error)) if *last + 1 == exponent && error.0 == ulps => *last = exponent,
                _ => runs.push((exponent, exponent, ErrorValue(ulps))),
            }
        }
        encoded
    }
}

impl TryFrom<RunLengthEncoding> for Binades {
    type Error = &'static str;

    fn try_from(encoded: RunLengthEncoding) -> Result<Self, Self::Error> {
        let mut binades = Self::default();
        for (is_negative, runs) in [(false, encoded.positive), (true, encoded.negative)] {
            for (first, last, error) in runs {
                if first < -1023 || last > 1024 {
                    return Err("a binade's exponent is out of range");
                }
                binades.0.extend((first..=last).map(|exponent| ((is_negative, exponent), error.0)));
            }
        }
        Ok(binades)
    }
}
