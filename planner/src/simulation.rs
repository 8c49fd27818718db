//! Simulates a step's memory under one plan. All that no plan affects is computed once.

use crate::graph::{Fusion, Graph, Policy};
use crate::timeline::{Step, Timeline, is_narrow};

/// What becomes of a forward tensor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Unneeded,
    Saved,
    Recomputed,
}

#[derive(Clone, Copy)]
pub struct Score {
    pub peak: u64,
    /// A smooth upper bound on the peak. It falls when a near-peak does, which guides the search.
    pub soft_peak: f64,
    pub flops: u64,
    pub cost: u64,
}

/// A time in the backward pass. High half: a backward operation. Low half: a forward operation that
/// is recomputed just before it, or [`ITSELF`].
type Moment = u64;
/// The low half of a [`Moment`] at which the backward operation itself runs.
const ITSELF: u32 = u32::MAX;

fn moment(slot: u32, op: u32) -> Moment {
    u64::from(slot) << 32 | u64::from(op)
}

#[derive(Clone, Copy)]
struct Need {
    last: Moment,
    first: u32,
    is_opaque: bool,
}

/// What is recomputed before one backward operation.
#[derive(Clone, Copy, Default)]
struct Slot {
    recomputed: Step,
    /// The bytes of forward tensors that the operation is the last to read.
    freed: i64,
}

/// A forward operation whose tensors are in one shared array, for locality.
struct Packed {
    /// Where its inputs and its outputs start in `edges`, and where those end.
    edges: [usize; 3],
    fusion: Fusion,
    is_narrow: bool,
    scratch: i64,
    flops: u64,
    cost: u64,
}

pub struct Simulator<'g> {
    graph: &'g Graph,
    ops: Vec<Packed>,
    edges: Vec<u32>,
    forward: Timeline,
    backward: Vec<Step>,
    direct_needs: Vec<Need>,
    pub fates: Vec<Fate>,
    needs: Vec<Need>,
    slots: Vec<Slot>,
    /// For each forward operation, the bytes that are held from then on only because of saving.
    kept_from: Vec<i64>,
    /// Each recomputed operation, last first, with its slot and the bytes that it makes.
    recomputed: Vec<(u32, u32, i64)>,
    freed_after: Vec<i64>,
    /// Brings the soft peak's powers into a float's range.
    scale: f64,
}

/// The soft peak is the 32-norm of memory over time, and five squarings give a 32nd power.
const SQUARINGS: i32 = 5;

