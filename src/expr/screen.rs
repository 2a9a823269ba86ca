//! Emits a program as CUDA source for the GPU reference.

use super::{
    Ast, Func, Operation, Program, REFERENCE_CONSTANTS, Stage,
    constants::{NAMED_CONSTANTS, PRECISION, enclose_constant},
};
use crate::{
    abi::Ball,
    number::{Dtype, Real, text::format_hex},
};

/// A `Ball` of cuda/reference/ball.cuh.
pub(super) fn write_ball(&Ball { v, lo, m, side }: &Ball) -> String {
    match (m == f64::INFINITY, v.is_normal()) {
        (true, _) => "make_unbounded()".into(),
        (false, false) => format!("exact(double_of({:#x}ull))", v.to_bits()),
        (false, true) => format!("Ball{{{}, {}, {}, {side}}}", format_hex(v), format_hex(lo), format_hex(m)),
    }
}

fn write_list(entries: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", entries.into_iter().collect::<Vec<_>>().join(", "))
}

/// An array, each of whose entries is a sum of doubles.
fn write_table<const WORD_COUNT: usize>(entries: &[[f64; WORD_COUNT]]) -> String {
    write_list(entries.iter().map(|words| write_list(words.map(format_hex))))
}

/// The reference functions, with the constants and tables that they read.
pub(super) fn write_reference_functions(has_wide: bool) -> String {
    let (mut source, tables) = (String::from("#include \"reference/ball.cuh\"\n"), &*REFERENCE_CONSTANTS);
    for (name, text) in NAMED_CONSTANTS {
        source += &format!("#define {name} ({})\n", write_ball(&enclose_constant(&Program::constant(text, PRECISION))));
    }
    source += &format!("__device__ const double PER_PI[][3] = {};\n", write_table(&tables.per_pi));
    source += &format!("__constant__ double SINPI_TERMS[] = {};\n", write_list(tables.sinpi_terms.map(format_hex)));
    source += "#include \"reference/screen.cuh\"\n";
    if has_wide {
        source += &format!(
            "__device__ const u64 TWO_OVER_PI[] = {};\n",
            write_list(tables.two_over_pi.map(|word| format!("{word:#x}")))
        );
        source += "#include \"reference/wide.cuh\"\n";
        for (name, table) in
            [("INVERSE_FACTORIALS", &tables.inverse_factorials[..]), ("INVERSE_ODDS", &tables.inverse_odds)]
        {
            source += &format!("__device__ const wide::DoubleDouble {name}[] = {};\n", write_table(table));
        }
        source += "#include \"reference/wide_screen.cuh\"\n";
    }
    source
}

/// The stage as the device function `name`. In a rewrite each step is a call, which keeps it quick to compile.
fn write_stage(stage: &Stage, name: &str) -> String {
    let (value_type, namespace, from_double) =
        if stage.is_wide { ("Wide", "wide", "wide::of") } else { ("Ball", "screen", "exact") };
    let convert_ball = |ball: String| if stage.is_wide { format!("widen({ball})") } else { ball };
    let qualifier = if stage.is_as_written { "INLINE" } else { "OUTLINE" };
    let mut source = format!("{qualifier} {value_type} {name}(double x0, double x1, double x2) {{\n");
    for (index, (operation, is_condition)) in stage.operations.iter().enumerate() {
        let value = match operation {
            Operation::Argument(argument) => format!("{from_double}(x{argument})"),
            Operation::Constant(ball) => convert_ball(write_ball(ball)),
            Operation::Call(func, args) => {
                let args = args.iter().map(|arg| format!("s{arg}")).collect::<Vec<_>>().join(", ");
                if stage.is_as_written || matches!(func, Func::Neg | Func::Select) {
                    format!("{namespace}::{}({args})", func.name())
                } else {
                    format!("call_outlined<{namespace}::{}>({args})", func.name())
                }
            }
        };
        source += &format!("    const {value_type} s{index} = {value};\n");
        if *is_condition {
            source += &format!("    if (!is_true(s{index})) return {};\n", convert_ball("make_unbounded()".into()));
        }
    }
    source + &format!("    return s{};\n}}\n", stage.result)
}

/// How precisely the GPU computes the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Screen {
    /// The first stage is in double-double, as f64 results need, and not in f64.
    pub is_wide: bool,
    pub refinement: Refinement,
}

/// The stages that retry what the first leaves undecided. Each level takes longer to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refinement {
    None,
    /// A formula's rewrites, at the precision of the first stage.
    Rewrites,
    /// Those, and all of them again in double-double.
    All,
}

impl Screen {
    /// The screen without refinement, which compiles fastest.
    pub fn of(dtype: Dtype) -> Self {
        Self { is_wide: dtype == Dtype::F64, refinement: Refinement::None }
    }

    /// The screen with every stage.
    pub fn refined(dtype: Dtype) -> Self {
        Self { refinement: Refinement::All, ..Self::of(dtype) }
    }

    pub fn has_refinement(self) -> bool {
        self.refinement != Refinement::None
    }
}

impl Program {
    /// The value of an expression with no arguments, given as a literal in this crate.
    pub(crate) fn constant(text: &str, precision: u32) -> Real {
        let program = Ast::parse(text).and_then(|ast| Self::new(&ast, &|_| None));
        program.expect("a valid constant expression").enclose(&[], precision)
    }

    /// Whether the double-double screen has every function that the program calls.
    pub fn has_wide_screen(&self) -> bool {
        !self.functions().any(|func| matches!(func, Func::Tgamma | Func::Lgamma))
    }

    /// The next level of refinement that changes `screen`, if there is one.
    pub fn refine_screen(&self, screen: Screen) -> Option<Screen> {
        let refinement = match screen.refinement {
            Refinement::None if self.is_formula => Refinement::Rewrites,
            Refinement::None | Refinement::Rewrites if !screen.is_wide && self.has_wide_screen() => Refinement::All,
            _ => return None,
        };
        Some(Screen { refinement, ..screen })
    }

    /// The reference functions, followed by `first_stage` and the stages of cuda/reference/stages.cuh.
    pub fn screen_source(&self, screen: Screen) -> String {
        let stages = self.list_stages(screen);
        let mut source = write_reference_functions(stages.iter().any(|stage| stage.is_wide))
            + &write_stage(&stages[0], "first_stage");
        let mut calls = String::new();
        for (index, stage) in stages.iter().enumerate().skip(1) {
            source += &write_stage(stage, &format!("stage_{index}"));
            calls += &format!(" STAGE(stage_{index}, {})", stage.is_as_written);
        }
        source += &format!("#define REFINEMENT_STAGES{calls}\n");
        source
            + &format!(
                "constexpr bool IS_FORMULA = {}, HAS_REFINEMENT = {};\n",
                self.is_formula,
                screen.has_refinement()
            )
    }
}
