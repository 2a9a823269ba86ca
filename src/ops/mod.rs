//! The mathematical definitions of catalog and user-defined ops, and their documented error bounds.

pub mod bounds;
mod definition;
mod problem;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use problem::{Problem, Reference};

use crate::{
    error::{Context, Error, Result, ensure},
    expr::{self, Ast, Func, Program},
    number::ARGUMENTS,
    util::names,
};

/// A mathematical function: an entry of `catalog.toml`, or a `--define`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Op {
    pub name: String,
    /// The space-separated `--ops` groups that contain the op.
    pub groups: String,
    /// The typical input range, in `--range` syntax. It determines the arity.
    pub range: String,
    /// The indices of the i32 arguments. The result has the type of argument 0.
    pub integers: Vec<usize>,
    /// The expression over other ops that the paths compile.
    pub formula: Option<String>,
    /// The exact function. By default the formula, or else the built-in function of this name.
    pub reference: Option<String>,
    /// The exact function on finite arguments, in a form that algebra can simplify. By default the reference.
    pub closed_form: Option<String>,
    /// The header in cuda/reference that encloses the function at tiny and huge arguments, to speed up a GPU's sweep.
    pub asymptotic_form: Option<String>,
    /// The C function name without the `f` suffix. Defaults to `name`; empty if C has no such function.
    pub stem: Option<String>,
}

/// Deserializes each entry of `catalog.toml`.
pub(crate) fn parse_catalog<T: DeserializeOwned>() -> Vec<T> {
    #[derive(Deserialize)]
    struct CatalogFile<T> {
        op: Vec<T>,
    }
    toml::from_str::<CatalogFile<T>>(include_str!("catalog.toml")).expect("catalog.toml is valid").op
}

static CATALOG: LazyLock<Vec<Op>> = LazyLock::new(|| {
    let parse_op = |mut entry: toml::Table| {
        // `paths` deserializes this table. Any other unknown key is an error.
        entry.remove("cuda");
        entry.try_into().expect("catalog.toml is valid")
    };
    parse_catalog().into_iter().map(parse_op).collect()
});

/// The reference and the closed form of each op of the catalog.
static DEFINITIONS: LazyLock<Vec<[Ast; 2]>> = LazyLock::new(|| {
    let parse_forms = |op: &Op| {
        let reference = op.parse_reference()?;
        Ok::<_, Error>([reference.clone(), op.closed_form.as_deref().map_or(Ok(reference), Ast::parse)?])
    };
    get_catalog().iter().map(|op| parse_forms(op).expect("catalog.toml is valid")).collect()
});

/// Every built-in op.
pub fn get_catalog() -> &'static [Op] {
    &CATALOG
}

/// The groups of the catalog, in order of first use.
pub fn groups() -> Vec<&'static str> {
    let mut groups = Vec::new();
    for group in get_catalog().iter().flat_map(|op| op.groups.split(' ')) {
        if !groups.contains(&group) {
            groups.push(group);
        }
    }
    groups
}

/// The distinct ops that `selectors` match. A selector is a group, `all`, or an op of the catalog or of `user_ops`.
/// A user's op hides the catalog's op or group of the same name.
pub fn select(selectors: &[String], user_ops: &[Op]) -> Result<Vec<Op>> {
    let mut selected: Vec<Op> = Vec::new();
    for name in selectors.iter().map(|name| name.trim()) {
        let is_match =
            |op: &&Op| name == "all" || op.name == name || op.groups.split_whitespace().any(|group| group == name);
        let is_defined = |name: &str| user_ops.iter().any(|op| op.name == name);
        let catalog = get_catalog().iter().filter(|op| !is_defined(name) && !is_defined(&op.name));
        let matching: Vec<&Op> = catalog.chain(user_ops).filter(is_match).collect();
        if matching.is_empty() {
            let ops = get_catalog().iter().chain(user_ops).map(|op| op.name.as_str());
            return Err(names::create_unknown_name_error("op", name, groups().into_iter().chain(["all"]).chain(ops)));
        }
        for op in matching {
            if !selected.contains(op) {
                selected.push(op.clone());
            }
        }
    }
    Ok(selected)
}