impl<'g> Simulator<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let (backward, mut edges) = (Timeline::new(graph, &graph.backward), Vec::new());
        let ops = Vec::from_iter(graph.forward.iter().map(|op| {
            let start = edges.len();
            edges.extend(op.inputs.iter().chain(&op.outputs));
            let edges = [start, start + op.inputs.len(), edges.len()];
            Packed {
                edges,
                fusion: op.fusion,
                is_narrow: is_narrow(graph, op),
                scratch: op.scratch as i64,
                flops: op.flops,
                cost: op.cost,
            }
        }));
        let made = graph
            .forward
            .iter()
            .flat_map(|op| &op.outputs)
            .max()
            .map_or(0, |&last| last as usize + 1);
        let need = |reads: &crate::timeline::Reads| Need {
            first: reads.first,
            last: if reads.are_any() { moment(reads.last, ITSELF) } else { 0 },
            is_opaque: reads.is_opaque,
        };
        let direct_needs = Vec::from_iter(backward.reads[..made].iter().map(need));
        Self {
            graph,
            edges,
            forward: Timeline::new(graph, &graph.forward),
            fates: vec![Fate::Unneeded; made],
            needs: direct_needs.clone(),
            direct_needs,
            slots: vec![Slot::default(); backward.steps.len()],
            backward: backward.steps,
            kept_from: vec![0; ops.len() + 1],
            recomputed: Vec::new(),
            freed_after: vec![0; ops.len()],
            scale: 1.0 / graph.tensors.iter().map(|tensor| tensor.bytes).fold(1, u64::max) as f64,
            ops,
        }
    }

    /// The cost of one [`Self::run`], in simulator steps.
    pub fn work(&self) -> u64 {
        (3 * self.edges.len() + 2 * self.ops.len() + self.slots.len() + 50) as u64
    }

    /// Scores the plan that saves each needed `Policy::Free` tensor for which `keeps` is true.
    pub fn run(&mut self, keeps: &[bool]) -> Score {
        let (flops, cost) = self.trace_needs(keeps);
        for &(op, slot, made) in self.recomputed.iter().rev() {
            let Packed { fusion, scratch, .. } = self.ops[op as usize];
            let step = Step::new(
                fusion,
                made,
                std::mem::take(&mut self.freed_after[op as usize]),
                scratch,
            );
            let so_far = &mut self.slots[slot as usize].recomputed;
            so_far.rise = so_far.rise.max(so_far.net + step.rise);
            so_far.net += step.net;
        }
        let (mut held, mut peak, mut powers, scale) = (0, 0, 0.0, self.scale);
        let mut reach = |bytes: i64| {
            peak = bytes.max(peak);
            powers += (0..SQUARINGS).fold(bytes as f64 * scale, |power, _| power * power);
        };
        for (step, kept) in self.forward.steps.iter().zip(&mut self.kept_from) {
            held += std::mem::take(kept);
            reach(held + step.rise);
            held += step.net;
        }
        held += std::mem::take(&mut self.kept_from[self.ops.len()]);
        for (step, slot) in self.backward.iter().zip(&mut self.slots) {
            let Slot { recomputed, freed } = std::mem::take(slot);
            let rise = step.rise - if freed >= step.in_place { step.in_place } else { 0 };
            reach(held + recomputed.rise.max(recomputed.net + rise));
            held += recomputed.net + step.net - freed;
        }
        // Square roots are exact in every library, so every machine makes the same choices.
        let soft_peak = (0..SQUARINGS).fold(powers, |power, _| power.sqrt()) / scale;
        Score { peak: peak as u64, soft_peak, flops, cost }
    }

    /// Sets each forward tensor's fate and lifetime, last first. Returns the FLOPs and the cost.
    fn trace_needs(&mut self, keeps: &[bool]) -> (u64, u64) {
        self.needs.copy_from_slice(&self.direct_needs);
        self.recomputed.clear();
        let (mut flops, mut cost) = (0, 0);
        for (index, op) in self.ops.iter().enumerate().rev() {
            let (inputs, outputs) =
                (&self.edges[op.edges[0]..op.edges[1]], &self.edges[op.edges[1]..op.edges[2]]);
            let (mut slot, mut made, mut unread, mut fused_until) = (u32::MAX, 0, 0, None);
            for &output in outputs {
                let (at, tensor) = (output as usize, self.graph.tensors[output as usize]);
                let (need, bytes) = (self.needs[at], tensor.bytes as i64);
                let is_kept =
                    tensor.policy == Policy::Save || (tensor.policy == Policy::Free && keeps[at]);
                let (last_slot, last_op) = ((need.last >> 32) as u32, need.last as u32);
                self.fates[at] = match need.first {
                    u32::MAX => Fate::Unneeded,
                    _ if is_kept => Fate::Saved,
                    _ => Fate::Recomputed,
                };
                let is_freed = match self.fates[at] {
                    Fate::Unneeded => false,
                    Fate::Saved if tensor.is_result => false,
                    Fate::Saved => {
                        self.kept_from[self.forward.ends[at] as usize] += bytes;
                        cost += tensor.bytes;
                        true
                    }
                    Fate::Recomputed => {
                        slot = slot.min(need.first);
                        let is_fused = op.fusion == Fusion::Pointwise
                            && outputs.len() == 1
                            && !need.is_opaque
                            && (op.is_narrow || last_slot == need.first);
                        fused_until = is_fused.then_some(need.last);
                        !is_fused
                    }
                };
                made += bytes;
                unread += if self.fates[at] == Fate::Recomputed { 0 } else { bytes };
                match last_op {
                    _ if !is_freed => {}
                    ITSELF => self.slots[last_slot as usize].freed += bytes,
                    _ => self.freed_after[last_op as usize] += bytes,
                }
            }
            if slot == u32::MAX {
                continue;
            }
            flops += op.flops;
            if fused_until.is_none() {
                self.recomputed.push((index as u32, slot, made));
                self.freed_after[index] += unread;
            }
            cost += match fused_until {
                None => op.cost + 2 * made as u64,
                // A fused operation moves no bytes, but runs in each kernel that reads it.
                Some(last) => op.cost << u32::from((last >> 32) as u32 != slot),
            };
            let last = fused_until.unwrap_or(moment(slot, index as u32));
            for &input in inputs {
                let need = &mut self.needs[input as usize];
                *need = Need {
                    first: need.first.min(slot),
                    last: need.last.max(last),
                    is_opaque: need.is_opaque | (op.fusion == Fusion::Opaque),
                };
            }
        }
        (flops, cost)
    }
}
