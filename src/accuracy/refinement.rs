//! The rule by which the GPU's and the CPU's evaluators raise the screen's level of refinement.

use super::EvaluationContext;
use crate::expr::Screen;

/// Up to this many unresolved samples a path cost MPFR less than compiling the refinement stages would.
const MAX_UNRESOLVED_PER_PATH: u64 = 1 << 15;

/// The next level of refinement, with which a part starts again if too much of it is left to MPFR.
#[derive(Clone, Copy)]
pub(super) struct NextRefinement {
    pub screen: Screen,
    max_unresolved_count: u64,
}

impl NextRefinement {
    /// `None` if no level improves on `screen`.
    pub fn find(context: &EvaluationContext, screen: Screen, path_count: usize) -> Option<Self> {
        let screen = context.reference.program.refine_screen(screen)?;
        Some(Self { screen, max_unresolved_count: MAX_UNRESOLVED_PER_PATH * path_count as u64 })
    }

    /// `unresolved_count` covers all paths, and the part so far.
    pub fn is_needed(self, unresolved_count: u64) -> bool {
        unresolved_count > self.max_unresolved_count
    }
}
