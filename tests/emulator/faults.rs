//! Checks launch parameters, and that invalid cubins, launches and accesses are errors.

use std::{
    assert_matches,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use ulpscope::emulator::{
    AddressSpace, EmulatorError, ExecutionUnit, Fault, Kernel, LaunchConfig, Memory, Module, STEP_LIMIT, disassemble,
};

use crate::toolchain::{CUBINS, compile_cuda, get_cuda_tool, launch_kernel};

const ONE_WARP: LaunchConfig = LaunchConfig { blocks: 1, threads: 32, shared_bytes: 0 };
const WORD_COUNT: i64 = 64;

fn get_kernel(name: &str) -> Kernel {
    CUBINS["faults"].module.get_kernel(name).unwrap()
}

/// Runs a kernel on a zeroed buffer of `WORD_COUNT` words. Returns the buffer's address, and any fault.
fn find_fault(name: &str, index: i64) -> (u64, Option<Fault>) {
    let mut memory = Memory::new();
    let [_, data, _] = [(); 3].map(|()| memory.allocate(4 * WORD_COUNT as usize).unwrap());
    match launch_kernel(&get_kernel(name), &mut memory, ONE_WARP, &[data, index as u64]) {
        Ok(()) => (data, None),
        Err(EmulatorError::KernelFault { fault, .. }) => (data, Some(fault)),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn global_accesses_are_checked_at_both_ends() {
    for (name, last_valid_index) in [("global_load", WORD_COUNT - 1), ("global_store", WORD_COUNT - 32)] {
        assert_eq!(find_fault(name, last_valid_index).1, None);
        for (index, offset) in [(last_valid_index + 1, 4 * WORD_COUNT), (-1, -4)] {
            let (data, fault) = find_fault(name, index);
            // The store's index is unsigned.
            let offset = if name == "global_store" && index < 0 { 4 * i64::from(u32::MAX) } else { offset };
            let address = data.wrapping_add_signed(offset);
            assert_eq!(fault, Some(Fault::OutOfBounds { space: AddressSpace::Global, address, size: 4 }), "{name}");
        }
    }
}

#[test]
fn other_address_spaces_are_checked_at_both_ends() {
    let cases = [
        ("constant_load", AddressSpace::Constant(3), 3, -1),
        ("local_load", AddressSpace::Local, 63, -1000),
        ("shared_load", AddressSpace::Shared, 31, -1),
    ];
    for (name, expected_space, last_valid_index, negative_index) in cases {
        assert_eq!(find_fault(name, last_valid_index).1, None);
        for index in [last_valid_index + 1, negative_index] {
            let (_, fault) = find_fault(name, index);
            assert_matches!(fault, Some(Fault::OutOfBounds { space, .. }) if space == expected_space, "{name}");
        }
    }
}

#[test]
fn a_fault_names_its_instruction() {
    let error = launch_kernel(&get_kernel("global_load"), &mut Memory::new(), ONE_WARP, &[]);
    assert_matches!(
        error,
        Err(EmulatorError::KernelFault { instruction, fault: Fault::OutOfBounds { address: 0, .. }, .. })
            if instruction.starts_with("LDG")
    );
}

#[test]
fn misaligned_accesses_traps_and_divergent_collectives_are_faults() {
    let (data, fault) = find_fault("misaligned_load", 6);
    assert_eq!(fault, Some(Fault::Misaligned { space: AddressSpace::Global, address: data + 6, size: 4 }));
    assert_eq!([31, 32].map(|lane| find_fault("trap", lane).1), [Some(Fault::Trap), None]);
    assert_eq!([1, 0].map(|mask| find_fault("divergent_shuffle", mask).1), [Some(Fault::DivergentCollective), None]);
}

#[test]
fn an_infinite_loop_ends_at_the_step_limit_or_on_cancellation() {
    assert_eq!(find_fault("infinite_loop", 1).1, Some(Fault::StepLimit(STEP_LIMIT)));
    let (mut memory, check_count) = (Memory::new(), AtomicU32::new(0));
    let data = memory.allocate(128).unwrap().to_le_bytes();
    let is_cancelled = || check_count.fetch_add(1, Relaxed) > 2;
    let outcome = get_kernel("infinite_loop").launch(&mut memory, ONE_WARP, &[&data, &[1]], &is_cancelled);
    assert_matches!(outcome, Err(EmulatorError::Cancelled));
}

#[test]
fn an_unsupported_instruction_fails_only_its_kernel() {
    let module = &CUBINS["faults"].module;
    for (name, fragment) in [("read_clock", "SR_CLOCKLO"), ("atomic_add", "RED")] {
        assert_matches!(
            module.get_kernel(name).err(),
            Some(EmulatorError::UnsupportedInstruction { instruction, .. }) if instruction.contains(fragment)
        );
    }
    assert!(module.get_kernel("trap").is_ok());
    assert_matches!(module.get_kernel("missing").err(), Some(EmulatorError::KernelNotFound(_)));
}

#[test]
fn other_architectures_and_mismatched_inputs_are_rejected() {
    let (cubin, directory) = (&CUBINS["faults"], tempfile::tempdir().unwrap());
    let path = directory.path().join("other.cubin");
    compile_cuda("inputs.cu", "sm_80", &[], &path);
    let other = std::fs::read(path).unwrap();
    assert_matches!(Module::load(&other, "").err(), Some(EmulatorError::UnsupportedArchitecture(80)));
    assert_matches!(
        disassemble(&get_cuda_tool("nvdisasm"), &[&other]),
        Err(EmulatorError::UnsupportedArchitecture(80))
    );
    assert_matches!(
        disassemble(&directory.path().join("missing"), &[&cubin.bytes]),
        Err(EmulatorError::DisassemblerFailed(_))
    );
    assert_matches!(Module::load(&cubin.bytes[..100], "").err(), Some(EmulatorError::InvalidCubin(_)));
    for text in [&CUBINS["inputs"].disassembly, &cubin.disassembly[..cubin.disassembly.len() - 3]] {
        assert_matches!(Module::load(&cubin.bytes, text).err(), Some(EmulatorError::DisassemblyMismatch));
    }
}

#[test]
fn every_block_size_covers_the_grid_exactly() {
    let kernel = get_kernel("write_indices");
    for (blocks, threads) in [(1, 1), (3, 33), (1001, 100), (257, 128)] {
        let (mut memory, count) = (Memory::new(), blocks * threads);
        let data = memory.allocate(4 * count as usize).unwrap();
        // The offset is truncated to 32 bits, and the missing scale is zero.
        launch_kernel(&kernel, &mut memory, LaunchConfig { blocks, threads, ..ONE_WARP }, &[data, 9 << 32 | 5])
            .unwrap();
        let words: &[u32] = bytemuck::cast_slice(memory.get_bytes(data, 4 * count as usize).unwrap());
        assert!(words.iter().copied().eq(5..count + 5), "{blocks} blocks of {threads} threads");
    }
}

#[test]
fn declared_attributes_are_reported_and_enforced() {
    let bounded = get_kernel("write_indices");

    assert_eq!(bounded.get_parameter_sizes(), [8, 4, 2]);
    assert_eq!((bounded.get_max_threads(), bounded.get_required_threads()), (Some(128), None));

    for (kernel, config) in [
        (&bounded, LaunchConfig { threads: 129, ..ONE_WARP }),
        (&bounded, LaunchConfig { threads: 0, ..ONE_WARP }),
        (&bounded, LaunchConfig { blocks: 0, ..ONE_WARP }),
        (&bounded, LaunchConfig { shared_bytes: 1 << 20, ..ONE_WARP }),
    ] {
        assert_matches!(
            launch_kernel(kernel, &mut Memory::new(), config, &[]),
            Err(EmulatorError::InvalidLaunch { .. })
        );
    }
    let counts = CUBINS["library"].module.get_kernel("f32_exp").unwrap().count_instructions();
    let expected = [(ExecutionUnit::Sfu, 1), (ExecutionUnit::Fma, 6), (ExecutionUnit::Control, 1)];
    assert_eq!(expected.map(|(unit, _)| (unit, counts[&unit])), expected);
}

#[test]
#[ignore = "needs the tools that .ci/run installs"]
fn triton_kernels_require_their_block_size() {
    let kernel =
        crate::toolchain::load_triton_cubins()["triton-f32_elementwise"].module.get_kernel("f32_elementwise").unwrap();
    assert_eq!(kernel.get_required_threads(), Some(256));
    assert_matches!(
        launch_kernel(&kernel, &mut Memory::new(), ONE_WARP, &[]),
        Err(EmulatorError::InvalidLaunch { .. })
    );
}

#[test]
fn racing_stores_are_safe_and_variables_persist() {
    let mut memory = Memory::new();
    let data = memory.allocate(8).unwrap();
    launch_kernel(&get_kernel("racing_stores"), &mut memory, LaunchConfig { blocks: 4096, ..ONE_WARP }, &[data, 3])
        .unwrap();
    assert_eq!(memory.get_bytes(data, 8).unwrap(), [3, 3, 3, 3, 3, 3, 3, 0]);
    for expected in [1, 2] {
        launch_kernel(&get_kernel("count_launches"), &mut memory, LaunchConfig { threads: 1, ..ONE_WARP }, &[data])
            .unwrap();
        assert_eq!(memory.get_bytes(data, 1).unwrap(), [expected]);
    }
}
