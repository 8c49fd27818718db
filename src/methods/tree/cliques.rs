//! A knapsack whose items exclude each other in many pairs: branch and bound on bitsets (after
//! Bettinelli, Cacchiani and Malaguti, 2017, and Coniglio, Furini and San Segundo, 2021).
//!
//! For any Lagrangian multiplier of the weight (its *price*), the candidates add no more than the
//! price of the room plus their *profits*, which are their values less the price of their weights.
//! A selection takes at most one item of a clique, so cliques that cover the profits bound those.
//! The cover is built only while it stays below what is needed, and the search branches on what is
//! left.

use super::scaling::Scaling;
use crate::MethodKind;
use crate::base::{Flow, Label};
use crate::methods::{Method, Pace};
use crate::platform::Watch;
use crate::program::{Pick, Program, Row};
use crate::proof::Proof;
use crate::run::Run;

/// A node's price is 0, one of `PARTS` fractions of the least density, or one of the items'
/// densities.
const PARTS: usize = 8;
const DENSITIES: usize = 24;
/// Where it suits, this search is by far the likeliest to finish, so it gets most of the work.
const PACE: Pace = Pace { first: 1 << 16, growth: 1.5, share: 16.0 };

/// Whether a typical item excludes so many others that a linear relaxation says little.
pub(crate) fn suits(program: &Program) -> bool {
    let is_limit = |row: &Row| row.least.is_none() && row.coefficients.iter().all(|&it| it >= 0);
    (2 * program.len()..).contains(&program.links.len())
        && program.len() <= 1024
        && !program.has_placements()
        && program.rows.len() <= 1
        && program.rows.iter().all(is_limit)
        && program.groups.iter().all(|it| (it.least, it.most) == (0, 1))
        && program.ranges.iter().all(|it| it.most <= 1)
        && program.links.iter().all(|[from, to]| from.is_taken() && !to.is_taken())
}

pub(crate) fn method<'a>(program: &'a Program, run: &'a Run<'_>) -> Option<Method<'a, Pick>> {
    suits(program).then(|| match program.len() {
        ..=128 => in_words::<2>(program, &run.watch),
        129..=256 => in_words::<4>(program, &run.watch),
        _ => in_words::<16>(program, &run.watch),
    })
}

fn in_words<'a, const WORDS: usize>(
    program: &'a Program,
    watch: &'a Watch<'_>,
) -> Method<'a, Pick> {
    let mut search = CliqueSearch::<WORDS>::new(program);
    let label = Label("branch and bound with a clique cover", MethodKind::BranchAndBound);
    Method::growing(label, PACE, move |proof, allowance| {
        search.run(proof, watch, watch.work().saturating_add(allowance)).map(|()| true)
    })
}

#[derive(Clone, Copy)]
struct Bits<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Bits<WORDS> {
    fn of(members: impl Iterator<Item = usize>) -> Self {
        members.fold(Self([0; WORDS]), |mut bits, at| {
            bits.0[at / 64] |= 1 << (at % 64);
            bits
        })
    }

    fn and(self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & other.0[at]))
    }

    fn and_not(self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] & !other.0[at]))
    }

    fn remove(&mut self, at: usize) {
        self.0[at / 64] &= !(1 << (at % 64));
    }

    fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn first(&self) -> Option<usize> {
        let at = self.0.iter().position(|&word| word != 0)?;
        Some(64 * at + self.0[at].trailing_zeros() as usize)
    }

    fn last(&self) -> Option<usize> {
        self.0.iter().rposition(|&word| word != 0).map(|at| 64 * at + self.0[at].ilog2() as usize)
    }
}

#[derive(Clone, Copy)]
struct CliqueNode<const WORDS: usize> {
    /// The item that was taken last.
    item: usize,
    value: i128,
    room: i128,
    candidates: Bits<WORDS>,
    price: usize,
    /// Whether the price 0 gave fewer branches, as it does once conflicts bind more than the limit.
    is_unpriced: bool,
}

/// A price for scaled weight, each item's profit at that price, and the items whose profit is positive.
struct PriceLevel<const WORDS: usize>(i64, Vec<i64>, Bits<WORDS>);

