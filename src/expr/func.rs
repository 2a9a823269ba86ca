//! Lists the built-in functions, which both MPFR and the screen implement and every reference is composed of.

/// A built-in function. cuda/reference/ has a function of the same name for each precision of the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Func {
    Neg,
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Cbrt,
    Pow,
    #[strum(serialize = "lt")]
    Less,
    #[strum(serialize = "le")]
    LessOrEqual,
    #[strum(serialize = "eq")]
    Equal,
    Select,
    Min,
    Max,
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
    Sinpi,
    Cospi,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    /// exp(x²) erfc(x).
    Erfcx,
    Erfinv,
    Erfcinv,
    Tgamma,
    Lgamma,
    Digamma,
    Trigamma,
    J0,
    J1,
    Y0,
    Y1,
    I0,
    I1,
    /// sin(πx) / (πx).
    Sinc,
    Abs,
    Floor,
    Ceil,
    Trunc,
    Round,
    Rint,
    Fmod,
    Remainder,
    Copysign,
    /// The least value above x in the IEEE 754 format with y mantissa bits and z exponent bits.
    #[strum(serialize = "next_up")]
    NextUp,
    /// The field widths of the op's dtype. They ignore their argument, and have no value until
    /// `Program::bind_format` replaces them.
    #[strum(serialize = "mantissa_bits")]
    MantissaBits,
    #[strum(serialize = "exponent_bits")]
    ExponentBits,
    /// x to the nearest number with y mantissa bits and an exponent of at least z.
    #[strum(serialize = "round_to")]
    RoundTo,
    /// The y-th root of x > 0. Only rewrites use it.
    Root,
    /// Any value within ±|x|. Only rewrites use it.
    Within,
}

impl Func {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn from_name(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Select | Self::NextUp | Self::RoundTo => 3,
            Self::Add
            | Self::Sub
            | Self::Mul
            | Self::Div
            | Self::Pow
            | Self::Less
            | Self::LessOrEqual
            | Self::Equal
            | Self::Min
            | Self::Max
            | Self::Atan2
            | Self::Fmod
            | Self::Remainder
            | Self::Copysign
            | Self::Root => 2,
            _ => 1,
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Equal)
    }
}
