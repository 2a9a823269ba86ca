// sigmoid f32 on -0x1.4p+4..0x1.4p+4: 3.3199 ULP at -0x1.205904p+2; 1.44 times as fast as precise.
// sigmoid f32: reduction by log(2) in 1 step(s), then rcp; 7 terms, tuned.
//
// Range: -0x1.4p+4..0x1.4p+4. Budget: at most 3.432615139426723 ULP, which is met.
// Error: 3.3199 ULP at -0x1.205904p+2; absolute 1.2412e-7; relative 2.8294e-7; misrounded 188248913; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2202009602 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 2067; precise 1440.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 6.6515e50 ULP, with 22111879 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate sigmoid --range -20..20 --max-ulp 3.432615139426723 --assume-range --out reports/h100/kernels/sigmoid --overwrite

#ifndef ULPSCOPE_RCP_DEFINED
#define ULPSCOPE_RCP_DEFINED
__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_sigmoid(float x) {
    float t = fmaf(x, -1.442695f, 12582912.0f);
    float n = t - 12582912.0f;
    float r = fmaf(n, -0.6931472f, -x);
    float poly = fmaf(-0.0036584476f, r, 0.002366742f);
    poly = fmaf(poly, r, 0.009305489f);
    poly = fmaf(poly, r, 0.041520137f);
    poly = fmaf(poly, r, 0.16659637f);
    poly = fmaf(poly, r, 0.5000051f);
    poly = fmaf(poly, r, 1.0000013f);
    return ulpscope_rcp(__int_as_float(int(unsigned(__float_as_int(fmaf(poly, r, 1.0f))) + int(unsigned(__float_as_int(t)) << 23))) + 1.0f);
}
