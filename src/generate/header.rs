//! The statements that a generated file makes about its kernel. Each comes from a measured row.

use crate::{
    approximation::{Goal, Guard},
    error::{Result, error},
    inputs::InputKind,
    number::{
        Format,
        text::{self, join_values},
    },
    ops::Problem,
    results::{Accuracy, Count, Maximum, Row, Run},
};

fn format_maximum(accuracy: &Accuracy, maximum: Maximum) -> String {
    accuracy.maximum(maximum).map_or("none".into(), |value| text::format_decimal(text::round_up(value, 5)))
}

/// The error in ULP excludes results of the wrong class, so the two are stated together.
fn format_errors(accuracy: &Accuracy) -> String {
    format!("{} ULP, with {} of the wrong class", format_maximum(accuracy, Maximum::Ulp), accuracy.wrong_class)
}

fn format_coverage(row: &Row, accuracy: &Accuracy) -> String {
    match (row.input_kind == InputKind::All, accuracy.undecided) {
        (true, 0) => format!("all {} inputs", row.inputs),
        (false, 0) => format!("only {} sampled inputs", row.inputs),
        (true, undecided) => format!("all but {undecided} undecided of the {} inputs", row.inputs),
        (false, undecided) => format!("all but {undecided} undecided of {} sampled inputs", row.inputs),
    }
}

/// The measurements of the path `generated` on one problem.
pub(super) struct KernelReport<'a> {
    run: &'a Run,
    problem: &'a Problem,
    goal: Goal,
    row: &'a Row,
    accuracy: &'a Accuracy,
    /// The cost model's slots for `precise` and for the kernel, if there was no GPU.
    estimated_slots: Option<[f64; 2]>,
}

fn find_row<'a>(run: &'a Run, problem: &Problem, path: &str) -> Option<(&'a Row, &'a Accuracy)> {
    run.measured_rows().find(|(row, _)| (&*row.path, &row.op, row.dtype) == (path, &problem.op.name, problem.dtype))
}

impl<'a> KernelReport<'a> {
    pub fn new(run: &'a Run, problem: &'a Problem, goal: Goal, estimated_slots: Option<[f64; 2]>) -> Result<Self> {
        let (row, accuracy) = find_row(run, problem, "generated").ok_or_else(|| {
            let reason = run.rows.iter().filter(|row| row.path == "generated").find_map(|row| row.reason.as_deref());
            error!(Internal, "the generated kernel for {problem} failed: {}", reason.unwrap_or("it has no row"))
        })?;
        Ok(Self { run, problem, goal, row, accuracy, estimated_slots })
    }

    fn get_format(&self) -> Format {
        self.problem.result_type().format()
    }

    fn get_gops(&self, path: &str) -> Option<f64> {
        find_row(self.run, self.problem, path)?.0.timing.compute_gops
    }

    pub fn is_met(&self) -> bool {
        self.goal.is_met(self.row, self.get_format())
    }

    /// The kernel's speed divided by that of `precise`, and a phrase for it that labels an estimate.
    fn compare_speed(&self) -> Option<(f64, String)> {
        if let Some((generated, precise)) = self.get_gops("generated").zip(self.get_gops("precise")) {
            return Some((generated / precise, format!("{:.2} times as fast as precise", generated / precise)));
        }
        let [precise, generated] = self.estimated_slots?;
        Some((precise / generated, format!("an estimated {:.2} times as fast as precise", precise / generated)))
    }

    /// The advice to use `precise`, if that is faster and meets the budget on every input.
    pub fn format_advice(&self) -> Option<String> {
        let ((row, accuracy), (speedup, comparison)) =
            (find_row(self.run, self.problem, "precise")?, self.compare_speed()?);
        (speedup < 1.0 && self.goal.is_met(row, self.get_format())).then(|| {
            let error = format_maximum(accuracy, Maximum::Ulp);
            format!("Use precise instead: it meets the budget with {error} ULP, and this kernel is only {comparison}.")
        })
    }

    fn format_range(&self) -> String {
        let ranges = self.row.range.iter().flatten().map(|ends| join_values(ends, ".."));
        ranges.reduce(|first, second| format!("{first}, {second}")).unwrap_or("every input".into())
    }

    pub fn format_worst_error(&self) -> String {
        self.accuracy.worst_x.as_ref().map_or("no finite result to measure".into(), |worst| {
            format!("{} ULP at {}", format_maximum(self.accuracy, Maximum::Ulp), join_values(worst, ", "))
        })
    }

    pub fn format_summary(&self) -> String {
        let speed = self.compare_speed().map_or_default(|(_, comparison)| format!("; {comparison}"));
        let failure = if self.is_met() { "" } else { " The budget is NOT shown to hold." };
        format!("{} on {}: {}{speed}.{failure}", self.problem, self.format_range(), self.format_worst_error())
    }

