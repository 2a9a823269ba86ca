//! Runs a batch: splits its threads into groups at divergent branches, and merges the groups again.
//!
//! The running group is the one that is deepest in calls, and then earliest in the code, so that the others wait for
//! it to catch up. A group that waits at a barrier is released only when no group can run.

use std::{array, cmp::Reverse};

use super::{
    batch::Batch,
    error::Fault,
    lanes::{BARRIER_ROW, Inputs, Lanes, MAX_WARPS, Masks, Source, WARP_SIZE, collect_mask},
    program::{
        Barrier, CONVERGENCE_BARRIER_COUNT, Control, Guard, INSTRUCTION_BYTES, PREDICATE_COUNT, Program, Reduction,
    },
    registers::ActiveThreads,
};
use crate::util::simd::run_vectorized;

/// The most instructions on a thread's path. Threads that reconverge continue from the largest of their counts.
pub const STEP_LIMIT: u64 = 1 << 23;
const STEPS_PER_CANCELLATION_CHECK: u64 = 1 << 14;
const NO_THREADS: Masks = [0; MAX_WARPS];

pub enum Interruption {
    Fault { instruction_index: usize, fault: Fault },
    Cancelled,
}

/// Threads that are at the same instruction.
#[derive(Clone, Copy)]
struct Group {
    threads: Masks,
    /// The index of the next instruction, or of the barrier instruction while the group waits.
    index: usize,
    call_depth: i32,
    barrier: Option<Barrier>,
    step_count: u64,
}

impl Group {
    /// The group with the least key runs first.
    fn get_order_key(&self) -> (bool, Reverse<i32>, usize) {
        (self.barrier.is_some(), Reverse(self.call_depth), self.index)
    }

    fn make_fault(&self, fault: Fault) -> Interruption {
        Interruption::Fault { instruction_index: self.index, fault }
    }
}

fn intersect(a: &Masks, b: &Masks) -> Masks {
    array::from_fn(|warp| a[warp] & b[warp])
}

fn subtract(a: &Masks, b: &Masks) -> Masks {
    array::from_fn(|warp| a[warp] & !b[warp])
}

fn unite(a: &Masks, b: &Masks) -> Masks {
    array::from_fn(|warp| a[warp] | b[warp])
}

fn is_empty(masks: &Masks) -> bool {
    masks.iter().fold(0, |union, mask| union | mask) == 0
}

struct Scheduler<'a, 'b> {
    program: &'a Program,
    batch: &'a mut Batch<'b>,
    /// The groups other than the running one, in decreasing order of their keys.
    pending: Vec<Group>,
    /// The threads that each convergence barrier waits for.
    convergence_members: [Masks; CONVERGENCE_BARRIER_COUNT],
    /// The predicates as bit masks, for those whose bit is set in `cached_predicates`.
    predicate_masks: [Masks; PREDICATE_COUNT],
    cached_predicates: u16,
    total_step_count: u64,
}

/// Runs until every thread of `batch` has exited.
pub fn run_batch(program: &Program, batch: &mut Batch, is_cancelled: &dyn Fn() -> bool) -> Result<(), Interruption> {
    let mut next = Some(Group { threads: batch.live_threads, index: 0, call_depth: 0, barrier: None, step_count: 0 });
    let mut scheduler = Scheduler {
        program,
        batch,
        pending: Vec::new(),
        convergence_members: [NO_THREADS; _],
        predicate_masks: [NO_THREADS; _],
        cached_predicates: 0,
        total_step_count: 0,
    };
    while let Some(group) = next {
        run_vectorized(
            #[inline(always)]
            || scheduler.run_group(group, is_cancelled),
        )?;
        if scheduler.pending.last().is_some_and(|group| group.barrier.is_some()) {
            scheduler.release_barrier()?;
        }
        next = scheduler.pending.pop();
    }
    Ok(())
}

