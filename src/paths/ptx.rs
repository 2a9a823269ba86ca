//! Rewrites another compiler's PTX function as inline assembly.
//!
//! ptxas does not inline calls, and the overhead of a call exceeds the cost of many of the timed functions.

use std::fmt::Write;

use crate::error::{Result, ensure, error};

/// The type of a parameter or result of a PTX function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ScalarType {
    F32,
    F64,
    I32,
    U32,
    U64,
}

impl ScalarType {
    pub fn get_c_name(self) -> &'static str {
        match self {
            Self::F32 => "float",
            Self::F64 => "double",
            Self::I32 => "int",
            Self::U32 => "unsigned",
            Self::U64 => "unsigned long long",
        }
    }

    pub fn get_llvm_name(self) -> &'static str {
        match self {
            Self::F32 => "float",
            Self::F64 => "double",
            Self::I32 | Self::U32 => "i32",
            Self::U64 => "i64",
        }
    }

    fn get_asm_constraint(self) -> char {
        match self {
            Self::F32 => 'f',
            Self::F64 => 'd',
            Self::I32 | Self::U32 => 'r',
            Self::U64 => 'l',
        }
    }

    fn get_bit_width(self) -> u32 {
        if matches!(self, Self::F64 | Self::U64) { 64 } else { 32 }
    }
}

/// The name and types of a device function.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Signature {
    pub name: String,
    pub parameters: Vec<ScalarType>,
    pub result: ScalarType,
}

/// The variables and functions of a module, without its header, kernels, debug data and unused variables.
pub(super) fn extract_definitions(ptx: &str) -> String {
    let (mut definitions, mut is_in_kernel, mut brace_depth) = (String::new(), false, 0);
    for line in ptx.lines().take_while(|line| !line.trim_start().starts_with(".section")) {
        is_in_kernel |= line.contains(".entry ") || (line.contains(".func") && line.contains("_mlir_ciface"));
        let code = line.split("//").next().unwrap_or(line).trim_end();
        let is_blank_or_metadata = code
            .split_whitespace()
            .next()
            .is_none_or(|token| [".version", ".target", ".address_size", ".file", ".loc"].contains(&token));
        let variable = code
            .strip_prefix(".global ")
            .and_then(|rest| rest.split([';', '[', '=']).next()?.split_whitespace().last());
        let is_unused = variable.is_some_and(|name| code.ends_with(';') && ptx.matches(name).nth(1).is_none());
        if !is_in_kernel && !is_blank_or_metadata && !is_unused {
            definitions.extend([code, "\n"]);
        }
        brace_depth += code.matches('{').count() as i32 - code.matches('}').count() as i32;
        is_in_kernel &= brace_depth > 0 || !code.ends_with('}');
    }
    definitions
}

/// Replaces a parameter load or a result store with a register move, and `ret` with a branch.
fn rewrite_statement(line: &str, signature: &Signature) -> Result<String> {
    let Signature { name, parameters, result } = signature;
    let statement = line.trim().trim_end_matches(';');
    let (opcode, operands) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
    let type_suffix = opcode.rsplit('.').next().unwrap_or_default();
    let has_width = |width: u32| type_suffix.get(1..) == Some(&width.to_string());
    if let Some((predicate, _)) = statement
        .rsplit_once("ret")
        .filter(|(predicate, suffix)| matches!(*suffix, "" | ".uni") && !predicate.ends_with(char::is_alphanumeric))
    {
        return Ok(format!("{predicate}bra ulpscope_end;"));
    }
    if opcode.starts_with("st.param") && operands.contains("[func_retval0") {
        let (address, value) =
            operands.split_once(',').ok_or_else(|| error!(Compile, "`{statement}` in {name} has no source operand"))?;
        let width = result.get_bit_width();
        let is_half = width == 32 && has_width(16);
        let is_whole = (has_width(width) || is_half) && !opcode.contains(".v") && address.ends_with("0]");
        ensure!(is_whole, Compile, "{name} must return one {width}-bit value");
        let opcode = if is_half { "cvt.u32.u16".into() } else { format!("mov.b{width}") };
        return Ok(format!("{opcode} ulpscope_out, {};", value.trim()));
    }
    let Some((destination, address)) =
        operands.split_once(&format!("[{name}_param_")).filter(|_| opcode.starts_with("ld.param"))
    else {
        return Ok(line.trim().into());
    };
    let (destination, address) = (destination.trim().trim_end_matches(','), address.trim_end_matches(']'));
    let (index, byte_offset) = address.split_once('+').unwrap_or((address, "0"));
    let parameter = index.parse().ok().and_then(|index: usize| parameters.get(index));
    let (parameter, byte_offset) = parameter
        .zip(byte_offset.parse::<u32>().ok())
        .ok_or_else(|| error!(Compile, "`{statement}` loads none of the {} parameters of {name}", parameters.len()))?;
    let width = parameter.get_bit_width();
    let is_full_width = opcode.contains(".v") || (has_width(width) && (width == 64 || !destination.starts_with("%rd")));
    Ok(if is_full_width {
        format!("mov.b{width} {destination}, ulpscope_in{index};")
    } else {
        let (shift, type_suffix) = (8 * byte_offset, type_suffix.replace('b', "u"));
        format!(
            "{{ .reg .b{width} ulpscope_part; shr.b{width} ulpscope_part, ulpscope_in{index}, {shift}; \
             cvt.{type_suffix}.u{width} {destination}, ulpscope_part; }}"
        )
    })
}

