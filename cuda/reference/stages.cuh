// The truth of one input, from the first stage of the reference that decides it.
//
// The source before this defines Result, `first_stage`, IS_FORMULA, HAS_REFINEMENT, and REFINEMENT_STAGES: a list of
// STAGE(function, whether it is the program as written).
#pragma once
#include "reference/refinement.cuh"

typedef Truth<Result> Exact;

INLINE Exact compute_truth(double x, double y, double z) {
    Exact truth = decide_value<Result, IS_FORMULA>(first_stage(x, y, z));
#define STAGE(function, is_as_written) refine_truth<IS_FORMULA>(truth, is_as_written, [&] { return function(x, y, z); });
    REFINEMENT_STAGES
    return truth;
}

// Whether MPFR must evaluate an output that differs from RN(r). Without refinement, it gets every such output of an
// unknown side, and may prove r representable. If those are many, the host switches to refinement.
INLINE bool needs_side(u32 flags, Result::Code y) {
    return HAS_REFINEMENT ? (flags & ULP_UNKNOWN) && Result::finite(y) : flags & SIDE_UNKNOWN;
}
