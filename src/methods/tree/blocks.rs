//! Splits a program into *blocks*, such as districts with a budget each, which only a few *coupling*
//! rows join.

use crate::program::{Literal, Program, Row, UNGROUPED, link_row};

/// With fewer blocks than this, the tree does as well.
const LEAST_BLOCKS: usize = 3;
/// With more coupling rows than this, choosing among the blocks' selections is as hard as the whole.
const MOST_COUPLING: usize = 32;

pub(super) struct BlockProgram {
    /// Its items' places in the whole program, ascending.
    pub items: Vec<usize>,
    /// The rules on those items alone. It has no objective yet.
    pub program: Program,
}

pub(super) struct Blocks {
    pub blocks: Vec<BlockProgram>,
    /// The items that are in no block.
    pub loose: Vec<usize>,
    /// The other rules, each with its place among the whole program's rows if it has one.
    pub coupling: Vec<(Row, Option<usize>)>,
}

#[derive(Clone, Copy)]
enum Constraint {
    Row(usize),
    Group(usize),
    Link(usize),
}

impl Blocks {
    /// `None` if the program has no such structure.
    pub fn new(program: &Program) -> Option<Self> {
        // The relaxation of a row that only counts items is exact, so a block of those gains nothing.
        let is_knapsack = |row: &Row| row.coefficients.iter().any(|it| it.abs() > 1);
        let knapsacks = program.rows.iter().filter(|row| is_knapsack(row)).count();
        if knapsacks < LEAST_BLOCKS || program.has_placements() {
            return None;
        }
        // A rule that touches two blocks couples them. Any other joins a block, or starts one.
        let (mut owners, mut rules) = (vec![None; program.len()], Vec::<Vec<Constraint>>::new());
        let mut coupling = Vec::new();
        for (rule, items) in constraints(program) {
            let mut touched = items.iter().filter_map(|&item| owners[item]);
            let block = touched.next().unwrap_or(rules.len());
            if touched.any(|other| other != block) {
                coupling.push(as_row(program, rule).filter(|_| coupling.len() < MOST_COUPLING)?);
            } else {
                rules.resize(rules.len().max(block + 1), Vec::new());
                rules[block].push(rule);
                items.iter().for_each(|&item| owners[item] = Some(block));
            }
        }
        let (mut members, mut loose) = (vec![Vec::new(); rules.len()], Vec::new());
        for (item, owner) in owners.into_iter().enumerate() {
            owner.map_or(&mut loose, |block| &mut members[block]).push(item);
        }
        let block = |(items, rules): (_, &Vec<_>)| BlockProgram::new(program, items, rules);
        let blocks = Vec::from_iter(members.into_iter().zip(&rules).map(block));
        let hard = blocks.iter().filter(|block| block.program.rows.iter().any(is_knapsack));
        (hard.count() >= LEAST_BLOCKS).then_some(Self { blocks, loose, coupling })
    }
}

/// Every rule and its items: the rows from the sparsest up, then the groups, and then the links.
fn constraints(program: &Program) -> Vec<(Constraint, Vec<usize>)> {
    let support = |row: &Row| (0..program.len()).filter(|&it| row.coefficients[it] != 0).collect();
    let mut all: Vec<(_, Vec<usize>)> =
        (0..).map(Constraint::Row).zip(program.rows.iter().map(support)).collect();
    all.sort_by_key(|(_, items)| items.len());
    all.extend((0..).map(Constraint::Group).zip(program.members()));
    let ends = program.links.iter().map(|link| link.map(Literal::item).into());
    all.extend((0..).map(Constraint::Link).zip(ends));
    all
}

/// `None` for a link between items with quantities, which no row states exactly.
fn as_row(program: &Program, rule: Constraint) -> Option<(Row, Option<usize>)> {
    match rule {
        Constraint::Row(at) => Some((program.rows[at].clone(), Some(at))),
        Constraint::Group(at) => Some((program.group_as_row(at), None)),
        Constraint::Link(at) => {
            let is_binary = program.links[at].iter().all(|it| program.ranges[it.item()].most == 1);
            is_binary.then(|| (link_row(program.links[at], &program.ranges), None))
        }
    }
}

impl BlockProgram {
    fn new(whole: &Program, items: Vec<usize>, rules: &[Constraint]) -> Self {
        let ranges = items.iter().map(|&item| whole.ranges[item]).collect();
        let mut program = Program { ranges, ..Program::default() };
        let own = |it: Literal| {
            Literal::new(items.partition_point(|&item| item < it.item()), it.is_taken())
        };
        for &rule in rules {
            match rule {
                Constraint::Row(at) => {
                    let row = &whole.rows[at];
                    program.rows.push(row.with(items.iter().map(|&it| row.coefficients[it]), 0));
                }
                Constraint::Group(at) => {
                    program.group_of.resize(items.len(), UNGROUPED);
                    let members = items.iter().zip(&mut program.group_of);
                    for (_, group) in members.filter(|it| whole.group(*it.0) == Some(at)) {
                        *group = program.groups.len() as u32;
                    }
                    program.groups.push(whole.groups[at]);
                }
                Constraint::Link(at) => program.links.push(whole.links[at].map(own)),
            }
        }
        Self { items, program }
    }
}
