//! Gives each method that suits a problem a turn, in rounds of ever more work.

use super::knapsack::{Finding, Knapsack};
use super::lines::{Ceiling, Line};
use super::losses::Losses;
use super::meet::{meet, meet_within};
use super::odd::{Branch, Odd};
use super::parts::Part;
use super::{differencing, few_kinds, lattice, levels, slices, swaps, unit};
use crate::base::{Flow, Method, unless_full};
use crate::platform::Host;
use crate::search::{self, Context};

/// The states that each method may spend in the first round, which then takes about a millisecond.
const FIRST_WORK: u64 = 1 << 16;
/// Methods start afresh in each round. At this growth, all earlier rounds cost a third of the last.
const GROWTH: u64 = 4;
/// The last round can meet in the middle of 64 items.
const LAST_WORK: u64 = 1 << 26;
/// In states: about what a method's sorting costs for each kind.
const WORK_PER_KIND: u64 = 32;
/// The most kinds of item for the tree that branches on each kind's number of copies.
const MOST_FEW_KINDS: usize = 12;
/// The most bundles on which to try meeting in the middle when value does not follow weight. Beyond
/// this, the two lists outgrow memory.
const MOST_MET: usize = 72;
/// With at most this many kinds of item, meeting in the middle ends in a proof by the last round.
const MOST_SURELY_MET: usize = 60;
/// Value counts as a linear function of weight if the items' distances from that line add up to no
/// more than the least value divided by this.
const ON_LINE: i128 = 1 << 10;
/// The first round's parts have this many bundles, and later ones' a few more.
const FIRST_RANDOM_PART: usize = 24;
const FIRST_CORE: usize = 36;
/// Each open branch holds a copy of the kinds.
const MOST_OPEN_BRANCHES: usize = 4;

/// How the values follow the weights.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Proportional,
    /// On a line that misses the origin, so that the number of items matters too.
    Correlated,
    Scattered,
}

pub(crate) struct Rounds {
    knapsack: Knapsack,
    shape: Shape,
    /// The best selection, its value, and the method that found or proved it.
    pub counts: Vec<u64>,
    pub value: i128,
    pub method: Method,
    /// The value of the best that is known, here or elsewhere.
    reached: i128,
    /// No selection is worth more.
    pub bound: i128,
    /// How many rounds have been played.
    played: u32,
    /// The unit of the levels, until they have shown all that they can.
    near_unit: Option<i128>,
    /// That unit and the highest level that may fit, once they have had a turn.
    top_level: Option<(i128, i128)>,
    /// The multiples of a common unit.
    multiples: Option<Part>,
    /// The items far from a multiple of the near unit, and their open branches, each with its own rounds.
    odd: Option<Odd>,
    branches: Vec<(Branch, Option<Box<Rounds>>)>,
}

impl Rounds {
    pub fn new(knapsack: Knapsack) -> Self {
        let mut rounds = Self::without_levels(knapsack);
        let knapsack = &rounds.knapsack;
        let unit = (rounds.shape != Shape::Scattered).then(|| unit::near_unit(knapsack)).flatten();
        match unit.and_then(|unit| Odd::new(knapsack, unit)) {
            Some(odd) => {
                rounds.branches = odd.branches(knapsack).into_iter().map(|it| (it, None)).collect();
                rounds.odd = Some(odd);
            }
            None => rounds.near_unit = unit,
        }
        rounds
    }

    fn without_levels(mut knapsack: Knapsack) -> Self {
        let (shape, counts, mut multiples) = (shape(&knapsack), knapsack.fractional().0, None);
        if shape != Shape::Scattered
            && let Some(unit) = unit::common_unit(&knapsack)
        {
            let (capacity, part) = unit::reachable(&knapsack, unit);
            (knapsack.capacity, multiples) = (capacity, Some(part));
        }
        let mut rounds = Self {
            value: knapsack.value(&counts),
            reached: knapsack.value(&counts),
            knapsack,
            shape,
            counts,
            method: Method::GreedyProved,
            bound: i128::MAX,
            played: 0,
            near_unit: None,
            top_level: None,
            multiples,
            odd: None,
            branches: Vec::new(),
        };
        rounds.tighten_bound(Ceiling::new(&rounds.knapsack, rounds.target()).bound());
        rounds
    }

    /// Whether these methods are more likely to finish than the search is.
    pub fn is_promising(&self) -> bool {
        self.shape != Shape::Scattered || self.has_few_kinds()
    }

    fn has_few_kinds(&self) -> bool {
        self.knapsack.kinds.len() <= MOST_FEW_KINDS
    }

    fn bundles(&self) -> usize {
        self.knapsack.kinds.iter().map(|kind| kind.copies.ilog2() as usize + 1).sum()
    }

