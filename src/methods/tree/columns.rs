//! Dantzig and Wolfe's decomposition of a program with [blocks](super::blocks).
//!
//! A tree would search the product of all the blocks' trees. Here each block is solved apart, with
//! Lagrangian multipliers on the coupling rows, and its best few selections become *columns*. A
//! *master* program takes one column of each block. Any selection that the master lacks has a block
//! that is worth no more than that block's first unlisted selection, which bounds it.

use std::collections::BTreeSet;

use super::blocks::{BlockProgram, Blocks};
use super::root::{Root, Solve};
use crate::MethodKind;
use crate::base::{Flow, Label};
use crate::methods::{Method, Pace};
use crate::platform::Watch;
use crate::platform::memory::Lease;
use crate::program::{Pick, Program, Range, Row, UNGROUPED};
use crate::proof::{Proof, Scale};
use crate::run::Run;

/// The objective is multiplied up to about this, so that multipliers can be whole numbers.
const FINE_TOTAL: f64 = (1u64 << 56) as f64;
/// Multipliers are refused if a priced total could pass this, which is far below `MOST_TOTAL`.
const MOST_PRICED: f64 = 1e33;
/// With larger totals than this, a sum over all the master's columns could pass `MOST_TOTAL`.
const MOST_UNPRICED: f64 = 1e27;
/// The most rounds of column generation in a turn.
const PRICING_ROUNDS: usize = 16;
/// Each block lists this many selections in the first turn, and twice as many in each later one.
const FIRST_LISTED: usize = 4;
/// A block may take this many times its even share of a turn, since one that is stopped spoils the bound.
const BLOCK_ALLOWANCES: u64 = 8;

pub(crate) fn method<'a>(
    program: &'a Program,
    root: &Root<'_>,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let (parts, duals) = (Blocks::new(program)?, root.prices());
    let rows = parts.coupling.iter().map(|(row, _)| &row.coefficients);
    if rows.chain([&program.objective]).any(|each| program.magnitude(each) > MOST_UNPRICED) {
        return None;
    }
    let duals = parts.coupling.iter().map(|(_, at)| at.map_or(0.0, |at| duals[at])).collect();
    let mut generation = ColumnGeneration {
        program,
        columns: vec![BTreeSet::new(); parts.blocks.len()],
        fine: (FINE_TOTAL / program.magnitude(&program.objective).max(1.0)).max(1.0) as i128,
        listed: if parts.coupling.is_empty() { 1 } else { FIRST_LISTED },
        parts,
        duals,
        best: None,
        allowance: 0,
        solve,
        watch: &run.watch,
        lease: run.memory.empty_lease(),
    };
    let label = Label("decomposition into blocks", MethodKind::BranchAndBound);
    // Where it suits, the tree seldom finishes, so this gets most of the work.
    let pace = Pace { first: (1 << 17) + 1024 * program.len() as u64, growth: 2.0, share: 4.0 };
    Some(Method::growing(label, pace, move |proof, allowance| {
        generation.allowance = allowance;
        generation.turn(proof)
    }))
}

/// The Lagrangian relaxation for some multipliers. Its values are `fine` times the program's.
#[derive(Clone)]
struct Lagrangian {
    /// Each item's value, less the multipliers' charge for it.
    profits: Vec<i128>,
    /// The most that each block can add up to in those.
    bounds: Vec<i128>,
    total: i128,
}

struct ColumnGeneration<'a> {
    program: &'a Program,
    parts: Blocks,
    /// Each block's columns, as copies of its items.
    columns: Vec<BTreeSet<Vec<u64>>>,
    fine: i128,
    /// The multipliers to try next.
    duals: Vec<f64>,
    /// The relaxation with the lowest bound so far.
    best: Option<Lagrangian>,
    listed: usize,
    /// The work that the master may take in this turn. The blocks share a few times as much.
    allowance: u64,
    solve: Solve<'a>,
    watch: &'a Watch<'a>,
    lease: Lease<'a>,
}