struct CliqueSearch<'a, const WORDS: usize> {
    program: &'a Program,
    /// The free items, least dense first. Bits stand for places in this order.
    items: Vec<usize>,
    weights: Vec<i128>,
    excluded: Vec<Bits<WORDS>>,
    /// The weights, ascending, each with the items that are lighter.
    lighter: Vec<(i128, Bits<WORDS>)>,
    /// Values round up and weights down, which keeps every bound true.
    scalings: [Scaling; 2],
    levels: Vec<PriceLevel<WORDS>>,
    /// Each node, and its branches: whatever reaches the target from there takes one of those items.
    stack: Vec<(CliqueNode<WORDS>, Bits<WORDS>)>,
    uncovered: Vec<i64>,
    clique: Vec<usize>,
    steps: u64,
}

impl<'a, const WORDS: usize> CliqueSearch<'a, WORDS> {
    fn new(program: &'a Program) -> Self {
        let weight = |item: usize| program.rows.first().map_or(0, |row| row.coefficients[item]);
        let least = program.least();
        let (in_groups, value) =
            (program.in_groups(&least), Program::sum(&program.objective, &least));
        let room = |row: &Row| row.most.unwrap_or(0) - Program::sum(&row.coefficients, &least);
        let room = program.rows.first().map_or(0, room);
        let is_free = |&item: &usize| {
            program.ranges[item].width() > 0
                && program.group(item).is_none_or(|it| in_groups[it] == 0)
        };
        let mut items = Vec::from_iter((0..program.len()).filter(is_free));
        let size = |numbers: &dyn Fn(usize) -> i128| {
            items.iter().map(|&it| numbers(it).abs() as f64).sum::<f64>()
        };
        let scalings = [
            Scaling::new(8.0 * size(&|it| program.objective[it])),
            Scaling::new(size(&weight).max(room as f64) * 2e9),
        ];
        let scaled = |item: usize| {
            (scalings[0].up(program.objective[item]) as i64, scalings[1].down(weight(item)) as i64)
        };
        let density = |item: usize| scaled(item).0 as f64 / scaled(item).1.max(1) as f64;
        items.sort_by(|&a, &b| density(a).total_cmp(&density(b)));
        let mut place = vec![usize::MAX; program.len()];
        items.iter().enumerate().for_each(|(at, &item)| place[item] = at);

        let all = 0..items.len();
        let group = |at: usize| program.group(items[at]);
        let mates =
            |at: usize| Bits::of(all.clone().filter(|&it| it != at && group(it) == group(at)));
        let mates = |at: usize| if group(at).is_some() { mates(at) } else { Bits([0; WORDS]) };
        let mut excluded = Vec::from_iter(all.clone().map(mates));
        let links = program.links.iter().map(|link| link.map(|it| place[it.item()]));
        for [a, b] in links.filter(|it| !it.contains(&usize::MAX)) {
            excluded[a].0[b / 64] |= 1 << (b % 64);
            excluded[b].0[a / 64] |= 1 << (a % 64);
        }
        let weights = Vec::from_iter(items.iter().map(|&item| weight(item)));
        let lighter_than =
            |&most: &i128| (most, Bits::of(all.clone().filter(|&at| weights[at] < most)));
        let mut lighter = Vec::from_iter(weights.iter().map(lighter_than));
        lighter.sort_by_key(|it| it.0);
        let densities = items.iter().map(|&it| density(it).min(4e9));
        let densities = Vec::from_iter(densities.filter(|&it| it > 0.0 && room > 0));
        let part = |part| densities.first().unwrap_or(&0.0) * part as f64 / PARTS as f64;
        let sampled = densities.iter().copied().step_by(densities.len() / DENSITIES + 1);
        let mut prices = Vec::from_iter((0..PARTS).map(part).chain(sampled).map(|it| it as i64));
        prices.dedup();
        let level = |price: i64| {
            let profits =
                Vec::from_iter(items.iter().map(|&item| scaled(item).0 - price * scaled(item).1));
            PriceLevel(price, profits.clone(), Bits::of(all.clone().filter(|&at| profits[at] > 0)))
        };
        let levels = Vec::from_iter(prices.into_iter().map(level));
        let candidates = Bits::of(all.filter(|&at| weights[at] <= room));
        let root = CliqueNode { item: 0, value, room, candidates, price: 0, is_unpriced: false };
        let (stack, uncovered) = (vec![(root, candidates)], vec![0; items.len()]);
        let mut search = Self {
            program,
            items,
            weights,
            excluded,
            lighter,
            scalings,
            levels,
            stack,
            uncovered,
            clique: Vec::new(),
            steps: 0,
        };
        // The root's price is the one at which a whole cover gives the lowest bound.
        let prices = 0..search.levels.len();
        let bound = |price: &usize| {
            search.levels[*price].0 * search.scalings[1].down(room) as i64
                - search.cover(candidates, *price, i64::MAX).1
        };
        search.stack[0].0.price = prices.min_by_key(bound).unwrap_or(0);
        search
    }