    pub fn format_speed(&self) -> String {
        let Some(gops) = self.row.timing.compute_gops else {
            return match self.estimated_slots {
                Some([precise, generated]) => {
                    format!(
                        "Speed: not timed, since there was no GPU. An estimate from the SASS is {generated:.1} issue slots; precise {precise:.1}."
                    )
                }
                None => "Speed: not timed.".into(),
            };
        };
        let others = ["precise", "through-f64"]
            .into_iter()
            .filter_map(|path| Some(format!("; {path} {:.0}", self.get_gops(path)?)));
        let packed = self.row.timing.packed_gops.map_or_default(|packed| format!("; packed {packed:.0}"));
        format!("Speed in G results/s, in registers: {gops:.0}{packed}{}.", others.collect::<String>())
    }

    fn format_budget(&self) -> String {
        let (goal, row, format) = (self.goal, self.row, self.get_format());
        let underflow = goal.get_underflow_limit(format).map_or_default(|limit| {
            format!(
                " (absolute {} where the exact value is zero or subnormal)",
                text::format_decimal(text::round_up(limit, 5))
            )
        });
        let status = match (goal.compute_error_ratio(row, format) <= 1.0, self.accuracy.undecided, self.is_met()) {
            (.., true) => "met".into(),
            (false, ..) => "NOT MET".into(),
            (_, 1.., _) => "NOT KNOWN to be met, since some inputs are undecided".into(),
            _ => format!("NOT KNOWN to be met, since only {} sampled inputs were checked", row.inputs),
        };
        format!("{goal}{underflow}, which is {status}")
    }

    fn format_outside(&self, guard: Guard, unrestricted_row: Option<&Row>) -> String {
        let Some(row) = unrestricted_row else { return "Valid for all inputs.".into() };
        let behavior = match guard {
            Guard::NotNeeded => "the same code applies",
            Guard::Fallback => "a branch calls a kernel for all inputs",
            Guard::Clamp => "x is clamped to the range",
            Guard::Omitted => "there is no guard, so any result is possible",
        };
        let measurement = row.accuracy.as_ref().map_or_default(|accuracy| {
            let status = match (self.goal.compute_error_ratio(row, self.get_format()) <= 1.0, row.exhaustive) {
                (true, true) => "holds too",
                (true, false) => "is unproved",
                (false, _) => "does not hold for the whole type",
            };
            format!(
                " The budget {status}. On {} of the type, it reaches {}.",
                format_coverage(row, accuracy),
                format_errors(accuracy)
            )
        });
        format!("Outside the range: {behavior}.{measurement}")
    }

    /// The detailed lines. `unrestricted_row` measures the kernel on the whole type, if it has a range.
    pub fn list_facts(&self, guard: Guard, unrestricted_row: Option<&Row>) -> Vec<String> {
        let (row, accuracy) = (self.row, self.accuracy);
        let fast_math = match find_row(self.run, self.problem, "generated+fast-math") {
            Some((other, _)) if other.has_same_outputs(row) => "changes no result in the range".into(),
            Some((_, other)) => format!("flushes subnormals, which gives {}", format_errors(other)),
            None => "flushes subnormals; the effect was not measured".into(),
        };
        let [absolute, relative] =
            [Maximum::Absolute, Maximum::Relative].map(|maximum| format_maximum(accuracy, maximum));
        let other_errors =
            accuracy.worst_x.as_ref().map_or_default(|_| format!("; absolute {absolute}; relative {relative}"));
        let example = accuracy.examples.get(Count::WrongClass.name());
        let example = example.map_or_default(|example| format!(", as at {}", join_values(&example.x, ", ")));
        let formula = self.problem.op.definition().map_or_default(|formula| format!(" = {formula}"));
        vec![
            format!("{}{formula}: {}.", self.problem, row.note.as_deref().unwrap_or_default()),
            format!("Range: {}. Budget: {}.", self.format_range(), self.format_budget()),
            format!(
                "Error: {}{other_errors}; misrounded {}; wrong class {}{example}; wrong sign of zero {}.",
                self.format_worst_error(),
                accuracy.misrounded,
                accuracy.wrong_class,
                accuracy.wrong_zero_sign
            ),
            format!(
                "Checked against MPFR on {}{}, on {}.",
                format_coverage(row, accuracy),
                if row.exhaustive { "" } else { ", so this is unproved" },
                row.device
            ),
            self.format_speed(),
            self.format_outside(guard, unrestricted_row),
            format!("--fmad does not change it. --use_fast_math {fast_math}."),
            format!("Made by: {}", self.run.environment_of(row).command),
        ]
    }
}
