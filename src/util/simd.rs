//! Selects the CPU's widest vector instructions at run time.
#![allow(unsafe_code)]

/// Calls `function`, compiled for the best instruction set of this CPU. Only inlined code is affected, so `function`
/// and the functions in its loops must be `#[inline(always)]`.
#[inline(always)]
pub fn run_vectorized<R>(function: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    match *x86::INSTRUCTION_SET {
        // SAFETY: `INSTRUCTION_SET` has this value only if the CPU has every feature that `run_avx512` enables.
        x86::InstructionSet::Avx512 => return unsafe { x86::run_avx512(function) },
        // SAFETY: `INSTRUCTION_SET` has this value only if the CPU has every feature that `run_avx2` enables.
        x86::InstructionSet::Avx2 => return unsafe { x86::run_avx2(function) },
        x86::InstructionSet::Baseline => {}
    }
    run_baseline(function)
}

#[inline(never)]
fn run_baseline<R>(function: impl FnOnce() -> R) -> R {
    function()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::sync::LazyLock;

    #[derive(Clone, Copy)]
    pub enum InstructionSet {
        Baseline,
        Avx2,
        Avx512,
    }

    macro_rules! has_features {
        ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
    }

    pub static INSTRUCTION_SET: LazyLock<InstructionSet> = LazyLock::new(|| {
        if !has_features!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt") {
            InstructionSet::Baseline
        } else if !has_features!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
            InstructionSet::Avx2
        } else {
            InstructionSet::Avx512
        }
    });

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    pub fn run_avx2<R>(function: impl FnOnce() -> R) -> R {
        function()
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
    pub fn run_avx512<R>(function: impl FnOnce() -> R) -> R {
        function()
    }
}
