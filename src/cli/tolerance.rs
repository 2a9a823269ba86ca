//! Defines the tolerance options of `compare`, `check` and `generate`.

use super::options::parse_nonnegative;
use crate::{error::Result, number::ToleranceSpec, util::names};

#[derive(clap::Args)]
#[command(next_help_heading = "Tolerance")]
pub struct ToleranceOptions {
    /// Require |output - exact| <= ATOL + RTOL * |exact| at every input [default: 0, with --rtol]
    #[arg(long, allow_hyphen_values = true, value_parser = parse_nonnegative)]
    atol: Option<f64>,
    /// The relative part of that tolerance [default: 0, with --atol]
    #[arg(long, allow_hyphen_values = true, value_parser = parse_nonnegative)]
    rtol: Option<f64>,
    /// Take --atol and --rtol from the defaults of torch.testing.assert_close for the output's dtype
    #[arg(long, value_name = "torch", conflicts_with_all = ["atol", "rtol"], value_parser = parse_preset)]
    tolerance: Option<ToleranceSpec>,
}

fn parse_preset(name: &str) -> Result<ToleranceSpec> {
    names::lookup("tolerance", name, &ToleranceSpec::PRESETS)
}

impl ToleranceOptions {
    pub fn to_spec(&self) -> Result<Option<ToleranceSpec>> {
        ToleranceSpec::from_options(self.tolerance, self.atol, self.rtol)
    }
}
