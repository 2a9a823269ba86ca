//! Runs nvdisasm on the code of any number of cubins, and parses its output.

use std::{collections::BTreeMap, io::Write, path::Path, process::Command};

use super::{
    cubin::{CodeSection, Cubin},
    error::EmulatorError,
    program::INSTRUCTION_BYTES,
};

/// The arguments that precede the path of a file of raw instructions. They belong in the key of a cache.
pub const NVDISASM_ARGUMENTS: [&str; 3] = ["--binary", "SM90a", "--no-dataflow"];

/// Returns the text that [`Module::load`](super::Module::load) needs for each cubin. The text can be cached.
///
/// nvdisasm takes about 0.3 s to start and 15 µs for each instruction, so this runs one process for all `cubins`.
pub fn disassemble(nvdisasm: &Path, cubins: &[&[u8]]) -> Result<Vec<String>, EmulatorError> {
    let sections: Vec<Vec<CodeSection>> =
        cubins.iter().map(|bytes| Cubin::parse(bytes)?.read_code_sections()).collect::<Result<_, _>>()?;
    let output = run_nvdisasm(nvdisasm, NVDISASM_ARGUMENTS, &sections)?;
    let mut lines = output.lines().filter_map(Line::parse);
    let format_cubin = |sections: &Vec<CodeSection>| {
        let mut text = format_header(sections);
        for _ in 0..count_instructions(sections) {
            let line = lines.next().ok_or(EmulatorError::DisassemblyMismatch)?;
            text += &format!("/*{:x}*/ {};\n", line.address, line.text);
        }
        Ok(text)
    };
    sections.iter().map(format_cubin).collect()
}

/// The code of one kernel, with the addresses that its branches use.
pub struct FunctionListing {
    pub instructions: Vec<(i64, String)>,
    /// The names of the kernel and of the functions that it calls.
    pub symbols: BTreeMap<i64, String>,
}

/// The kernels of each of `cubins`, from one run of nvdisasm. The cubins must have one architecture, which can be any.
pub fn list_functions(nvdisasm: &Path, cubins: &[&[u8]]) -> Result<Vec<Vec<FunctionListing>>, EmulatorError> {
    let (mut sections, mut first_architecture) = (Vec::new(), None);
    for bytes in cubins {
        let (cubin, architecture) = Cubin::parse_any_architecture(bytes)?;
        if *first_architecture.get_or_insert(architecture) != architecture {
            return Err(EmulatorError::UnsupportedArchitecture(architecture));
        }
        sections.push(cubin.read_code_sections()?);
    }
    let architecture = first_architecture.unwrap_or_default();
    // The suffix adds the instructions that are specific to one architecture.
    let name = format!("SM{architecture}{}", if architecture >= 90 { "a" } else { "" });
    let output = run_nvdisasm(
        nvdisasm,
        NVDISASM_ARGUMENTS.map(|word| if word.starts_with("SM") { name.as_str() } else { word }),
        &sections,
    )?;
    let mut lines = output.lines().filter_map(Line::parse).map(|line| (line.address, line.text));
    let mut list_function = |section: &CodeSection| {
        let instructions: Vec<(i64, String)> = lines.by_ref().take(section.code.len() / INSTRUCTION_BYTES).collect();
        let get_symbol = |(&index, &name): (&usize, &&str)| Some((instructions.get(index)?.0, name.into()));
        let symbols = section.function_entries.iter().filter_map(get_symbol).collect();
        let is_complete = instructions.len() * INSTRUCTION_BYTES == section.code.len();
        is_complete.then_some(FunctionListing { instructions, symbols }).ok_or(EmulatorError::DisassemblyMismatch)
    };
    sections.iter().map(|sections| sections.iter().map(&mut list_function).collect()).collect()
}

fn run_nvdisasm(nvdisasm: &Path, arguments: [&str; 3], sections: &[Vec<CodeSection>]) -> Result<String, EmulatorError> {
    let code = sections.iter().flatten().map(|section| section.code).collect::<Vec<_>>().concat();
    if code.is_empty() {
        return Ok(String::new());
    }
    let _span = crate::util::trace::start_span("disassemble");
    let run = || {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(&code)?;
        Command::new(nvdisasm).args(arguments).arg(file.path()).output()
    };
    let reason = match run() {
        Ok(output) if output.status.success() => return Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim()),
        Err(error) => error.to_string(),
    };
    Err(EmulatorError::DisassemblerFailed(format!("{}: {reason}", nvdisasm.display())))
}

fn count_instructions(sections: &[CodeSection]) -> usize {
    sections.iter().map(|section| section.code.len() / INSTRUCTION_BYTES).sum()
}

/// A line with the FNV-1a hash of the code, which detects text that was cached for another cubin.
fn format_header(sections: &[CodeSection]) -> String {
    let bytes = sections.iter().flat_map(|section| section.code);
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("// code hash {hash:016x}\n")
}

/// One instruction of nvdisasm's output.
pub struct Line {
    /// The offset in nvdisasm's input. The branch targets in `text` have the same origin.
    pub address: i64,
    pub text: String,
}

impl Line {
    fn parse(line: &str) -> Option<Self> {
        let (address, text) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
        let text = text.trim_end().strip_suffix(';')?.trim().into();
        Some(Self { address: i64::from_str_radix(address, 16).ok()?, text })
    }
}

/// Returns one line for each instruction of `sections`.
pub fn parse_disassembly(text: &str, sections: &[CodeSection]) -> Result<Vec<Line>, EmulatorError> {
    let body = text.strip_prefix(&format_header(sections)).ok_or(EmulatorError::DisassemblyMismatch)?;
    let lines: Vec<Line> = body.lines().filter_map(Line::parse).collect();
    let is_consecutive = lines.array_windows().all(|[a, b]| b.address - a.address == INSTRUCTION_BYTES as i64);
    if is_consecutive && lines.len() == count_instructions(sections) {
        Ok(lines)
    } else {
        Err(EmulatorError::DisassemblyMismatch)
    }
}
