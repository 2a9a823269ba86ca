//! Renders results as terminal tables, and as a run directory with Markdown pages and plots.

mod cells;
mod conversions;
mod diff_table;
mod directory;
mod excerpt;
mod findings;
mod kernels;
mod legend;
mod lock;
mod markdown;
mod ownership;
mod path_diff;
mod plots;
mod recommendation;
mod records;
mod remarks;
mod section;
mod section_page;
mod style;
mod summary;
mod switches;
pub mod table;
pub mod terminal;
pub(crate) mod text;
mod topics;
mod verdict;

pub use cells::{format_count, format_percent, format_ulps, format_value_decimal};
pub use directory::RunDirectory;
pub use excerpt::insert_run_tables;
pub use path_diff::{format_path_diff, summarize_path_diff};
