//! Calls the screen's reference functions, which build.rs compiles from cuda/reference/ for the CPU.

use std::{
    ffi::{CStr, c_char},
    sync::LazyLock,
};

use bytemuck::Zeroable;

use super::EvaluationContext;
use crate::{
    abi::{
        self, AuditSample, Ball, HOST_BLOCK, HostInstruction, HostProgram, HostStage, HostTruths, ReferenceConstants,
    },
    expr::{Func, Operation, REFERENCE_CONSTANTS, Screen, Stage},
    number::{Dtype, Format, Input, ReferenceValue},
};

/// The entry points of one copy of cuda/host/reference.cpp.
struct EntryPoints {
    set_constants: unsafe extern "C" fn(&ReferenceConstants),
    get_function_name: unsafe extern "C" fn(u32) -> *const c_char,
    compute_truths: unsafe extern "C" fn(&HostProgram, *const Input, &mut HostTruths, u64),
    fill_audit_sample: unsafe extern "C" fn(&HostProgram, &mut AuditSample),
}

macro_rules! link_variant {
    ($variant:literal) => {{
        unsafe extern "C" {
            #[link_name = concat!("ulpscope_set_constants_", $variant)]
            fn set_constants(constants: &ReferenceConstants);
            #[link_name = concat!("ulpscope_get_function_name_", $variant)]
            fn get_function_name(index: u32) -> *const c_char;
            #[link_name = concat!("ulpscope_compute_truths_", $variant)]
            fn compute_truths(program: &HostProgram, inputs: *const Input, truths: &mut HostTruths, count: u64);
            #[link_name = concat!("ulpscope_fill_audit_sample_", $variant)]
            fn fill_audit_sample(program: &HostProgram, sample: &mut AuditSample);
        }
        EntryPoints { set_constants, get_function_name, compute_truths, fill_audit_sample }
    }};
}

fn select_entry_points() -> EntryPoints {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return link_variant!("fma");
    }
    link_variant!("baseline")
}

static ENTRY_POINTS: LazyLock<EntryPoints> = LazyLock::new(|| {
    let entry_points = select_entry_points();
    // SAFETY: this runs once, before any other entry point reads the constants.
    unsafe { (entry_points.set_constants)(&REFERENCE_CONSTANTS) };
    entry_points
});

fn find_function(func: Func) -> u32 {
    // SAFETY: the function takes any index, and returns a string literal or null.
    let get_name = |index| unsafe { (ENTRY_POINTS.get_function_name)(index).as_ref().map(|name| CStr::from_ptr(name)) };
    let index = (0..).map_while(get_name).position(|name| name.to_bytes() == func.name().as_bytes());
    index.expect("cuda/host/reference.cpp lists every function") as u32
}

fn get_format_id(dtype: Dtype) -> u32 {
    match dtype {
        Dtype::F32 => abi::FORMAT_F32,
        Dtype::F16 => abi::FORMAT_F16,
        Dtype::Bf16 => abi::FORMAT_BF16,
        Dtype::F64 => abi::FORMAT_F64,
        Dtype::I32 => abi::FORMAT_I32,
        Dtype::Tf32 => abi::FORMAT_TF32,
        Dtype::E4m3 => abi::FORMAT_E4M3,
        Dtype::E5m2 => abi::FORMAT_E5M2,
        Dtype::E2m3 => abi::FORMAT_E2M3,
        Dtype::E3m2 => abi::FORMAT_E3M2,
        Dtype::E2m1 => abi::FORMAT_E2M1,
        Dtype::E8m0 => abi::FORMAT_E8M0,
    }
}

/// A program for the interpreter. The other fields own the arrays that `program` points to.
pub(super) struct HostReference {
    program: HostProgram,
    _stages: Vec<HostStage>,
    _arrays: Vec<(Vec<HostInstruction>, Vec<Ball>)>,
}

/// The value of operation `index`. Values 0 to 2 are the arguments.
fn get_value_index(stage: &Stage, index: usize) -> u32 {
    (if let Operation::Argument(argument) = stage.operations[index].0 { argument } else { 3 + index }) as u32
}

fn assemble_stage(stage: &Stage) -> (Vec<HostInstruction>, Vec<Ball>) {
    let (mut instructions, mut initial_values) = (Vec::new(), vec![Ball::zeroed(); 3 + stage.operations.len()]);
    for (index, (operation, is_condition)) in stage.operations.iter().enumerate() {
        match operation {
            Operation::Argument(_) => {}
            Operation::Constant(ball) => initial_values[3 + index] = *ball,
            Operation::Call(func, args) => instructions.push(HostInstruction {
                function: find_function(*func),
                result: get_value_index(stage, index),
                args: std::array::from_fn(|position| args.get(position).map_or(0, |&arg| get_value_index(stage, arg))),
                is_condition: (*is_condition).into(),
            }),
        }
    }
    (instructions, initial_values)
}

