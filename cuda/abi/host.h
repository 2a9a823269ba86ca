// The reference as the CPU runs it: an interpreted program over the functions of cuda/reference/.
#pragma once
#include "abi/reference.h"
#include "abi/rounding.h"

enum : u32 {
    FORMAT_F32, FORMAT_F16, FORMAT_BF16, FORMAT_F64,
    FORMAT_TF32, FORMAT_E4M3, FORMAT_E5M2, FORMAT_E2M3, FORMAT_E3M2, FORMAT_E2M1, FORMAT_E8M0, FORMAT_I32,
    // Only for a result: `rule` defines it.
    FORMAT_BY_RULE,
};

// The constants that the screen needs, from MPFR. A double-double is its high word and then its low word.
struct ReferenceConstants {
    // The v, lo and m of pi, log(2) and log(10).
    double balls[3][3];
    double per_pi[128][3], sinpi_terms[11];
    u64 two_over_pi[22];
    double inverse_factorials[32][2], inverse_odds[64][2];
};

// values[result] = function(values[args[0]], ...). If `is_condition`, the stage has a value only where that is true.
struct HostInstruction {
    u32 function, result, args[3], is_condition;
};

// Values 0 to 2 are the arguments, and the others start as `initial_values`.
struct HostStage {
    const HostInstruction* instructions;
    const Ball* initial_values;
    u32 instruction_count, value_count, result, is_wide, is_as_written, padding;
};

struct HostProgram {
    const HostStage* stages;
    u32 stage_count, is_formula, arg_formats[3], result_format;
    RoundingRule rule;
};

// The inputs that the CPU screens at a time. Their truths stay in the L1 cache.
constexpr Index HOST_BLOCK = 256;

// For each input, a `Truth` of cuda/reference/truth.cuh.
struct HostTruths {
    double base[HOST_BLOCK], miss[HOST_BLOCK];
    u64 rounded[HOST_BLOCK];
    int unit[HOST_BLOCK];
    float margin[HOST_BLOCK];
    u32 flags[HOST_BLOCK];
};
