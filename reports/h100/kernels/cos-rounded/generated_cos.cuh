// cos f32: for all inputs, in f64, at level 3, with exceptions.
// Range: every input. Budget: correct rounding, which is met.
// Error: 0.5 ULP at 0x1.2b9622p+67; absolute 2.9803e-8; relative 5.96e-8; misrounded 0; wrong class 0; wrong sign of zero 0.
// Checked against MPFR on all 4294967296 inputs, on NVIDIA H100 80GB HBM3.
// Speed in G results/s, in registers: 781; precise 1148; through-f64 534.
// Outside the range: there is no outside.
// --fmad does not change it. --use_fast_math changes no result in the range.
// Made by: ulpscope generate cos --correctly-rounded --out reports/h100/kernels/cos-rounded --overwrite

__device__ __forceinline__ float generated_cos(float x) {
    double t1 = double(x);
    double t2 = double(x);
    double t5 = __fma_rn(t2, 0x1.45f306dc9c883p-2, 0x1p-1);
    double t7 = __dadd_rn(t5, 0x1.8p+52);
    double t9 = __dsub_rn(t7, 0x1.8p+52);
    double t11 = __dsub_rn(t9, 0x1p-1);
    double t13 = __fma_rn(t11, -0x1.921fb54442d18p+1, t2);
    double t15 = __fma_rn(t11, -0x1.1a62633145c07p-53, t13);
    int t138 = __double2hiint(t15);
    int t139 = __double2loint(t7);
    int t141 = unsigned(t139) << 31;
    int t142 = t138 ^ t141;
    double t143 = __hiloint2double(t142, __double2loint(t15));
    float t144 = fabsf(x);
    bool t146 = 0x1p+20f < t144;
    double t155 = t143;
    if (t146) {
        double t19 = __dmul_rn(t2, 0x1.45f306ep-2);
        double t21 = __dmul_rn(t19, 0x1p-1);
        double t22 = rint(t21);
        double t24 = __fma_rn(t22, -0x1p+1, t19);
        double t25 = __dadd_rn(0x1p-1, t24);
        double t27 = __dadd_rn(t25, 0x1.8p+52);
        double t29 = __dsub_rn(t27, 0x1.8p+52);
        double t30 = __dadd_rn(0x1.8p+52, t29);
        double t31 = __dsub_rn(0x1p-1, t29);
        double t32 = __dadd_rn(t31, t24);
        double t34 = __dmul_rn(t2, -0x1.b1bbeadp-33);
        double t36 = __dmul_rn(t34, 0x1p-1);
        double t37 = rint(t36);
        double t39 = __fma_rn(t37, -0x1p+1, t34);
        double t40 = __dadd_rn(t32, t39);
        double t42 = __dadd_rn(t40, 0x1.8p+52);
        double t44 = __dsub_rn(t42, 0x1.8p+52);
        double t45 = __dadd_rn(t30, t44);
        double t46 = __dsub_rn(t32, t44);
        double t47 = __dadd_rn(t46, t39);
        double t49 = __dmul_rn(t2, -0x1.80f62a1p-63);
        double t51 = __dmul_rn(t49, 0x1p-1);
        double t52 = rint(t51);
        double t54 = __fma_rn(t52, -0x1p+1, t49);
        double t55 = __dadd_rn(t47, t54);
        double t57 = __dadd_rn(t55, 0x1.8p+52);
        double t59 = __dsub_rn(t57, 0x1.8p+52);
        double t60 = __dadd_rn(t45, t59);
        double t61 = __dsub_rn(t47, t59);
        double t62 = __dadd_rn(t61, t54);
        double t64 = __dmul_rn(t2, 0x1.1f534dep-93);
        double t66 = __dmul_rn(t64, 0x1p-1);
        double t67 = rint(t66);
        double t69 = __fma_rn(t67, -0x1p+1, t64);
        double t70 = __dadd_rn(t62, t69);
        double t72 = __dadd_rn(t70, 0x1.8p+52);
        double t74 = __dsub_rn(t72, 0x1.8p+52);
        double t75 = __dadd_rn(t60, t74);
        double t76 = __dsub_rn(t62, t74);
        double t77 = __dadd_rn(t76, t69);
        double t79 = __dmul_rn(t2, -0x1.f924eb5p-124);
        double t81 = __dmul_rn(t79, 0x1p-1);
        double t82 = rint(t81);
        double t84 = __fma_rn(t82, -0x1p+1, t79);
        double t85 = __dadd_rn(t77, t84);
        double t87 = __dadd_rn(t85, 0x1.8p+52);
        double t89 = __dsub_rn(t87, 0x1.8p+52);
        double t90 = __dadd_rn(t75, t89);
        double t91 = __dsub_rn(t77, t89);
        double t92 = __dadd_rn(t91, t84);
        double t94 = __dmul_rn(t2, -0x1.9b0ef1cp-155);
        double t96 = __dmul_rn(t94, 0x1p-1);
        double t97 = rint(t96);
        double t99 = __fma_rn(t97, -0x1p+1, t94);
        double t100 = __dadd_rn(t92, t99);
        double t102 = __dadd_rn(t100, 0x1.8p+52);
        double t104 = __dsub_rn(t102, 0x1.8p+52);
        double t105 = __dadd_rn(t90, t104);
        double t106 = __dsub_rn(t92, t104);
        double t107 = __dadd_rn(t106, t99);
        double t109 = __dmul_rn(t2, 0x1.07f9459p-187);
        double t111 = __dmul_rn(t109, 0x1p-1);
        double t112 = rint(t111);
        double t114 = __fma_rn(t112, -0x1p+1, t109);
        double t115 = __dadd_rn(t107, t114);
        double t117 = __dadd_rn(t115, 0x1.8p+52);
        double t119 = __dsub_rn(t117, 0x1.8p+52);
        double t120 = __dadd_rn(t105, t119);
        double t121 = __dsub_rn(t107, t119);
        double t122 = __dadd_rn(t121, t114);
        double t124 = __dmul_rn(t2, -0x1.508510fp-219);
        double t126 = __dmul_rn(t124, 0x1p-1);
        double t127 = rint(t126);
        double t129 = __fma_rn(t127, -0x1p+1, t124);
        double t130 = __dadd_rn(t122, t129);
        double t132 = __dadd_rn(t130, 0x1.8p+52);
        double t134 = __dsub_rn(t132, 0x1.8p+52);
        double t135 = __dadd_rn(t120, t134);
        double t136 = __dsub_rn(t122, t134);
        double t137 = __dadd_rn(t136, t129);
        double t148 = __dmul_rn(t137, 0x1.921fb54442d18p+1);
        int t149 = __double2hiint(t148);
        int t150 = __double2loint(t135);
        int t152 = unsigned(t150) << 31;
        int t153 = t149 ^ t152;
        double t154 = __hiloint2double(t153, __double2loint(t148));
        t155 = t154;
    }
    double t156 = __dmul_rn(t155, t155);
    double t159 = __fma_rn(-0x1.9f14320b6ecb8p-41, t156, 0x1.60e6b7955f335p-33);
    double t161 = __fma_rn(t159, t156, -0x1.ae63557c9a1fdp-26);
    double t163 = __fma_rn(t161, t156, 0x1.71de38061fc23p-19);
    double t165 = __fma_rn(t163, t156, -0x1.a01a019a63e5cp-13);
    double t167 = __fma_rn(t165, t156, 0x1.111111110a54cp-7);
    double t169 = __fma_rn(t167, t156, -0x1.55555555554a8p-3);
    double t170 = __dmul_rn(t156, t155);
    double t171 = __fma_rn(t169, t170, t155);
    float t172 = float(t171);
    bool t174 = x == 0x1.119ae6p+115f;
    float t176 = t174 ? 0x1.f3176ap-1f : t172;
    bool t178 = x == -0x1.119ae6p+115f;
    float t180 = t178 ? 0x1.f3176ap-1f : t176;
    return t180;
}
