// Runs the screen's reference functions on the CPU, by interpreting a program's stages.
//
// build.rs compiles this file once for each instruction set, and VARIANT is the suffix of that copy's entry points.
#include "host/intrinsics.h"

#include <algorithm>
#include <type_traits>
#include <vector>

namespace {
#include "abi/host.h"
#include "reference/ball.cuh"

Ball PI, LN2, LN10, EULER_GAMMA;
double PER_PI[128][3], SINPI_TERMS[11];
u64 TWO_OVER_PI[22];
#include "reference/screen.cuh"
#include "reference/wide.cuh"

wide::DoubleDouble INVERSE_FACTORIALS[32], INVERSE_ODDS[64];
#include "reference/refinement.cuh"
#include "reference/round_to.cuh"
#include "reference/wide_screen.cuh"

#include "reference/bessel.cuh"
#include "reference/error_functions.cuh"
#include "reference/exact_functions.cuh"
#include "reference/gamma.cuh"
#include "reference/sinc.cuh"

// The functions of src/expr/func.rs. A LARGE one is unary, and would take a minute to compile if it were flattened.
#define FUNCTIONS(UNARY, BINARY, TERNARY, LARGE)                                                                       \
    UNARY(neg) BINARY(add) BINARY(sub) BINARY(mul) BINARY(div) UNARY(sqrt) UNARY(cbrt) BINARY(pow)                     \
    BINARY(lt) BINARY(le) BINARY(eq) TERNARY(select) BINARY(min) BINARY(max) TERNARY(round_to)                         \
    UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)                  \
    UNARY(sin) UNARY(cos) UNARY(tan) UNARY(sinpi) UNARY(cospi) UNARY(asin) UNARY(acos) UNARY(atan) BINARY(atan2)       \
    UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)                                         \
    LARGE(erfinv) LARGE(erfcinv) LARGE(digamma) UNARY(sinc) BINARY(copysign) BINARY(remainder) TERNARY(next_up)        \
    LARGE(j0) LARGE(j1) LARGE(y0) LARGE(y1) LARGE(i0) LARGE(i1) LARGE(trigamma)                                        \
    UNARY(erf) UNARY(erfc) UNARY(tgamma) UNARY(lgamma)                                                                 \
    UNARY(abs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint) BINARY(fmod)                             \
    UNARY(erfcx) BINARY(root) UNARY(within)

#define NAME(function) #function,
constexpr const char* FUNCTION_NAMES[] = {FUNCTIONS(NAME, NAME, NAME, NAME)};

// A function applies to BLOCK inputs at a time, which keeps the interpreter's dispatch out of the inner loop.
constexpr u32 BLOCK = 32;
template <class Value> using BlockFunction = void (*)(Value*, const Value*, const Value*, const Value*, u32);
#define APPLY(function, attributes, ...)                                                                               \
    [](Value* out, const Value* a, const Value* b, const Value* c, u32 count) attributes {                             \
        for (u32 i = 0; i < count; i++) out[i] = SPACE::function(__VA_ARGS__);                                         \
    },
#define APPLY_UNARY(function) APPLY(function, INLINING, a[i])
#define APPLY_LARGE(function) APPLY(function, , a[i])
#define APPLY_BINARY(function) APPLY(function, INLINING, a[i], b[i])
#define APPLY_TERNARY(function) APPLY(function, INLINING, a[i], b[i], c[i])

template <class Value> struct Arithmetic;
#define SPACE screen
#define INLINING __attribute__((flatten))
template <> struct Arithmetic<Ball> {
    typedef Ball Value;
    static inline const BlockFunction<Ball> functions[] = {FUNCTIONS(APPLY_UNARY, APPLY_BINARY, APPLY_TERNARY, APPLY_LARGE)};
    static Ball from_double(double value) { return exact(value); }
    static Ball from_ball(Ball value) { return value; }
};
#undef SPACE
#undef INLINING
#define SPACE wide
// Flattening the double-double functions would take minutes to compile.
#define INLINING
template <> struct Arithmetic<Wide> {
    typedef Wide Value;
    static inline const BlockFunction<Wide> functions[] = {FUNCTIONS(APPLY_UNARY, APPLY_BINARY, APPLY_TERNARY, APPLY_LARGE)};
    static Wide from_double(double value) { return wide::of(value); }
    static Wide from_ball(Ball value) { return widen(value); }
};

