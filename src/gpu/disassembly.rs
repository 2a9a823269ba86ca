//! Disassembles compiled kernels, and counts their instructions by category.

use std::{collections::BTreeMap, path::PathBuf};

use super::toolkit;
use crate::{
    emulator::{self, EmulatorError},
    error::{Result, error},
};

/// The instructions whose last operand may be the address of another.
const BRANCH_OPCODES: [&str; 6] = ["BRA", "BSSY", "CALL.REL", "RET.REL", "WARPSYNC.COLLECTIVE", "LEPC"];

/// Each category with its SASS opcode prefixes. The first match applies.
const SASS_CATEGORIES: [(&str, &str); 8] = [
    ("special function", "MUFU"),
    ("conversion", "F2F F2I I2F I2I FRND"),
    ("move", "MOV UMOV IMAD.MOV HFMA2.MMA.MOV SEL PRMT S2R S2UR CS2R R2UR"),
    ("memory", "LD ULD ST ATOM RED"),
    ("control", "BRA BRX BSSY BSYNC BREAK CALL RET EXIT WARPSYNC YIELD BAR"),
    ("f32", "FADD FMUL FFMA FMNMX FSET FSEL FCHK"),
    ("f64", "DADD DMUL DFMA DSET DMNMX"),
    ("16-bit", "HADD HMUL HFMA HSET HMNMX"),
];

pub fn find_disassembler() -> Option<PathBuf> {
    toolkit::find_files(&["bin/nvdisasm"]).next()
}

/// One function's instructions, with a label in place of each branch target.
fn format_function(function: &emulator::FunctionListing, label_count: &mut usize, lines: &mut Vec<String>) {
    let mut labels = function.symbols.clone();
    let mut instructions: Vec<(i64, String)> = Vec::new();
    for (address, text) in function.instructions.iter().filter(|(_, text)| text != "NOP") {
        let is_branch = extract_opcodes([text.as_str()].into_iter())
            .any(|opcode| BRANCH_OPCODES.iter().any(|prefix| opcode.starts_with(prefix)));
        let branch = text.rsplit_once(" 0x").filter(|_| is_branch);
        match branch.and_then(|(start, target)| Some((start, i64::from_str_radix(target, 16).ok()?))) {
            // Every kernel ends in a branch to itself, which never runs.
            Some(("BRA", target)) if target == *address => {}
            Some((start, target)) => {
                let label = labels.entry(target).or_insert_with(|| {
                    *label_count += 1;
                    format!(".L_x_{}", *label_count - 1)
                });
                instructions.push((*address, format!("{start} `({label})")));
            }
            None => instructions.push((*address, text.clone())),
        }
    }
    for (address, text) in instructions {
        lines.extend(labels.extract_if(..=address, |_, _| true).map(|(_, label)| format!("{label}:")));
        lines.push(format!("    {text}"));
    }
}

/// The SASS of each cubin, one instruction or label per line. `None` if there is no disassembler for it.
pub fn disassemble(cubins: &[&[u8]]) -> Vec<Result<Option<String>>> {
    let Some(program) = find_disassembler() else { return vec![Ok(None); cubins.len()] };
    let format_cubin = |functions: Vec<emulator::FunctionListing>| {
        let (mut label_count, mut lines) = (0, Vec::new());
        functions.iter().for_each(|function| format_function(function, &mut label_count, &mut lines));
        lines.join("\n")
    };
    let present_cubins: Vec<&[u8]> = cubins.iter().copied().filter(|cubin| !cubin.is_empty()).collect();
    // If that fails, each cubin is disassembled alone, so that an error affects only its own listing.
    let mut batch = emulator::list_functions(&program, &present_cubins).unwrap_or_default().into_iter();
    let mut disassemble_cubin = |cubin: &[u8]| {
        match batch.next().map_or_else(|| Ok(emulator::list_functions(&program, &[cubin])?.remove(0)), Ok) {
            Ok(functions) => Ok(Some(format_cubin(functions))),
            // CUDA 13's nvdisasm rejects sm_70, which leaves the PTX and the rest of the listing valid.
            Err(EmulatorError::DisassemblerFailed(reason)) if reason.contains("is not defined for option") => Ok(None),
            Err(error) => Err(error!(Toolchain, "{error}")),
        }
    };
    cubins.iter().map(|cubin| if cubin.is_empty() { Ok(None) } else { disassemble_cubin(cubin) }).collect()
}

/// The opcode of each line, without its predicate.
fn extract_opcodes<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines
        .filter_map(|line| line.split_whitespace().find(|token| !token.starts_with(['@', '{'])))
        .map(|token| token.trim_end_matches(';'))
}

fn count_categories<'a>(categories: impl Iterator<Item = &'a str>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    categories.for_each(|category| *counts.entry(category.into()).or_default() += 1);
    counts
}

pub fn count_sass_instructions(sass: &str) -> BTreeMap<String, usize> {
    let classify = |opcode: &str| {
        SASS_CATEGORIES.iter().find(|(_, prefixes)| prefixes.split(' ').any(|prefix| opcode.starts_with(prefix)))
    };
    count_categories(
        extract_opcodes(sass.lines().filter(|line| line.starts_with(' ')))
            .map(|opcode| classify(opcode).map_or("integer", |category| category.0)),
    )
}

pub fn count_ptx_instructions(ptx: &str) -> BTreeMap<String, usize> {
    let classify = |opcode: &str| match opcode.split('.').next().unwrap_or(opcode) {
        "ld" | "st" | "atom" | "cvta" => "memory",
        "bra" | "ret" | "call" | "exit" | "bar" => "control",
        "mov" | "selp" | "prmt" => "move",
        "cvt" => "conversion",
        _ if opcode.contains(".approx") => "special function",
        _ if opcode.ends_with("f32") => "f32",
        _ if opcode.ends_with("f64") => "f64",
        _ if opcode.contains("f16") => "16-bit",
        _ => "integer",
    };
    let statements =
        extract_opcodes(ptx.lines().filter(|line| line.trim_end().ends_with(';') && !line.contains("ulpscope_")));
    count_categories(statements.filter(|opcode| opcode.starts_with(|c: char| c.is_ascii_lowercase())).map(classify))
}
