//! Sums on which bounds and dominance prune nothing.

use haversack::Problem;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Large,
    Todd,
    MultiplesAndOne,
    NearMultiples,
    /// Near multiples whose capacity leaves the remainders anything from none to all of their total.
    AnyRemainder,
    /// Near multiples, and this many items that are not.
    NearAndOdd(usize),
    Correlated,
    FewKinds(usize),
}

impl Kind {
    pub const ALL: [Self; 9] = [
        Self::Large,
        Self::Todd,
        Self::MultiplesAndOne,
        Self::NearMultiples,
        Self::AnyRemainder,
        Self::NearAndOdd(2),
        Self::Correlated,
        Self::FewKinds(3),
        Self::FewKinds(6),
    ];

    /// With weights of about this many bits. Few kinds have `2^(count / 2)` copies each.
    pub fn problem(self, count: usize, bits: u32, random: &mut ChaCha8Rng) -> Problem {
        let (range, unit) = (1u64 << bits, [5, 100, 1 << (bits / 2)][random.random_range(0..3)]);
        let mut draw = |most: u64| random.random_range(1..=most.max(1));
        let (low, level, remainder) =
            (count.ilog2() as usize, 1 << (bits * 2 / 3), 1 << (bits / 3));
        let (kinds, copies) = match self {
            Self::FewKinds(kinds) => (kinds, 1 << (count / 2)),
            _ => (count, 1),
        };
        let mut weight = |index: usize| match self {
            Self::Todd => (1 << (low + count + 1)) + (1 << (low + index + 1)) + 1,
            Self::MultiplesAndOne => unit * draw(range / unit) + u64::from(index == 0),
            Self::NearAndOdd(odd) if index < odd => draw(range),
            Self::NearMultiples | Self::AnyRemainder | Self::NearAndOdd(_) => {
                level * draw(remainder) + draw(remainder)
            }
            _ => draw(range),
        };
        let weights = Vec::from_iter((0..kinds).map(&mut weight));
        let value = |&weight: &u64| match self {
            Self::Correlated => weight + range / 10,
            Self::FewKinds(_) => weight + draw(3) - 1,
            _ => weight,
        };
        let (values, half) =
            (Vec::from_iter(weights.iter().map(value)), weights.iter().sum::<u64>() / 2);
        let capacity = match self {
            Self::MultiplesAndOne => half / unit * unit + unit - 1,
            Self::AnyRemainder => half / level * level + draw(count as u64 * remainder / 2),
            _ => half * copies,
        };
        let quantities = vec![copies; weights.len()];
        Problem::new(values, weights, capacity).unwrap().with_quantities(quantities).unwrap()
    }
}

/// The optimum, by listing every selection of each half of the items.
pub fn by_halves(problem: &Problem) -> u64 {
    let [first, mut second] =
        [0..problem.len() / 2, problem.len() / 2..problem.len()].map(|half| {
            half.fold(vec![(0, 0)], |totals: Vec<(u64, u64)>, index| {
                let (weight, value) = (problem.weight(index), problem.value(index));
                let with = |copies: u64| {
                    totals.iter().map(move |it| (it.0 + copies * weight, it.1 + copies * value))
                };
                (0..=problem.quantity(index)).flat_map(with).collect()
            })
        });
    second.sort_unstable();
    (1..second.len()).for_each(|at| second[at].1 = second[at].1.max(second[at - 1].1));
    let completed = |&(weight, value): &(u64, u64)| {
        let room = problem.capacity().checked_sub(weight)?;
        Some(value + second[second.partition_point(|it| it.0 <= room) - 1].1)
    };
    first.iter().filter_map(completed).max().unwrap()
}

/// A sum that is small enough for [`by_halves`].
pub fn small(seed: u64, random: &mut ChaCha8Rng) -> Problem {
    let kind = Kind::ALL[seed as usize % Kind::ALL.len()];
    let most = match kind {
        Kind::FewKinds(kinds) => 2 * (16 / kinds.div_ceil(2)),
        _ => 34,
    };
    kind.problem(random.random_range(4..=most), random.random_range(9..=48), random)
}
