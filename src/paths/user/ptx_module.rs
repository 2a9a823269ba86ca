//! Reads the function declarations of a PTX module, and removes the kernels that a path does not launch.

use std::ops::Range;

use super::{
    launch::CompiledFunction,
    prototype::{Parameter, ParameterKind},
    syntax::split_words,
};
use crate::number::Dtype;

/// The definition or the forward declaration of a function.
struct FunctionText<'a> {
    symbol: &'a str,
    is_kernel: bool,
    parameters: &'a str,
    /// The text between the parameters and the body, such as `.reqntid 128`.
    directives: &'a str,
    has_body: bool,
    span: Range<usize>,
}

/// `ptx` with spaces in place of its comments, so that offsets are unchanged.
fn blank_comments(ptx: &str) -> String {
    let blank_comment = |line: &str| {
        let code_length = line.find("//").unwrap_or(line.len());
        format!("{}{}", &line[..code_length], " ".repeat(line.len() - code_length))
    };
    ptx.split('\n').map(blank_comment).collect::<Vec<_>>().join("\n")
}

/// Splits a leading parenthesized list from `text`. The list is empty if there is none.
fn split_parentheses(text: &str) -> (&str, &str) {
    text.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')')).unwrap_or(("", text))
}

/// Parses the function whose `.entry` or `.func` directive is at `offset`.
fn parse_function<'a>(code: &'a str, offset: usize, directive: &str) -> Option<FunctionText<'a>> {
    let header_end = offset + code[offset..].find(['{', ';'])?;
    let header = split_parentheses(&code[offset + directive.len()..header_end]).1.trim_start();
    let symbol = split_words(header).next()?;
    let (parameters, directives) = split_parentheses(header.strip_prefix(symbol)?);
    let mut brace_depth = 0;
    let is_end = |character: char| {
        brace_depth += i32::from(character == '{') - i32::from(character == '}');
        brace_depth == 0
    };
    let end = header_end + code[header_end..].find(is_end)?;
    let start = code[..offset].rfind(['\n', ';', '}']).map_or(0, |previous| previous + 1);
    let (is_kernel, has_body) = (directive == ".entry", end > header_end);
    Some(FunctionText { symbol, is_kernel, parameters, directives, has_body, span: start..end + 1 })
}

fn parse_functions(code: &str) -> Vec<FunctionText<'_>> {
    let directives = [".entry", ".func"].into_iter().flat_map(|directive| code.match_indices(directive));
    directives
        .filter(|(offset, directive)| code[offset + directive.len()..].starts_with([' ', '\t', '\r', '\n', '(']))
        .filter_map(|(offset, directive)| parse_function(code, offset, directive))
        .collect()
}

/// Parses a declaration such as `.param .u32 name` or `.param .align 2 .b8 name[2]`.
fn parse_parameter(declaration: &str) -> Parameter {
    let types = declaration.split([' ', '\t', '\n', '.']).filter(|token| token.starts_with(['b', 'f', 's', 'u']));
    let (type_name, bit_count) =
        types.filter_map(|name| Some((name, name[1..].parse::<usize>().ok()?))).next().unwrap_or(("b64", 64));
    let length = declaration.split_once('[').and_then(|(_, rest)| split_words(rest).next()?.parse::<usize>().ok());
    let kind = match type_name {
        "f32" => ParameterKind::Float(Dtype::F32),
        "f64" => ParameterKind::Float(Dtype::F64),
        "u32" | "s32" => ParameterKind::Integer,
        _ => ParameterKind::Unknown,
    };
    // A kernel has at most 32 KiB of parameters, and ptxas rejects more.
    let byte_count = (bit_count / 8).saturating_mul(length.unwrap_or(1)).min(1 << 15);
    let label = length.map_or(type_name.into(), |length| format!("{type_name}[{length}]"));
    Parameter { label, kind, byte_count: Some(byte_count) }
}

/// The product of the dimensions of a directive such as `.maxntid 256, 1, 1`.
fn parse_thread_count(directives: &str, name: &str) -> Option<u32> {
    let dimensions = directives.split_once(name)?.1.split('.').next()?;
    split_words(dimensions).map(|word| word.parse().ok()).try_fold(1u32, |product, size| product.checked_mul(size?))
}

/// The kernels and device functions that `ptx` defines.
pub(super) fn list_functions(ptx: &str) -> Vec<CompiledFunction> {
    let code = blank_comments(ptx);
    let convert_function = |function: FunctionText| {
        let declarations = function.parameters.split(',').filter(|declaration| !declaration.trim().is_empty());
        CompiledFunction {
            required_threads: parse_thread_count(function.directives, ".reqntid"),
            max_threads: parse_thread_count(function.directives, ".maxntid"),
            ..CompiledFunction::new(function.symbol, declarations.map(parse_parameter).collect(), function.is_kernel)
        }
    };
    parse_functions(&code).into_iter().filter(|function| function.has_body).map(convert_function).collect()
}

/// `ptx` without the kernels whose symbol fails `is_retained`, unless other code refers to them.
pub(in crate::paths) fn retain_kernels(ptx: &str, is_retained: impl Fn(&str) -> bool) -> String {
    let code = blank_comments(ptx);
    let mut others: Vec<FunctionText> = parse_functions(&code)
        .into_iter()
        .filter(|function| function.is_kernel && !is_retained(function.symbol))
        .collect();
    others.sort_by_key(|function| function.span.start);
    let remove_functions = |text: &str, functions: &[FunctionText]| {
        let starts = [0].into_iter().chain(functions.iter().map(|function| function.span.end));
        let ends = functions.iter().map(|function| function.span.start).chain([text.len()]);
        starts.zip(ends).filter_map(|(start, end)| text.get(start..end)).collect::<String>()
    };
    let remaining_code = remove_functions(&code, &others);
    let referenced_words: std::collections::HashSet<&str> = split_words(&remaining_code).collect();
    others.retain(|function| !referenced_words.contains(function.symbol));
    remove_functions(ptx, &others)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "\
// .entry commented(
.extern .func (.param .b32 func_retval0) vprintf(.param .b64 vprintf_param_0);
.visible .entry other(.param .u32 other_param_0);
.global .u64 table = listed;
.visible .func  (.param .b32 func_retval0) _Z1ff(
\t.param .b32 _Z1ff_param_0
)
{ ret; }
.visible .entry kernel(.param .u64 .ptr .global .align 1 a, .param .f32 b, .param .align 2 .b8 c[6])
.reqntid 32, 4
.maxnreg 64
{ { call f; } }
.entry listed() { ret; }
.visible .entry other(.param .u32 other_param_0) { ret; }
";

    #[test]
    fn listing_reads_definitions_and_skips_declarations() {
        let functions = list_functions(MODULE);
        let prototypes: Vec<String> = functions.iter().map(|function| function.prototype.to_string()).collect();
        assert_eq!(prototypes, ["kernel(u64, f32, b8[6])", "listed()", "other(u32)", "f(float)"]);
        let sizes: Vec<_> = functions[0].prototype.parameters.iter().flat_map(|item| item.byte_count).collect();
        assert_eq!((sizes, functions[0].required_threads, functions[0].max_threads), (vec![8, 4, 6], Some(128), None));
    }

    #[test]
    fn only_unreferenced_kernels_are_removed() {
        let retained = retain_kernels(MODULE, |symbol| symbol == "kernel");
        let symbols: Vec<String> = list_functions(&retained).into_iter().map(|function| function.symbol).collect();
        assert_eq!(symbols, ["kernel", "listed", "_Z1ff"]);
        assert!(!retained.contains("other"), "{retained}");
    }
}
