// Inputs with their reference values, in the form that is shared by the evaluation of every path.
#pragma once
#include "accuracy/input.cuh"
#include "common/arguments.cuh"
#include "common/ptx.cuh"
#include "reference/stages.cuh"

// The high 32 bits of a code on the axis. Prefixes decide most lowest-input tie-breaks.
INLINE u32 get_prefix(u64 code) { return u32(sizeof(AxisFormat::Code) == 8 ? code >> 32 : code); }
INLINE Input flush_subnormals(Input x) { return {Arg0::flushed(x.at[0]), Arg1::flushed(x.at[1]), Arg2::flushed(x.at[2])}; }

OUTLINE Exact evaluate_reference(Input x) {
    return compute_truth(Arg0::widen(x.at[0]), Arg1::widen(x.at[1]), Arg2::widen(x.at[2]));
}

// A sample's flags, in addition to those of its truth. The upper 16 bits hold the truth's `unit`.
enum : u32 {
    SUBNORMAL_ARG = 16,
    // The reference's margin exceeds TOLERANCE.
    WIDE_MARGIN = 32,
    // The index is past the end of the inputs.
    PADDING = 64,
    HAS_RELATIVE_ERROR = 128,
};
// The flag that makes an output other than RN(r) need classification.
constexpr u32 SIDE_FLAG = !IS_FORMULA ? 0 : HAS_REFINEMENT ? ULP_UNKNOWN : SIDE_UNKNOWN;

INLINE bool counts_as_normal(u32 flags) { return !(flags & (SUBNORMAL_ARG | UNDERFLOWS)); }

// One input and its exact value r.
struct Sample {
    double base, miss;
    double inverse_magnitude; // 1 / |r|, times ulp(r) for f64; 0 if r is not normal
    Input x;
    Code rounded;
    u32 flags;

    INLINE Error compute_error(Code y) const { return ::compute_error<Result>(base, miss, int(flags) >> 16, y); }
    // r, rounded to f64.
    INLINE double get_reference() const { return sizeof(Code) == 8 ? base : base + miss; }
};

INLINE double compute_relative_error(const Sample& sample, Error error) {
    if constexpr (sizeof(Code) == 8) return (sample.flags & HAS_RELATIVE_ERROR) ? error.ulps * sample.inverse_magnitude : 0;
    else return error.abs * sample.inverse_magnitude;
}

INLINE Sample prepare_sample(Input x, Exact truth) {
    u32 flags = truth.flags | truth.unit << 16 | (truth.margin > TOLERANCE ? WIDE_MARGIN : 0);
    if (has_subnormal(x)) flags |= SUBNORMAL_ARG;
    bool is_relative = !(flags & UNDERFLOWS) & (__double2hiint(truth.base) << 1 != 0);
    double inverse = approximate_reciprocal(
        fabs((sizeof(Code) == 8 ? scale_in_format<Result>(truth.base, -truth.unit) : truth.base) + truth.miss));
    return {truth.base, truth.miss, is_relative ? inverse : 0, x, truth.rounded,
            flags | (is_relative ? HAS_RELATIVE_ERROR : 0)};
}

// One lane's inputs and their reference values.
struct ReferenceBatch {
    Input inputs[BATCH];
    Exact truths[BATCH];
};

// One lane's samples.
struct Batch {
    Sample samples[BATCH];
    u64 keys[BATCH], key_sum;
    u32 any_flags, all_flags, lowest_prefix;
};

// Passed as `count` if the batch is known to have no padding.
constexpr u32 UNBOUNDED_COUNT = 0;

INLINE ReferenceBatch evaluate_references(const SweepParameters& sweep, u32 index, u32 count) {
    auto x = load_arguments<Arg0::Stored, BATCH>(sweep.args[0], index, count);
    auto y = load_arguments<Arg1::Stored, BATCH>(ARITY > 1 ? sweep.args[1] : ArgumentSource{}, index, count);
    auto z = load_arguments<Arg2::Stored, BATCH>(ARITY > 2 ? sweep.args[2] : ArgumentSource{}, index, count);
    ReferenceBatch references;
    UNROLL for (int k = 0; k < BATCH; k++) {
        references.inputs[k] = {Arg0::code(x.at[k]), Arg1::code(y.at[k]), Arg2::code(z.at[k])};
        references.truths[k] = evaluate_reference(references.inputs[k]);
    }
    return references;
}

INLINE Batch prepare_batch(const ReferenceBatch& references, u32 index, u32 count) {
    Batch batch = {{}, {}, 0, 0, ~0u, ~0u};
    UNROLL for (int k = 0; k < BATCH; k++) {
        Sample& sample = batch.samples[k] = prepare_sample(references.inputs[k], references.truths[k]);
        bool is_present = index + k <= count - 1;
        sample.flags = is_present ? sample.flags : PADDING;
        batch.key_sum += batch.keys[k] = compute_hash_key(sample.x) & -u64(is_present);
        batch.any_flags |= sample.flags;
        batch.all_flags &= sample.flags;
        batch.lowest_prefix = min(batch.lowest_prefix, get_prefix(sample.x.at[AXIS]));
    }
    return batch;
}
