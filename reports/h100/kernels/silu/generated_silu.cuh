// silu f32 on -0x1.4p+4..0x1.4p+4: 3.3502 ULP at -0x1.cfa27cp+3; 1.65 times as fast as precise.
// silu f32: reduction by log(2) in 1 step(s), then rcp; 7 terms, tuned.
//
// Range: -0x1.4p+4..0x1.4p+4. Budget: at most 3.4240546708648747 ULP, which is met.
// Error: 3.3502 ULP at -0x1.cfa27cp+3; absolute 1.4032e-6; relative 2.656e-7; misrounded 222046339; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2202009602 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1969; precise 1194.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 2.4283e83 ULP, with 5351410 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate silu --range -20..20 --max-ulp 3.4240546708648747 --assume-range --out reports/h100/kernels/silu --overwrite

#ifndef ULPSCOPE_RCP_DEFINED
#define ULPSCOPE_RCP_DEFINED
__device__ __forceinline__ float ulpscope_rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

__device__ __forceinline__ float generated_silu(float x) {
    float t = fmaf(x, -1.442695f, 12582912.0f);
    float n = t - 12582912.0f;
    float r = fmaf(n, -0.6931472f, -x);
    float poly = fmaf(-0.0020116018f, r, 0.0020152559f);
    poly = fmaf(poly, r, 0.0088703465f);
    poly = fmaf(poly, r, 0.041564386f);
    poly = fmaf(poly, r, 0.16662884f);
    poly = fmaf(poly, r, 0.5000041f);
    poly = fmaf(poly, r, 1.0000007f);
    r = ulpscope_rcp(__int_as_float(int(unsigned(__float_as_int(fmaf(poly, r, 1.0f))) + int(unsigned(__float_as_int(t)) << 23))) + 1.0f);
    return __fmul_rn(x, r);
}