// Calls `visit` with a value of the format's type.
template <class Visit> void visit_format(u32 format, Visit visit) {
    switch (format) {
    case FORMAT_F32: return visit(F32{});
    case FORMAT_F16: return visit(F16{});
    case FORMAT_BF16: return visit(BF16{});
    case FORMAT_F64: return visit(F64{});
    default: return visit(I32{});
    }
}

template <class Visit> void visit_argument_format(u32 format, Visit visit) {
    switch (format) {
    case FORMAT_TF32: return visit(TF32{});
    case FORMAT_E4M3: return visit(E4M3{});
    case FORMAT_E5M2: return visit(E5M2{});
    case FORMAT_E2M3: return visit(E2M3{});
    case FORMAT_E3M2: return visit(E3M2{});
    case FORMAT_E2M1: return visit(E2M1{});
    case FORMAT_E8M0: return visit(E8M0{});
    default: return visit_format(format, visit);
    }
}

// The rule of the program that this thread runs. Reading it at run time saves an instantiation for each rule.
thread_local RoundingRule current_rule;
// A result of any format whose codes have the size of Format's.
template <class Format> struct RuleFormat : RoundedFormat<Format> {
    static RoundingRule get_rule() { return current_rule; }
};

template <class Visit> void visit_result_format(const HostProgram& program, Visit visit) {
    if (program.result_format != FORMAT_BY_RULE) return visit_format(program.result_format, visit);
    current_rule = program.rule;
    if (program.rule.mantissa_bits == F64::MANTISSA) visit(RuleFormat<F64>{});
    else visit(RuleFormat<F32>{});
}

// The values of one stage, each for `width` inputs.
template <class Value> class Interpreter {
    const HostProgram& program;
    const HostStage& stage;
    const u32 width;
    std::vector<Value> values;

    Value* get_values(u32 index) { return &values[index * width]; }

public:
    Interpreter(const HostProgram& program, const HostStage& stage, u32 width) : program(program), stage(stage), width(width) {}

    // Returns the stage's value at each input. A stage with conditions takes one input at a time.
    const Value* run(const u64 (*inputs)[3], u32 count) {
        initialize_values();
        for (u32 k = 0; k < 3 && program.arg_formats[k] <= FORMAT_I32; k++)
            visit_argument_format(program.arg_formats[k], [&](auto format) {
                Value* arguments = get_values(k);
                for (u32 i = 0; i < count; i++) arguments[i] = Arithmetic<Value>::from_double(format.widen(inputs[i][k]));
            });
        return execute(count);
    }

    // Encloses the values of a unary stage on all of `x`.
    Value enclose(Value x) {
        initialize_values();
        *get_values(0) = x;
        return *execute(1);
    }

private:
    void initialize_values() {
        values.reserve(stage.value_count * width);
        for (u32 i = values.size() / width; i < stage.value_count; i++)
            values.insert(values.end(), width, Arithmetic<Value>::from_ball(stage.initial_values[i]));
    }

    const Value* execute(u32 count) {
        for (u32 i = 0; i < stage.instruction_count; i++) {
            const HostInstruction& step = stage.instructions[i];
            Value* out = get_values(step.result);
            Arithmetic<Value>::functions[step.function](out, get_values(step.args[0]), get_values(step.args[1]), get_values(step.args[2]), count);
            if (step.is_condition && !is_true(*out)) return *out = Arithmetic<Value>::from_ball(make_unbounded()), out;
        }
        return get_values(stage.result);
    }
};

