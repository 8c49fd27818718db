//! Finds the tensors that play the same part in repeated layers.

use std::collections::BTreeMap;

use crate::graph::Graph;

/// Refinement rounds: enough to tell a layer's parts apart. More would single out the end layers.
const ROUNDS: usize = 4;

pub struct Twins {
    /// Each tensor's class.
    kinds: Vec<usize>,
    /// Each class's forward tensors, ascending.
    members: Vec<Vec<u32>>,
}

/// Equal keys get equal numbers, from 0.
fn number<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = BTreeMap::new();
    keys.map(|key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    })
    .collect()
}

impl Twins {
    /// Colour refinement (Weisfeiler and Leman). A wrong match only wastes a move.
    pub fn new(graph: &Graph) -> Self {
        let mut kinds = number(graph.tensors.iter().map(|tensor| tensor.bytes));
        for _ in 0..ROUNDS {
            let mut surroundings = Vec::from_iter(kinds.iter().map(|&kind| vec![kind]));
            let of = |tensors: &[u32]| Vec::from_iter(tensors.iter().map(|&it| kinds[it as usize]));
            let ops = graph
                .forward
                .iter()
                .map(|op| (op.cost, op.fusion as u8, of(&op.inputs), of(&op.outputs)));
            for (op, kind) in graph.forward.iter().zip(number(ops)) {
                for (place, &tensor) in op.inputs.iter().chain(&op.outputs).enumerate() {
                    surroundings[tensor as usize].extend([kind, place]);
                }
            }
            kinds = number(surroundings.into_iter());
        }
        let mut members = vec![Vec::new(); kinds.len()];
        for &tensor in graph.forward.iter().flat_map(|op| &op.outputs) {
            members[kinds[tensor as usize]].push(tensor);
        }
        members.iter_mut().for_each(|tensors| tensors.sort_unstable());
        Self { kinds, members }
    }

    /// The forward tensors in the same class as `tensor`, which may include it.
    pub fn of(&self, tensor: usize) -> &[u32] {
        &self.members[self.kinds[tensor]]
    }

    pub fn are_alike(&self, one: usize, other: usize) -> bool {
        self.kinds[one] == self.kinds[other]
    }
}
