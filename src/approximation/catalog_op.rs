//! The catalog ops that have kernel templates, parsed once from the op's name.

use crate::ops::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::EnumCount)]
#[strum(serialize_all = "snake_case")]
pub enum CatalogOp {
    Div,
    Rcp,
    Sqrt,
    #[strum(serialize = "rsqrt", serialize = "inv_sqrt")]
    Rsqrt,
    Exp,
    Exp2,
    Exp10,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinpi,
    Cospi,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Cbrt,
    Erf,
    Erfc,
    Tgamma,
    Lgamma,
    Abs,
    Floor,
    Ceil,
    Trunc,
    Round,
    Rint,
    #[strum(serialize = "sigmoid", serialize = "softplus_grad")]
    Sigmoid,
    Silu,
    Gelu,
    GeluTanh,
    Softplus,
    Logsigmoid,
    Elu,
    Mish,
    Hardswish,
    QuickGelu,
    Softcap,
    TanhGrad,
    SigmoidGrad,
    SiluGrad,
    GeluGrad,
    GeluTanhGrad,
}

impl CatalogOp {
    /// `None` for a user's op, and for a catalog op without templates.
    pub fn from_op(op: &Op) -> Option<Self> {
        op.name.parse().ok().filter(|_| op.definition().is_none())
    }
}
