//! Maps the indices of one input family to inputs.

use std::{ops::Range, sync::Arc};

use super::{Family, Plan};
use crate::number::Input;

/// A contiguous index range of one input family.
#[derive(Clone, Debug)]
pub struct InputPart {
    pub family: Family,
    pub origin: InputOrigin,
    pub indices: Range<u64>,
}

#[derive(Clone, Debug)]
pub enum InputOrigin {
    Plan(Box<Plan>),
    /// Input i is input `first` + `step` × i of the plan.
    Strided {
        plan: Box<Plan>,
        first: u64,
        step: u64,
    },
    /// Codes in row-major order, with `arity` codes per input.
    List {
        codes: Arc<Vec<u64>>,
        arity: usize,
    },
    /// Input i is input i % `each` of plan i / `each`.
    Plans {
        plans: Arc<Vec<Plan>>,
        inputs_per_plan: u64,
    },
}

impl InputPart {
    pub fn from_list(family: Family, inputs: &[Input], arity: usize) -> Self {
        let codes = Arc::new(inputs.iter().flat_map(|input| &input[..arity]).copied().collect());
        Self { family, origin: InputOrigin::List { codes, arity }, indices: 0..inputs.len() as u64 }
    }

    pub fn from_plan(plan: Plan, indices: Range<u64>) -> Self {
        Self { family: plan.family(), origin: InputOrigin::Plan(Box::new(plan)), indices }
    }

    pub fn count(&self) -> u64 {
        self.indices.end - self.indices.start
    }

    pub fn get_input(&self, index: u64) -> Input {
        match &self.origin {
            InputOrigin::Plan(plan) => plan.get_input(index),
            InputOrigin::List { codes, arity } => {
                std::array::from_fn(
                    |argument| if argument < *arity { codes[index as usize * arity + argument] } else { 0 },
                )
            }
            InputOrigin::Strided { plan, first, step } => plan.get_input(first + step * index),
            InputOrigin::Plans { plans, inputs_per_plan: each } => {
                plans[(index / each) as usize].get_input(index % each)
            }
        }
    }
}