impl Scheduler<'_, '_> {
    /// Runs `group` until it branches, waits, exits or reaches another group.
    #[inline(always)]
    fn run_group(&mut self, mut group: Group, is_cancelled: &dyn Fn() -> bool) -> Result<(), Interruption> {
        let mut unguarded = ActiveThreads::new(group.threads, &self.batch.live_threads);
        loop {
            if self.total_step_count.is_multiple_of(STEPS_PER_CANCELLATION_CHECK) && is_cancelled() {
                return Err(Interruption::Cancelled);
            }
            self.total_step_count += 1;
            group.step_count += 1;
            if group.step_count > STEP_LIMIT {
                return Err(group.make_fault(Fault::StepLimit(STEP_LIMIT)));
            }
            let instruction = &self.program.instructions[group.index];
            let guarded;
            let active = if instruction.guards.is_empty() {
                &unguarded
            } else {
                guarded =
                    ActiveThreads::new(self.apply_guards(group.threads, &instruction.guards), &self.batch.live_threads);
                &guarded
            };
            if active.warps != 0 {
                for operation in &instruction.operations {
                    (operation.function)(self.batch, active, operation.output_rows)
                        .map_err(|fault| group.make_fault(fault))?;
                }
                self.cached_predicates &= !instruction.written_predicates;
                if !matches!(instruction.control, Control::Continue) {
                    let departed =
                        self.transfer_control(instruction.control, Group { threads: active.masks, ..group })?;
                    group.threads = subtract(&group.threads, &departed);
                    unguarded = ActiveThreads::new(group.threads, &self.batch.live_threads);
                    if unguarded.warps == 0 {
                        return Ok(());
                    }
                }
            }
            group.index = self.get_successor(&group)?;
            if self.pending.last().is_some_and(|other| other.get_order_key() <= group.get_order_key()) {
                self.enqueue(group);
                return Ok(());
            }
        }
    }

    fn get_successor(&self, group: &Group) -> Result<usize, Interruption> {
        self.find_instruction(((group.index + 1) * INSTRUCTION_BYTES) as u64, group)
    }

    fn find_instruction(&self, offset: u64, group: &Group) -> Result<usize, Interruption> {
        let index = offset as usize / INSTRUCTION_BYTES;
        let is_valid = offset.is_multiple_of(INSTRUCTION_BYTES as u64) && index < self.program.instructions.len();
        if is_valid { Ok(index) } else { Err(group.make_fault(Fault::InvalidBranchTarget(offset))) }
    }

    #[inline(always)]
    fn apply_guards(&mut self, mut threads: Masks, guards: &[Guard]) -> Masks {
        for guard in guards {
            let masks = &mut self.predicate_masks[guard.predicate];
            if self.cached_predicates & 1 << guard.predicate == 0 {
                self.cached_predicates |= 1 << guard.predicate;
                *masks = find_threads(self.batch, &self.batch.live_threads, Source::from_row(guard.row), u32::MAX);
            }
            threads = if guard.is_negated { subtract(&threads, masks) } else { intersect(&threads, masks) };
        }
        threads
    }

