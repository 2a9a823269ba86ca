//! Parses reference formulas, evaluates them with MPFR, and translates them for the screen.

mod algebra;
mod constants;
mod derivative;
mod evaluate;
mod expansion;
mod func;
mod identities;
mod interval;
mod lower;
mod parse;
mod program;
mod rewrite;
mod screen;
mod stages;
mod taylor;

pub use func::Func;
pub use parse::{Ast, MAX_DEPTH, MAX_LENGTH};
pub use program::{MAX_STEPS, Program};
pub use screen::{Refinement, Screen};
pub(crate) use {
    constants::REFERENCE_CONSTANTS,
    stages::{Operation, Stage},
};

use crate::{
    error::{Result, ensure, error},
    number::{Dtype, ReferenceValue},
};

/// Parses a decimal, a hex float or a constant expression, rounds it once to `dtype`, and returns its code.
///
/// ```
/// use ulpscope::{expr::read_number, number::Dtype};
///
/// assert_eq!(read_number("-0x1.8p1", Dtype::F32)?, u64::from((-3.0f32).to_bits()));
/// assert_eq!(read_number("2pi", Dtype::F64)?, std::f64::consts::TAU.to_bits());
/// # anyhow::Ok(())
/// ```
pub fn read_number(text: &str, dtype: Dtype) -> Result<u64> {
    // Fast path for files with millions of numbers. The standard parsers also round once.
    let parsed = match dtype {
        Dtype::F32 => text.parse::<f32>().ok().map(f64::from),
        Dtype::F64 => text.parse::<f64>().ok(),
        _ => None,
    };
    if let Some(value) = parsed {
        return Ok(dtype.format().round(value));
    }
    let excerpt: String = text.chars().take(60).collect();
    let create_parse_error = || {
        error!(
            InvalidArgument,
            "{excerpt:?} is not a number; write a decimal, a hex float, inf, nan or a multiple of pi"
        )
    };
    let program = Ast::parse(&text.to_ascii_lowercase()).and_then(|ast| Program::new(&ast, &|_| None));
    let program = program.ok().filter(|program| program.arity() == 0).ok_or_else(create_parse_error)?;
    let truth: Option<ReferenceValue> = program.truth(&[], dtype.format());
    let has_special_value =
        dtype.format().has_infinity() || (dtype.format().has_nan() && text.eq_ignore_ascii_case("nan"));
    ensure!(
        has_special_value || truth.is_some_and(|truth| truth.is_finite),
        InvalidArgument,
        "{excerpt} is not an {dtype}"
    );
    Ok(truth.ok_or_else(create_parse_error)?.rounded)
}