    /// About what each method may spend in the next round, if there is one.
    pub fn next_work(&self) -> Option<u64> {
        let work = FIRST_WORK * GROWTH.pow(self.played);
        let is_suited = self.is_promising() || self.bundles() <= MOST_MET;
        (is_suited && !self.is_closed() && work <= LAST_WORK).then_some(work)
    }

    fn target(&self) -> i128 {
        self.reached + 1
    }

    pub fn reached(&self) -> i128 {
        self.reached
    }

    pub fn played(&self) -> u32 {
        self.played
    }

    pub fn is_closed(&self) -> bool {
        self.reached >= self.bound
    }

    /// Learns that some selection is worth `value`, so that only better ones are sought.
    pub fn hear_of(&mut self, value: i128) {
        self.reached = self.reached.max(value);
    }

    /// Takes a bound on the selections that reach the target.
    fn tighten_bound(&mut self, bound: i128) {
        self.bound = self.bound.min(bound.max(self.reached));
    }

    fn offer(&mut self, method: Method, counts: Option<Vec<u64>>) {
        let Some(counts) = counts.filter(|it| self.knapsack.value(it) > self.value) else { return };
        (self.value, self.counts, self.method) = (self.knapsack.value(&counts), counts, method);
        self.hear_of(self.value);
        self.tighten_bound(Ceiling::new(&self.knapsack, self.target()).bound());
    }

    fn take(&mut self, method: Method, finding: Finding) {
        self.offer(method, finding.counts);
        if finding.is_exhaustive {
            (self.bound, self.method) = (self.reached, method);
        }
    }

