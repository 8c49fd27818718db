//! From a caller's items to kinds, and back.

use super::knapsack::{Kind, Knapsack};
use crate::base::{Round, bundle_sizes, gcd};
use crate::platform::memory::Lease;
use crate::proof::Scale;
use crate::run::Run;
use crate::{Decimal, Number, Problem};

/// With more bundles than this, sorting them in 128 bits could overrun a time limit.
const MOST_BUNDLES: u64 = 1 << 17;
/// Memory for the kinds, their bundles and a subproblem's copy of both.
const BYTES_PER_BUNDLE: u64 = 512;

/// Maps a [`Knapsack`]'s kinds and values back to the caller's items.
pub(crate) struct Stated<'a> {
    /// Each item's index and copies, by the order of their kinds.
    members: Vec<(usize, u64)>,
    /// How many members each kind has.
    sizes: Vec<usize>,
    /// The items of no weight, which are always taken.
    weightless: Vec<(usize, u64)>,
    pub scale: Scale,
    _lease: Lease<'a>,
}

impl<'a> Stated<'a> {
    /// A problem's items, with their values in units of `10^place`.
    pub fn of<N: Number>(
        problem: &Problem<N>,
        place: i32,
        run: &'a Run<'_>,
    ) -> Option<(Self, Knapsack)> {
        let capacity: Decimal = problem.capacity().into();
        let item = |index| (index, problem.value(index).into(), problem.weight(index).into());
        let usable = (0..problem.len()).map(item).filter(|it: &(_, Decimal, Decimal)| {
            it.1 > Decimal::ZERO && it.2 <= capacity && problem.quantity(it.0) > 0
        });
        let usable = (problem.bundle_count() <= MOST_BUNDLES).then_some(usable)?;
        let weight_place = Decimal::finest_place(usable.clone().map(|it| it.2))?;
        let items = usable.map(|(index, value, weight)| {
            let (value, weight) = (value.exact_units(place)?, weight.exact_units(weight_place)?);
            Some((index, Kind { weight, value, copies: problem.quantity(index) }))
        });
        let capacity = capacity.signed_units(weight_place, Round::Down);
        Self::new(items.collect::<Option<_>>()?, capacity, run)
    }

    /// Merges equal items, and divides out common divisors. Values must be positive, and nothing
    /// negative. `None` if the items are too many, or their totals too large.
    pub fn new(
        mut items: Vec<(usize, Kind)>,
        capacity: i128,
        run: &'a Run<'_>,
    ) -> Option<(Self, Knapsack)> {
        for (_, item) in items.iter_mut().filter(|(_, item)| item.weight > 0) {
            item.copies = item.fitting(capacity);
        }
        items.retain(|(_, item)| item.copies > 0);
        let bundles = items.iter().map(|it| bundle_sizes(it.1.copies).count() as u64).sum::<u64>();
        let _lease = (bundles <= MOST_BUNDLES)
            .then(|| run.memory.lease(bundles * BYTES_PER_BUNDLE))?
            .ok()?;
        let total = |each: fn(&Kind) -> i128| {
            let add = |sum: i128, (_, item): &(usize, Kind)| {
                sum.checked_add(each(item).checked_mul(item.copies.into())?)
            };
            items.iter().try_fold(0, add)
        };
        let (all_value, all_weight) = (total(|item| item.value)?, total(|item| item.weight)?);

        items.sort_unstable_by_key(|&(index, item)| (item, index));
        let (weightless, items) =
            items.split_at(items.partition_point(|(_, item)| item.weight == 0));
        let unit = gcd(items.iter().map(|(_, item)| item.value)).max(1);
        let weight_unit = gcd(items.iter().map(|(_, item)| item.weight)).max(1);
        if all_value / unit >= Knapsack::MOST_TOTAL || all_weight >= Knapsack::MOST_TOTAL {
            return None;
        }
        let capacity = capacity.min(all_weight) / weight_unit;
        let (mut kinds, mut sizes) = (Vec::new(), Vec::new());
        for equal in items.chunk_by(|(_, a), (_, b)| (a.weight, a.value) == (b.weight, b.value)) {
            let copies =
                equal.iter().try_fold(0u64, |sum, (_, item)| sum.checked_add(item.copies))?;
            let (weight, value) = (equal[0].1.weight / weight_unit, equal[0].1.value / unit);
            let kind = Kind { weight, value, copies };
            kinds.push(Kind { copies: kind.fitting(capacity), ..kind });
            sizes.push(equal.len());
        }
        let listed =
            |items: &[(usize, Kind)]| Vec::from_iter(items.iter().map(|it| (it.0, it.1.copies)));
        let offset = weightless.iter().map(|(_, item)| item.value * i128::from(item.copies)).sum();
        let (members, weightless, scale) =
            (listed(items), listed(weightless), Scale { unit, offset });
        Some((Self { members, sizes, weightless, scale, _lease }, Knapsack { kinds, capacity }))
    }

    /// The indices that `counts` stand for, ascending, each with its number of copies.
    pub fn resolve(&self, counts: &[u64]) -> (Vec<usize>, Vec<u64>) {
        let (mut picks, mut members) = (self.weightless.clone(), self.members.iter());
        for (&size, mut left) in self.sizes.iter().zip(counts.iter().copied()) {
            for &(index, copies) in members.by_ref().take(size) {
                picks.extend((left > 0).then_some((index, copies.min(left))));
                left -= copies.min(left);
            }
        }
        picks.sort_unstable();
        picks.into_iter().unzip()
    }
}
