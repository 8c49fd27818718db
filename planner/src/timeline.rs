//! The memory that each pass holds by itself, whatever the plan.

use crate::graph::{Fusion, Graph, Op};

/// How a tensor is read in one pass. Times are indices of the pass's operations.
#[derive(Clone, Copy)]
pub struct Reads {
    pub first: u32,
    /// The last read. A reader that is fused into a later operation reads at that one's time.
    pub last: u32,
    /// Whether some reader needs it in memory.
    pub is_opaque: bool,
}

impl Reads {
    pub const NONE: Self = Self { first: u32::MAX, last: 0, is_opaque: false };

    pub fn are_any(self) -> bool {
        self.first != u32::MAX
    }
}

/// One operation's effect on the bytes that are held.
#[derive(Clone, Copy, Default)]
pub struct Step {
    /// The increase while it runs.
    pub rise: i64,
    /// The change once it has run.
    pub net: i64,
    /// The part of `rise` that could go in place of a saved tensor.
    pub in_place: i64,
}

impl Step {
    /// A fused kernel writes over the inputs that it is the last to read.
    pub fn new(fusion: Fusion, made: i64, freed: i64, scratch: i64) -> Self {
        let reusable = if fusion == Fusion::Pointwise { made } else { 0 };
        let reused = reusable.min(freed);
        Self { rise: made - reused + scratch, net: made - freed, in_place: reusable - reused }
    }
}

pub struct Timeline {
    pub steps: Vec<Step>,
    pub reads: Vec<Reads>,
    /// For each tensor that this pass makes, the time from which it is free unless it is saved.
    pub ends: Vec<u32>,
}

/// Whether the inputs are at most 9/8 of the outputs, so that fusing it holds little more memory.
pub fn is_narrow(graph: &Graph, op: &Op) -> bool {
    8 * graph.bytes(&op.inputs) <= 9 * graph.bytes(&op.outputs)
}

impl Timeline {
    pub fn new(graph: &Graph, ops: &[Op]) -> Self {
        let count = graph.tensors.len();
        let (mut reads, mut ends) = (vec![Reads::NONE; count], vec![0; count]);
        let (mut made, mut freed) = (vec![None; ops.len()], vec![0; ops.len()]);
        let is_result = |tensor: &u32| graph.tensors[*tensor as usize].is_result;
        for (time, op) in (0..ops.len() as u32).zip(ops).rev() {
            let is_read = |tensor: &u32| reads[*tensor as usize].are_any();
            op.outputs.iter().for_each(|&tensor| ends[tensor as usize] = time);
            if !op.outputs.is_empty()
                && !op.outputs.iter().any(|tensor| is_read(tensor) || is_result(tensor))
            {
                continue;
            }
            let fused_until = match (op.fusion, &op.outputs[..]) {
                (Fusion::Pointwise, [only]) if !is_result(only) => Some(reads[*only as usize])
                    .filter(|reads| {
                        !reads.is_opaque
                            && (reads.first >= reads.last
                                || is_narrow(graph, op)
                                || reads.last - reads.first < NEAR)
                    }),
                _ => None,
            };
            if fused_until.is_none() {
                made[time as usize] = Some(graph.bytes(&op.outputs));
                for &tensor in op.outputs.iter().filter(|tensor| !is_result(tensor)) {
                    let last = reads[tensor as usize].last.max(time);
                    freed[last as usize] += graph.bytes(&[tensor]);
                    ends[tensor as usize] = last + 1;
                }
            }
            for &tensor in &op.inputs {
                let Reads { last, is_opaque, .. } = reads[tensor as usize];
                let last = last.max(fused_until.map_or(time, |reads| reads.last));
                reads[tensor as usize] = Reads {
                    first: time,
                    last,
                    is_opaque: is_opaque || op.fusion == Fusion::Opaque,
                };
            }
        }
        let step = |((op, made), freed): ((&Op, Option<i64>), i64)| {
            made.map_or(Step::default(), |made| {
                Step::new(op.fusion, made, freed, op.scratch as i64)
            })
        };
        Self { steps: ops.iter().zip(made).zip(freed).map(step).collect(), reads, ends }
    }
}

/// Readers fewer than this many operations apart are assumed to be fused into one kernel.
const NEAR: u32 = 8;