fn of_items(each: &[i128], items: &[usize]) -> Vec<i128> {
    items.iter().map(|&item| each[item]).collect()
}

impl ColumnGeneration<'_> {
    /// Improves the multipliers, lists more columns and solves the master. False if no multipliers serve.
    fn turn(&mut self, proof: &mut Proof<'_, Pick>) -> Flow<bool> {
        // The master needs a solution before it has multipliers, and the best selection is one.
        if let Some((_, pick)) = proof.best() {
            let copies = pick.copies(self.program.len());
            for at in 0..self.columns.len() {
                let own = self.parts.blocks[at].items.iter().map(|&item| copies[item]).collect();
                self.add_column(at, own)?;
            }
        }
        for _ in 0..PRICING_ROUNDS {
            let before = self.column_count();
            let Some(priced) = self.price(proof)? else { return Ok(self.best.is_some()) };
            proof.tighten_all(priced.total.div_euclid(self.fine));
            self.best = self.best.take().filter(|it| it.total <= priced.total).or(Some(priced));
            proof.check()?;
            if self.column_count() == before || !self.update_duals()? {
                break;
            }
        }
        let Some(Lagrangian { profits, bounds, total }) = self.best.clone() else {
            return Ok(false);
        };
        // A column whose reduced cost exceeds the gap is in no selection that reaches the target.
        let gap = total.saturating_sub(proof.target().saturating_mul(self.fine));
        let mut unlisted = i128::MIN;
        for (block, bound) in bounds.into_iter().enumerate() {
            let least = bound.saturating_sub(gap);
            let own = self.list(block, &profits, least, self.listed)?;
            let whole = |rest: i128| (total - bound + rest).div_euclid(self.fine);
            unlisted = unlisted.max(own.restated_bound(whole));
            let profits = &self.parts.blocks[block].program.objective;
            self.columns[block].retain(|copies| Program::sum(profits, copies) >= least);
        }
        let Some(master) = self.master() else { return Ok(true) };
        let mut inner = proof.part::<Pick>(Scale::SAME).keeping(proof.wanted());
        self.watch.allowing(self.allowance, || (self.solve)(&master, &mut inner))?;
        for (_, pick) in inner.selections() {
            self.program.offer(&self.copies_of(pick), proof, self.watch);
        }
        proof.tighten(inner.bound().max(unlisted));
        if inner.bound() < unlisted || inner.is_closed() {
            self.listed = self.listed.saturating_mul(2);
        }
        self.update_duals().map(|_| true)
    }

    fn column_count(&self) -> usize {
        self.columns.iter().map(BTreeSet::len).sum()
    }

    /// Solves each block under the present multipliers. `None` if those are too large.
    fn price(&mut self, proof: &mut Proof<'_, Pick>) -> Flow<Option<Lagrangian>> {
        let (program, fine) = (self.program, self.fine);
        let rows = || self.parts.coupling.iter().map(|it| &it.0).zip(&self.duals);
        let size = |(row, dual): (&Row, &f64)| {
            let limits = row.sides().map(|it| it.1.abs() as f64).sum::<f64>();
            dual.abs() * (program.magnitude(&row.coefficients) + limits)
        };
        let priced_size = program.magnitude(&program.objective) + rows().map(size).sum::<f64>();
        if priced_size * fine as f64 > MOST_PRICED {
            self.duals.fill(0.0);
            return Ok(None);
        }
        let (mut profits, mut total) =
            (Vec::from_iter(program.objective.iter().map(|it| it * fine)), 0);
        for (row, dual) in rows() {
            total += row.relax_into(&mut profits, (dual * fine as f64) as i128);
        }
        let ranges = Vec::from_iter(self.parts.loose.iter().map(|&item| program.ranges[item]));
        total += Program::span(&of_items(&profits, &self.parts.loose), &ranges).1;
        let mut bounds = Vec::new();
        for block in 0..self.columns.len() {
            let own = self.list(block, &profits, i128::MIN, 1)?;
            if own.best().is_none() && own.is_exhausted() {
                proof.tighten_all(i128::MIN);
                proof.check()?;
            }
            bounds.push(own.best().map_or(own.bound(), |best| best.0.max(own.bound())));
        }
        total += bounds.iter().sum::<i128>();
        Ok(Some(Lagrangian { profits, bounds, total }))
    }

    /// Adds a block's `wanted` best selections to its columns, among those worth at least `least`.
    fn list(
        &mut self,
        at: usize,
        profits: &[i128],
        least: i128,
        wanted: usize,
    ) -> Flow<Proof<'static, Pick>> {
        let BlockProgram { items, program } = &mut self.parts.blocks[at];
        program.objective = of_items(profits, items);
        let mut own = program.proof(wanted, 0.0);
        own.aim_above(least.saturating_sub(1));
        let allowance = BLOCK_ALLOWANCES.saturating_mul(self.allowance / self.columns.len() as u64);
        self.watch.allowing(allowance, || (self.solve)(program, &mut own))?;
        let count = items.len();
        self.watch.add_states(64 * (count + own.len()) as u64)?;
        own.selections().try_for_each(|(_, pick)| self.add_column(at, pick.copies(count)))?;
        Ok(own)
    }

    fn add_column(&mut self, block: usize, copies: Vec<u64>) -> Flow<()> {
        // Its copies, its entries in the master and in that one's relaxation, and the set's overhead.
        let numbers = copies.len() + 4 * self.parts.coupling.len() + 16;
        if self.columns[block].insert(copies) {
            self.lease.grow((numbers * size_of::<u64>()) as u64)?;
        }
        Ok(())
    }

    /// Takes the multipliers of the master's linear relaxation. False if that has no solution.
    fn update_duals(&mut self) -> Flow<bool> {
        let Some(master) = self.master() else { return Ok(false) };
        let duals = Root::new(&master, self.watch)?.map(|root| root.prices());
        Ok(duals.map(|duals| self.duals = duals).is_some())
    }

    /// Each column after its block's number, in the master's order.
    fn each_column(&self) -> impl Iterator<Item = (usize, &Vec<u64>)> {
        self.columns.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it)))
    }

    /// The program whose items are the loose ones and then the columns, with a group for each block.
    /// `None` while a block has no column.
    fn master(&self) -> Option<Program> {
        let Blocks { blocks, loose, coupling } = &self.parts;
        let totals = |each: &[i128]| {
            let total = |(at, copies): (usize, &Vec<u64>)| {
                let terms = blocks[at].items.iter().zip(copies);
                terms.map(|(&item, &copies)| each[item] * i128::from(copies)).sum()
            };
            Vec::from_iter(loose.iter().map(|&it| each[it]).chain(self.each_column().map(total)))
        };
        let own = loose.iter().map(|&item| (self.program.ranges[item], UNGROUPED));
        let columns = self.each_column().map(|(at, _)| (Range { least: 0, most: 1 }, at as u32));
        let (ranges, group_of) = own.chain(columns).unzip();
        let row = |(row, _): &(Row, _)| row.with(totals(&row.coefficients).into_iter(), 0);
        self.columns.iter().all(|it| !it.is_empty()).then(|| Program {
            objective: totals(&self.program.objective),
            rows: coupling.iter().map(row).collect(),
            ranges,
            group_of,
            groups: vec![Range::only(1); blocks.len()],
            ..Program::default()
        })
    }

    /// Restates a selection of the master as one of the program.
    fn copies_of(&self, pick: &Pick) -> Vec<u64> {
        let (loose, mut copies) = (&self.parts.loose, vec![0; self.program.len()]);
        let taken = pick.copies(loose.len() + self.column_count());
        loose.iter().zip(&taken).for_each(|(&item, &own)| copies[item] = own);
        let chosen = self.each_column().zip(&taken[loose.len()..]).filter(|it| *it.1 > 0);
        for ((at, column), _) in chosen {
            let items = &self.parts.blocks[at].items;
            items.iter().zip(column).for_each(|(&item, &own)| copies[item] = own);
        }
        copies
    }
}