    /// Applies `control` to the threads of `active`, and returns those that do not continue with the next instruction.
    fn transfer_control(&mut self, control: Control, active: Group) -> Result<Masks, Interruption> {
        match control {
            Control::Continue => return Ok(NO_THREADS),
            Control::Branch { target, depth_change } => {
                self.enqueue(Group { index: target, call_depth: active.call_depth + depth_change, ..active });
            }
            Control::IndirectBranch { offset, base, depth_change } => {
                let mut remaining = active.threads;
                while let Some(warp) = remaining.iter().position(|&mask| mask != 0) {
                    let value =
                        self.batch.registers.read_warp(offset, warp).0[remaining[warp].trailing_zeros() as usize];
                    let index = self.find_instruction((base + i64::from(value as i32)) as u64, &active)?;
                    let threads = find_threads(self.batch, &remaining, offset, value);
                    self.enqueue(Group { threads, index, call_depth: active.call_depth + depth_change, ..active });
                    remaining = subtract(&remaining, &threads);
                }
            }
            Control::BranchIfDivergent { members, target } => {
                let is_divergent = |warp| self.get_members(members, &active, warp) & !active.threads[warp] != 0;
                let threads = array::from_fn(|warp| if is_divergent(warp) { active.threads[warp] } else { 0 });
                self.enqueue(Group { threads, index: target, ..active });
                return Ok(threads);
            }
            Control::JoinConvergence(barrier) => {
                self.join_convergence(barrier, &active.threads);
                return Ok(NO_THREADS);
            }
            Control::LeaveConvergence(barrier) => {
                self.leave_convergence(barrier, &active.threads);
                return Ok(NO_THREADS);
            }
            Control::SaveConvergence { barrier, row } => {
                for (warp, row) in (0..self.batch.warp_count).filter_map(|warp| Some((warp, row?))) {
                    let members = self.convergence_members[barrier][warp];
                    let saved = Lanes(array::from_fn(|lane| (members >> lane & 1).wrapping_neg()));
                    self.batch.registers.get_row_mut(row)[warp].assign(&saved, active.threads[warp]);
                }
                self.leave_convergence(barrier, &active.threads);
                return Ok(NO_THREADS);
            }
            Control::RestoreConvergence { barrier, saved } => {
                self.leave_convergence(barrier, &active.threads);
                self.join_convergence(barrier, &find_threads(self.batch, &active.threads, saved, u32::MAX));
                return Ok(NO_THREADS);
            }
            Control::Wait(barrier) => self.enqueue(Group { barrier: Some(barrier), ..active }),
            Control::Exit => self.batch.live_threads = subtract(&self.batch.live_threads, &active.threads),
            Control::Trap => return Err(active.make_fault(Fault::Trap)),
        }
        Ok(active.threads)
    }

    fn join_convergence(&mut self, barrier: usize, threads: &Masks) {
        self.convergence_members[barrier] = unite(&self.convergence_members[barrier], threads);
    }

    fn leave_convergence(&mut self, barrier: usize, threads: &Masks) {
        self.convergence_members[barrier] = subtract(&self.convergence_members[barrier], threads);
    }

    fn enqueue(&mut self, group: Group) {
        if is_empty(&group.threads) {
            return;
        }
        match self.pending.binary_search_by(|other| group.get_order_key().cmp(&other.get_order_key())) {
            Ok(position) => {
                let other = &mut self.pending[position];
                other.threads = unite(&other.threads, &group.threads);
                other.step_count = other.step_count.max(group.step_count);
            }
            Err(position) => self.pending.insert(position, group),
        }
    }

    /// The live threads in the member mask of the first thread that `group` has in `warp`.
    fn get_members(&self, members: Source, group: &Group, warp: usize) -> u32 {
        let first_lane = group.threads[warp].lowest_one();
        first_lane.map_or(0, |lane| {
            self.batch.registers.read_warp(members, warp).0[lane as usize] & self.batch.live_threads[warp]
        })
    }

    /// Lets some threads pass their barrier, when all groups are waiting.
    fn release_barrier(&mut self) -> Result<(), Interruption> {
        // A convergence barrier yields if its members cannot arrive, as it does on a GPU.
        let is_released =
            self.release_convergence(true)? || self.release_warps()? || self.release_convergence(false)?;
        if is_released { Ok(()) } else { self.release_blocks() }
    }

    /// Moves `threads` from the waiting group at `position` to the instruction after its barrier.
    fn release_threads(&mut self, position: usize, threads: Masks) -> Result<(), Interruption> {
        let group = self.pending[position];
        self.pending[position].threads = subtract(&group.threads, &threads);
        if group.threads == threads {
            self.pending.remove(position);
        }
        self.enqueue(Group { threads, index: self.get_successor(&group)?, barrier: None, ..group });
        Ok(())
    }

    fn release_convergence(&mut self, requires_all_members: bool) -> Result<bool, Interruption> {
        for (position, group) in self.pending.iter().enumerate().rev() {
            let Some(Barrier::Convergence(barrier)) = group.barrier else { continue };
            // A callee may reuse the caller's barrier, so any deeper group may be a member.
            let is_awaited = |other: &Group| {
                let has_members = !is_empty(&intersect(&other.threads, &self.convergence_members[barrier]));
                other.call_depth > group.call_depth
                    || (other.call_depth == group.call_depth && other.index != group.index && has_members)
            };
            if !requires_all_members || !self.pending.iter().any(is_awaited) {
                let threads = group.threads;
                self.leave_convergence(barrier, &threads);
                return self.release_threads(position, threads).map(|()| true);
            }
        }
        Ok(false)
    }

