// What the expansion of runs and their accumulation share.
#pragma once
#include "abi/runs.h"
#include "accuracy/input.cuh"
#include "common/arguments.cuh"
#include "common/warp.cuh"

// A narrower result is nearly always linear.
constexpr bool HAS_RECURRENCES = Result::MANTISSA == F32::MANTISSA;

// The runs of a tile are interleaved in vectors, so that a warp's accesses coalesce.
typedef Pack<u32, 4> RunVector;
union RunVectors {
    Run run;
    RunVector at[sizeof(Run) / sizeof(RunVector)];
};
template <class Visit> INLINE void visit_run_vectors(const RunParameters& parameters, u32 run_index, Visit visit) {
    RunVector* first = (RunVector*)(parameters.runs + run_index / LANES * LANES) + run_index % LANES;
    UNROLL for (u32 k = 0; k < sizeof(Run) / sizeof(RunVector); k++) visit(k, first[k * LANES]);
}
INLINE void store_run(const RunParameters& parameters, u32 run_index, const Run& run) {
    const RunVectors vectors = {run};
    visit_run_vectors(parameters, run_index, [&](u32 k, RunVector& stored) { stored = vectors.at[k]; });
}
INLINE Run load_run(const RunParameters& parameters, u32 run_index) {
    RunVectors vectors;
    visit_run_vectors(parameters, run_index, [&](u32 k, const RunVector& stored) { vectors.at[k] = stored; });
    return vectors.run;
}

// The bits in memory of one argument of the input at `index`.
INLINE u32 get_consecutive_argument(const ArgumentSource (&args)[3], int argument, u32 index) {
    return argument < ARITY ? u32(args[argument].first) + (argument == AXIS ? index : 0) : 0;
}
INLINE Input get_consecutive_input(const ArgumentSource (&args)[3], u32 index) {
    return {Arg0::code(get_consecutive_argument(args, 0, index)), Arg1::code(get_consecutive_argument(args, 1, index)),
            Arg2::code(get_consecutive_argument(args, 2, index))};
}

// Each takes nonnegative errors. A high word of 0 is exactly 0, or too small to rank.
INLINE ErrorBounds round_down(double ulps, double abs, double rel) {
    return {u32(__double2hiint(ulps)), u32(__double2hiint(abs)), u32(__double2hiint(rel))};
}
INLINE ErrorBounds round_up(double ulps, double abs, double rel) {
    const ErrorBounds bounds = round_down(ulps, abs, rel);
    return {bounds.ulps + (ulps != 0), bounds.abs + (abs != 0), bounds.rel + (rel != 0)};
}
