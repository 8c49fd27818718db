//! Depth-first branch and bound, which can be paused.

use std::cmp::Ordering;

use super::bound::Bound;
use super::compact::compact;
use super::relaxation::{NO_ITEM, Relaxation};
use super::root::Root;
use super::rounding::Rounding;
use super::simplex::{Basis, Simplex};
use super::tighten::{NewBounds, are_groups_possible, tighten_by_row, within_steps};
use crate::assign::Packing;
use crate::base::Flow;
use crate::platform::Watch;
use crate::platform::memory::{Lease, Memory};
use crate::program::{Literal, Pick, Range};
use crate::proof::Proof;

/// The work of the main tree's first turn, which solves most small programs.
pub(super) const FIRST_TURN: u64 = 1 << 14;
/// A test of the bins at a node only prunes, so it gets little work.
const NODE_PACKING_WORK: u64 = 1 << 12;
const WHOLE_WITHIN: f64 = 1e-6;
/// The branch that takes an item goes first from this fraction up. It is below a half, since taking
/// an item fixes more than leaving it does.
const UP_FIRST_FROM: f64 = 0.4;
/// The rounding heuristic runs at one node in this many, since it costs about as much as solving a
/// node.
const ROUNDED_EVERY: u64 = 16;
/// Compacting a relaxation pays once it drops this many variables, and a third of them.
const LEAST_DROPPED: usize = 12;

/// A relaxation, and the trail of bounds to restore on backtracking.
#[derive(Clone)]
struct Level {
    relaxation: Relaxation,
    simplex: Simplex,
    trail: Vec<NewBounds>,
    /// Each variable's item.
    items: Vec<u32>,
}

/// The other side of a branch, which waits.
#[derive(Default)]
struct Sibling {
    /// The number of branches above it.
    depth: usize,
    levels: usize,
    trail: usize,
    change: NewBounds,
    basis: Basis,
    /// The key of each basic variable's group. Those of other groups are quickly found again.
    keys: Vec<u32>,
}

pub(super) struct Tree<'a> {
    memory: &'a Memory,
    root: &'a Root<'a>,
    depth: usize,
    /// The first has a variable for each item. Each other is the one before it, compacted.
    levels: Vec<Level>,
    /// The first `waiting` are in use. The rest keep their memory.
    siblings: Vec<Sibling>,
    waiting: usize,
    /// Selections worth less than this are passed over, whether or not the proof wants them.
    pub floor: i128,
    /// Set in a heuristic search, which takes any improvement, even one below the proof's target.
    pub is_climbing: bool,
    pub is_done: bool,
    /// The greatest value of a selection whose packing was not decided.
    pub undecided: i128,
    /// Each item's range at the last node that held it, which for the last level's may be out of date.
    ranges: Vec<Range>,
    copies: Vec<u64>,
    nodes: u64,
    rounding: Rounding,
    bound: Bound,
    changes: Vec<NewBounds>,
    shifts: Vec<i64>,
    lease: Lease<'a>,
}

impl Level {
    fn new((relaxation, simplex): (Relaxation, Simplex), outer: Option<&Self>) -> Self {
        let item = |&origin: &u32| outer.map_or(origin, |outer| outer.items[origin as usize]);
        let items = relaxation.origin.iter().map(item).collect();
        Self { items, relaxation, simplex, trail: Vec::new() }
    }

    fn apply(&mut self, (at, least, most): NewBounds) {
        self.trail.push((at, self.relaxation.least[at], self.relaxation.most[at]));
        self.relaxation.set_bounds(at, least, most);
    }

    /// The variables that stand for items, and those items.
    fn items(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.items.iter().enumerate();
        all.filter(|it| *it.1 != NO_ITEM).map(|(at, &item)| (at, item as usize))
    }

    fn write_ranges(&self, ranges: &mut [Range]) {
        let Relaxation { least, most, .. } = &self.relaxation;
        self.items().for_each(|(at, item)| {
            ranges[item] = Range { least: least[at] as u64, most: most[at] as u64 }
        });
    }

    fn rounded(&self, at: usize) -> i64 {
        (self.simplex.copies[at].round() as i64)
            .clamp(self.relaxation.least[at], self.relaxation.most[at])
    }

    fn nearest(&self) -> Vec<i64> {
        (0..self.relaxation.len()).map(|at| self.rounded(at)).collect()
    }

    /// The integer variables that are basic or keys, and so may be fractional.
    fn basic_integers(&self) -> impl Iterator<Item = usize> {
        let Self { relaxation, simplex, .. } = self;
        let basics = simplex.basis.basics.iter().map(|&at| at as usize);
        basics
            .flat_map(|at| [at, simplex.key_of(relaxation, at)])
            .filter(|&at| at > relaxation.rows)
    }