/// Removes the function `name` and its forward declarations from `definitions`, and returns its body.
fn remove_function(definitions: &mut String, name: &str) -> Result<String> {
    let mut body = None;
    while let Some(offset) = definitions.match_indices(".func").map(|(offset, _)| offset).find(|&offset| {
        definitions[offset..].lines().next().is_some_and(|line| line.split([' ', '(', ')']).any(|token| token == name))
    }) {
        let line_start = definitions[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let truncation_error = || error!(Compile, "the PTX of {name} is truncated");
        let body_start = offset + definitions[offset..].find([';', '{']).ok_or_else(truncation_error)?;
        let mut brace_depth = 0;
        let is_end = |character: char| {
            brace_depth += i32::from(character == '{') - i32::from(character == '}');
            brace_depth == 0
        };
        let end = body_start + definitions[body_start..].find(is_end).ok_or_else(truncation_error)?;
        body = (end > body_start).then(|| definitions[body_start + 1..end].to_string()).or(body);
        definitions.replace_range(line_start..=end, "");
    }
    body.ok_or_else(|| error!(Compile, "the PTX does not define {name}"))
}

/// `definitions` with the function `name` and its parameters renamed to `new_name`.
pub(super) fn rename_function(definitions: &str, name: &str, new_name: &str) -> String {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && !"_$%.".contains(character);
    let rename_token = |token: &str| match token.strip_prefix(name) {
        Some(suffix) if suffix.starts_with(is_separator) || suffix.starts_with("_param_") => {
            [new_name, suffix].concat()
        }
        _ => token.into(),
    };
    definitions.split_inclusive(is_separator).map(rename_token).collect()
}

/// Removes the function `signature` from `definitions`, and returns it as a CUDA function with inline assembly.
pub(super) fn lift_function(definitions: &mut String, signature: &Signature) -> Result<String> {
    let body = remove_function(definitions, &signature.name)?;
    let (mut prologue, mut parameters, mut operands) = (String::new(), Vec::new(), Vec::new());
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let (width, operand) = (parameter.get_bit_width(), index + 1);
        let _ = write!(prologue, ".reg .b{width} ulpscope_in{index}; mov.b{width} ulpscope_in{index}, %{operand}; ");
        parameters.push(format!("{} a{index}", parameter.get_c_name()));
        operands.push(format!("\"{}\"(a{index})", parameter.get_asm_constraint()));
    }
    let Signature { name, result, .. } = signature;
    let (c_type, constraint, width) = (result.get_c_name(), result.get_asm_constraint(), result.get_bit_width());
    let mut source =
        format!("__device__ __forceinline__ {c_type} {name}({}) {{\n    {c_type} out;\n", parameters.join(", "));
    let _ = writeln!(source, "    asm(\"{{ {prologue}.reg .b{width} ulpscope_out; {{\\n\"");
    for line in body.lines().filter(|line| !line.trim().is_empty()) {
        let escaped = rewrite_statement(line, signature)?.replace('%', "%%").replace('"', "\\\"");
        let _ = writeln!(source, "        \"{escaped}\\n\"");
    }
    let _ = writeln!(
        source,
        "        \"ulpscope_end: }} mov.b{width} %0, ulpscope_out; }}\" : \"={constraint}\"(out) : {});",
        operands.join(", ")
    );
    Ok(source + "    return out;\n}\n")
}

