//! The templates for all inputs of each catalog op, in f32 arithmetic with SFU instructions.
//!
//! They reach a relative error of about 2^-21, which suits 16-bit results and loose f32 budgets. Clamps and
//! asymptotes replace branches, and special values flow through the arithmetic.

use super::{Template, activations, exponentials, gamma, gradients, trigonometric};
use crate::{
    approximation::{
        CatalogOp,
        remez::{Fit, bisect, evaluate_at},
    },
    ir::{Node, Rounding, Sfu},
    number::{Dtype, Format, text::format_hex},
};

/// Multiplying by this makes every f32 subnormal a normal number. Its square root is a power of two.
pub(super) const SUBNORMAL_SCALE: f64 = (1 << 24) as f64;

/// The properties of a task that determine a template's structure.
#[derive(Clone, Copy)]
pub struct Precision {
    pub dtype: Dtype,
    pub result_format: Format,
    /// The largest relative error of an approximation.
    pub tolerance: f64,
}

impl Precision {
    /// Whether arguments and results span f32's exponent range, so that the SFU would flush their subnormals.
    pub(super) fn has_wide_range(self) -> bool {
        self.dtype != Dtype::F16
    }

    /// The x in [1, 128] at which the decreasing expression `f` falls to `value`.
    pub(super) fn find_limit(f: &str, value: f64) -> f64 {
        f64::from(bisect((1.0, 128.0), |x| evaluate_at(f, x) > value) as f32)
    }

    /// The x above which the decreasing expression `f` rounds to zero, with a margin of one binade.
    pub(super) fn find_underflow_limit(self, f: &str) -> f64 {
        Self::find_limit(f, self.result_format.widen(1) / 4.0)
    }

    /// An expression for the weight of a relative error in `f`. It is less than 1 where `f` is subnormal.
    pub(super) fn format_underflow_weight(self, f: &str) -> String {
        format!("min(1, {f}/{})", format_hex(self.result_format.widen(self.result_format.min_normal())))
    }

    /// The coefficients of a secondary polynomial, whose error is negligible beside the tolerance.
    pub(super) fn fit_secondary(self, fit: &Fit) -> Vec<f64> {
        fit.fit_polynomial(fit.find_term_counts((self.tolerance / 8.0).max(2e-8)).start, Dtype::F32)
    }

    /// 2^(`exponent` / `get_exponent_scale`). For a wide range it is the square of its root, which is never subnormal.
    pub(super) fn build_exp2<'a>(self, exponent: Node<'a>) -> Node<'a> {
        let power = exponent.sfu(Sfu::Ex2);
        if self.has_wide_range() { power.named("root") * power } else { power }
    }

    /// The factor that the operand of [`Self::build_exp2`] must include.
    pub(super) fn get_exponent_scale(self) -> f64 {
        if self.has_wide_range() { 0.5 } else { 1.0 }
    }

    pub(super) fn build_log2(self, x: Node<'_>) -> Node<'_> {
        self.apply_to_normalized(x, Sfu::Lg2, |logarithm| logarithm - SUBNORMAL_SCALE.log2())
    }

    /// Applies `function` to `x`. A subnormal `x` is scaled first, and `unscale` corrects that result.
    pub(super) fn apply_to_normalized<'a>(
        self,
        x: Node<'a>,
        function: Sfu,
        unscale: impl Fn(Node<'a>) -> Node<'a>,
    ) -> Node<'a> {
        if !self.has_wide_range() {
            return x.sfu(function);
        }
        let (normal, is_subnormal) = normalize(x);
        let value = normal.sfu(function).named("value");
        value.replace_if(is_subnormal, unscale(value)).named("value")
    }

    /// x/y or, without `x`, 1/y. Both operands are scaled if 1/y could be flushed or overflow.
    pub fn build_quotient<'a>(self, x: Option<Node<'a>>, y: Node<'a>) -> Node<'a> {
        if !self.has_wide_range() {
            let inverse = y.sfu(Sfu::Rcp);
            return x.map_or(inverse, |x| x * inverse);
        }
        let scale = y.constant(0.125).replace_if(y.abs().less_than(2f64.powi(-100)), SUBNORMAL_SCALE).named("scale");
        (y * scale).sfu(Sfu::Rcp).named("inverse") * x.map_or(scale, |x| x * scale)
    }

    pub(super) fn build_sqrt(self, x: Node<'_>) -> Node<'_> {
        self.apply_to_normalized(x, Sfu::Sqrt, |root| root * SUBNORMAL_SCALE.sqrt().recip())
    }
}