    /// How far the variable is from a whole number, if it is within its bounds.
    fn fraction(&self, at: usize) -> f64 {
        let copies = self.simplex.copies[at];
        let is_within =
            self.relaxation.float_least[at] < copies && copies < self.relaxation.float_most[at];
        let above = copies.abs() - (copies.abs() as i64) as f64;
        if is_within { above.min(1.0 - above) } else { 0.0 }
    }
}

impl<'a> Tree<'a> {
    pub fn new(
        memory: &'a Memory,
        root: &'a Root<'a>,
        start: (Relaxation, Simplex),
        floor: i128,
    ) -> Self {
        Self {
            memory,
            root,
            depth: 0,
            levels: vec![Level::new(start, None)],
            siblings: Vec::new(),
            waiting: 0,
            floor,
            is_climbing: false,
            is_done: false,
            undecided: i128::MIN + 1,
            ranges: root.program.ranges.clone(),
            copies: Vec::new(),
            nodes: 0,
            rounding: Rounding::default(),
            bound: Bound::default(),
            changes: Vec::new(),
            shifts: Vec::new(),
            lease: memory.empty_lease(),
        }
    }

    /// Searches until it is done, or has done about this much more work, or the proof is closed.
    pub fn run(&mut self, proof: &mut Proof<'_, Pick>, watch: &Watch<'_>, work: u64) -> Flow<()> {
        let pause_at = watch.work().saturating_add(work);
        while !self.is_done && watch.work() < pause_at && !proof.is_closed() {
            match self.visit(proof, watch)? {
                Some(sides) => self.descend(sides)?,
                None => self.backtrack(),
            }
        }
        Ok(())
    }

    /// The depth of its shallowest waiting branch, which is likely the largest.
    pub fn waiting_depth(&self) -> Option<usize> {
        self.siblings[..self.waiting].first().map(|sibling| sibling.depth)
    }

    /// Makes that branch a tree of its own, which may take `bytes`.
    pub fn split(&mut self, bytes: u64) -> Flow<Self> {
        let mut other = Self::new(self.memory, self.root, Default::default(), self.floor);
        other.lease.grow(bytes)?;
        let sibling = self.siblings.remove(0);
        self.waiting -= 1;
        (other.levels, other.ranges) = (self.levels[..sibling.levels].into(), self.ranges.clone());
        (other.siblings, other.waiting) = (vec![sibling], 1);
        other.backtrack();
        Ok(other)
    }

