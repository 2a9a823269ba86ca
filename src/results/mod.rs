//! Defines the stored results, and merges, compares, checks and tabulates them.

mod accuracy;
mod binades;
pub mod check;
mod compression;
pub mod diff;
mod dump;
mod environment;
mod eval_command;
#[cfg(test)]
pub(crate) mod fixtures;
mod intervals;
mod known_worst;
mod merge;
mod migrate;
mod moments;
mod path_diff;
mod pattern;
mod profile;
mod row;
mod statistic;
mod store;
mod table;

pub use accuracy::{Accuracy, BoundResult, ErrorValue, Example, FamilyResult, Hash};
pub use binades::Binades;
pub use compression::COMPRESSED_RESULTS_FILE_NAME;
pub(crate) use compression::compress_text;
pub(crate) use dump::{DumpColumn, write_dump};
pub use environment::{Environment, ToolPaths};
pub use intervals::{InputInterval, IntervalKind};
pub use known_worst::KnownWorst;
pub use merge::merge;
pub use moments::Moments;
pub use path_diff::{DiffExample, MaxDifference, PathDiff};
pub use pattern::{IntermediateRounding, RoundingPattern};
pub use profile::{ErrorProfile, ProfileCells};
pub use row::{BudgetResult, InstructionCounts, KernelOrigin, ReferenceMethod, Row, Shards, Status, Timing};
pub use statistic::{Count, Maximum, Mean, Statistic};
pub use store::{FORMAT_VERSION, RESULTS_FILE_NAME, Run};
pub use table::{encode_tables, write_tables};
