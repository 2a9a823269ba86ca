//! A loaded cubin: its variables, its constant banks, and the undecoded code of its kernels.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, atomic::AtomicU32},
};

use super::{
    cubin::{Cubin, KernelAttributes, VARIABLE_SECTIONS, convert_to_words},
    decode::{EncodedInstruction, decode_program},
    disassembly::parse_disassembly,
    error::EmulatorError,
    kernel::Kernel,
    memory::{CONSTANT_BANK_COUNT, GlobalRegion},
    program::INSTRUCTION_BYTES,
};

pub struct Module {
    kernels: BTreeMap<String, EncodedKernel>,
    variables: Arc<[VariableSection]>,
}

struct EncodedKernel {
    instructions: Vec<EncodedInstruction>,
    attributes: KernelAttributes,
    constant_banks: ConstantBanks,
}

/// The words of each bank. Bank 0 is empty here, because each launch fills its own.
pub type ConstantBanks = [Arc<[u32]>; CONSTANT_BANK_COUNT];

/// A section of `__device__` variables. As on a GPU, their values persist from one launch to the next.
pub struct VariableSection {
    words: Vec<AtomicU32>,
    byte_count: usize,
}

impl VariableSection {
    pub fn get_region(&self) -> GlobalRegion<'_> {
        GlobalRegion { words: &self.words, byte_count: self.byte_count }
    }
}

impl Module {
    /// Loads an sm_90 cubin. `disassembly` is the text that [`disassemble`](super::disassemble) returned for it.
    pub fn load(cubin: &[u8], disassembly: &str) -> Result<Self, EmulatorError> {
        let cubin = Cubin::parse(cubin)?;
        let sections = cubin.read_code_sections()?;
        let mut lines = parse_disassembly(disassembly, &sections)?.into_iter();
        let symbol_indices: HashMap<&str, usize> = cubin.list_kernels().collect();
        let load_words = |name: &str| cubin.load_data(name).map(|bytes| Arc::<[u32]>::from(convert_to_words(&bytes)));
        let (user_constants, addresses) = (load_words(".nv.constant3")?, load_words(".nv.constant4")?);

        let mut kernels = BTreeMap::new();
        for section in &sections {
            let encodings = section.code.as_chunks::<INSTRUCTION_BYTES>().0.iter().enumerate();
            let instructions = encodings
                .zip(&mut lines)
                .map(|((index, &bytes), line)| EncodedInstruction {
                    line,
                    encoding: u128::from_le_bytes(bytes),
                    has_relocation: section.relocated_instructions.contains(&index),
                    is_function_entry: section.function_entries.contains_key(&index),
                })
                .collect();
            let name = section.function_name;
            let Some(&symbol_index) = symbol_indices.get(name) else { continue };
            let compiler_constants = load_words(&format!(".nv.constant2.{name}"))?;
            let constant_banks =
                [Arc::default(), Arc::default(), compiler_constants, user_constants.clone(), addresses.clone()];
            let attributes = cubin.read_attributes(name, symbol_index)?;
            kernels.insert(name.into(), EncodedKernel { instructions, attributes, constant_banks });
        }

        let load_variables = |name| {
            let bytes = cubin.load_data(name)?;
            let words = convert_to_words(&bytes).into_iter().map(AtomicU32::new).collect();
            Ok(VariableSection { words, byte_count: bytes.len() })
        };
        let variables = VARIABLE_SECTIONS.into_iter().map(load_variables).collect::<Result<_, EmulatorError>>()?;
        Ok(Self { kernels, variables })
    }

    pub fn get_kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.keys().map(String::as_str)
    }

    /// Decodes a kernel and the functions that it calls. Any unsupported instruction among them is an error.
    pub fn get_kernel(&self, name: &str) -> Result<Kernel, EmulatorError> {
        let encoded = self.kernels.get(name).ok_or_else(|| EmulatorError::KernelNotFound(name.into()))?;
        let EncodedKernel { instructions, attributes, constant_banks } = encoded;
        Ok(Kernel {
            name: name.into(),
            program: decode_program(name, instructions, constant_banks, attributes)?,
            attributes: attributes.clone(),
            constant_banks: constant_banks.clone(),
            variables: self.variables.clone(),
        })
    }
}
