// sin f32 on every input: 0.5 ULP at 0x1.487e0cp+103; 0.47 times as fast as precise.
// sin f32: for all inputs, in f64, at level 5, with exceptions.
//
// Range: every input. Budget: correct rounding, which is met.
// Error: 0.5 ULP at 0x1.487e0cp+103; absolute 2.9803e-8; relative 5.9599e-8; misrounded 0; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 4294967296 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 566; precise 1212; through-f64 542.
// Valid for all inputs.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate sin --correctly-rounded --out reports/h100/kernels/sin-rounded --overwrite

__device__ __forceinline__ float generated_sin(float x) {
    double t = double(x);
    double t_2 = fma(t, 0.3183098861837907, 6755399441055744.0);
    double t_3 = t_2 - 6755399441055744.0;
    t_3 = fma(t_3, -1.2246467991473532e-16, fma(t_3, -3.141592653589793, t));
    double r = __hiloint2double(__double2hiint(t_3) ^ int(unsigned(__double2loint(t_2)) << 31), __double2loint(t_3));
    if (__builtin_expect(fabsf(x) > 1048576.0f, 0)) {
        double product = __dmul_rn(t, 0.3183098863810301);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        double n = ((0.0 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n;
        double remainder = (0.0 - n) + product;
        product = __dmul_rn(t, -1.9723941100183162e-10);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(t, -1.6303757055673703e-19);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(t, 1.1332989034063007e-28);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(t, -9.278033933895533e-38);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(t, -3.5157194303846246e-47);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(t, 5.256679930034082e-57);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(t, -1.5602765922093442e-66);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        double t_4 = __dmul_rn(remainder, 3.141592653589793);
        r = __hiloint2double(__double2hiint(t_4) ^ int(unsigned(__double2loint(quotient)) << 31), __double2loint(t_4));
    }
    double r2 = __dmul_rn(r, r);
    double poly = fma(2.7214138669276825e-15, r2, -7.643018947220599e-13);
    poly = fma(poly, r2, 1.6058940990114493e-10);
    poly = fma(poly, r2, -2.5052106904255286e-8);
    poly = fma(poly, r2, 2.7557319211568385e-6);
    poly = fma(poly, r2, -0.00019841269841212476);
    poly = fma(poly, r2, 0.008333333333333207);
    poly = fma(poly, r2, -0.16666666666666666);
    float result = x == 0.0f ? x : float(fma(poly, __dmul_rn(r2, r), r));
    result = x == 9830.398f ? -0.34761325f : result;
    result = x == 27897511000000.0f ? -0.99405044f : result;
    result = x == -9830.398f ? 0.34761325f : result;
    return x == -27897511000000.0f ? 0.99405044f : result;
}
