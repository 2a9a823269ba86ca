//! Computes the exact values at a list of inputs: with the CPU's screen, and with MPFR for what that leaves unresolved.

use rayon::prelude::*;

use super::{EvaluationContext, host_reference::HostReference, mpfr::MpfrEvaluator};
use crate::{
    abi,
    error::Result,
    execution::CPU_BATCH,
    expr::Screen,
    number::{Input, ReferenceValue},
};

pub struct TruthEvaluator<'a> {
    context: &'a EvaluationContext,
    screen: Option<HostReference>,
    mpfr: MpfrEvaluator<'a>,
}

impl<'a> TruthEvaluator<'a> {
    /// Unless `uses_screen`, MPFR evaluates every input.
    pub fn new(context: &'a EvaluationContext, uses_screen: bool) -> Self {
        let screen = uses_screen.then(|| HostReference::new(context, Screen::refined(context.problem.dtype)));
        Self { context, screen, mpfr: MpfrEvaluator::new(context) }
    }

    /// The truth at each input, or `None` where it is undecided.
    pub fn compute_truths(
        &mut self,
        inputs: &[Input],
        poll: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Vec<Option<ReferenceValue>>> {
        let Some(screen) = &self.screen else { return self.mpfr.compute_truths(inputs, poll) };
        let format = self.context.reference.result;
        let mut truths: Vec<Option<ReferenceValue>> = inputs
            .par_chunks(CPU_BATCH)
            .flat_map_iter(|inputs| screen.list_truths(inputs, format))
            .map(|truth| truth.filter(|truth| truth.width <= f64::from(abi::TOLERANCE)))
            .collect();
        let unresolved: Vec<Input> =
            inputs.iter().zip(&truths).filter(|(_, truth)| truth.is_none()).map(|(input, _)| *input).collect();
        let resolved = self.mpfr.compute_truths(&unresolved, poll)?;
        truths.iter_mut().filter(|truth| truth.is_none()).zip(resolved).for_each(|(truth, resolved)| *truth = resolved);
        Ok(truths)
    }
}
