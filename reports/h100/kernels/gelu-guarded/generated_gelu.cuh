// gelu f32 on -0x1.8p+2..0x1.8p+2: 3.5065 ULP at -0x1.4540e8p+2; 1.09 times as fast as precise.
// gelu f32: ex2 of an exact line and a polynomial; 11 terms.
//
// Range: -0x1.8p+2..0x1.8p+2. Budget: at most 4 ULP, which is met.
// Error: 3.5065 ULP at -0x1.4540e8p+2; absolute 2.3843e-7; relative 2.46e-7; misrounded 183914336; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 2172649474 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 1080; precise 987.
// Outside the range: a branch calls a kernel for all inputs. The budget holds too. On all 4294967296 inputs of the type, it reaches 3.5065 ULP, with 0 of the wrong class.
// --fmad does not change it. --use_fast_math flushes subnormals, which gives 8388700 ULP, with 0 of the wrong class.
// Made by: ulpscope generate gelu --range -6..6 --max-ulp 4 --out reports/h100/kernels/gelu-guarded --overwrite

#ifndef ULPSCOPE_RCP64_DEFINED
#define ULPSCOPE_RCP64_DEFINED
__device__ __forceinline__ double ulpscope_rcp64(double x) { asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x)); return x; }
#endif

#ifndef ULPSCOPE_EX2_DEFINED
#define ULPSCOPE_EX2_DEFINED
__device__ __forceinline__ float ulpscope_ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
#endif

#ifndef ULPSCOPE_MAX_NAN_DEFINED
#define ULPSCOPE_MAX_NAN_DEFINED
__device__ __forceinline__ float ulpscope_max_nan(float x, float y) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
#else
    return x != x || y != y ? x + y : fmaxf(x, y);
#endif
}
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
    float result = fmaf(-fabsf(x), __int_as_float(int(unsigned(__float_as_int(ulpscope_ex2(r))) + int(unsigned(__float_as_int(biased)) << 23))), fmaxf(x, -0.0f));
    if (__builtin_expect(!(fabsf(x) <= 6.0f), 0)) {
        double a_2 = double(fminf(fabsf(x), 14.5f));
        double a2 = __dmul_rn(a_2, a_2);
        double biased_2 = fma(a2, -0.7213475204444817, 6755399441055744.0);
        double n = biased_2 - 6755399441055744.0;
        double r_2 = fma(a2, -0.7213475204444817, -n);
        double poly_2 = fma(0.00015353361470643093, r_2, 0.00133988743183963);
        poly_2 = fma(poly_2, r_2, 0.00961843736663699);
        poly_2 = fma(poly_2, r_2, 0.05550332471862653);
        poly_2 = fma(poly_2, r_2, 0.2402264791343493);
        poly_2 = fma(poly_2, r_2, 0.6931472028536318);
        poly_2 = fma(poly_2, r_2, 1.0);
        double gaussian = __hiloint2double(int(unsigned(__double2hiint(poly_2)) + int(unsigned(__double2loint(biased_2)) << 20)), __double2loint(poly_2));
        poly_2 = fma(0.004116521909581356, a_2, 0.040634574830466584);
        poly_2 = fma(poly_2, a_2, 0.18323900273620639);
        poly_2 = fma(poly_2, a_2, 0.4382999539011199);
        poly_2 = fma(poly_2, a_2, 0.5000000029579372);
        double numerator = __dmul_rn(poly_2, gaussian);
        poly_2 = fma(0.010318470489179563, a_2, 0.10186222026109477);
        poly_2 = fma(poly_2, a_2, 0.4694808710491421);
        poly_2 = fma(poly_2, a_2, 1.2025188525024912);
        poly_2 = fma(poly_2, a_2, 1.674484889397551);
        double denominator = fma(poly_2, a_2, 1.0);
        double inverse = ulpscope_rcp64(denominator);
        double estimate = __dmul_rn(numerator, inverse);
        double residual = fma(-denominator, inverse, 1.0);
        double tail = fma(residual, estimate, estimate);
        result = float(fma(-a_2, tail, double(ulpscope_max_nan(x, -0.0f))));
    }
    return result;
}
