//! Annealing moves. Flipping one tensor seldom helps, so most moves change its neighbours too.

use crate::graph::{Fusion, Graph, Policy};
use crate::simulation::Fate;
use crate::twins::Twins;

/// The most tensors that a move's breadth-first search visits, which keeps moves local and cheap.
const REACH: usize = 32;
/// With about this many repeated layers, half the moves change several of them at once.
const FEW_LAYERS: usize = 4;

/// The SplitMix64 generator, which gives the same numbers on every platform.
#[derive(Default)]
pub struct Dice(u64);

impl Dice {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ (mixed >> 31)) * count as u128) >> 64) as usize
    }

    /// A random length up to `room`: all of it one time in three, and otherwise biased to short.
    fn reach(&mut self, room: usize) -> usize {
        match self.below(3) {
            0 => room,
            _ => self.below(room + 1) >> self.below(4),
        }
    }
}

pub struct Moves<'g> {
    graph: &'g Graph,
    /// For each forward tensor, the operation that makes it and those that read it.
    makers: Vec<usize>,
    readers: Vec<Vec<usize>>,
    /// The tensors with `Policy::Free`, in execution order. Large ones are repeated, so that moves
    /// pick them more often.
    pub choices: Vec<u32>,
    /// Tensors to visit, and how many opaque operations the way there may still cross.
    queue: Vec<(u32, usize)>,
    twins: Twins,
    changed: Vec<usize>,
}

