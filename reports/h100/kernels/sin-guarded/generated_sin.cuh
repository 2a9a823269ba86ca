// sin f32 on -0x1.921fb6p+1..0x1.921fb6p+1: 1.4324 ULP at 0x1.6b269ep+0; 1.62 times as fast as precise.
// sin f32: reflection about pi/2; 4 terms, the lowest last, tuned.
//
// Range: -0x1.921fb6p+1..0x1.921fb6p+1. Budget: at most 1.4489923087169063 ULP, which is met.
// Error: 1.4324 ULP at 0x1.6b269ep+0; absolute 8.5373e-8; relative 1.1522e-7; misrounded 9518704; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2157060024 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1966; precise 1212.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 1.4324 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate sin --range -pi..pi --max-ulp 1.4489923087169063 --out reports/h100/kernels/sin-guarded --overwrite

__device__ __forceinline__ float generated_sin(float x) {
    float r = __int_as_float(__float_as_int(fminf(fabsf(x), (-fabsf(x) + 3.1415927f) + -8.742278e-8f)) ^ (__float_as_int(x) & int(0x80000000)));
    float r2 = __fmul_rn(r, r);
    float poly = fmaf(2.6054558e-6f, r2, -0.00019811232f);
    poly = fmaf(poly, r2, 0.008333133f);
    poly = fmaf(r2, -0.16666666f, __fmul_rn(__fmul_rn(poly, r2), r2));
    float result = fmaf(poly, r, r);
    if (__builtin_expect(!(fabsf(x) <= 3.1415927f), 0)) {
        double wide = double(x);
        double biased = fma(wide, 0.31830988618379064, 6755399441055744.0);
        double n = biased - 6755399441055744.0;
        double r_2 = fma(wide, 3.583247455607534e-17, fma(wide, 0.31830988618379064, -n));
        double square = __dmul_rn(r_2, r_2);
        double poly_2 = fma(0.07756040127369337, square, -0.598242133859538);
        poly_2 = fma(poly_2, square, 2.5500697276170348);
        poly_2 = fma(poly_2, square, -5.1677096848757635);
        poly_2 = fma(poly_2, square, 3.1415926368960485);
        float result_2 = float(__dmul_rn(poly_2, r_2));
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
        square = __dmul_rn(r_2, r_2);
        poly_2 = fma(0.07756040127369337, square, -0.598242133859538);
        poly_2 = fma(poly_2, square, 2.5500697276170348);
        poly_2 = fma(poly_2, square, -5.1677096848757635);
        poly_2 = fma(poly_2, square, 3.1415926368960485);
        float result_3 = float(__dmul_rn(poly_2, r_2));
        result_2 = fabsf(x) > 1048576.0f ? __int_as_float(int(unsigned(__float_as_int(result_3)) + int(unsigned(__double2loint(quotient)) << 31))) : result_2;
        result = result_2;
    }
    return result;
}
