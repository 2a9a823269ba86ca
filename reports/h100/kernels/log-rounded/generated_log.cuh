// log f32 on every input: 0.5 ULP at 0x1.b121a6p+76; 0.32 times as fast as precise.
// log f32: for all inputs, in f64, at level 4, with exceptions.
//
// Range: every input. Budget: correct rounding, which is met.
// Error: 0.5 ULP at 0x1.b121a6p+76; absolute 3.8147e-6; relative 5.9605e-8; misrounded 0; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 4294967296 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 358; precise 1124; through-f64 322.
// Valid for all inputs.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 0.5 ULP, with 16777214 of the wrong class.
// Made by: ulpscope generate log --correctly-rounded --out reports/h100/kernels/log-rounded --overwrite

__device__ __forceinline__ float generated_log(float x) {
    double t = double(x);
    int exponent = int(unsigned(__double2hiint(t)) - 0x3fe6a09e) & int(0xfff00000);
    double mantissa = __hiloint2double(int(unsigned(__double2hiint(t)) - exponent), __double2loint(t));
    t = mantissa - 1.0;
    double poly = fma(0.026198282360063423, t, -0.060072569256674854);
    poly = fma(poly, t, 0.06527639957573671);
    poly = fma(poly, t, -0.05677082559653862);
    poly = fma(poly, t, 0.05659478681752737);
    poly = fma(poly, t, -0.061946907865935236);
    poly = fma(poly, t, 0.0668587067752438);
    poly = fma(poly, t, -0.07149885362711704);
    poly = fma(poly, t, 0.07691437080771486);
    poly = fma(poly, t, -0.08332868874202881);
    poly = fma(poly, t, 0.09090927354831921);
    poly = fma(poly, t, -0.1000001767546691);
    poly = fma(poly, t, 0.11111111096795419);
    poly = fma(poly, t, -0.12499999613131689);
    poly = fma(poly, t, 0.14285714279778247);
    poly = fma(poly, t, -0.16666666671195904);
    poly = fma(poly, t, 0.20000000000082369);
    poly = fma(poly, t, -0.2499999999997638);
    poly = fma(poly, t, 0.33333333333333043);
    poly = fma(poly, t, -0.5000000000000003);
    float result = (x > 0.0f) && (x < __int_as_float(0x7f800000)) ? float(fma(double(exponent >> 20), 0.6931471805599453, fma(poly, __dmul_rn(t, t), t))) : (x == 0.0f ? __int_as_float(0xff800000) : (x < 0.0f ? __int_as_float(0x7fc00000) : x));
    result = x == 0.011794383f ? -4.4401317f : result;
    result = x == 9.472636f ? 2.2484071f : result;
    result = x == 58037908.0f ? 17.876608f : result;
    result = x == 1.2783784e23f ? 53.20505f : result;
    return x == 5.498306e28f ? 66.17683f : result;
}
