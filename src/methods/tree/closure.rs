//! Lagrangian relaxation of the links, where they are more than the simplex method can hold as
//! rows.
//!
//! With a multiplier on each row, the best selection that keeps the links is a closure of the
//! implication graph, which a maximum flow finds. Dantzig and Wolfe's decomposition finds those
//! multipliers. The flows are then Lagrangian multipliers of the links. With those taken into the
//! objective, an ordinary relaxation gives exact reduced costs, which fix all but a few items for
//! any target near its bound.

use super::bound::Preference;
use super::cuts::MOST_LINK_ROWS;
use super::flow::Network;
use super::root::{Root, Solve};
use crate::MethodKind;
use crate::base::{Flow, Label};
use crate::methods::{Cost, Method};
use crate::program::{Implications, Link, Literal, Pick, Program, Range, Row};
use crate::proof::{Proof, Scale};
use crate::run::Run;

/// The objective is multiplied by this, so that multipliers can be whole numbers.
const FINE: i128 = 1 << 16;
/// The decomposition adds at most this many closures for each row, and stops within this share of its bound.
const CLOSURES_PER_ROW: usize = 40;
const CLOSE_ENOUGH: f64 = 1e-9;
/// The first core has about this many items that are not fixed, and each later one half as many more.
const FIRST_CORE: usize = 24;

pub(crate) fn method<'a>(
    program: &'a Program,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let is_binary = |it: &Literal| program.ranges[it.item()] == Range { least: 0, most: 1 };
    let links = Vec::from_iter(program.links.iter().copied().filter(|it| it.iter().all(is_binary)));
    let (least, most) = Program::span(&program.objective, &program.ranges);
    // Among dense links the relaxation is too weak to fix anything.
    let is_sparse = (MOST_LINK_ROWS..4 * program.len()).contains(&links.len());
    if !is_sparse || program.has_placements() || most.max(-least) > Program::MOST_TOTAL >> 48 {
        return None;
    }
    let (mut core, mut size, mut work) = (None, FIRST_CORE, 1 << 22);
    let label = Label("branch and bound in the core of the links", MethodKind::BranchAndBound);
    Some(Method::new(label, Cost::Turn { work, share: 16.0 }, move |proof, allowance| {
        if core.is_none() {
            core = PricedLinks::new(program, &links, run)?;
        }
        let Some(core) = &core else { return Ok(None) };
        proof.tighten_all(core.bound.div_euclid(FINE));
        let level = core.level(size).max(proof.target());
        let (is_proved, left) =
            run.watch.allowing(allowance, || core.solve(level, proof, solve, run))?;
        if is_proved {
            size += size / 2
        } else {
            work *= 4
        }
        Ok((2 * left < program.len()).then_some(Cost::Turn { work, share: 16.0 }))
    }))
}

struct PricedLinks<'a> {
    program: &'a Program,
    /// No selection is worth more, in units of `1 / FINE`, as are the costs below.
    bound: i128,
    /// The literal that the relaxation makes true for each item, and the reduced cost of its
    /// opposite.
    reduced_costs: Vec<(i128, Literal)>,
    /// The converse of each link, and the reduced cost of breaking it.
    reverses: Vec<(i128, Link)>,
}

impl<'a> PricedLinks<'a> {
    fn new(program: &'a Program, links: &[Link], run: &Run<'_>) -> Flow<Option<Self>> {
        let multipliers = multipliers(program, links, run)?;
        // A link `from <= to` earns its multiplier for `to`, and pays it for `from`. No selection that
        // keeps it loses by that, and one that has `to` alone gains the multiplier.
        let (mut objective, mut constant) =
            (Vec::from_iter(program.objective.iter().map(|it| it * FINE)), 0);
        for (&[from, to], &multiplier) in links.iter().zip(&multipliers) {
            for (literal, gain) in [(from, -multiplier), (to, multiplier)] {
                objective[literal.item()] += if literal.is_taken() { gain } else { -gain };
                constant += if literal.is_taken() { 0 } else { gain };
            }
        }
        let priced = Program { objective, links: Vec::new(), ..program.clone() };
        let Some(root) = Root::new(&priced, &run.watch)? else { return Ok(None) };
        let Some(top) = root.value_after(0) else { return Ok(None) };
        let mut reduced_costs = Vec::new();
        for (_, item, Preference { is_at_most, loss }) in root.preferences() {
            let rest = root.value_after(loss).filter(|_| program.ranges[item].most == 1);
            reduced_costs.extend(rest.map(|rest| (top - rest, Literal::new(item, is_at_most))));
        }
        reduced_costs.sort_unstable();
        let reverses =
            multipliers.into_iter().zip(links).map(|(it, &[from, to])| (it, [to, from])).collect();
        Ok(Some(Self { program, bound: top + constant, reduced_costs, reverses }))
    }

    /// The aspiration level at which about `size` items with a reduced cost are not fixed.
    fn level(&self, size: usize) -> i128 {
        let free = self.reduced_costs.partition_point(|it| it.0 < FINE / 256);
        let cost = self.reduced_costs.get(free + size).map_or(Program::MOST_TOTAL, |it| it.0);
        (self.bound - cost).div_euclid(FINE)
    }