/// `x`, multiplied by `SUBNORMAL_SCALE` if it is subnormal, and whether it is.
pub(super) fn normalize(x: Node<'_>) -> (Node<'_>, Node<'_>) {
    let is_subnormal = x.abs().less_than(f64::from(f32::MIN_POSITIVE)).named("is_subnormal");
    (x.replace_if(is_subnormal, x * SUBNORMAL_SCALE).named("normal"), is_subnormal)
}

/// Templates that are a polynomial near the root of `f`, where the formula `build_far` loses its relative accuracy.
///
/// `f` is an expression in the distance from `root`. `is_odd` makes the polynomial odd.
pub(super) fn list_piecewise_templates(
    description: &str,
    (f, root, is_odd): (&str, f64, bool),
    build_far: impl for<'a> Fn(Node<'a>) -> Node<'a> + Copy + Send + Sync + 'static,
) -> Vec<Template> {
    let make_template = |radius: f64| {
        let (variable, lower) = if is_odd { ("x^2", 0.0) } else { ("x", -radius) };
        let fit = Fit::new(variable, &format!("{f}/x"), &format!("x/({f})"), lower, radius);
        Template::new(
            format!("{description}, or a polynomial within {radius} of {root}"),
            Some(fit),
            move |x, approximant| {
                let r = if root == 0.0 { x } else { (x - root).named("r") };
                let far = build_far(x).named("far");
                let near = if is_odd { approximant.evaluate_odd(r) } else { approximant.evaluate(r) * r };
                far.replace_if(r.abs().less_than(radius), near.named("near"))
            },
        )
    };
    [1.0 / 128.0, 1.0 / 32.0, 1.0 / 8.0, 3.0 / 8.0].map(make_template).into()
}

/// The templates of a unary `op`. The last is the most accurate.
pub fn list_templates(op: CatalogOp, precision: Precision) -> Vec<Template> {
    use CatalogOp::*;
    let make_rounding = |rounding: Rounding| vec![Template::new("exact", None, move |x, _| x.round(rounding))];
    match op {
        Div => Vec::new(),
        Abs => vec![Template::new("exact", None, |x, _| x.abs())],
        Floor => make_rounding(Rounding::Down),
        Ceil => make_rounding(Rounding::Up),
        Trunc => make_rounding(Rounding::TowardZero),
        Rint => make_rounding(Rounding::NearestEven),
        Round => vec![Template::new("exact", None, |x, _| {
            // With the f32 below 1/2, no sum is rounded up to an integer that it should not reach.
            (x + x.constant(0.5f32.next_down().into()).copy_sign(x)).round(Rounding::TowardZero)
        })],
        Rcp => vec![Template::new("rcp", None, move |x, _| precision.build_quotient(None, x))],
        Sqrt => vec![Template::new("sqrt", None, move |x, _| precision.build_sqrt(x))],
        Rsqrt => vec![Template::new("rsqrt", None, move |x, _| {
            precision.apply_to_normalized(x, Sfu::Rsqrt, |inverse_root| inverse_root * SUBNORMAL_SCALE.sqrt())
        })],
        Exp | Exp2 | Exp10 | Expm1 | Sinh | Cosh | Tanh | Cbrt | Log | Log2 | Log10 | Log1p | Asinh | Acosh | Atanh => {
            exponentials::list_templates(op, precision)
        }
        Sin | Cos | Tan | Sinpi | Cospi | Asin | Acos | Atan => trigonometric::list_templates(op, precision),
        Erf | Erfc | Sigmoid | Silu | Gelu | GeluTanh | Softplus | Logsigmoid => {
            activations::list_templates(op, precision)
        }
        Elu | Mish | Hardswish | QuickGelu | Softcap => activations::list_templates(op, precision),
        TanhGrad | SigmoidGrad | SiluGrad | GeluGrad | GeluTanhGrad => vec![gradients::make_template(op, precision)],
        Tgamma => vec![gamma::make_tgamma_template(precision)],
        Lgamma => vec![gamma::make_lgamma_template(precision)],
    }
}