    fn target(&self, proof: &Proof<'_, Pick>) -> i128 {
        if self.is_climbing { proof.improvement() } else { proof.target() }
    }

    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the root stays")
    }

    /// Bounds the present node. Unless that ends it, returns the two sides of a branch, likelier first.
    fn visit(
        &mut self,
        proof: &mut Proof<'_, Pick>,
        watch: &Watch<'_>,
    ) -> Flow<Option<[NewBounds; 2]>> {
        if !self.enforce(watch) || !self.tighten() {
            return Ok(None);
        }
        let (scales, target) = (&self.root.scales, self.target(proof).max(self.floor));
        let Level { relaxation, simplex, .. } = self.levels.last_mut().expect("the root stays");
        // The cut-off is a little low, so that the exact bound prunes wherever the simplex method
        // stops at it.
        let floor = scales.objective.up(target).saturating_sub(relaxation.constant.into()) as f64
            * scales.cost;
        let ending = simplex.solve(relaxation, floor - 1e-9 * (1.0 + floor.abs()), watch)?;
        let proved = self.bound.prove(relaxation, scales, simplex, ending);
        if proved == Some(false) || (proved.is_some() && self.bound.spare(scales, target) < 0) {
            return Ok(None);
        }
        let level = &self.levels[self.levels.len() - 1];
        if level.basic_integers().all(|at| level.fraction(at) < WHOLE_WITHIN) {
            self.offer(proof, watch, level.nearest())?;
        } else if self.nodes.is_multiple_of(ROUNDED_EVERY)
            && let Some(value) = self.rounding.find(&level.relaxation, &level.simplex)
            && i128::from(value) >= scales.objective.up(self.target(proof))
        {
            self.offer(proof, watch, self.rounding.copies.clone())?;
        }
        self.nodes += 1;
        let mut cheapest = None;
        if proved.is_some() {
            let spare = self.bound.spare(scales, self.target(proof).max(self.floor));
            if spare < 0 {
                return Ok(None);
            }
            cheapest = self.fix_by_reduced_costs(spare);
        }
        let sides = self.choose_branch(cheapest, proof.best().is_some());
        if sides.is_none() {
            self.offer(proof, watch, self.levels[self.levels.len() - 1].nearest())?;
        }
        Ok(sides)
    }

    /// Follows the links, and tests what has been taken so far against the bins and slots. False if
    /// that fails.
    fn enforce(&mut self, watch: &Watch<'_>) -> bool {
        let (program, level) = (self.root.program, self.levels.last_mut().expect("the root stays"));
        if program.is_linear() {
            return true;
        }
        level.write_ranges(&mut self.ranges);
        watch.add_states((program.len() + program.links.len()) as u64 / 8).ok();
        if !self.root.implications.propagate(&mut self.ranges) {
            return false;
        }
        self.changes.clear();
        for (at, item) in level.items() {
            let (least, most) = (self.ranges[item].least as i64, self.ranges[item].most as i64);
            let is_new = (least, most) != (level.relaxation.least[at], level.relaxation.most[at]);
            self.changes.extend(is_new.then_some((at, least, most)));
        }
        self.changes.iter().for_each(|&change| level.apply(change));
        self.copies.clear();
        let own = &self.ranges[..program.len() - program.auxiliary];
        self.copies.extend(own.iter().map(|range| range.least));
        watch.allowing(NODE_PACKING_WORK, || program.packing(&self.copies, watch))
            != Packing::Impossible
    }

    /// A variable that would mend a link which the relaxation breaks.
    fn breaks_link(&mut self) -> Option<usize> {
        let level = self.levels.last().filter(|_| !self.root.program.links.is_empty())?;
        level.items().for_each(|(at, item)| {
            self.copies.get_mut(item).into_iter().for_each(|it| *it = level.rounded(at) as u64)
        });
        let (copies, relaxation) = (&self.copies, &level.relaxation);
        let is_broken = |&(at, item): &(usize, usize)| {
            let own = Literal::new(item, level.rounded(at) > 0);
            relaxation.least[at] == 0
                && relaxation.most[at] > 0
                && self.root.implications.of(own).iter().any(|it| !it.holds(copies[it.item()]))
        };
        level.items().filter(is_broken).map(|it| it.0).max_by_key(|&at| relaxation.values[at].abs())
    }

    /// Propagates bounds through the narrow rows. False if some rule can no longer be kept.
    fn tighten(&mut self) -> bool {
        let level = self.levels.last_mut().expect("the root stays");
        for side in self.root.scales.narrow_rows.iter().flat_map(|&row| [(row, 1), (row, -1)]) {
            self.changes.clear();
            if !tighten_by_row(&level.relaxation, side, &mut self.shifts, &mut self.changes) {
                return false;
            }
            self.changes.iter().for_each(|&change| level.apply(change));
        }
        are_groups_possible(&level.relaxation)
    }

    /// Reduced-cost fixing: limits each variable to the steps whose cost is within the gap,
    /// `spare`. Returns the free variable with the least reduced cost.
    fn fix_by_reduced_costs(&mut self, spare: i128) -> Option<usize> {
        let level = self.levels.last_mut().expect("the root stays");
        let (relaxation, mut cheapest) = (&level.relaxation, (i128::MAX, None));
        self.changes.clear();
        self.bound.visit_reduced_costs(relaxation, &level.simplex.keys, |at, preference| {
            let (loss, width) = (preference.loss, relaxation.most[at] - relaxation.least[at]);
            let steps = match loss {
                _ if loss > spare => 0,
                _ if width == 1 || loss == 0 => width,
                _ => (spare / loss).min(width.into()) as i64,
            };
            if steps < width {
                self.changes.push(within_steps(relaxation, at, preference.is_at_most, steps));
            }
            if steps > 0 && loss < cheapest.0 {
                cheapest = (loss, Some(at));
            }
        });
        self.changes.iter().for_each(|&change| level.apply(change));
        cheapest.1
    }

    /// `None` if every integer variable is fixed.
    fn choose_branch(&mut self, cheapest: Option<usize>, has_best: bool) -> Option<[NewBounds; 2]> {
        let (program, broken) = (self.root.program, self.breaks_link());
        let level = self.level();
        let relaxation = &level.relaxation;
        let priority =
            |at: usize| program.priorities.get(level.items[at] as usize).copied().unwrap_or(0);
        // The number of items splits a problem best, but a count that is only just possible is the
        // worst place to look for a first selection. After that, the largest item moves the most.
        let merit = |&at: &usize| match relaxation.is_group_slack(at) {
            false if priority(at) > 0 => (2 + priority(at), level.fraction(at)),
            true if has_best => (2, level.fraction(at)),
            true => (0, 0.0),
            false => (1, relaxation.values[at].abs() as f64 + level.fraction(at)),
        };
        let fractional = level.basic_integers().filter(|&at| level.fraction(at) >= WHOLE_WITHIN);
        let (at, below, is_up_first) = match fractional
            .max_by(|a, b| merit(a).partial_cmp(&merit(b)).unwrap_or(Ordering::Equal))
        {
            None if broken.is_some() => (broken?, 0, true),
            Some(at) => {
                let below = level.simplex.copies[at].floor();
                (at, below as i64, level.simplex.copies[at] - below > UP_FIRST_FROM)
            }
            // This selection has been offered, so the side without it comes first.
            None => {
                // Only taking less can mend a packing, so the branch is on the best item that is taken.
                let taken = level.items().map(|it| it.0).filter(|&at| {
                    program.has_placements() && level.rounded(at) > relaxation.least[at]
                });
                let at = taken
                    .max_by_key(|&at| relaxation.values[at])
                    .or(cheapest)
                    .or_else(|| relaxation.integers().find(|&at| relaxation.is_free(at)))?;
                let is_at_most = level.rounded(at) == relaxation.most[at];
                (at, level.rounded(at) - i64::from(is_at_most), !is_at_most)
            }
        };
        let (down, up) = ((at, relaxation.least[at], below), (at, below + 1, relaxation.most[at]));
        Some(if is_up_first { [up, down] } else { [down, up] })
    }

    /// Offers the proof these copies of the last level's variables.
    fn offer(
        &mut self,
        proof: &mut Proof<'_, Pick>,
        watch: &Watch<'_>,
        mut copies: Vec<i64>,
    ) -> Flow<()> {
        for pair in self.levels.windows(2).rev() {
            let mut wider = pair[0].relaxation.least.clone();
            let origins = pair[1].relaxation.origin.iter();
            origins.zip(copies).for_each(|(&at, copies)| wider[at as usize] = copies);
            copies = wider;
        }
        let root = &self.levels[0].relaxation;
        let mut of_items = vec![0; root.len() - root.rows - root.groups()];
        for (&item, copies) in root.origin.iter().zip(copies).filter(|(item, _)| **item != NO_ITEM)
        {
            of_items[item as usize] = copies as u64;
        }
        let undecided = self.root.program.offer(&of_items, proof, watch);
        self.undecided = undecided.into_iter().fold(self.undecided, i128::max);
        Pick::require_room(proof, self.memory)?;
        watch.add_states(root.work())
    }

    fn descend(&mut self, mut sides: [NewBounds; 2]) -> Flow<()> {
        let scales = &self.root.scales;
        let level @ Level { relaxation, simplex, .. } = &self.levels[self.levels.len() - 1];
        let free = relaxation.integers().filter(|&at| relaxation.is_free(at)).count();
        // Slacks, keys and basic variables may stay, fixed or not.
        let kept = free + 2 * relaxation.rows + 2 * relaxation.groups().min(free);
        if kept + LEAST_DROPPED.max(relaxation.len() / 3) <= relaxation.len() {
            level.write_ranges(&mut self.ranges);
            let small = Level::new(compact(relaxation, simplex, scales), Some(level));
            let at =
                small.relaxation.origin.partition_point(|&origin| (origin as usize) < sides[0].0);
            let shift = small.relaxation.least[at] - relaxation.least[sides[0].0];
            sides = sides.map(|(_, least, most)| (at, least + shift, most + shift));
            self.levels.push(small);
        }
        let level = self.levels.last_mut().expect("the root stays");
        if self.waiting == self.siblings.len() {
            let bytes = 2 * (size_of::<Sibling>() as u64 + level.simplex.basis.bytes());
            self.lease.grow(bytes)?;
            self.siblings.push(Sibling::default());
        }
        let (sibling, Level { relaxation, simplex, trail, .. }) =
            (&mut self.siblings[self.waiting], &*level);
        self.depth += 1;
        (sibling.depth, sibling.trail, sibling.change) = (self.depth, trail.len(), sides[1]);
        sibling.basis.copy_from(&simplex.basis);
        sibling.keys.clear();
        sibling.keys.extend(
            simplex.basis.basics.iter().map(|&at| simplex.key_of(relaxation, at as usize) as u32),
        );
        level.apply(sides[0]);
        sibling.levels = self.levels.len();
        self.waiting += 1;
        Ok(())
    }

    fn backtrack(&mut self) {
        let Some(waiting) = self.waiting.checked_sub(1) else {
            self.is_done = true;
            return;
        };
        self.waiting = waiting;
        let sibling = &self.siblings[waiting];
        self.depth = sibling.depth;
        self.levels.truncate(sibling.levels);
        let level = &mut self.levels[sibling.levels - 1];
        for (at, least, most) in level.trail.drain(sibling.trail..).rev() {
            level.relaxation.set_bounds(at, least, most);
        }
        level.simplex.basis.copy_from(&sibling.basis);
        for &key in &sibling.keys {
            level.simplex.keys[level.relaxation.group_of[key as usize] as usize] = key;
        }
        level.apply(sibling.change);
    }
}
