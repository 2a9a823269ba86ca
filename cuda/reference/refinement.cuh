// Chooses among the stages of the reference: the first in f64, and those that retry what it leaves uncertain.
#pragma once
#include "reference/truth.cuh"

template <class Format, bool ALLOWS_UNKNOWN_SIDE, class Value> INLINE Truth<Format> decide_value(Value value) {
    int scale;
    const Ball ball = split_scale(value, scale);
    return decide<Format, ALLOWS_UNKNOWN_SIDE>(ball, scale);
}

// Lower is better, and 0 needs no further stage.
template <class Format> INLINE int rank_uncertainty(const Truth<Format>& truth) {
    if (truth.flags & UNRESOLVED) return 4;
    return truth.margin > TOLERANCE ? 3 : (truth.flags & ULP_UNKNOWN) ? 2 : (truth.flags & SIDE_UNKNOWN) ? 1 : 0;
}

// Replaces `truth` by that of `compute_stage()` if it is uncertain and the stage does no worse. Where only
// representability is unknown, a rewrite is not worth its cost.
template <bool ALLOWS_UNKNOWN_SIDE, class Format, class Stage>
INLINE void refine_truth(Truth<Format>& truth, bool is_as_written, Stage compute_stage) {
    if (rank_uncertainty(truth) <= (is_as_written ? 0 : 1)) return;
    const Truth<Format> refined = decide_value<Format, ALLOWS_UNKNOWN_SIDE>(compute_stage());
    if (rank_uncertainty(refined) <= rank_uncertainty(truth)) truth = refined;
}