    /// Releases one complete set of members in each warp that has one. Sets with other masks run separately.
    fn release_warps(&mut self) -> Result<bool, Interruption> {
        let waiting = self.pending.iter().filter_map(|group| match group.barrier {
            Some(Barrier::Warp { members, is_collective }) => Some((group, members, is_collective)),
            _ => None,
        });
        let mut released = NO_THREADS;
        for (group, members, is_collective) in waiting.clone() {
            for warp in 0..self.batch.warp_count {
                let mut candidates = if released[warp] == 0 { group.threads[warp] } else { 0 };
                while let Some(lane) = candidates.lowest_one() {
                    let member_mask = self.batch.registers.read_warp(members, warp).0[lane as usize];
                    let arrived = waiting.clone().fold(0, |arrived, (other, members, _)| {
                        let masks = self.batch.registers.read_warp(members, warp);
                        arrived | other.threads[warp] & collect_mask(|lane| masks.0[lane] == member_mask)
                    });
                    candidates &= !arrived;
                    if member_mask & self.batch.live_threads[warp] & !arrived == 0 {
                        if is_collective && arrived & !group.threads[warp] != 0 {
                            return Err(group.make_fault(Fault::DivergentCollective));
                        }
                        (released[warp], candidates) = (arrived, 0);
                    }
                }
            }
        }
        self.release_all(&released)?;
        Ok(!is_empty(&released))
    }

    fn release_all(&mut self, threads: &Masks) -> Result<(), Interruption> {
        let is_selected = |group: &Group| group.barrier.is_some() && !is_empty(&intersect(&group.threads, threads));
        while let Some(position) = self.pending.iter().position(is_selected) {
            self.release_threads(position, intersect(&self.pending[position].threads, threads))?;
        }
        Ok(())
    }

    /// Releases all threads. Those of each block must be at one block barrier.
    fn release_blocks(&mut self) -> Result<(), Interruption> {
        let (live_threads, warps_per_block) = (self.batch.live_threads, self.batch.context.warps_per_block);
        for first_warp in (0..self.batch.warp_count).step_by(warps_per_block) {
            let warps = first_warp..first_warp + warps_per_block;
            let mut groups =
                self.pending.iter().filter(|group| group.threads[warps.clone()].iter().any(|&mask| mask != 0));
            let Some(first) = groups.next() else { continue };
            let reduction = match first.barrier {
                Some(Barrier::Block { reduction, .. }) if groups.all(|other| other.barrier == first.barrier) => {
                    reduction
                }
                _ => return Err(first.make_fault(Fault::Deadlock)),
            };
            let Some(reduction) = reduction else { continue };
            let votes = find_threads(self.batch, &live_threads, Source::from_row(BARRIER_ROW), u32::MAX);
            let count_threads = |masks: &Masks| masks[warps.clone()].iter().map(|mask| mask.count_ones()).sum::<u32>();
            let result = match reduction {
                Reduction::Count => count_threads(&votes),
                Reduction::All => u32::from(count_threads(&votes) == count_threads(&live_threads)).wrapping_neg(),
                Reduction::Any => u32::from(count_threads(&votes) != 0).wrapping_neg(),
            };
            for warp in warps {
                self.batch.registers.get_row_mut(BARRIER_ROW)[warp] = Lanes([result; WARP_SIZE]);
            }
        }
        self.release_all(&live_threads)
    }
}

/// The subset of `threads` in which `source` equals `value`.
fn find_threads(batch: &Batch, threads: &Masks, source: Source, value: u32) -> Masks {
    if source.is_uniform(&batch.registers) {
        return if batch.registers.read_warp(source, 0).0[0] == value { *threads } else { NO_THREADS };
    }
    let mut found = NO_THREADS;
    run_vectorized(
        #[inline(always)]
        || {
            for warp in 0..batch.warp_count {
                let values = batch.registers.read_warp(source, warp);
                found[warp] = threads[warp] & collect_mask(|lane| values.0[lane] == value);
            }
        },
    );
    found
}
