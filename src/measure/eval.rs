//! Evaluates one input: its exact value, and each path's result and error.

use serde::Serialize;

use super::Comparison;
use crate::{
    error::{Result, ensure},
    number::{Input, ReferenceValue, Value},
    ops::Problem,
    results::{Environment, ErrorValue, ReferenceMethod, Status},
    runner::{Codes, Job, Request, convert_error_to_status},
};

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    pub op: String,
    pub x: Vec<Value>,
    /// In decimal, to 30 digits.
    pub exact: String,
    /// `None` where MPFR cannot decide it.
    pub correctly_rounded: Option<Value>,
    /// Why the paths ran on the emulator, and not on a GPU.
    pub missing: Option<String>,
    pub rows: Vec<EvalRow>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EvalRow {
    pub path: String,
    pub status: Status,
    pub reason: Option<String>,
    pub device: String,
    pub emulated: bool,
    pub result: Option<Value>,
    /// The three errors are present where the result and the correctly rounded one are both finite.
    pub ulp: Option<ErrorValue>,
    pub abs: Option<ErrorValue>,
    pub distance: Option<u64>,
    pub wrong_class: bool,
}

impl Comparison {
    /// Runs the paths on one input of `problem`.
    ///
    /// ```
    /// use ulpscope::{measure::Comparison, number::Dtype, ops::Problem, paths::Builtin};
    ///
    /// let problem = Problem::named("sqrt", Dtype::F32)?;
    /// let mut comparison = Comparison::new(Vec::new());
    /// comparison.paths = Some(vec![Builtin::Host.into()]);
    ///
    /// let seen = comparison.eval(&problem, &problem.read_input(&["2"])?)?;
    /// assert!(seen.exact.starts_with("1.41421356237309504880"));
    /// assert_eq!(seen.rows[0].result, seen.correctly_rounded);
    /// # anyhow::Ok(())
    /// ```
    pub fn eval(&self, problem: &Problem, input: &Input) -> Result<Evaluation> {
        let paths = Self { problems: vec![problem.clone()], ..self.clone() }.get_paths();
        let upcoming = Job { reference: ReferenceMethod::Mpfr, timing: false, ..self.create_job(problem, &paths) };
        let (mut device_session, mut host_session) =
            (self.create_session(&paths, vec![upcoming]), self.create_session(&[], Vec::new()));
        let (missing, reference) = (device_session.open()?.missing.clone(), problem.reference()?);
        let (truth, format) = (reference.compute_precise_truth(input), reference.result);
        let fits_format = |truth: &ReferenceValue| truth.is_finite || !(format.is_integer() && problem.is_plain());
        let mut rows = Vec::new();
        for path in paths {
            let session = if path.is_host() { &mut host_session } else { &mut device_session };
            let Environment { device, emulated, .. } = session.open()?.clone();
            let request = Request::from_inputs(problem, &path, &[*input]);
            let output = session.send_request(&request, self.time_limit, &mut |_| Ok(())).and_then(|Codes(codes)| {
                ensure!(
                    !reference.is_unwritten(input, codes[0]),
                    UnwrittenOutput,
                    "the output was not written: the kernel wrote nothing"
                );
                Ok(codes[0])
            });
            self.cancellation.check()?;
            let (status, reason) = output.as_ref().map_or_else(convert_error_to_status, |_| (Status::Ok, None));
            let decided =
                truth.zip(output.as_ref().ok().copied()).filter(|(truth, code)| truth.is_error_known(*code, format));
            let errors = decided.and_then(|(truth, code)| truth.compute_errors(code, format));
            rows.push(EvalRow {
                path: path.to_string(),
                status,
                reason,
                device,
                emulated,
                result: output.ok().map(|code| format.to_value(code)),
                ulp: errors.map(|errors| ErrorValue(errors.ulps)),
                abs: errors.map(|errors| ErrorValue(errors.absolute)),
                distance: errors.map(|errors| errors.distance),
                wrong_class: errors.is_none()
                    && decided
                        .is_some_and(|(truth, code)| fits_format(&truth) && !format.is_same_value(code, truth.rounded)),
            });
        }
        Ok(Evaluation {
            op: problem.op.name.clone(),
            x: reference.to_values(input),
            exact: reference.compute_exact_value(input).to_decimal(),
            correctly_rounded: truth.filter(fits_format).map(|truth| format.to_value(truth.rounded)),
            missing,
            rows,
        })
    }
}
