//! Collects the operations of each instruction, and assigns rows of the register file.
//!
//! Every operation first writes a temporary. At the end of an instruction, unused operations are dropped, and the
//! others write their destination directly where no later operation reads its old value.

use std::collections::HashMap;

use super::statement::Register;
use crate::emulator::{
    batch::Batch,
    error::Fault,
    lanes::{FIXED_ROW_COUNT, Inputs, Output, OutputRows, Row, Source, WarpRange, ZERO_ROW},
    program::{Operation, OperationFunction},
    registers::{ActiveThreads, RegisterFile},
};
use crate::util::simd::run_vectorized;

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
enum RowOwner {
    Register(Register),
    Temporary(usize),
}

struct PendingOperation {
    function: Box<OperationFunction>,
    inputs: Vec<Source>,
    output_rows: Vec<Row>,
    accesses_memory: bool,
}

impl PendingOperation {
    fn reads_row(&self, row: Row) -> bool {
        self.inputs.iter().any(|input| input.row == row)
    }
}

#[derive(Default)]
pub struct Emitter {
    rows: HashMap<RowOwner, Row>,
    temporary_count: usize,
    operations: Vec<PendingOperation>,
    /// The destinations of the instruction, which all change after its last read.
    writes: Vec<(Row, Source)>,
    written_predicates: u16,
}

impl Emitter {
    pub fn get_row_count(&self) -> usize {
        usize::from(FIXED_ROW_COUNT) + self.rows.len()
    }

    fn assign_row(&mut self, owner: RowOwner) -> Row {
        let next_row = self.get_row_count() as Row;
        *self.rows.entry(owner).or_insert(next_row)
    }

    pub fn read_register(&mut self, register: Register) -> Source {
        match register.number {
            Some(_) => Source::from_row(self.assign_row(RowOwner::Register(register))),
            None if register.is_predicate() => Source::TRUE,
            None => Source::ZERO,
        }
    }

    pub fn write_register(&mut self, register: Register, value: Source) {
        if register.number.is_some() {
            self.written_predicates |= register.get_predicate_index().map_or(0, |index| 1 << index);
            let row = self.assign_row(RowOwner::Register(register));
            self.write_row(row, value);
        }
    }

    pub fn write_row(&mut self, row: Row, value: Source) {
        self.writes.push((row, value));
    }

    /// Adds an operation that reads `inputs`, and returns its outputs. One that accesses memory is never dropped.
    pub fn add_operation(
        &mut self,
        inputs: Vec<Source>,
        output_count: usize,
        accesses_memory: bool,
        function: impl Fn(&mut Batch, &ActiveThreads, OutputRows) -> Result<(), Fault> + Send + Sync + 'static,
    ) -> Vec<Source> {
        let temporaries = self.temporary_count..self.temporary_count + output_count;
        self.temporary_count = temporaries.end;
        let output_rows: Vec<Row> = temporaries.map(|index| self.assign_row(RowOwner::Temporary(index))).collect();
        let outputs = output_rows.iter().copied().map(Source::from_row).collect();
        self.operations.push(PendingOperation { function: Box::new(function), inputs, output_rows, accesses_memory });
        outputs
    }

    /// Applies `function` to each lane. If all inputs are constants, the result is one too.
    pub fn compute<I: Inputs, O: Output>(
        &mut self,
        inputs: I,
        function: impl Fn(I::Value) -> O + Copy + Send + Sync + 'static,
    ) -> O::Operand {
        if inputs.list_sources().iter().all(|source| source.get_constant().is_some()) {
            let words =
                function(inputs.read(&RegisterFile::new(1, 1, Vec::new()), WarpRange { first: 0, count: 1 })(0))
                    .into_words();
            return O::make_operand(&words.map(Source::from_constant));
        }
        O::make_operand(&self.add_lane_operation(inputs, function))
    }

    fn add_lane_operation<I: Inputs, O: Output>(
        &mut self,
        inputs: I,
        function: impl Fn(I::Value) -> O + Copy + Send + Sync + 'static,
    ) -> Vec<Source> {
        self.add_operation(inputs.list_sources(), O::WORD_COUNT, false, move |batch, active, output_rows| {
            run_vectorized(
                #[inline(always)]
                || batch.registers.map_lanes(active, inputs, output_rows, function),
            );
            Ok(())
        })
    }

    fn add_copy(&mut self, value: Source) -> Source {
        self.add_lane_operation(value, |value| value)[0]
    }

    /// Returns the instruction's operations, and a bit for each predicate that they write.
    pub fn finish_instruction(&mut self) -> (Vec<Operation>, u16) {
        let mut writes = std::mem::take(&mut self.writes);
        for index in (0..self.operations.len()).rev() {
            let is_used = |&row: &Row| {
                writes.iter().any(|(_, value)| value.row == row)
                    || self.operations.iter().any(|other| other.reads_row(row))
            };
            if !self.operations[index].accesses_memory && !self.operations[index].output_rows.iter().any(is_used) {
                self.operations.remove(index);
            }
        }
        while let Some((row, value)) = writes.pop() {
            // The remaining writes must read the old value of `row`.
            for (_, other) in writes.iter_mut().filter(|(_, other)| other.row == row) {
                *other = self.add_copy(*other);
            }
            let is_shared = writes.iter().any(|(_, other)| other.row == value.row);
            if is_shared || !self.redirect_output(value, row) {
                let copy = self.add_copy(value);
                self.redirect_output(copy, row);
            }
        }
        self.temporary_count = 0;
        let operations = self.operations.drain(..).map(|PendingOperation { function, output_rows, .. }| Operation {
            function,
            output_rows: std::array::from_fn(|index| output_rows.get(index).copied().unwrap_or(ZERO_ROW)),
        });
        (operations.collect(), std::mem::take(&mut self.written_predicates))
    }

    /// Makes the operation that produces `value` write `row` instead, unless a later operation reads either of them.
    fn redirect_output(&mut self, value: Source, row: Row) -> bool {
        for operation in self.operations.iter_mut().rev() {
            if let Some(output) = operation.output_rows.iter_mut().find(|output| Source::from_row(**output) == value) {
                *output = row;
                return true;
            }
            if operation.reads_row(row) || operation.reads_row(value.row) {
                break;
            }
        }
        false
    }
}