template <class Format, bool IS_FORMULA> class Refiner {
    const HostProgram& program;
    std::vector<Interpreter<Ball>> narrow_stages;
    std::vector<Interpreter<Wide>> wide_stages;

public:
    explicit Refiner(const HostProgram& program) : program(program) {}

    __attribute__((noinline)) void refine(Truth<Format>& truth, const u64 (*input)[3]) {
        for (u32 i = wide_stages.size(); i < program.stage_count; i++) {
            narrow_stages.emplace_back(program, program.stages[i], 1);
            wide_stages.emplace_back(program, program.stages[i], 1);
        }
        for (u32 i = 1; i < program.stage_count; i++) {
            const bool is_as_written = program.stages[i].is_as_written;
            if (program.stages[i].is_wide) refine_truth<IS_FORMULA>(truth, is_as_written, [&] { return *wide_stages[i].run(input, 1); });
            else refine_truth<IS_FORMULA>(truth, is_as_written, [&] { return *narrow_stages[i].run(input, 1); });
        }
    }
};

template <class Format> void store_truth(HostTruths& truths, u32 i, const Truth<Format>& truth) {
    truths.base[i] = truth.base, truths.miss[i] = truth.miss, truths.rounded[i] = truth.rounded;
    truths.unit[i] = truth.unit, truths.margin[i] = truth.margin, truths.flags[i] = truth.flags;
}

// Where a unary f32 op overflows, underflows completely or is NaN on an interval, one ball decides all inputs in it.
template <class Format, bool IS_FORMULA>
bool decide_interval(const HostProgram& program, const u64 (*inputs)[3], HostTruths& truths, u32 count) {
    const u32 first = inputs[0][0], last = inputs[count - 1][0];
    if (program.arg_formats[0] != FORMAT_F32 || program.arg_formats[1] <= FORMAT_I32 || Format::INTEGER) return false;
    if (first >= last || F32::binade(first) != F32::binade(last) || !F32::normal(first)) return false;
    const double a = F32::widen(first), b = F32::widen(last);
    const Ball value = Interpreter<Ball>(program, program.stages[0], 1).enclose({(a + b) / 2, 0, fabs(b - a) / 2, UNKNOWN});
    const Truth<Format> truth = decide_value<Format, IS_FORMULA>(value);
    const bool is_zero = (truth.flags & ~TOTAL_UNDERFLOW) == (FINITE | UNDERFLOWS) && truth.base == 0 && truth.miss == 0 && truth.margin == 0;
    const auto is_outside = [=](const u64 (&input)[3]) { return input[0] - first > last - first; };
    if (!(truth.flags == 0 || is_zero || (truth.flags & SATURATED)) || std::any_of(inputs, inputs + count, is_outside)) return false;
    const auto fill = [count](auto& array, auto element) { std::fill_n(array, count, element); };
    fill(truths.base, truth.base), fill(truths.miss, truth.miss), fill(truths.rounded, truth.rounded);
    fill(truths.unit, truth.unit), fill(truths.margin, truth.margin), fill(truths.flags, truth.flags);
    return true;
}

// Stores the truths of `values` from `start` on, as far as the fast path decides them. Returns the first that it does not.
template <class Format>
__attribute__((flatten, noinline)) u32 run_fast_path(const Ball* values, u32 start, u32 end, HostTruths& truths, u32 offset) {
    if constexpr (Format::IS_PLAIN && !Format::INTEGER && sizeof(typename Format::Code) == 4)
        for (Truth<Format> truth; start < end && decide_fast_path<Format>(values[start], truth); start++)
            store_truth(truths, offset + start, truth);
    return start;
}

