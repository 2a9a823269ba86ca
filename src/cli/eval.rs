//! `eval`: evaluates every path at one input.

use super::{CommandOutput, options::KernelOptions};
use crate::{
    error::{Result, bail},
    measure::{EvalRow, Evaluation},
    number::{Dtype, Value},
    ops::Problem,
    report::{
        format_count, format_ulps, format_value_decimal,
        table::{Align, Table},
        terminal::indent_lines,
        text::wrap_text,
    },
    results::{ErrorValue, Status},
};

#[derive(clap::Args)]
pub struct Args {
    op: String,
    /// A decimal, a hex float, inf, nan or a multiple of pi
    #[arg(allow_hyphen_values = true)]
    x: String,
    #[arg(allow_hyphen_values = true)]
    y: Option<String>,
    #[arg(allow_hyphen_values = true)]
    z: Option<String>,
    #[command(flatten)]
    kernel_options: KernelOptions,
}

fn format_decimal_and_hex(value: Value, dtype: Dtype) -> String {
    let decimal_text = format_value_decimal(value, dtype);
    if decimal_text == value.to_string() { decimal_text } else { format!("{decimal_text} ({value})") }
}

fn format_evaluation(evaluation: &Evaluation, problem: &Problem) -> String {
    let x: Vec<String> = evaluation.x.iter().map(|&x| format_decimal_and_hex(x, problem.dtype)).collect();
    let mut text = wrap_text(&format!("{problem} at {}", x.join(", ")), 4);
    let rounded = evaluation
        .correctly_rounded
        .map_or("none".into(), |value| format_decimal_and_hex(value, problem.result_type()));
    text += &format!("  exact              {}\n  correctly rounded  {rounded}\n\n", evaluation.exact);

    let rows: Vec<(&EvalRow, Value)> = evaluation.rows.iter().filter_map(|row| Some((row, row.result?))).collect();
    let format_error = |error: Option<ErrorValue>, format_value: fn(f64) -> String| {
        error.map_or("-".into(), |error| format_value(error.0))
    };
    let table = Table::default()
        .column("path", Align::Left, &rows, |(row, _)| row.path.clone())
        .column("result", Align::Right, &rows, |(_, result)| format_value_decimal(*result, problem.result_type()))
        .column("in hex", Align::Code, &rows, |(_, result)| result.to_string())
        .column("ULP", Align::Right, &rows, |(row, _)| {
            if row.wrong_class { "wrong class".into() } else { format_error(row.ulp, format_ulps) }
        })
        .column("distance", Align::Right, &rows, |(row, _)| row.distance.map_or("-".into(), format_count))
        .column("abs error", Align::Right, &rows, |(row, _)| {
            format_error(row.abs, |abs| if abs == 0.0 { "0".into() } else { format!("2^{:.2}", abs.log2()) })
        });
    let unmeasured_rows = evaluation
        .rows
        .iter()
        .filter_map(|row| Some(format!("{} ({}): {}", row.path, row.status, row.reason.as_ref()?)));
    let emulated_row = evaluation.rows.iter().find(|row| row.emulated);
    let device_note = emulated_row.map(|row| format!("The GPU paths ran on an {}.", row.device));
    text + &table.to_terminal() + &indent_lines(unmeasured_rows.chain(device_note))
}

pub fn run(args: &Args) -> Result<CommandOutput> {
    let [problem] = &args.kernel_options.select_single_op(&args.op)?[..] else {
        bail!(InvalidArgument, "eval takes one --dtype")
    };
    let numbers: Vec<&String> = [&args.x].into_iter().chain(&args.y).chain(&args.z).collect();
    let evaluation = args.kernel_options.build_comparison(Vec::new())?.eval(problem, &problem.read_input(&numbers)?)?;
    CommandOutput::new(
        format_evaluation(&evaluation, problem),
        &evaluation,
        evaluation.rows.iter().all(|row| row.status != Status::Failed),
    )
}
