//! Divides an index range into shards.

use std::{ops::Range, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, error};

/// Shard number `index` of `of`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub of: u32,
}

impl Shard {
    pub const MAX: u32 = 1 << 20;

    /// Returns the subrange of `0..count` that belongs to `shard`.
    pub(super) fn get_index_range(shard: Option<Self>, count: u64) -> Range<u64> {
        let Self { index, of } = shard.unwrap_or(Self { index: 1, of: 1 });
        let get_boundary = |shard_count: u32| (u128::from(count) * u128::from(shard_count) / u128::from(of)) as u64;
        get_boundary(index - 1)..get_boundary(index)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse_fields = |(index, of): (&str, &str)| Some(Self { index: index.parse().ok()?, of: of.parse().ok()? });
        let shard = text
            .split_once('/')
            .and_then(parse_fields)
            .filter(|shard| (1..=shard.of).contains(&shard.index) && shard.of <= Self::MAX);
        shard.ok_or_else(|| {
            error!(InvalidArgument, "write I/N with I from 1 to N, such as 1/4, and N at most {}", Self::MAX)
        })
    }
}