impl HostReference {
    pub fn new(context: &EvaluationContext, screen: Screen) -> Self {
        let stages = context.reference.program.list_stages(screen);
        let arrays: Vec<_> = stages.iter().map(assemble_stage).collect();
        let describe_stage =
            |(stage, (instructions, values)): (&Stage, &(Vec<HostInstruction>, Vec<Ball>))| HostStage {
                instructions: instructions.as_ptr().expose_provenance() as u64,
                initial_values: values.as_ptr().expose_provenance() as u64,
                instruction_count: instructions.len() as u32,
                value_count: values.len() as u32,
                result: get_value_index(stage, stage.result),
                is_wide: stage.is_wide.into(),
                is_as_written: stage.is_as_written.into(),
                padding: 0,
            };
        let (stages, dtypes): (Vec<HostStage>, _) =
            (stages.iter().zip(&arrays).map(describe_stage).collect(), context.problem.argument_types());
        assert!(!stages.is_empty(), "the problem has a screen");
        let program = HostProgram {
            stages: stages.as_ptr().expose_provenance() as u64,
            stage_count: stages.len() as u32,
            is_formula: context.is_formula().into(),
            arg_formats: std::array::from_fn(|index| dtypes.get(index).copied().map_or(u32::MAX, get_format_id)),
            result_format: match context.problem.is_plain() {
                true => get_format_id(context.problem.result_type()),
                false => abi::FORMAT_BY_RULE,
            },
            rule: context.reference.result.to_rounding_rule(),
        };
        Self { program, _stages: stages, _arrays: arrays }
    }

    /// Sets the first elements of `truths`, for up to [`HOST_BLOCK`] inputs.
    pub fn compute_truths(&self, inputs: &[Input], truths: &mut HostTruths) {
        assert!(inputs.len() <= HOST_BLOCK);
        // SAFETY: `self` owns all that the program points to, and each array has at least `inputs.len()` elements.
        unsafe { (ENTRY_POINTS.compute_truths)(&self.program, inputs.as_ptr(), truths, inputs.len() as u64) }
    }

    /// The truth at each input, or `None` where the screen leaves it unresolved.
    pub fn list_truths(&self, inputs: &[Input], format: Format) -> Vec<Option<ReferenceValue>> {
        let (mut block, mut truths) = (HostTruths::zeroed(), Vec::with_capacity(inputs.len()));
        for inputs in inputs.chunks(HOST_BLOCK) {
            self.compute_truths(inputs, &mut block);
            truths.extend((0..inputs.len()).map(|index| block.get(index).to_truth(format)));
        }
        truths
    }

    pub fn fill_audit_samples(&self, samples: &mut [AuditSample]) {
        // SAFETY: `self` owns all that the program points to.
        samples.iter_mut().for_each(|sample| unsafe { (ENTRY_POINTS.fill_audit_sample)(&self.program, sample) });
    }
}

/// One element of [`HostTruths`].
#[derive(Clone, Copy)]
pub(super) struct ScreenedValue {
    pub base: f64,
    pub miss: f64,
    pub rounded: u64,
    pub unit: i32,
    pub margin: f32,
    pub flags: u32,
}

impl HostTruths {
    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> ScreenedValue {
        let Self { base, miss, rounded, unit, margin, flags } = self;
        ScreenedValue {
            base: base[index],
            miss: miss[index],
            rounded: rounded[index],
            unit: unit[index],
            margin: margin[index],
            flags: flags[index],
        }
    }
}

impl ScreenedValue {
    /// `None` if the screen left it unresolved.
    pub(super) fn to_truth(self, format: Format) -> Option<ReferenceValue> {
        let has_flag = |flag: u32| self.flags & flag != 0;
        (!has_flag(abi::UNRESOLVED)).then(|| ReferenceValue {
            rounded: self.rounded,
            fraction: if format.byte_count() == 8 { self.miss } else { self.miss * f64::from(-self.unit).exp2() },
            width: self.margin.into(),
            ulp_exponent: self.unit,
            is_finite: has_flag(abi::FINITE),
            is_representable: has_flag(abi::REPRESENTABLE),
            underflows: has_flag(abi::UNDERFLOWS),
            is_side_unknown: has_flag(abi::SIDE_UNKNOWN),
            is_saturated: has_flag(abi::SATURATED),
            underflows_totally: has_flag(abi::TOTAL_UNDERFLOW),
        })
    }
}
