//! Checks the screen against MPFR on a sample of the inputs. One disagreement fails the sweep.

use bytemuck::Zeroable;
use rayon::prelude::*;
use rug::Float;

use super::EvaluationContext;
use crate::{
    abi::{self, AuditSample},
    error::{Result, bail},
    number::{Real, ReferenceValue, text::join_values},
    ops::Reference,
};

const PRECISION: u32 = 192;
/// Enough bits for the exact sum of two doubles.
const SUM_PRECISION: u32 = 2400;

impl AuditSample {
    /// Whether the ball and its side admit a value of `exact`.
    fn covers(&self, exact: &Real) -> bool {
        let Some((lower, upper)) = exact.endpoints() else { return true };
        let apply_scale = |value: f64| Float::with_val(SUM_PRECISION, value) << self.scale;
        if !self.m.is_finite() || self.v.is_nan() || exact.is_nan() {
            return !self.m.is_finite() || (self.v.is_nan() && exact.is_nan());
        }
        if self.v.is_infinite() && self.side != abi::EXACT {
            return if self.v > 0.0 { *upper >= apply_scale(self.lo) } else { *lower <= -apply_scale(self.lo) };
        }
        let (value, margin) = (apply_scale(self.v), apply_scale(self.m) * 1.0001);
        let centre = value.clone() + apply_scale(self.lo);
        let is_on_side = match self.side {
            abi::BELOW => *lower < value,
            abi::ABOVE => *upper > value,
            _ => true,
        };
        is_on_side && *lower <= centre.clone() + &margin && *upper >= centre - margin
    }

    fn agrees_with(&self, reference: &Reference) -> bool {
        let has_flag = |flag: u32| self.flags & flag != 0;
        let has_same_rounding = |truth: ReferenceValue| match has_flag(abi::SIDE_UNKNOWN) || truth.is_side_unknown {
            true => reference.result.is_same_value(truth.rounded, self.rounded),
            false => {
                (truth.rounded, [truth.is_representable, truth.underflows, truth.is_saturated])
                    == (self.rounded, [abi::REPRESENTABLE, abi::UNDERFLOWS, abi::SATURATED].map(has_flag))
            }
        };
        let args: Vec<Real> = reference.decode_input(&self.args).into_iter().map(Real::exact).collect();
        let exact = reference.program.enclose(&args, PRECISION);
        let find_truth = || {
            ReferenceValue::from_enclosure(&exact, reference.result)
                .or_else(|| reference.compute_fast_truth(&self.args))
        };
        self.covers(&exact) && (has_flag(abi::UNRESOLVED) || find_truth().is_none_or(has_same_rounding))
    }
}

/// Audits about `context.audit_samples` inputs, and some of every family. `run_screen` fills in each sample.
pub(super) fn audit_screen(
    context: &EvaluationContext,
    run_screen: impl FnOnce(&mut [AuditSample]) -> Result<()>,
) -> Result<()> {
    let mut samples = Vec::new();
    for part in &context.inputs.parts {
        let count = context.audit_samples / if part.family.is_representative() { 1 } else { 16 };
        // Multiples of the golden ratio spread evenly, and fall on no pattern of the bits.
        let spread = |index: u64| {
            ((u128::from(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * u128::from(part.count())) >> 64) as u64
        };
        let offsets =
            (0..count.min(part.count())).map(|index| if count < part.count() { spread(index) } else { index });
        samples.extend(
            offsets.map(|offset| AuditSample {
                args: part.get_input(part.indices.start + offset),
                ..AuditSample::zeroed()
            }),
        );
    }
    if !samples.is_empty() {
        run_screen(&mut samples)?;
    }
    let reference = &context.reference;
    if let Some(sample) = samples.par_iter().find_first(|sample| !sample.agrees_with(reference)) {
        bail!(
            AuditFailed,
            "the audit found the screen outside its margin at {}: MPFR gives {}, and the screen {sample:?}; \
             use --reference mpfr, and please report this",
            join_values(&reference.to_values(&sample.args), ", "),
            reference.compute_exact_value(&sample.args).to_decimal(),
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        accuracy::host_reference::HostReference, error::Error, expr::Screen, inputs::InputSpec, number::Dtype,
        ops::Problem,
    };

    #[test]
    fn each_kind_of_wrong_screen_fails_the_audit() {
        let problem = Problem::named("exp", Dtype::F32).unwrap();
        let spec = InputSpec { range: Some("1..2".into()), ..InputSpec::default() };
        let context = EvaluationContext::new(&problem, spec.resolve(&problem, 1 << 32).unwrap(), 64).unwrap();
        let screen = HostReference::new(&context, Screen::of(Dtype::F32));
        let audit_corrupted = |corrupt: fn(&mut AuditSample)| {
            audit_screen(&context, |samples| {
                screen.fill_audit_samples(samples);
                corrupt(&mut samples[40]);
                Ok(())
            })
        };
        assert_eq!(audit_corrupted(|_| {}), Ok(()));
        let corruptions: [fn(&mut AuditSample); 4] = [
            |sample| sample.v *= 1.0 + 1e-14,
            |sample| sample.rounded += 1,
            |sample| sample.flags |= abi::REPRESENTABLE,
            |sample| (sample.v, sample.m, sample.side) = (sample.v + 1e-9, 1e-8, abi::ABOVE),
        ];
        for corrupt in corruptions {
            assert!(matches!(audit_corrupted(corrupt), Err(Error::AuditFailed(_))));
        }
    }
}