template <class Format, bool IS_FORMULA, class Value>
void compute_truths_as(const HostProgram& program, const u64 (*inputs)[3], HostTruths& truths, u32 count) {
    constexpr bool IS_NARROW = std::is_same_v<Value, Ball>;
    if (IS_NARROW && decide_interval<Format, IS_FORMULA>(program, inputs, truths, count)) return;
    Interpreter<Value> first_stage(program, program.stages[0], min(BLOCK, count));
    Refiner<Format, IS_FORMULA> refiner(program);
    for (u32 start = 0; start < count; start += BLOCK) {
        const u32 length = min(BLOCK, count - start);
        const Value* values = first_stage.run(inputs + start, length);
        for (u32 i = 0; i < length; i++) {
            if constexpr (IS_NARROW) i = run_fast_path<Format>(values, i, length, truths, start);
            if (i == length) break;
            Truth<Format> truth = decide_value<Format, IS_FORMULA>(values[i]);
            if (program.stage_count > 1 && rank_uncertainty(truth) > 0) refiner.refine(truth, inputs + start + i);
            store_truth(truths, start + i, truth);
        }
    }
}

template <class Value> void fill_ball(const HostProgram& program, AuditSample& sample) {
    const Ball ball = split_scale(*Interpreter<Value>(program, program.stages[0], 1).run(&sample.args, 1), sample.scale);
    sample.v = ball.v, sample.lo = ball.lo, sample.m = ball.m, sample.side = ball.side;
}
} // namespace

#define JOIN(name, variant) ulpscope_##name##_##variant
#define EXPAND(name, variant) JOIN(name, variant)
#define ENTRY(name) EXPAND(name, VARIANT)

extern "C" void ENTRY(set_constants)(const void* pointer) {
    const ReferenceConstants& constants = *(const ReferenceConstants*)pointer;
    Ball* const balls[] = {&PI, &LN2, &LN10, &EULER_GAMMA};
    for (int i = 0; i < 4; i++) *balls[i] = {constants.balls[i][0], constants.balls[i][1], constants.balls[i][2], constants.balls[i][1] < 0 ? BELOW : ABOVE};
#define COPY_TABLE(table, field)                                                                                       \
    static_assert(sizeof table == sizeof constants.field);                                                             \
    memcpy(table, constants.field, sizeof table)
    COPY_TABLE(PER_PI, per_pi);
    COPY_TABLE(SINPI_TERMS, sinpi_terms);
    COPY_TABLE(TWO_OVER_PI, two_over_pi);
    COPY_TABLE(INVERSE_FACTORIALS, inverse_factorials);
    COPY_TABLE(INVERSE_ODDS, inverse_odds);
}

// The name of the function that an instruction calls by `index`, or null past the last.
extern "C" const char* ENTRY(get_function_name)(u32 index) {
    return index < sizeof FUNCTION_NAMES / sizeof *FUNCTION_NAMES ? FUNCTION_NAMES[index] : nullptr;
}

extern "C" void ENTRY(compute_truths)(const void* pointer, const u64 (*inputs)[3], void* output, u64 count) {
    const HostProgram& program = *(const HostProgram*)pointer;
    HostTruths& truths = *(HostTruths*)output;
    if (count == 0) return;
    visit_result_format(program, [&](auto format) {
        typedef decltype(format) Format;
        const bool is_wide = program.stages[0].is_wide;
        if (program.is_formula) (is_wide ? compute_truths_as<Format, true, Wide> : compute_truths_as<Format, true, Ball>)(program, inputs, truths, count);
        else (is_wide ? compute_truths_as<Format, false, Wide> : compute_truths_as<Format, false, Ball>)(program, inputs, truths, count);
    });
}

extern "C" void ENTRY(fill_audit_sample)(const void* pointer, void* output) {
    const HostProgram& program = *(const HostProgram*)pointer;
    AuditSample& sample = *(AuditSample*)output;
    (program.stages[0].is_wide ? fill_ball<Wide> : fill_ball<Ball>)(program, sample);
    HostTruths truths;
    ENTRY(compute_truths)(pointer, &sample.args, &truths, 1);
    sample.rounded = truths.rounded[0], sample.flags = truths.flags[0];
}
