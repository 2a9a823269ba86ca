//! Estimates a kernel's throughput on sm_90 from the SASS of its timing loop, for when there is no GPU to time it on.
//!
//! The unit is the issue slot. A multiprocessor has 128 in each clock cycle.

use rayon::prelude::*;

use crate::{
    emulator,
    error::{Result, error},
    execution::EmulatorBackend,
    gpu::disassembly,
    ops::Problem,
    paths::{Path, Purpose, Toolchain},
    runner::Tools,
};

/// The pipelines that can limit a loop, apart from the issue port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pipeline {
    /// f32 arithmetic, which never limits a loop before the issue port does.
    Fma,
    /// Integer multiplication and 16-bit arithmetic, on half of the FMA lanes.
    HeavyFma,
    Alu,
    F64,
    /// Special functions, and conversions that round to an integer or involve f64.
    Sfu,
    Control,
}

impl Pipeline {
    fn from_opcode(opcode: &str) -> Self {
        match opcode.split('.').next().unwrap_or_default() {
            "FADD" | "FMUL" | "FFMA" => Self::Fma,
            "IMAD" | "HADD2" | "HMUL2" | "HFMA2" | "VIADD" => Self::HeavyFma,
            "DADD" | "DMUL" | "DFMA" | "DSETP" => Self::F64,
            "MUFU" | "F2F" | "F2I" | "I2F" | "FRND" | "FCHK" => Self::Sfu,
            "BRA" | "BSSY" | "BSYNC" | "BREAK" | "CALL" | "NOP" => Self::Control,
            name if name.starts_with('U') => Self::Control,
            _ => Self::Alu,
        }
    }

    /// The slots for which one instruction occupies the pipeline.
    fn get_occupancy(self) -> f64 {
        match self {
            Self::Fma | Self::Control => 1.0,
            Self::HeavyFma | Self::Alu | Self::F64 => 2.0,
            Self::Sfu => 8.0,
        }
    }
}

/// The instructions that one iteration of a loop executes.
#[derive(Debug)]
struct LoopBody {
    pipelines: Vec<Pipeline>,
}

struct Instruction<'a> {
    address: u64,
    is_predicated: bool,
    opcode: &'a str,
    /// The destination of a `BRA`.
    target: Option<u64>,
    reads_global_timer: bool,
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (address, text) = line.strip_prefix("/*")?.strip_suffix(';')?.split_once("*/")?;
        let opcode = text.split_whitespace().find(|word| !word.starts_with('@'))?;
        let target = text.rsplit_once("0x").filter(|_| opcode.starts_with("BRA"));
        Some(Self {
            address: u64::from_str_radix(address, 16).ok()?,
            is_predicated: text.trim_start().starts_with('@'),
            opcode,
            target: target.and_then(|(_, digits)| u64::from_str_radix(digits.trim(), 16).ok()),
            reads_global_timer: text.contains("GLOBALTIMER"),
        })
    }
}

impl LoopBody {
    /// The throughput loop in the disassembly of the timing kernels. A forward branch inside it skips rare code.
    fn find(disassembly: &str) -> Option<Self> {
        let instructions: Vec<Instruction> = disassembly.lines().filter_map(Instruction::parse).collect();
        // Each kernel ends with a branch to itself, and only the throughput kernel reads the global timer.
        let mut kernels = instructions.split(|instruction| instruction.target == Some(instruction.address));
        let kernel = kernels.find(|kernel| kernel.iter().any(|instruction| instruction.reads_global_timer))?;
        let conditional = kernel.iter().filter(|instruction| instruction.is_predicated);
        let spans = conditional
            .filter_map(|branch| Some((branch.target.filter(|&target| target < branch.address)?, branch.address)));
        let (start, end) = spans.min_by_key(|&(start, end)| (start, std::cmp::Reverse(end)))?;

        let (mut body, mut next_address) = (Self { pipelines: Vec::new() }, start);
        for instruction in kernel.iter().take_while(|instruction| instruction.address <= end) {
            if instruction.address >= next_address {
                body.pipelines.push(Pipeline::from_opcode(instruction.opcode));
                next_address = instruction.target.filter(|&target| target <= end).unwrap_or(next_address);
            }
        }
        Some(body)
    }

    fn count(&self, pipeline: Pipeline) -> f64 {
        self.pipelines.iter().filter(|&&other| other == pipeline).count() as f64
    }

    /// The slots of one iteration: a smooth maximum over the issue port and the pipelines, since none overlap perfectly.
    fn estimate_slots(&self) -> f64 {
        // These constants were fitted to the published H100 timings.
        const NORM: f64 = 8.0;
        const EXTRA_ISSUE_SLOTS: [(Pipeline, f64); 3] =
            [(Pipeline::F64, 1.0), (Pipeline::Sfu, 0.5), (Pipeline::Alu, 0.2)];
        let extra_slots: f64 = EXTRA_ISSUE_SLOTS.iter().map(|&(pipeline, slots)| self.count(pipeline) * slots).sum();
        let issue_slots = self.pipelines.len() as f64 + extra_slots;
        let busy_slots = [Pipeline::HeavyFma, Pipeline::Alu, Pipeline::Sfu]
            .map(|pipeline| self.count(pipeline) * pipeline.get_occupancy());
        busy_slots.iter().chain([&issue_slots]).map(|slots| slots.powf(NORM)).sum::<f64>().powf(NORM.recip())
    }
}

