//! Parses the text of an expression into a syntax tree. It resolves `let` and conditions, and simplifies nothing.

use rug::Rational;

use super::{Ast, Program, ast::Scope};
use crate::{
    error::{Error, Result, bail, ensure, error},
    number::{ARGUMENTS, Dtype, text},
};

/// The longest expression, in characters.
pub const MAX_LENGTH: usize = 1000;
/// The deepest nesting of parentheses, calls and signs.
pub const MAX_DEPTH: usize = 40;
/// The most nodes that the uses of names and `grad` may copy.
const MAX_COPIED_NODES: usize = 4000;

/// The functions that the parser expands, each with its arity and its definition.
const MACROS: [(&str, usize, &str); 4] = [
    ("ln", 1, "log(x)"),
    ("relu", 1, "x <= 0 ? 0 : x"),
    ("sign", 1, "x > 0 ? 1 : x < 0 ? -1 : 0*x"),
    ("clamp", 3, "let raised = x < y ? y : x; raised > z ? z : raised"),
];

/// The functions that the parser implements itself.
pub fn list_parser_functions() -> impl Iterator<Item = &'static str> + Clone {
    MACROS.map(|(name, ..)| name).into_iter().chain(["grad", "round_to", "select"])
}

/// Splits `text` after its leading letters, digits and underscores.
pub(crate) fn split_identifier(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

impl Ast {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.chars().count() <= MAX_LENGTH,
            InvalidArgument,
            "an expression may have at most {MAX_LENGTH} characters"
        );
        let (scope, values) = (Scope::default(), list_parameters(&ARGUMENTS));
        let mut parser = Parser { text, offset: 0, depth: 0, copied_count: 0, scope, values, functions: Vec::new() };
        let result = parser.parse_value()?;
        if !parser.remaining_text().is_empty() {
            return Err(parser.create_syntax_error("an operator"));
        }
        Ok(parser.scope.create_function(&result))
    }

    /// The operators `&&`, `||` and `!` occur only during parsing.
    fn is_condition(&self) -> bool {
        matches!(self, Self::Call(name, _) if ["lt", "le", "eq", "&&", "||", "!"].contains(&name.as_str()))
    }

    fn require_number(self) -> Result<Self> {
        ensure!(
            !self.is_condition(),
            InvalidArgument,
            "a comparison is not a number; write `x < 0 ? 1 : 0`, and join comparisons with `&&` or `||`"
        );
        Ok(self)
    }

    fn require_condition(self) -> Result<Self> {
        ensure!(
            self.is_condition(),
            InvalidArgument,
            "expected a comparison, as in select(x < 0, a, b) or x < 0 ? a : b, and not a number"
        );
        Ok(self)
    }
}

fn list_parameters<'a>(names: &[&'a str]) -> Vec<(&'a str, Ast)> {
    names.iter().enumerate().map(|(index, &name)| (name, Ast::Argument(index))).collect()
}

fn check_arity(name: &str, arity: usize, argument_count: usize) -> Result<()> {
    ensure!(argument_count == arity, InvalidArgument, "{name} takes {arity} argument(s), not {argument_count}");
    Ok(())
}