    pub fn play(&mut self, context: &Context<'_>) -> Flow<()> {
        type Turn = fn(&mut Rounds, u64, &Context<'_>) -> Flow<()>;
        let Some(work) = self.next_work() else { return Ok(()) };
        let turns: [(search::Part, Turn); 9] = [
            (search::Part::Slices, Self::slices),
            (search::Part::FewKinds, Self::few_kinds),
            (search::Part::Differencing, Self::fill),
            (search::Part::Swaps, Self::swaps),
            (search::Part::Levels, Self::levels),
            (search::Part::OddBranches, Self::branches),
            (search::Part::MetCore, Self::core),
            (search::Part::RandomParts, Self::random_parts),
            (search::Part::Meeting, Self::meet),
        ];
        for (_, turn) in turns.into_iter().filter(|&(part, _)| context.knobs.uses(part)) {
            if self.is_closed() {
                break;
            }
            context.watch.poll()?;
            unless_full(turn(self, work, context))?;
        }
        self.played += 1;
        let (value, bound) = (self.reached, self.bound);
        context.watch.log(|| format!("after {work} states for hard sums: from {value} to {bound}"));
        context.watch.add_states(WORK_PER_KIND * self.knapsack.kinds.len() as u64)
    }

    fn slices(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        if self.knapsack.kinds.len() <= lattice::MOST_KINDS {
            let finding = slices::search(&self.knapsack, self.target(), 8 * work, context.watch);
            self.take(Method::Slices, finding);
        }
        Ok(())
    }

    fn few_kinds(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        if self.has_few_kinds() {
            // It proves most of these alone, so it gets the work of the other turns too.
            let finding = few_kinds::search(&self.knapsack, self.target(), 8 * work, context.watch);
            self.take(Method::FewKinds, finding);
        }
        Ok(())
    }

    /// How many bundles have lists that take about half of this round's work.
    fn met_size(&self) -> usize {
        FIRST_CORE + 8 * self.played as usize
    }

    fn fill(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        if self.shape != Shape::Proportional {
            return Ok(());
        }
        let (size, host) = (self.met_size(), context.host());
        if let Some(part) = &self.multiples {
            let counts = differencing::fill(&part.knapsack, size, work, host)?;
            self.offer(Method::Differencing, counts.map(|counts| part.widen(&counts)));
        }
        if !self.is_closed() && self.bundles() > size {
            self.offer(Method::Differencing, differencing::fill(&self.knapsack, size, work, host)?);
        }
        Ok(())
    }

    fn swaps(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        let count = match self.shape {
            _ if self.bundles() <= MOST_MET => return Ok(()),
            Shape::Scattered => return Ok(()),
            Shape::Proportional => None,
            Shape::Correlated => Line::chord(&self.knapsack)
                .and_then(|line| line.best_count(&self.knapsack, self.target()).try_into().ok()),
        };
        self.offer(Method::Swaps, swaps::fill(&self.knapsack, count, work, context.host())?);
        Ok(())
    }

    fn levels(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        let Some(unit) = self.near_unit else { return Ok(()) };
        let leveled = levels::bound(&self.knapsack, unit, &self.counts, work, context)?;
        leveled.found.into_iter().for_each(|counts| self.offer(Method::Levels, Some(counts)));
        leveled.bound.inspect(|&bound| self.tighten_bound(bound));
        self.top_level = Some((unit, leveled.top));
        self.near_unit.take_if(|_| leveled.is_final);
        Ok(())
    }

    /// Brings the first few open branches up to this round.
    fn branches(&mut self, _: u64, context: &Context<'_>) -> Flow<()> {
        let mut at = 0;
        while let Some(odd) = &self.odd
            && at < self.branches.len().min(MOST_OPEN_BRANCHES)
            && self.reached < self.bound
        {
            let (branch, rounds) = &mut self.branches[at];
            let rounds = rounds.get_or_insert_with(|| {
                let rest = Self::without_levels(odd.rest(&self.knapsack, *branch));
                Box::new(Self { near_unit: Some(odd.unit), ..rest })
            });
            rounds.hear_of(self.reached - branch.offset);
            while rounds.played <= self.played && rounds.next_work().is_some() {
                rounds.play(context)?;
            }
            branch.bound = branch.bound.min(branch.offset + rounds.bound);
            let counts = odd.widen(&self.knapsack, *branch, &rounds.counts);
            self.offer(Method::Levels, Some(counts));
            let reached = self.reached;
            at = self.branches[..=at].iter().filter(|it| it.0.bound > reached).count();
            self.branches.retain(|(branch, _)| branch.bound > reached);
            self.tighten_bound(self.branches.iter().map(|it| it.0.bound).max().unwrap_or(reached));
        }
        Ok(())
    }

    fn solve_part(&mut self, part: &Part, target: i128, work: u64, host: Host<'_>) -> Flow<()> {
        if part.knapsack.capacity < 0 {
            return Ok(());
        }
        let counts = meet(&part.knapsack, target - part.offset, work, host)?.counts;
        self.offer(Method::Meeting, counts.map(|counts| part.widen(&counts)));
        Ok(())
    }

    fn core(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        if self.bundles() <= self.met_size() {
            return Ok(());
        }
        let losses = match (self.shape, self.top_level) {
            (Shape::Proportional, None) => return Ok(()),
            (Shape::Proportional, Some(top)) => Losses::at_edge(&self.knapsack, top, self.bound),
            (Shape::Correlated, _) => Losses::new(&self.knapsack, self.bound),
            (Shape::Scattered, _) => Losses::new(&self.knapsack, self.target()),
        };
        let core = Part::core(&self.knapsack, self.met_size(), &losses);
        self.solve_part(&core, self.target(), work, context.host())
    }

    /// Within a level only the remainders differ, and each part moves their total but a little. So
    /// any gain on our own selection counts, even where a better one is known elsewhere.
    fn random_parts(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        // Many small parts cross a wide level, and a few large ones find a rare fill.
        let mut sizes = vec![FIRST_RANDOM_PART, FIRST_RANDOM_PART + 4 * self.played as usize];
        sizes.dedup();
        let watch = context.watch;
        for size in sizes {
            let most_work = watch.work() + work;
            while self.top_level.is_some() && !self.is_closed() && watch.work() < most_work {
                let part = Part::at_random(&self.knapsack, &self.counts, size, watch.work());
                self.solve_part(&part, self.value + 1, work, context.host())?;
                watch.add_states(WORK_PER_KIND * self.knapsack.kinds.len() as u64)?;
            }
        }
        Ok(())
    }

    fn meet(&mut self, work: u64, context: &Context<'_>) -> Flow<()> {
        // With few enough kinds it will end in a proof, which the other turns can only hope for.
        let work = work * if self.knapsack.kinds.len() <= MOST_SURELY_MET { GROWTH } else { 1 };
        let (knapsack, target) = (&self.knapsack, self.target());
        let losses = self.top_level.map(|top| Losses::at_edge(knapsack, top, target));
        let finding = meet_within(knapsack, (target, losses.as_ref()), work, context.host())?;
        self.take(Method::Meeting, finding);
        Ok(())
    }
}

fn shape(knapsack: &Knapsack) -> Shape {
    let least = knapsack.kinds.iter().map(|kind| kind.value).min().unwrap_or(0);
    let follows = |line: Line| {
        let distances = knapsack.kinds.iter().map(|kind| line.gain(kind).abs());
        distances.fold(0, i128::saturating_add) <= least / ON_LINE
    };
    if follows(Line::at_break(knapsack)) {
        Shape::Proportional
    } else if Line::chord(knapsack).is_some_and(follows) {
        Shape::Correlated
    } else {
        Shape::Scattered
    }
}