pub(super) struct CostModel {
    toolchain: Toolchain,
}

impl CostModel {
    pub fn new(tools: &Tools) -> Result<Self> {
        Ok(Self { toolchain: tools.toolchain(None, EmulatorBackend::ARCH)? })
    }

    /// The loop of each kernel and its call count. `None` for a kernel that does not compile.
    fn find_loops(&self, kernels: &[(&Problem, Path)]) -> Result<Vec<Option<(LoopBody, f64)>>> {
        let nvdisasm =
            disassembly::find_disassembler().ok_or_else(|| error!(Toolchain, "the cost model needs nvdisasm"))?;
        let build = |(problem, path): &(&Problem, Path)| {
            let built = path.build(problem, &self.toolchain, Purpose::Timed).ok()?;
            Some((built.timing_loops?, f64::from(built.calls_per_iteration)))
        };
        let builds: Vec<_> = kernels.par_iter().map(build).collect();
        let cubins: Vec<&[u8]> = builds.iter().flatten().map(|(code, _)| &code.cubin[..]).collect();
        let mut texts = emulator::disassemble(&nvdisasm, &cubins)?.into_iter();
        Ok(builds
            .iter()
            .map(|build| build.as_ref().and_then(|(_, calls)| Some((LoopBody::find(&texts.next()?)?, *calls))))
            .collect())
    }

    /// The estimated slots of one call of each path, with the timing loop's own. `None` for a path that does not compile.
    pub fn estimate_slots(&self, problem: &Problem, paths: &[Path]) -> Result<Vec<Option<f64>>> {
        let kernels: Vec<_> = paths.iter().map(|path| (problem, path.clone())).collect();
        Ok(self
            .find_loops(&kernels)?
            .iter()
            .map(|found| found.as_ref().map(|(body, calls)| body.estimate_slots() / calls))
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forward_branch_skips_rare_code() {
        let lines = [
            "CS2R R2, SR_GLOBALTIMERLO",
            "MUFU.EX2 R0, R0",
            "@!P0 BRA 0x40",
            "DFMA R4, R4, R4, R4",
            "FADD R0, R0, 1",
            "@P1 BRA 0x10",
            "EXIT",
            "BRA 0x70",
        ];
        let text: String =
            lines.iter().enumerate().map(|(index, line)| format!("/*{:x}*/ {line};\n", 16 * index)).collect();
        let body = LoopBody::find(&text).unwrap();
        assert_eq!(body.pipelines, [Pipeline::Sfu, Pipeline::Control, Pipeline::Fma, Pipeline::Control]);
    }

    mod long {
        use super::*;
        use crate::{paths::Builtin, results::Run};

        #[test]
        #[ignore = "long; .ci/run runs it"]
        fn estimates_match_the_published_timings() {
            let run = Run::load(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("reports/h100")).unwrap();
            let is_selected = |path: &str| ["precise", "fast"].contains(&path);
            let rows: Vec<_> = run
                .rows
                .iter()
                .filter(|row| {
                    is_selected(&row.path)
                        && row.has_standard_result()
                        && crate::approximation::supports_dtype(row.dtype)
                        && row.timing.compute_per_sm_clock.is_some()
                })
                .collect();
            let problems: Vec<Problem> = rows.iter().map(|row| Problem::named(&row.op, row.dtype).unwrap()).collect();
            let get_path = |name: &str| Path::from(if name == "fast" { Builtin::Fast } else { Builtin::Precise });
            let kernels: Vec<_> =
                problems.iter().zip(&rows).map(|(problem, row)| (problem, get_path(&row.path))).collect();
            let loops = CostModel::new(&Tools::default()).unwrap().find_loops(&kernels).unwrap();
            let mut ratios = Vec::new();
            for (row, (body, calls)) in rows.iter().zip(loops.into_iter().map(Option::unwrap)) {
                let (estimated, measured) =
                    (body.estimate_slots() / calls, 128.0 / row.timing.compute_per_sm_clock.unwrap());
                println!("{}: {estimated:.2} slots for {measured:.2} measured", row.label());
                // A kernel with a branch has at least one control instruction in each call.
                ratios.extend((body.count(Pipeline::Control) < calls).then_some(estimated / measured));
            }
            let accurate_count = ratios.iter().filter(|ratio| (*ratio - 1.0).abs() <= 0.15).count();
            println!("{accurate_count} of {} straight-line kernels are within 15%", ratios.len());
            assert!(
                ratios.len() > 80 && accurate_count * 10 >= ratios.len() * 9,
                "{accurate_count} of {}",
                ratios.len()
            );
        }
    }
}