impl Op {
    /// Looks up `name` in the catalog.
    pub fn named(name: &str) -> Result<&'static Self> {
        let matching = get_catalog().iter().find(|op| op.name == name);
        matching.ok_or_else(|| {
            names::create_unknown_name_error("op", name, get_catalog().iter().map(|op| op.name.as_str()))
        })
    }

    /// Parses a user-defined op from `NAME=EXPR`.
    ///
    /// ```
    /// let mish = ulpscope::ops::Op::define("mish=x*tanh(softplus(x))")?;
    /// assert_eq!(mish.arity(), 1);
    /// let error = ulpscope::ops::Op::define("bad=expf(x)").unwrap_err();
    /// assert!(matches!(error.root_cause(), ulpscope::Error::UnknownName { .. }));
    /// # anyhow::Ok(())
    /// ```
    pub fn define(definition: &str) -> Result<Self> {
        let (name, formula) = names::split_definition("--define", definition)?;
        ensure!(name != "all", InvalidArgument, "--define all: that name selects every op; choose another");
        let mut op = Self { name: name.into(), formula: Some(formula.into()), ..Self::default() };
        let validate_formula = |op: &Self| {
            let ast = op.parse_reference()?;
            check_calls(&ast)?;
            op.compile_reference()?;
            ensure!(ast.arity() > 0, InvalidArgument, "the expression must use x");
            Ok(ast.arity())
        };
        op.range = vec!["-4..4"; validate_formula(&op).with_context(|| format!("--define {name}"))?].join(",");
        Ok(op)
    }

    pub fn arity(&self) -> usize {
        self.range.split(',').count()
    }

    /// The formula of a user-defined op. `None` for a catalog op.
    pub fn definition(&self) -> Option<&str> {
        self.formula.as_deref().filter(|_| self.groups.is_empty())
    }

    /// The name of the f64 function in the C math library.
    pub fn stem(&self) -> Option<&str> {
        Some(self.stem.as_deref().unwrap_or(&self.name)).filter(|stem| !stem.is_empty() && self.formula.is_none())
    }

    /// The name of a generated kernel's function.
    pub fn get_function_name(&self) -> String {
        Self::format_function_name(&self.name)
    }

    pub fn format_function_name(op: &str) -> String {
        format!("generated_{}", op.replace(['-', '.'], "_"))
    }

    /// `x`, `x, y` or `x, y, z`.
    pub fn format_parameters(&self) -> String {
        ARGUMENTS[..self.arity()].join(", ")
    }

    fn parse_reference(&self) -> Result<Ast> {
        let direct_call = format!("{}({})", self.name, self.format_parameters());
        Ast::parse(self.reference.as_ref().or(self.formula.as_ref()).unwrap_or(&direct_call))
    }

    /// The exact function.
    pub fn compile_reference(&self) -> Result<Program> {
        let ast = self.parse_reference()?;
        let program = Self::compile_ast(&ast)?.with_asymptotic_form(self.asymptotic_form.clone());
        Ok(if self.definition().is_some() { program.with_rewrites(&inline_calls(&ast, true)?) } else { program })
    }

    /// Compiles `ast`, inlining its calls of catalog ops.
    pub(crate) fn compile_ast(ast: &Ast) -> Result<Program> {
        inline_calls(ast, false)
    }
}

/// The definition and the arity of the catalog op `name`, unless it is built in.
fn find_definition(name: &str, use_closed_form: bool) -> Option<(&'static Ast, usize)> {
    let index = get_catalog().iter().position(|op| op.name == name)?;
    let definition = &DEFINITIONS[index][usize::from(use_closed_form)];
    let is_built_in = matches!(definition, Ast::Call(callee, _) if callee == name);
    (!is_built_in).then(|| (definition, get_catalog()[index].arity()))
}

fn inline_calls(ast: &Ast, use_closed_forms: bool) -> Result<Program> {
    let find_definition = |name: &str| find_definition(name, use_closed_forms);
    Program::new(&definition::expand_reference_gradients(ast, use_closed_forms)?, &find_definition)
}

/// The functions that every path implements directly, and that have no catalog entry.
const OPERATORS: [Func; 6] = [Func::Add, Func::Sub, Func::Mul, Func::Neg, Func::Min, Func::Max];

/// Rejects calls that the paths cannot compile. The parser has checked the position of each comparison.
fn check_calls(ast: &Ast) -> Result<()> {
    // The reference of ldexp truncates a float exponent, as C does.
    let float_ops =
        get_catalog().iter().filter(|op| op.integers.is_empty() || op.name == "ldexp").map(|op| op.name.as_str());
    let valid_names = OPERATORS.map(Func::name).into_iter().chain(expr::list_parser_functions()).chain(float_ops);
    match ast {
        Ast::Call(name, _) if Func::from_name(name).is_some_and(Func::is_comparison) => {}
        Ast::Call(name, _) if !valid_names.clone().any(|valid| valid == name) => {
            return Err(names::create_unknown_name_error("function", name, valid_names));
        }
        Ast::Gradient { function, .. } => check_calls(function)?,
        _ => {}
    }
    ast.get_operands().iter().try_for_each(check_calls)
}