struct Parser<'a> {
    text: &'a str,
    offset: usize,
    depth: usize,
    copied_count: usize,
    /// The shared values of the innermost function.
    scope: Scope,
    /// The visible parameters and `let` values. A later one hides an earlier one.
    values: Vec<(&'a str, Ast)>,
    /// The visible `let` functions, each with its arity.
    functions: Vec<(&'a str, usize, Ast)>,
}

impl<'a> Parser<'a> {
    fn remaining_text(&mut self) -> &'a str {
        let rest = self.text[self.offset..].trim_start();
        self.offset = self.text.len() - rest.len();
        rest
    }

    fn consume(&mut self, token: &str) -> bool {
        let found = self.remaining_text().starts_with(token);
        self.offset += if found { token.len() } else { 0 };
        found
    }

    fn create_syntax_error(&mut self, expected_token: &str) -> Error {
        match self.remaining_text().chars().next() {
            Some(found) => {
                error!(
                    InvalidArgument,
                    "expected {expected_token} at column {}, not {found:?}",
                    self.text[..self.offset].chars().count() + 1
                )
            }
            None => error!(InvalidArgument, "expected {expected_token} at the end"),
        }
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.consume(token) { Ok(()) } else { Err(self.create_syntax_error(&format!("`{token}`"))) }
    }

    fn parse_name(&mut self, expected_token: &str) -> Result<&'a str> {
        let (name, _) = split_identifier(self.remaining_text());
        if name.is_empty() || name.starts_with(|c: char| c.is_ascii_digit()) {
            return Err(self.create_syntax_error(expected_token));
        }
        self.offset += name.len();
        Ok(name)
    }

    /// Parses the items of a list whose `(` is consumed.
    fn parse_list<T>(&mut self, parse_item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![parse_item(self)?];
        while self.consume(",") {
            items.push(parse_item(self)?);
        }
        self.expect(")")?;
        Ok(items)
    }

    /// Counts a copy of `ast` toward the limit.
    fn count_copy(&mut self, ast: &Ast) -> Result<()> {
        self.copied_count += ast.count_nodes();
        ensure!(
            self.copied_count <= MAX_COPIED_NODES,
            InvalidArgument,
            "an expression may expand to at most {MAX_COPIED_NODES} operations and operands"
        );
        Ok(())
    }

    fn parse_value(&mut self) -> Result<Ast> {
        self.parse_expression()?.require_number()
    }

    /// A number or a condition, after any `let` bindings.
    fn parse_expression(&mut self) -> Result<Ast> {
        let (value_count, function_count) = (self.values.len(), self.functions.len());
        while split_identifier(self.remaining_text()).0 == "let" {
            self.expect("let")?;
            self.parse_binding()?;
            self.expect(";")?;
        }
        let mut result =
            self.parse_logical_chain("||", |parser| parser.parse_logical_chain("&&", Self::parse_comparison))?;
        if self.consume("?") {
            let if_true = self.parse_value()?;
            self.expect(":")?;
            let if_false = self.parse_value()?;
            result = self.create_select(result.require_condition()?, if_true, if_false);
        }
        self.values.truncate(value_count);
        self.functions.truncate(function_count);
        Ok(result)
    }

    fn parse_binding(&mut self) -> Result<()> {
        let name = self.parse_name("a name after `let`")?;
        if self.consume("(") {
            return self.parse_function(name);
        }
        let is_argument = self.values.iter().any(|(other, value)| *other == name && matches!(value, Ast::Argument(_)));
        ensure!(!is_argument, InvalidArgument, "let {name}: that name is an argument; choose another");
        self.expect("=")?;
        let value = self.parse_expression()?;
        let value = if value.is_condition() { value } else { self.scope.bind(value) };
        self.values.push((name, value));
        Ok(())
    }

    /// A function sees its parameters, the earlier functions and the earlier constants.
    fn parse_function(&mut self, name: &'a str) -> Result<()> {
        let parameters = self.parse_list(|parser| parser.parse_name("a parameter name"))?;
        let is_distinct = (1..parameters.len()).all(|index| !parameters[..index].contains(&parameters[index]));
        ensure!(
            parameters.len() <= ARGUMENTS.len() && is_distinct,
            InvalidArgument,
            "let {name}: a function has 1 to 3 parameters, with distinct names"
        );
        self.expect("=")?;
        let is_visible = |(index, (name, value)): &(usize, &(&str, Ast))| {
            value.is_constant() && self.values[index + 1..].iter().all(|(other, _)| other != name)
        };
        let constants = self.values.iter().enumerate().filter(is_visible).map(|(_, value)| value.clone());
        let values = constants.chain(list_parameters(&parameters)).collect();
        let outer = (std::mem::take(&mut self.scope), std::mem::replace(&mut self.values, values));
        let result = self.parse_value()?;
        self.functions.push((name, parameters.len(), self.scope.create_function(&result)));
        (self.scope, self.values) = outer;
        Ok(())
    }

    /// Nested selects, each on one comparison.
    fn create_select(&mut self, condition: Ast, if_true: Ast, if_false: Ast) -> Ast {
        match (&condition, condition.get_operands()) {
            (Ast::Call(name, _), [operand]) if name == "!" => self.create_select(operand.clone(), if_false, if_true),
            (Ast::Call(name, _), [left, right]) if name == "&&" => {
                let if_false = self.scope.bind(if_false);
                let if_left = self.create_select(right.clone(), if_true, if_false.clone());
                self.create_select(left.clone(), if_left, if_false)
            }
            (Ast::Call(name, _), [left, right]) if name == "||" => {
                let if_true = self.scope.bind(if_true);
                let unless_left = self.create_select(right.clone(), if_true.clone(), if_false);
                self.create_select(left.clone(), if_true, unless_left)
            }
            _ => Ast::call("select", [condition, if_true, if_false]),
        }
    }

    fn parse_logical_chain(&mut self, operator: &str, parse_operand: fn(&mut Self) -> Result<Ast>) -> Result<Ast> {
        let mut left = parse_operand(self)?;
        while self.consume(operator) {
            left = Ast::call(operator, [left.require_condition()?, parse_operand(self)?.require_condition()?]);
        }
        Ok(left)
    }

    fn parse_comparison(&mut self) -> Result<Ast> {
        let mut result = self.parse_sum()?;
        while let Some(relation) = ["<=", ">=", "==", "!=", "<", ">"].into_iter().find(|token| self.consume(token)) {
            let (left, right) = (result.require_number()?, self.parse_sum()?.require_number()?);
            result = match relation {
                "<" => Ast::call("lt", [left, right]),
                ">" => Ast::call("lt", [right, left]),
                "<=" => Ast::call("le", [left, right]),
                ">=" => Ast::call("le", [right, left]),
                "==" => Ast::call("eq", [left, right]),
                _ => Ast::call("!", [Ast::call("eq", [left, right])]),
            };
        }
        Ok(result)
    }

    fn parse_binary_chain(
        &mut self,
        operators: [(&str, &str); 2],
        parse_operand: fn(&mut Self) -> Result<Ast>,
    ) -> Result<Ast> {
        let mut left = parse_operand(self)?;
        while let Some((_, name)) = operators.into_iter().find(|(token, _)| self.consume(token)) {
            left = Ast::call(name, [left.require_number()?, parse_operand(self)?.require_number()?]);
        }
        Ok(left)
    }

    fn parse_sum(&mut self) -> Result<Ast> {
        self.parse_binary_chain([("+", "add"), ("-", "sub")], |parser| {
            parser.parse_binary_chain([("*", "mul"), ("/", "div")], Self::parse_unary)
        })
    }

    fn parse_unary(&mut self) -> Result<Ast> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, InvalidArgument, "an expression may nest at most {MAX_DEPTH} deep");
        let ast = if self.consume("-") {
            Ast::call("neg", [self.parse_unary()?.require_number()?])
        } else if self.consume("+") {
            self.parse_unary()?.require_number()?
        } else {
            let base = self.parse_atom()?;
            if self.consume("^") || self.consume("**") {
                Ast::call("pow", [base.require_number()?, self.parse_unary()?.require_number()?])
            } else {
                base
            }
        };
        self.depth -= 1;
        Ok(ast)
    }

    fn parse_atom(&mut self) -> Result<Ast> {
        if self.consume("(") {
            let inner = self.parse_expression()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.remaining_text().starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.parse_number();
        }
        let name = self.parse_name("a number, a name or `(`")?;
        if self.consume("(") {
            return self.parse_call(name);
        }
        if let Some((_, value)) = self.values.iter().rfind(|(other, _)| *other == name).cloned() {
            self.count_copy(&value)?;
            return Ok(value);
        }
        Ok(match name {
            "pi" => Ast::Pi,
            "inf" | "infinity" => Ast::Infinity,
            "nan" => Ast::Nan,
            _ => {
                let variables: Vec<&str> = self.values.iter().map(|(name, _)| *name).collect();
                bail!(
                    InvalidArgument,
                    "unknown name {name:?}; the variables here are {}, and the constants pi, inf and nan",
                    variables.join(", ")
                )
            }
        })
    }

    fn parse_number(&mut self) -> Result<Ast> {
        let rest = self.remaining_text();
        let is_hex = rest.starts_with("0x") || rest.starts_with("0X");
        let (start, radix, markers) = if is_hex { (2, 16, ['p', 'P']) } else { (0, 10, ['e', 'E']) };
        let find_digits_end = |from: usize, radix: u32| {
            from + rest[from..].find(|c: char| !c.is_digit(radix) && c != '.').unwrap_or(rest.len() - from)
        };
        let mut end = find_digits_end(start, radix);
        if rest[end..].starts_with(markers) {
            end = find_digits_end(end + 1 + usize::from(rest[end + 1..].starts_with(['+', '-'])), 10);
        }
        let value = text::parse_literal(&rest[..end])?;
        if rest[end..].starts_with("pi") {
            self.offset += end + 2;
            return Ok(Ast::call("mul", [Ast::Number(value), Ast::Pi]));
        }
        let has_f32_suffix = rest[end..].starts_with(['f', 'F']);
        self.offset += end + usize::from(has_f32_suffix);
        if !has_f32_suffix {
            return Ok(Ast::Number(value));
        }
        // As in C, the suffix rounds the constant to f32.
        let format = Dtype::F32.format();
        let rounded = Program::new(&Ast::Number(value), &|_| None)?.rounded(format)?;
        Ok(Rational::from_f64(rounded).map_or(Ast::Infinity, Ast::Number))
    }

    /// Parses the arguments of `name`, whose `(` is consumed.
    fn parse_call(&mut self, name: &str) -> Result<Ast> {
        if let Some((_, arity, function)) = self.functions.iter().rfind(|(other, ..)| *other == name).cloned() {
            let arguments = self.parse_list(Self::parse_value)?;
            check_arity(name, arity, arguments.len())?;
            self.count_copy(&function)?;
            return self.scope.inline(&function, arguments, None);
        }
        match name {
            "select" => {
                let arguments = self.parse_list(Self::parse_expression)?;
                check_arity(name, 3, arguments.len())?;
                let [condition, if_true, if_false] = [0, 1, 2].map(|index| arguments[index].clone());
                let condition = condition.require_condition()?;
                Ok(self.create_select(condition, if_true.require_number()?, if_false.require_number()?))
            }
            "grad" => self.parse_gradient(),
            "round_to" => self.parse_rounding(),
            _ => {
                let arguments = self.parse_list(Self::parse_value)?;
                self.create_call(name, arguments)
            }
        }
    }

    fn create_call(&mut self, name: &str, arguments: Vec<Ast>) -> Result<Ast> {
        let Some((_, arity, definition)) = MACROS.into_iter().find(|(other, ..)| *other == name) else {
            let call = Ast::Call(name.into(), arguments);
            ensure!(!call.is_condition(), InvalidArgument, "{name} is not a function; compare with <, <= or ==");
            return Ok(call);
        };
        check_arity(name, arity, arguments.len())?;
        self.scope.inline(&Ast::parse(definition)?, arguments, None)
    }

    fn parse_gradient(&mut self) -> Result<Ast> {
        let arguments = self.parse_list(Self::parse_value)?;
        let variable = match arguments[1..] {
            [] => 0,
            [Ast::Argument(index)] => index,
            _ => bail!(InvalidArgument, "grad takes an expression, and then optionally one of x, y and z"),
        };
        let function = Box::new(self.scope.create_function(&arguments[0]));
        self.count_copy(&function)?;
        let arguments = (0..function.arity().max(variable + 1)).map(Ast::Argument).collect();
        Ok(Ast::Gradient { function, variable, arguments })
    }

    fn parse_rounding(&mut self) -> Result<Ast> {
        let mut value = self.parse_value()?;
        self.expect(",")?;
        let dtype: Dtype = self.parse_name("a dtype, as in round_to(x, f16),")?.parse()?;
        ensure!(!dtype.format().is_integer(), InvalidArgument, "round_to takes a float type; for {dtype}, use rint");
        self.expect(")")?;
        if dtype.format().byte_count() == 1 {
            value = self.create_call("clamp", Ast::list_saturation_operands(value, dtype))?;
        }
        Ok(Ast::round_to(value, dtype))
    }
}
