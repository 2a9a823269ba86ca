// gelu f32 on -0x1.8p+2..0x1.8p+2: 3.5065 ULP at -0x1.4540e8p+2; 1.22 times as fast as precise.
// gelu f32: ex2 of an exact line and a polynomial; 11 terms.
//
// Range: -0x1.8p+2..0x1.8p+2. Budget: at most 4 ULP, which is met.
// Error: 3.5065 ULP at -0x1.4540e8p+2; absolute 2.3843e-7; relative 2.46e-7; misrounded 183914336; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2172649474 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1210; precise 990.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 2.4284e83 ULP, with 1206385726 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate gelu --range -6..6 --max-ulp 4 --assume-range --out reports/h100/kernels/gelu --overwrite

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_gelu(float x) {
    float a = fabsf(x);
    float line = fmaf(a, -0.64762044f, -0.93359375f);
    float t = a - 3.0f;
    float poly = fmaf(2.0809634e-9f, t, -1.8042828e-8f);
    poly = fmaf(poly, t, 4.7943608e-8f);
    poly = fmaf(poly, t, 1.1356237e-7f);
    poly = fmaf(poly, t, -2.6843338e-6f);
    poly = fmaf(poly, t, 2.9107137e-5f);
    poly = fmaf(poly, t, -0.00025069618f);
    poly = fmaf(poly, t, 0.0018907252f);
    poly = fmaf(poly, t, -0.01323912f);
    poly = fmaf(poly, t, 0.01688746f);
    poly = fmaf(poly, t, 0.032143805f);
    float biased = fmaf(a, line, 12582911.0f);
    float r = fmaf(a, poly + fmaf(a, -0.64762044f, -line + -0.93359375f), fmaf(a, line, -(biased - 12582911.0f)));
    return fmaf(-fabsf(x), __int_as_float(int(unsigned(__float_as_int(ulpscope_ex2(r))) + int(unsigned(__float_as_int(biased)) << 23))), fmaxf(x, -0.0f));
}
