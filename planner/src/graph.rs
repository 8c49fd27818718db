//! A training step as sizes and costs.

/// What may be done with a forward tensor that the backward pass needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// It may be saved or recomputed.
    Free,
    /// It must be saved, because recomputing it is unsafe, as for a random draw.
    Save,
    /// The user has asked for it to be recomputed.
    Recompute,
}

/// How a compiler can merge an operation with its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// Never fused: its inputs and outputs are in memory, as for a matrix product.
    Opaque,
    /// Its inputs' operations can be fused into it, as for a sum.
    Reduction,
    /// As `Reduction`, and it can itself be fused into its readers.
    Pointwise,
}

/// A storage that the step allocates. Views and the step's own inputs are not listed.
#[derive(Clone, Copy, Debug)]
pub struct Tensor {
    /// The size of the storage.
    pub bytes: u64,
    /// Whether it may be saved or recomputed. Ignored for a backward tensor.
    pub policy: Policy,
    /// Whether it outlives the step, as a result or a gradient does.
    pub is_result: bool,
}

/// An operation.
#[derive(Clone, Debug)]
pub struct Op {
    /// The tensors that it reads, all made by earlier operations.
    pub inputs: Vec<u32>,
    /// The tensors that it makes. No other operation makes them.
    pub outputs: Vec<u32>,
    /// Bytes that it takes only while it runs.
    pub scratch: u64,
    /// Its FLOPs, which are only reported.
    pub flops: u64,
    /// The time of its arithmetic and its reads, as the bytes that memory could move meanwhile.
    pub cost: u64,
    /// How it merges with its neighbours.
    pub fusion: Fusion,
}

/// A training step's two passes, each in execution order. A forward operation that no result needs
/// runs in the forward pass only if its output is saved.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The tensors that operations refer to by index.
    pub tensors: Vec<Tensor>,
    /// The forward pass. Each may run again, just before the first backward one that needs it.
    pub forward: Vec<Op>,
    /// The backward pass. Each operation runs once.
    pub backward: Vec<Op>,
}

/// The tensors to save, and the memory and cost that result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The simulated peak memory, in bytes.
    pub peak: u64,
    /// The FLOPs spent on recomputation.
    pub flops: u64,
    /// The time spent on saving and recomputing: the bytes moved, plus each [`Op::cost`].
    pub cost: u64,
    /// The tensors that the backward pass gets from the forward one, ascending.
    pub saved: Vec<u32>,
}

impl Graph {
    /// Whether each tensor is made exactly once, before it is read.
    pub fn is_well_formed(&self) -> bool {
        let mut is_made = vec![false; self.tensors.len()];
        let is_sound = |op: &Op| {
            op.inputs.iter().all(|&tensor| is_made.get(tensor as usize) == Some(&true))
                && op.outputs.iter().all(|&tensor| {
                    is_made
                        .get_mut(tensor as usize)
                        .is_some_and(|made| !std::mem::replace(made, true))
                })
        };
        self.forward.iter().chain(&self.backward).all(is_sound) && is_made.iter().all(|&made| made)
    }

    pub(crate) fn bytes(&self, tensors: &[u32]) -> i64 {
        tensors.iter().map(|&tensor| self.tensors[tensor as usize].bytes as i64).sum()
    }
}