/// Inserts `definitions`, the tables and functions that lifted code references, after the header of `module`.
pub(super) fn splice_definitions(module: &str, definitions: &str) -> Result<String> {
    let (header, body) = module
        .split_once(".address_size 64")
        .ok_or_else(|| error!(Compile, "the harness PTX has no `.address_size 64` directive"))?;
    Ok(format!("{header}.address_size 64\n{definitions}{body}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    const MODULE: &str = "\
.version 8.0
.target sm_90
.address_size 64
.global .b8 table[4] = {1, 2, 3, 4};
.global .b8 unused[4];
.func (.param .b32 func_retval0) f(.param .b32 f_param_0);
.visible .entry caller()
{
  { call f; }
  ret;
}
.func (.param .b32 func_retval0) f(.param .b32 f_param_0)
{
  .loc 1 2 3
  ld.param.b32 %r1, [f_param_0]; // comment
  mov.u64 %rd1, table;
  st.param.b32 [func_retval0+0], %r1;
  ret;
}
.section .debug_info
";

    fn create_signature(name: &str) -> Signature {
        Signature { name: name.into(), parameters: vec![ScalarType::U32], result: ScalarType::U32 }
    }

    #[test]
    fn extraction_keeps_only_functions_and_referenced_variables() {
        let definitions = extract_definitions(MODULE);
        assert!(definitions.starts_with(".global .b8 table[4]") && definitions.ends_with("ret;\n}\n"));
        for removed in ["unused", "caller", "call f", ".loc", "comment", ".debug_info"] {
            assert!(!definitions.contains(removed), "{removed} in {definitions}");
        }
    }

    #[test]
    fn lifting_moves_the_function_into_inline_assembly() {
        let mut definitions = extract_definitions(MODULE);
        let source = lift_function(&mut definitions, &create_signature("f")).unwrap();
        assert_eq!(definitions.trim(), ".global .b8 table[4] = {1, 2, 3, 4};");
        for expected in ["unsigned f(unsigned a0)", "mov.b32 %%r1, ulpscope_in0;", "mov.b32 ulpscope_out, %%r1;"] {
            assert!(source.contains(expected), "{expected} in {source}");
        }
        assert!(matches!(lift_function(&mut definitions, &create_signature("f")), Err(Error::Compile(_))));
    }

    #[test]
    fn rewriting_handles_predicates_and_partial_accesses() {
        let rewrite = |line| rewrite_statement(line, &create_signature("f"));
        assert_eq!(rewrite("@%p1 ret.uni;").unwrap(), "@%p1 bra ulpscope_end;");
        let high_half = rewrite("ld.param.b16 %rs1, [f_param_0+2];").unwrap();
        assert!(high_half.contains("ulpscope_in0, 16; cvt.u16.u32 %rs1"), "{high_half}");
        for unsupported in ["st.param.b16 [func_retval0+2], %rs1;", "ld.param.b32 %r1, [f_param_1];"] {
            assert!(matches!(rewrite(unsupported), Err(Error::Compile(_))), "{unsupported}");
        }
    }

    #[test]
    fn renaming_matches_whole_tokens() {
        let renamed = rename_function("f(f_param_0) %f<3>; add.f32 ff, [f_param_0+2]; call f;", "f", "g");
        assert_eq!(renamed, "g(g_param_0) %f<3>; add.f32 ff, [g_param_0+2]; call g;");
    }

    #[test]
    fn splicing_inserts_definitions_after_the_header() {
        let spliced = splice_definitions("header\n.address_size 64\nbody", "table").unwrap();
        assert_eq!(spliced, "header\n.address_size 64\ntable\nbody");
        assert!(matches!(splice_definitions("", "table"), Err(Error::Compile(_))));
    }
}
