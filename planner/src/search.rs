//! Finds the Pareto frontier: seeds it with checkpoint plans, anneals at a range of memory prices
//! and then of peak limits, and ends with random moves from the plans on it.

use crate::archive::{Archive, Entry};
use crate::graph::{Graph, Plan};
use crate::moves::{Dice, Moves};
use crate::simulation::{Fate, Score, Simulator};

/// The search's total budget in simulator steps: about half a second.
const MOST_WORK: u64 = 360_000_000;
/// Simulations for each entry of `choices`, at most, so that a small graph's search ends early.
const MOST_RUNS_PER_CHOICE: u64 = 400;
/// The lowest price of memory, as a cost for each byte, and the ratio of each price to the one before.
const LEAST_PRICE: f64 = 0.25;
const PRICE_STEP: f64 = 1.5;
/// The highest price, as a multiple of the cost of recomputing everything over the all-saved peak.
const MOST_PRICE: f64 = 300.0;
/// The initial temperature: the largest loss accepted, as a share of a typical tensor's price.
const FIRST_LENIENCE: f64 = 0.15;
/// The number of peak limits to anneal at. They are denser at low peaks, where cost rises steeply.
const LIMITS: u64 = 10;
/// A byte over a limit costs this many times the frontier's mean slope.
const PENALTY: f64 = 2.0;

struct Search<'g> {
    graph: &'g Graph,
    simulator: Simulator<'g>,
    moves: Moves<'g>,
    archive: Archive,
    keeps: Vec<bool>,
    dice: Dice,
}

/// The plan that saves `saved`, and whatever else it needs and cannot recompute.
pub fn evaluate(graph: &Graph, saved: &[u32]) -> Plan {
    let (mut simulator, mut keeps) = (Simulator::new(graph), vec![false; graph.tensors.len()]);
    saved.iter().for_each(|&tensor| keeps[tensor as usize] = true);
    Entry { score: simulator.run(&keeps), fates: simulator.fates }.plan()
}

/// The Pareto frontier, by rising peak and falling cost. It is never empty.
pub fn frontier(graph: &Graph) -> Vec<Plan> {
    let keeps = vec![true; graph.tensors.len()];
    let mut search = Search {
        graph,
        simulator: Simulator::new(graph),
        moves: Moves::new(graph),
        archive: Archive::default(),
        keeps,
        dice: Dice::default(),
    };
    let all_saved = search.score();
    if !search.moves.choices.is_empty() {
        search.seed_with_cuts();
        search.improve(all_saved.peak);
    }
    search.archive.0.iter().map(Entry::plan).collect()
}

impl Search<'_> {
    fn score(&mut self) -> Score {
        let score = self.simulator.run(&self.keeps);
        self.archive.offer(score, &self.simulator.fates);
        score
    }

    /// Seeds checkpoint plans: divides the forward pass into equal segments, for many segment
    /// counts, and saves what is live where each segment has the fewest live bytes.
    fn seed_with_cuts(&mut self) {
        let (graph, count) = (self.graph, self.graph.forward.len());
        let mut spans = vec![(0, 0); graph.tensors.len()];
        for (time, op) in graph.forward.iter().enumerate() {
            op.outputs.iter().for_each(|&tensor| spans[tensor as usize] = (time, time));
            op.inputs.iter().for_each(|&tensor| spans[tensor as usize].1 = time);
        }
        let mut widths = vec![0; count + 1];
        for (&(made, last), tensor) in spans.iter().zip(&graph.tensors) {
            widths[made] += tensor.bytes as i64;
            widths[last] -= tensor.bytes as i64;
        }
        (1..count).for_each(|time| widths[time] += widths[time - 1]);
        for stretches in
            std::iter::successors(Some(1), |stretches| Some(stretches + 1 + stretches / 12))
                .take_while(|&it| it <= count)
        {
            let narrowest = |at: usize| {
                (at * count / stretches..(at + 1) * count / stretches)
                    .rev()
                    .min_by_key(|&time| widths[time])
            };
            let cuts = Vec::from_iter((0..stretches).filter_map(narrowest));
            let is_cut = |&(made, last): &(usize, usize)| {
                cuts.get(cuts.partition_point(|&cut| cut < made)).is_some_and(|&cut| cut < last)
            };
            self.keeps = spans.iter().map(is_cut).collect();
            self.score();
        }
    }

    fn improve(&mut self, highest_peak: u64) {
        let runs = (MOST_WORK / self.simulator.work())
            .min(MOST_RUNS_PER_CHOICE * self.moves.choices.len() as u64);
        self.anneal_at_prices(2 * runs / 5, highest_peak);
        self.anneal_at_limits(2 * runs / 5);
        for _ in 0..runs / 5 {
            let from = &self.archive.0[self.dice.below(self.archive.0.len())];
            self.moves.propose(&from.fates, &mut self.keeps, &mut self.dice);
            self.score();
        }
    }

    fn anneal_at_prices(&mut self, runs: u64, highest_peak: u64) {
        let all_costs: f64 = self
            .graph
            .forward
            .iter()
            .map(|op| op.cost as f64 + self.graph.bytes(&op.outputs) as f64)
            .sum();
        let dearest = MOST_PRICE * all_costs / highest_peak.max(1) as f64;
        let prices = Vec::from_iter(std::iter::successors(Some(LEAST_PRICE), |price| {
            Some(price * PRICE_STEP).filter(|&it| it < dearest)
        }));
        // Up and down again, since each way finds plans that the other does not.
        for &price in prices.iter().chain(prices.iter().rev()) {
            self.anneal(price, runs / 2 / prices.len() as u64, |score| score.soft_peak);
        }
    }

    /// Prices reach only the convex hull and reward lowering near-peaks, so this aims at limits.
    fn anneal_at_limits(&mut self, runs: u64) {
        for level in (0..LIMITS).rev().chain(0..LIMITS) {
            let Some((lowest, cheapest)) = self.archive.trade_off() else { return };
            let (span, share) =
                ((cheapest.peak - lowest.peak) as f64, level as f64 / LIMITS as f64);
            let limit = lowest.peak as f64 + span * share * share;
            let price = PENALTY * (lowest.cost - cheapest.cost) as f64 / span;
            self.anneal(price, runs / 2 / LIMITS, |score| limit.max(score.peak as f64));
        }
    }

    /// Anneals from the best plan so far at this price, cooling linearly to zero.
    fn anneal(&mut self, price: f64, runs: u64, memory: impl Fn(&Score) -> f64) {
        let energy = |score: &Score| score.cost as f64 + price * memory(score);
        let Some(start) =
            self.archive.0.iter().min_by(|a, b| energy(&a.score).total_cmp(&energy(&b.score)))
        else {
            return;
        };
        let (mut fates, mut present): (Vec<Fate>, _) = (start.fates.clone(), energy(&start.score));
        let typical =
            self.graph.bytes(&self.moves.choices) as f64 / self.moves.choices.len() as f64;
        for left in (0..runs).rev() {
            self.moves.propose(&fates, &mut self.keeps, &mut self.dice);
            let proposed = energy(&self.score());
            let chance = self.dice.below(1024) as f64 / 1024.0;
            if proposed
                <= present
                    + FIRST_LENIENCE * price * typical * chance * chance * chance * left as f64
                        / runs as f64
            {
                present = proposed;
                fates.copy_from_slice(&self.simulator.fates);
            }
        }
    }
}