    /// Covers the candidates' profits by cliques that cost at most `budget` together. Returns the items
    /// that are not covered, and what is left of the budget, less that budget.
    fn cover(&mut self, candidates: Bits<WORDS>, price: usize, budget: i64) -> (Bits<WORDS>, i64) {
        let PriceLevel(_, profits, positive) = &self.levels[price];
        let (mut open, mut spent) = (candidates.and(positive), 0);
        self.uncovered.copy_from_slice(profits);
        while open.first().is_some() {
            let (mut joinable, mut cost) = (open, i64::MAX);
            self.clique.clear();
            while let Some(at) = joinable.first() {
                self.clique.push(at);
                (joinable, cost) = (joinable.and(&self.excluded[at]), cost.min(self.uncovered[at]));
            }
            self.steps += self.clique.len() as u64;
            if cost > budget - spent {
                break;
            }
            spent += cost;
            for &at in &self.clique {
                self.uncovered[at] -= cost;
                if self.uncovered[at] == 0 {
                    open.remove(at);
                }
            }
        }
        (open, -spent)
    }

    fn branches(&mut self, node: &CliqueNode<WORDS>, price: usize, target: i128) -> Bits<WORDS> {
        let needed = self.scalings[0].up(target - node.value).clamp(-1 << 61, 1 << 61) as i64;
        match needed - 1 - self.levels[price].0 * self.scalings[1].down(node.room) as i64 {
            ..0 => node.candidates,
            budget => self.cover(node.candidates, price, budget).0,
        }
    }

    fn run(&mut self, proof: &mut Proof<'_, Pick>, watch: &Watch<'_>, until: u64) -> Flow<()> {
        while !proof.is_closed() {
            if self.steps >= 1 << 12 {
                watch.add_states(std::mem::take(&mut self.steps))?;
                if watch.work() >= until {
                    break;
                }
            }
            let Some((parent, branches)) = self.stack.last_mut() else {
                proof.exhaust();
                break;
            };
            let Some(at) = branches.last() else {
                self.stack.pop();
                continue;
            };
            branches.remove(at);
            parent.candidates.remove(at);
            let mut node = CliqueNode { item: self.items[at], ..*parent };
            node.room -= self.weights[at];
            node.value += self.program.objective[node.item];
            node.candidates = node.candidates.and_not(&self.excluded[at]);
            let too_heavy = self.lighter.partition_point(|it| it.0 <= node.room);
            self.lighter.get(too_heavy).inspect(|it| node.candidates = node.candidates.and(&it.1));
            if node.value >= proof.target() {
                let mut copies = self.program.least();
                self.stack[1..].iter().for_each(|it| copies[it.0.item] = 1);
                copies[node.item] = 1;
                self.program.offer(&copies, proof, watch);
            }
            let CliqueNode { price, is_unpriced, .. } = node;
            let [same, other] = if is_unpriced { [0, price] } else { [price, 0] };
            let mut fewest = self.branches(&node, same, proof.target());
            if price > 0 && fewest.len() > 1 {
                let branches = self.branches(&node, other, proof.target());
                if branches.len() < fewest.len() {
                    (fewest, node.is_unpriced) = (branches, !is_unpriced);
                }
            }
            // The best price drifts as items are taken, so a node with several branches tries its neighbours.
            for near in [price + 1, price.wrapping_sub(1)] {
                if near < self.levels.len() && fewest.len() > 1 && node.price == price {
                    let branches = self.branches(&node, near, proof.target());
                    if branches.len() < fewest.len() {
                        (fewest, node.price, node.is_unpriced) = (branches, near, false);
                    }
                }
            }
            self.steps += 8;
            self.stack.push((node, fewest));
        }
        Ok(())
    }
}
