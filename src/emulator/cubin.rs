//! Reads a cubin's ELF container: code, data sections, relocations and kernel attributes.

use std::collections::{HashMap, HashSet};

use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex, SymbolKind,
    read::elf::{ElfFile64, ElfSection64},
};

use super::{
    error::EmulatorError,
    memory::{FIRST_VARIABLE_REGION, VARIABLE_REGION_COUNT, get_region_address},
    program::INSTRUCTION_BYTES,
};

pub const VARIABLE_SECTIONS: [&str; VARIABLE_REGION_COUNT] = [".nv.global.init", ".nv.global"];
/// The offset of the kernel's parameters in constant bank 0.
pub const PARAMETER_OFFSET: usize = 0x210;
const CONSTANT_BANK_BYTES: usize = 1 << 16;
const MAX_SECTION_BYTES: u64 = 1 << 32;

const EM_CUDA: u16 = 190;
const STO_CUDA_ENTRY: u8 = 0x10;
const R_CUDA_64: u32 = 2;
const R_CUDA_G64: u32 = 4;
const EIFMT_SVAL: u8 = 4;
const EIATTR_MAX_THREADS: u8 = 0x05;
const EIATTR_REQNTID: u8 = 0x10;
const EIATTR_MIN_STACK_SIZE: u8 = 0x12;
const EIATTR_KPARAM_INFO: u8 = 0x17;
const EIATTR_KPARAM_INFO_V2: u8 = 0x45;

pub struct Cubin<'a> {
    file: ElfFile64<'a, LittleEndian>,
}

pub struct CodeSection<'a> {
    pub function_name: &'a str,
    pub code: &'a [u8],
    /// The indices of the instructions that a loader would patch.
    pub relocated_instructions: HashSet<usize>,
    /// The names of the kernel and of the functions that it calls, by the index of their first instruction.
    pub function_entries: HashMap<usize, &'a str>,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    /// From the start of constant bank 0.
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Default)]
pub struct KernelAttributes {
    pub parameters: Vec<Parameter>,
    pub required_threads: Option<[u32; 3]>,
    pub max_threads: Option<u32>,
    /// Excludes the frames of recursive functions.
    pub stack_bytes: u32,
    /// Includes the bytes that the system reserves at the start.
    pub static_shared_bytes: usize,
}

fn make_error(reason: impl ToString) -> EmulatorError {
    EmulatorError::InvalidCubin(reason.to_string())
}

/// The name and the attributes of each kernel in a cubin of any architecture.
pub fn read_kernel_attributes(bytes: &[u8]) -> Result<Vec<(String, KernelAttributes)>, EmulatorError> {
    let cubin = Cubin { file: ElfFile64::parse(bytes).map_err(make_error)? };
    cubin.list_kernels().map(|(name, index)| Ok((name.into(), cubin.read_attributes(name, index)?))).collect()
}

