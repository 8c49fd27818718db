//! Bounds for weights that lie near multiples of a unit.
//!
//! An item's *level* is its weight rounded to whole units. Selections of one total level weigh nearly
//! the same, and none weighs what lies between levels. So find the highest level at which any
//! selection fits. The knapsack with levels as weights and that level as capacity is a relaxation with
//! small weights. Its optimum is feasible too, unless the capacity falls among that level's weights.

use std::rc::Rc;

use super::knapsack::{Counts, Kind, Knapsack, level};
use super::shape::Sums;
use crate::base::{Flow, Item, Round};
use crate::methods::{Ids, Method};
use crate::platform::Watch;
use crate::problem::Problem;
use crate::program::Program;
use crate::proof::Proof;
use crate::{Result, Status};

/// Solves a knapsack of small weights.
pub(super) type Small<'s> = &'s dyn Fn(Vec<Item>, u64, &mut Proof<'_, Ids>) -> Result<()>;

pub(crate) fn method<'a>(
    sums: &Rc<Sums<'a>>,
    small: impl Fn(Vec<Item>, u64, &mut Proof<'_, Ids>) -> Result<()> + 'a,
) -> Option<Method<'a, Counts>> {
    let (unit, mut is_final) = (sums.near_unit?, false);
    sums.rounds("levels of a unit", 1, move |sums, proof, work| {
        let Some((_, fitting)) = proof.best().filter(|_| !is_final) else { return Ok(()) };
        let leveled = bound(&sums.knapsack, unit, fitting, work, (&small, &sums.run.watch))?;
        leveled.found.into_iter().for_each(|counts| sums.offer(proof, Some(counts)));
        leveled.bound.into_iter().for_each(|bound| proof.tighten(bound));
        sums.top_level.set(Some((unit, leveled.top)));
        is_final = leveled.is_final;
        Ok(())
    })
}

pub(super) struct Leveled {
    /// Selections that fit.
    pub found: Vec<Vec<u64>>,
    pub bound: Option<i128>,
    /// No selection of a higher level fits.
    pub top: i128,
    /// Whether every smaller knapsack was solved, so that more work would change nothing.
    pub is_final: bool,
}

struct Levels<'l> {
    knapsack: &'l Knapsack,
    unit: i128,
    levels: Vec<i128>,
    work: u64,
    small: Small<'l>,
    watch: &'l Watch<'l>,
    is_final: bool,
}

/// `fitting` is any selection that fits. Each smaller knapsack gets this much work.
pub(super) fn bound(
    knapsack: &Knapsack,
    unit: i128,
    fitting: &[u64],
    work: u64,
    (small, watch): (Small<'_>, &Watch<'_>),
) -> Flow<Leveled> {
    let levels = knapsack.kinds.iter().map(|kind| level(kind.weight, unit)).collect();
    let mut levels = Levels { knapsack, unit, levels, work, small, watch, is_final: true };
    let everything = knapsack.everything();
    let (all_levels, all_weight) =
        (Program::sum(&levels.levels, &everything), knapsack.weight(&everything));
    let shortfall: i128 = levels.remainders().map(|remainder| (-remainder).max(0)).sum();

    // Bisect for the top level. The lightest selection of a level is the complement of the heaviest.
    let mut found = Vec::new();
    let (mut low, mut high) = (
        Program::sum(&levels.levels, fitting),
        all_levels.min((knapsack.capacity + shortfall) / unit),
    );
    let mut tried = high;
    while low < high {
        let Some((left, most)) = levels.best(all_levels - tried, |kind| kind.weight)? else {
            break;
        };
        if all_weight - most > knapsack.capacity {
            high = tried - 1;
        } else {
            low = tried;
            found.push(everything.iter().zip(left).map(|(all, left)| all - left).collect());
        }
        tried = high - (high - low) / 2;
    }
    let (best, bound) = levels.best(high, |kind| kind.value)?.unzip();
    found.extend(best);
    found.retain(|counts| knapsack.weight(counts) <= knapsack.capacity);
    Ok(Leveled { found, bound, top: high, is_final: levels.is_final })
}

impl Levels<'_> {
    /// Each kind's weight minus its nearest multiple of the unit, times its copies.
    fn remainders(&self) -> impl Iterator<Item = i128> {
        let kinds = self.knapsack.kinds.iter().zip(&self.levels);
        kinds.map(|(kind, level)| (kind.weight - level * self.unit) * i128::from(kind.copies))
    }

    /// Maximises `worth` within a total level of `most`. Returns the best selection found and an
    /// upper bound, or `None` if the levels pass 64 bits.
    fn best(&mut self, most: i128, worth: fn(&Kind) -> i128) -> Flow<Option<(Vec<u64>, i128)>> {
        let kinds = &self.knapsack.kinds;
        let total = Program::sum;
        let (worths, everything) =
            (Vec::from_iter(kinds.iter().map(worth)), self.knapsack.everything());
        // While a unit outweighs all the remainders, weights rank selections by level and then by
        // remainder. The least such unit ranks them the same, in fewer digits.
        let least_unit = self.remainders().map(i128::abs).sum::<i128>() + 1;
        let shortened = kinds.iter().zip(&self.levels);
        let shortened = (least_unit < self.unit && kinds.iter().all(|it| worth(it) == it.weight))
            .then(|| {
                shortened.map(|(it, level)| it.weight - level * (self.unit - least_unit)).collect()
            })
            .filter(|short: &Vec<i128>| total(short, &everything) < 1 << 63);
        // Otherwise the worths are scaled down and rounded up, which keeps the bound valid.
        let step = if shortened.is_some() { 1 } else { (total(&worths, &everything) >> 63) + 1 };
        let narrow = |numbers: &[i128], step: i128| -> Option<Vec<u64>> {
            numbers.iter().map(|number| ((number + step - 1) / step).try_into().ok()).collect()
        };
        let problem = || {
            let values = narrow(shortened.as_ref().unwrap_or(&worths), step)?;
            let problem = Problem::new(values, narrow(&self.levels, 1)?, most.try_into().ok()?);
            problem.ok()?.with_quantities(everything).ok()
        };
        let Some(problem) = problem() else { return Ok(None) };

        let (mut all, mut proof) =
            (problem.items(Round::Down), Proof::new((0, u64::MAX.into()), 1, 0.0));
        let items = std::mem::take(&mut all.items);
        self.watch.allowing(self.work, || (self.small)(items, problem.capacity(), &mut proof))?;
        self.watch.poll()?;
        let mut counts = vec![0; kinds.len()];
        let (indices, copies) = all.resolve(proof.best().map_or(&[], |best| best.1));
        indices.into_iter().zip(copies).for_each(|(index, copies)| counts[index] = copies);
        let is_proved = proof.status() == Status::Optimal;
        self.is_final &= is_proved;
        let bound = match shortened {
            Some(_) if is_proved => total(&worths, &counts),
            Some(_) => Knapsack::MOST_TOTAL,
            None => i128::from(proof.short_bound() + all.weightless_value()) * step,
        };
        Ok(Some((counts, bound)))
    }
}