impl<'g> Moves<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        const LARGE_WEIGHT: usize = 8;
        let (mut makers, mut readers) =
            (vec![0; graph.tensors.len()], vec![Vec::new(); graph.tensors.len()]);
        for (index, op) in graph.forward.iter().enumerate() {
            op.outputs.iter().for_each(|&tensor| makers[tensor as usize] = index);
            op.inputs.iter().for_each(|&tensor| readers[tensor as usize].push(index));
        }
        let made = graph.forward.iter().flat_map(|op| op.outputs.iter().copied());
        let free = Vec::from_iter(
            made.filter(|&tensor| graph.tensors[tensor as usize].policy == Policy::Free),
        );
        let small = graph.bytes(&free) / (16 * free.len().max(1) as i64);
        let weighted = |&tensor: &u32| {
            std::iter::repeat_n(
                tensor,
                if graph.bytes(&[tensor]) < small { 1 } else { LARGE_WEIGHT },
            )
        };
        Self {
            graph,
            makers,
            readers,
            choices: free.iter().flat_map(weighted).collect(),
            queue: Vec::new(),
            twins: Twins::new(graph),
            changed: Vec::new(),
        }
    }

    /// Sets `keeps` to the plan in `fates` after one random move.
    pub fn propose(&mut self, fates: &[Fate], keeps: &mut Vec<bool>, dice: &mut Dice) {
        keeps.clear();
        keeps.extend(fates.iter().map(|&fate| fate == Fate::Saved));
        let place = dice.below(self.choices.len());
        let tensor = self.choices[place] as usize;
        // The more repeated layers there are, the likelier a move is to change several at once.
        let repeats = self.twins.of(tensor).len();
        match dice.below(repeats + FEW_LAYERS) < repeats - 1 {
            false => self.change_near(place, fates, keeps, dice),
            true if dice.below(3) == 0 => self.copy_layers(tensor, keeps, dice),
            true => {
                self.change_near(place, fates, keeps, dice);
                self.repeat_change(tensor, fates, keeps, dice);
            }
        }
    }

    /// Repeats the change just made in a random range of the layers around that of `tensor`.
    fn repeat_change(
        &mut self,
        tensor: usize,
        fates: &[Fate],
        keeps: &mut [bool],
        dice: &mut Dice,
    ) {
        let (before, after) = (dice.reach(tensor), dice.reach(keeps.len() - tensor));
        self.changed.clear();
        self.changed.extend((0..keeps.len()).filter(|&at| keeps[at] != (fates[at] == Fate::Saved)));
        for &changed in &self.changed {
            let stretch = changed.saturating_sub(before)..=changed + after;
            for twin in self.twins.of(changed).iter().map(|&twin| twin as usize) {
                if stretch.contains(&twin) {
                    keeps[twin] = keeps[changed];
                }
            }
        }
    }

    /// Copies the pattern of saved tensors from the few layers on one side of `tensor` to those on
    /// the other, or shifts those layers' own patterns along by that many layers.
    fn copy_layers(&self, tensor: usize, keeps: &mut [bool], dice: &mut Dice) {
        let twins = self.twins.of(tensor);
        let layers = 1 + dice.below(2) * dice.below((twins.len() - 1).min(4));
        let first = dice.below(twins.len() - layers);
        let period = (twins[first + layers] - twins[first]) as usize;
        let (count, is_upward) = (keeps.len(), dice.below(2) == 0);
        let mirrored = |at: usize| if is_upward { at } else { count - 1 - at };
        let start = mirrored(tensor).max(period);
        let end = count.min(start + period + dice.reach(count - start));
        let is_shift = dice.below(3) == 0;
        for at in (start..end).map(|at| if is_shift { start + end - 1 - at } else { at }) {
            let (to, from) = (mirrored(at), mirrored(at - period));
            if self.twins.are_alike(to, from) {
                keeps[to] = keeps[from];
            }
        }
    }

    /// Flips the tensor at `place` in `choices`, and sometimes a few others nearby.
    fn change_near(
        &mut self,
        mut place: usize,
        fates: &[Fate],
        keeps: &mut [bool],
        dice: &mut Dice,
    ) {
        loop {
            match self.choices[place] {
                tensor if keeps[tensor as usize] => {
                    self.drop_one(tensor, fates, keeps, dice.below(4))
                }
                tensor => self.save_one(tensor, keeps, dice.below(4)),
            }
            const NEARBY: usize = 256;
            place = (place + dice.below(2 * NEARBY) + self.choices.len() * NEARBY - NEARBY)
                % self.choices.len();
            if dice.below(4) > 0 {
                return;
            }
        }
    }

    /// Stops saving `tensor`. `style` 2 saves its nearest costly ancestors instead; 3, its inputs.
    fn drop_one(&mut self, tensor: u32, fates: &[Fate], keeps: &mut [bool], style: usize) {
        keeps[tensor as usize] = false;
        self.queue.clear();
        self.queue.extend((style >= 2).then_some((tensor, 0)));
        for at in 0..REACH {
            let Some(&(tensor, _)) = self.queue.get(at) else { break };
            for &input in &self.graph.forward[self.makers[tensor as usize]].inputs {
                let is_dear = style == 3
                    || self.graph.forward[self.makers[input as usize]].fusion != Fusion::Pointwise;
                match fates[input as usize] {
                    Fate::Unneeded if is_dear => keeps[input as usize] = true,
                    Fate::Unneeded => self.queue.push((input, 0)),
                    _ => {}
                }
            }
        }
    }

    /// Saves all outputs of `tensor`'s operation. From `style` 2, stops saving nearby descendants.
    fn save_one(&mut self, tensor: u32, keeps: &mut [bool], style: usize) {
        self.graph.forward[self.makers[tensor as usize]]
            .outputs
            .iter()
            .for_each(|&twin| keeps[twin as usize] = true);
        self.queue.clear();
        self.queue.extend((style >= 2).then_some((tensor, style % 2)));
        for at in 0..REACH {
            let Some(&(tensor, crossings)) = self.queue.get(at) else { break };
            for op in
                self.readers[tensor as usize].iter().map(|&reader| &self.graph.forward[reader])
            {
                let Some(crossings) =
                    crossings.checked_sub(usize::from(op.fusion == Fusion::Opaque))
                else {
                    continue;
                };
                for &output in op.outputs.iter().filter(|_| op.fusion != Fusion::Reduction) {
                    keeps[output as usize] = false;
                    self.queue.push((output, crossings));
                }
            }
        }
    }
}
