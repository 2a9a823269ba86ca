// exp f32: ex2 of the fraction.
// Range: -0x1.4p+3..0x1.4p+3. Budget: at most 1.9056985033416747 ULP, which is met.
// Error: 1.9057 ULP at 0x1.55055ep+0; absolute 0.0025395; relative 1.5094e-7; misrounded 138181489; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2185232386 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 3604; precise 3209.
// Outside the range: the budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 2.4284e83 ULP, with 1044559771 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate exp --range -10..10 --max-ulp 1.9056985033416747 --out reports/h100/kernels/exp --overwrite

__device__ __forceinline__ float generated_exp(float x) {
    float t3 = __fmaf_rd(x, 0x1.715476p+0f, 0x1.8p+23f);
    float t5 = __fsub_rn(t3, 0x1.8p+23f);
    float t6 = -t5;
    float t8 = __fmaf_rn(x, 0x1.715476p+0f, t6);
    float t10 = __fmaf_rn(x, 0x1.4ae0cp-26f, t8);
    float t11 = t10;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(t11));
    int t12 = __float_as_int(t11);
    int t13 = __float_as_int(t3);
    int t15 = unsigned(t13) << 23;
    int t16 = unsigned(t12) + t15;
    float t17 = __int_as_float(t16);
    return t17;
}