    /// Solves the core that holds every selection worth `level`. Returns whether that was done, and its size.
    fn solve(
        &self,
        level: i128,
        proof: &mut Proof<'_, Pick>,
        solve: Solve<'_>,
        run: &Run<'_>,
    ) -> Flow<(bool, usize)> {
        let (gap, mut program) = (self.bound - level * FINE, self.program.clone());
        for &(_, literal) in self.reduced_costs.iter().filter(|it| it.0 > gap) {
            program.ranges[literal.item()] = Range::only(literal.is_taken().into());
        }
        program.links.extend(self.reverses.iter().filter(|it| it.0 > gap).map(|it| it.1));
        let mut ranges = program.ranges.clone();
        let is_possible = Implications::new(&program.links, program.len()).propagate(&mut ranges);
        run.watch.add_states(8 * (program.len() + program.links.len()) as u64).ok();
        let Some((core, free)) = is_possible.then(|| program.narrowed_to(&ranges)).flatten() else {
            proof.tighten(level - 1);
            return Ok((true, 0));
        };
        // Such a core is the whole problem over again.
        if 4 * free.len() > 3 * program.len() {
            return Ok((false, free.len()));
        }
        let mut copies =
            Vec::from_iter(ranges.iter().map(|it| if it.width() > 0 { 0 } else { it.least }));
        let offset = Program::sum(&program.objective, &copies);
        let mut part = proof.part(Scale::shifted(offset)).keeping(proof.wanted());
        solve(&core, &mut part)?;
        for (_, pick) in part.selections() {
            let counts = pick.copies(free.len());
            free.iter().zip(counts).for_each(|(&item, count)| copies[item] = count);
            self.program.offer(&copies, proof, &run.watch);
        }
        proof.tighten((part.bound() + offset).max(level - 1));
        Ok((part.is_closed(), free.len()))
    }
}

/// Multipliers for the links, in units of `1 / FINE`. Groups are left out, which only weakens them.
fn multipliers(program: &Program, links: &[Link], run: &Run<'_>) -> Flow<Vec<i128>> {
    // Each literal is a node with half of its item's profit, so a closure may take half of an item.
    let arcs = links.iter().flat_map(|&[from, to]| [[from.0, to.0], [(!to).0, (!from).0]]);
    let mut network = Network::new(2 * program.len(), arcs);
    // The first column keeps every row, at a cost that any true one beats.
    let doubled = |row: &Row| {
        let [least, most] = [row.least, row.most].map(|limit| Some(2 * limit?));
        let kept = most.unwrap_or(0).min(0).max(least.unwrap_or(i128::MIN));
        Row { coefficients: vec![kept], least, most }
    };
    let (least, most) = Program::span(&program.objective, &program.ranges);
    let mut master = Program {
        objective: vec![2 * least - 16 * (most - least)],
        rows: program.rows.iter().map(doubled).collect(),
        groups: vec![Range::only(1)],
        ..Program::default()
    };
    let (mut prices, mut best) = (vec![0.0; program.rows.len()], (f64::INFINITY, Vec::new()));
    for _ in 0..=CLOSURES_PER_ROW * program.rows.len() {
        let priced = || program.rows.iter().zip(&prices);
        let mut profits = Vec::from_iter(program.objective.iter().map(|&it| it as f64));
        for (item, profit) in profits.iter_mut().enumerate() {
            *profit -=
                priced().map(|(row, price)| row.coefficients[item] as f64 * price).sum::<f64>();
        }
        let work = network.close(profits.iter().flat_map(|it| [it / 2.0, -it / 2.0]).collect());
        run.watch.add_states(work)?;
        let halves = Vec::from_iter(program.ranges.iter().enumerate().map(|(item, range)| {
            let taken =
                u64::from(network.holds(2 * item)) + u64::from(!network.holds(2 * item + 1));
            2 * range.least + taken * range.width()
        }));
        let limit = |row: &Row, price: f64| if price > 0.0 { row.most } else { row.least };
        let limits = priced().map(|(row, &price)| price * limit(row, price).unwrap_or(0) as f64);
        let gains = profits.iter().zip(&halves).map(|(profit, &it)| profit * it as f64 / 2.0);
        let bound = limits.sum::<f64>() + gains.sum::<f64>();
        if bound < best.0 {
            best = (bound, network.flows.clone());
        }
        master.objective.push(Program::sum(&program.objective, &halves));
        for (own, row) in master.rows.iter_mut().zip(&program.rows) {
            own.coefficients.push(Program::sum(&row.coefficients, &halves));
        }
        master.ranges.resize(master.objective.len(), Range { least: 0, most: 1 });
        master.group_of.resize(master.objective.len(), 0);
        let Some(root) = Root::new(&master, &run.watch)? else { break };
        let reached = root.value_after(0).map_or(f64::INFINITY, |it| it as f64 / 2.0);
        if best.0 - reached <= 0.5 + CLOSE_ENOUGH * reached.abs() {
            break;
        }
        prices = root.prices();
    }
    let most = ((most - least) * FINE) as f64;
    let multiplier = |flows: &[f64]| ((flows[0] + flows[1]) * FINE as f64).clamp(0.0, most) as i128;
    Ok(best.1.chunks(2).map(multiplier).collect())
}
