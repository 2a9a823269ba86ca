// cos f32 on -0x1.921fb6p+1..0x1.921fb6p+1: 1.4338 ULP at 0x1.22fdeep-1; 1.86 times as fast as precise.
// cos f32: reflection about pi/2, square last; 4 terms, tuned.
//
// Range: -0x1.921fb6p+1..0x1.921fb6p+1. Budget: at most 1.439088099955328 ULP, which is met.
// Error: 1.4338 ULP at 0x1.22fdeep-1; absolute 8.5461e-8; relative 1.1514e-7; misrounded 64574640; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2157060024 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 2131; precise 1148.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 1.4338 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate cos --range -pi..pi --max-ulp 1.439088099955328 --out reports/h100/kernels/cos-guarded --overwrite

__device__ __forceinline__ float generated_cos(float x) {
    float r = (-fabsf(x) + 1.5707964f) + -4.371139e-8f;
    float square = __fmul_rn(r, r);
    float poly = fmaf(2.6083574e-6f, square, -0.00019811551f);
    poly = fmaf(poly, square, 0.008333118f);
    float result = fmaf(fmaf(r, -0.16666664f, __fmul_rn(__fmul_rn(poly, square), r)), square, r);
    if (__builtin_expect(!(fabsf(x) <= 3.1415927f), 0)) {
        double wide = double(x);
        double biased = fma(wide, 0.31830988618379064, 6755399441055744.0);
        double n = biased - 6755399441055744.0;
        double r_2 = fma(wide, 3.583247455607534e-17, fma(wide, 0.31830988618379064, -n));
        double square_2 = fma(-r_2, r_2, 0.25);
        double poly_2 = fma(0.02415409970740809, square_2, 0.2045844436900578);
        poly_2 = fma(poly_2, square_2, 1.1154936452172726);
        poly_2 = fma(poly_2, square_2, 3.1415920107493847);
        poly_2 = fma(poly_2, square_2, 3.1415926566746775);
        float result_2 = float(__dmul_rn(poly_2, square_2));
        result_2 = __int_as_float(int(unsigned(__float_as_int(result_2)) + int(unsigned(__double2loint(biased)) << 31)));
        double product = __dmul_rn(wide, 0.3183098863810301);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((0.0 + product) + 6755399441055744.0) - 6755399441055744.0;
        double quotient = 6755399441055744.0 + n;
        double remainder = (0.0 - n) + product;
        product = __dmul_rn(wide, -1.9723941100183162e-10);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(wide, -1.6303757055673703e-19);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(wide, 1.1332989034063007e-28);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(wide, -9.278033933895533e-38);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(wide, -3.5157194303846246e-47);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(wide, 5.256679930034082e-57);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        remainder = (remainder - n) + product;
        product = __dmul_rn(wide, -1.5602765922093442e-66);
        product = fma(rint(__dmul_rn(product, 0.5)), -2.0, product);
        n = ((remainder + product) + 6755399441055744.0) - 6755399441055744.0;
        quotient = quotient + n;
        r_2 = (remainder - n) + product;
        square_2 = fma(-r_2, r_2, 0.25);
        poly_2 = fma(0.02415409970740809, square_2, 0.2045844436900578);
        poly_2 = fma(poly_2, square_2, 1.1154936452172726);
        poly_2 = fma(poly_2, square_2, 3.1415920107493847);
        poly_2 = fma(poly_2, square_2, 3.1415926566746775);
        float result_3 = float(__dmul_rn(poly_2, square_2));
        result_2 = fabsf(x) > 1048576.0f ? __int_as_float(int(unsigned(__float_as_int(result_3)) + int(unsigned(__double2loint(quotient)) << 31))) : result_2;
        result = result_2;
    }
    return result;
}
