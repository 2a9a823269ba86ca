// log f32 on 0x1.0624dep-10..0x1.f4p+9: 0.85775 ULP at 0x1.48159ap-1; 1.62 times as fast as precise.
// log f32: reduction to 0.67..1.33, square first; 9 terms, tuned.
//
// Range: 0x1.0624dep-10..0x1.f4p+9. Budget: at most 0.8641616009865785 ULP, which is met.
// Error: 0.85775 ULP at 0x1.48159ap-1; absolute 2.7958e-7; relative 8.0233e-8; misrounded 8781934; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 167177618 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1820; precise 1127.
// Outside the range: there is no guard, so any result is possible. The budget does not hold for the whole type. On all 4294967296 inputs of the type, it reaches 1998800 ULP, with 2155872257 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate log --range 0.001..1000 --max-ulp 0.8641616009865785 --assume-range --out reports/h100/kernels/log --overwrite

__device__ __forceinline__ float generated_log(float x) {
    int exponent = int(unsigned(__float_as_int(x)) - 0x3f2aaaab) & int(0xff800000);
    float t = __int_as_float(int(unsigned(__float_as_int(x)) - exponent)) - 1.0f;
    float poly = fmaf(-0.120841615f, t, 0.14012142f);
    poly = fmaf(poly, t, -0.12357637f);
    poly = fmaf(poly, t, 0.1400139f);
    poly = fmaf(poly, t, -0.16673294f);
    poly = fmaf(poly, t, 0.20010407f);
    poly = fmaf(poly, t, -0.24999434f);
    poly = fmaf(poly, t, 0.33333233f);
    poly = fmaf(poly, t, -0.5000002f);
    return fmaf(float(exponent), 8.262958e-8f, fmaf(poly, __fmul_rn(t, t), t));
}