impl<'a> Cubin<'a> {
    /// A cubin that the emulator can run.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, EmulatorError> {
        match Self::parse_any_architecture(bytes)? {
            (cubin, 90) => Ok(cubin),
            (_, architecture) => Err(EmulatorError::UnsupportedArchitecture(architecture)),
        }
    }

    /// The cubin and its architecture, such as 90.
    pub fn parse_any_architecture(bytes: &'a [u8]) -> Result<(Self, u32), EmulatorError> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(make_error)?;
        let header = file.elf_header();
        if header.e_machine.get(LittleEndian).0 != EM_CUDA {
            return Err(make_error("the ELF file is not for a CUDA device"));
        }
        let flags = header.e_flags.get(LittleEndian).0;
        // Version 8 of the ABI moved the architecture to the second byte of the flags.
        let architecture = if header.e_ident.abi_version >= 8 { flags >> 8 } else { flags } & 0xff;
        Ok((Self { file }, architecture))
    }

    pub fn read_code_sections(&self) -> Result<Vec<CodeSection<'a>>, EmulatorError> {
        let mut entries_by_section = HashMap::<_, HashMap<_, _>>::new();
        for symbol in self.file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            if let Some(section) = symbol.section_index() {
                let (index, name) = (symbol.address() as usize / INSTRUCTION_BYTES, symbol.name().map_err(make_error)?);
                entries_by_section.entry(section).or_default().insert(index, name);
            }
        }
        let mut sections = Vec::new();
        for section in self.file.sections() {
            let Some(function_name) = section.name().map_err(make_error)?.strip_prefix(".text.") else { continue };
            let code = section.data().map_err(make_error)?;
            if code.is_empty() || !code.len().is_multiple_of(INSTRUCTION_BYTES) {
                return Err(make_error(format!("function {function_name} has {} bytes of code", code.len())));
            }
            let relocated_instructions =
                section.relocations().map(|(offset, _)| offset as usize / INSTRUCTION_BYTES).collect();
            let function_entries = entries_by_section.remove(&section.index()).unwrap_or_default();
            sections.push(CodeSection { function_name, code, relocated_instructions, function_entries });
        }
        Ok(sections)
    }

    /// The name and the symbol index of each kernel.
    pub fn list_kernels(&self) -> impl Iterator<Item = (&'a str, usize)> {
        let entries = self.file.symbols().filter(|symbol| symbol.elf_symbol().st_other.0 & STO_CUDA_ENTRY != 0);
        entries.filter_map(|symbol| Some((symbol.name().ok()?, symbol.index().0)))
    }

    /// The contents of a section as loaded, with the addresses of variables filled in. A missing section is empty.
    pub fn load_data(&self, section_name: &str) -> Result<Vec<u8>, EmulatorError> {
        let Some(section) = self.file.section_by_name(section_name) else { return Ok(Vec::new()) };
        if section.size() > MAX_SECTION_BYTES {
            return Err(make_error(format!("section {section_name} has {} bytes", section.size())));
        }
        let mut data = section.data().map_err(make_error)?.to_vec();
        data.resize(section.size() as usize, 0);
        self.apply_relocations(&section, &mut data)
            .ok_or_else(|| make_error(format!("section {section_name} has an unsupported relocation")))?;
        Ok(data)
    }

    fn apply_relocations(&self, section: &ElfSection64<LittleEndian>, data: &mut [u8]) -> Option<()> {
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol_index) = relocation.target() else { return None };
            let symbol = self.file.symbol_by_index(symbol_index).ok()?;
            let field = data.get_mut(offset as usize..)?.first_chunk_mut()?;
            // Functions, such as the external vprintf, get a null address. Calls through one do not decode.
            let Some(base) = symbol.section_index().and_then(|index| self.get_variable_section_address(index)) else {
                if symbol.is_undefined() || symbol.kind() == SymbolKind::Text {
                    continue;
                }
                return None;
            };
            let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
            if ![R_CUDA_64, R_CUDA_G64].contains(&r_type.0) {
                return None;
            }
            let addend =
                if relocation.has_implicit_addend() { i64::from_le_bytes(*field) } else { relocation.addend() };
            *field = base.wrapping_add(symbol.address()).wrapping_add_signed(addend).to_le_bytes();
        }
        Some(())
    }

    fn get_variable_section_address(&self, index: SectionIndex) -> Option<u64> {
        let name = self.file.section_by_index(index).ok()?.name().ok()?;
        let position = VARIABLE_SECTIONS.iter().position(|&candidate| candidate == name)?;
        Some(get_region_address(FIRST_VARIABLE_REGION + position))
    }

    pub fn read_attributes(&self, kernel_name: &str, symbol_index: usize) -> Result<KernelAttributes, EmulatorError> {
        let shared_section = self.file.section_by_name(&format!(".nv.shared.{kernel_name}"));
        let static_shared_bytes = shared_section.map_or(0, |section| section.size().min(MAX_SECTION_BYTES) as usize);
        let mut attributes = KernelAttributes { static_shared_bytes, ..Default::default() };
        let records = [self.read_records(".nv.info")?, self.read_records(&format!(".nv.info.{kernel_name}"))?];
        for (attribute, words) in records.iter().flatten() {
            match (*attribute, &words[..]) {
                (EIATTR_MAX_THREADS, &[x, y, z]) => {
                    attributes.max_threads = Some(x.saturating_mul(y).saturating_mul(z))
                }
                (EIATTR_REQNTID, &[x, y, z]) => attributes.required_threads = Some([x, y, z]),
                (EIATTR_MIN_STACK_SIZE, &[symbol, bytes]) if symbol as usize == symbol_index => {
                    attributes.stack_bytes = if bytes == u32::MAX { 0 } else { bytes };
                }
                (EIATTR_KPARAM_INFO | EIATTR_KPARAM_INFO_V2, &[_, ordinal_and_offset, size_and_flags]) => {
                    let size =
                        if *attribute == EIATTR_KPARAM_INFO { size_and_flags >> 18 } else { size_and_flags & 0xffff };
                    let offset = PARAMETER_OFFSET + (ordinal_and_offset >> 16) as usize;
                    if offset + size as usize > CONSTANT_BANK_BYTES {
                        return Err(make_error(format!("kernel {kernel_name} has a parameter at offset {offset:#x}")));
                    }
                    attributes.parameters.push(Parameter { offset, size: size as usize });
                }
                _ => {}
            }
        }
        attributes.parameters.sort_by_key(|parameter| parameter.offset);
        Ok(attributes)
    }

    /// The attribute code and the payload of each variable-length record of an info section.
    fn read_records(&self, section_name: &str) -> Result<Vec<(u8, Vec<u32>)>, EmulatorError> {
        let section = self.file.section_by_name(section_name);
        let mut data = section.map_or(Ok(&[][..]), |section| section.data()).map_err(make_error)?;
        let mut records = Vec::new();
        while let Some((&[format, attribute, size_low, size_high], rest)) = data.split_first_chunk() {
            let size = if format == EIFMT_SVAL { u16::from_le_bytes([size_low, size_high]) } else { 0 };
            let payload;
            (payload, data) = rest
                .split_at_checked(size.into())
                .ok_or_else(|| make_error(format!("section {section_name} is truncated")))?;
            records.push((attribute, convert_to_words(payload)));
        }
        Ok(records)
    }
}

/// Pads the last word with zeros.
pub fn convert_to_words(bytes: &[u8]) -> Vec<u32> {
    let mut words = vec![0; bytes.len().div_ceil(4)];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    words
}
