//! Seeded instances. A seed gives the same instance in every release.
//!
//! ```
//! use haversack::generate::{Class, Generator};
//! let problem = Generator::new(Class::Activations, 100).capacity(10_000_000).seed(1).generate()?;
//! assert_eq!((problem.len(), problem.capacity()), (100, 10_000_000));
//! # Ok::<(), haversack::Error>(())
//! ```

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::base::{named_choices, product};
use crate::platform::memory::Memory;
use crate::{Error, Problem, Result};

/// The largest `R`. Weights reach about 100 R, which must fit 64 bits.
const MOST_RANGE: u64 = 1 << 56;

/// A family of instances. All but the first two are from David Pisinger, "Where are the hard
/// knapsack problems?" (2005); there, `R` is the range and weights are uniform in `1..=R`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Class {
    /// Sizes spread over a factor of 100 that add up to twice the capacity, as a model's
    /// activations might. Values are uniform in `1..=1_000_000`.
    Activations,
    /// Groups of near-equal items whose sizes halve, and some small ones (Jooken, Leyman and
    /// De Causmaecker, 2022).
    Jooken,
    /// Values uniform in `1..=R`.
    Uncorrelated,
    /// Values within `R/10` of the weight.
    Weakly,
    /// Value is weight plus `R/10`.
    Strongly,
    /// Weight is value plus `R/10`.
    Inverse,
    /// Values within `R/500` of weight plus `R/10`.
    AlmostStrongly,
    /// Value equals weight.
    SubsetSum,
    /// Subset sum with even weights and an odd capacity.
    EvenOdd,
    /// Weights from `100 R` to `100 R + R/10`, and values uniform in `1..=R`.
    SimilarWeights,
    /// Multiples, up to ten times, of two strongly correlated items.
    Spanner,
    /// Value is weight plus `3R/10` where 6 divides the weight, and plus `2R/10` elsewhere.
    MultipleStrongly,
    /// Value is the weight rounded up to a multiple of 3.
    ProfitCeiling,
    /// Values lie on an ellipse: `2/3 sqrt(4R² - (weight - 2R)²)`.
    Circle,
}

named_choices!("class", Class);

impl Class {
    /// Every class.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// The parameters of one instance.
#[derive(Clone, Debug)]
#[must_use]
pub struct Generator {
    class: Class,
    items: usize,
    seed: u64,
    capacity: Option<u64>,
    range: Option<u64>,
    groups: u32,
    small_share: f64,
    epsilon: f64,
}

/// Draws from the generator's raw words, since `rand`'s distributions may change between versions.
struct Draws(ChaCha8Rng);

impl Draws {
    fn between(&mut self, least: u64, most: u64) -> u64 {
        least + (product(self.0.next_u64(), most - least + 1) >> 64) as u64
    }

    fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }
}

impl Generator {
    /// An instance of `class` with this many items, and seed 0.
    pub fn new(class: Class, items: usize) -> Self {
        Self {
            class,
            items,
            seed: 0,
            capacity: None,
            range: None,
            groups: 10,
            small_share: 0.1,
            epsilon: 0.0001,
        }
    }

    /// Which instance of the class.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The capacity. The default is 1e6 for activations, 1e8 for Jooken's class, and half of the
    /// total weight for the others.
    pub fn capacity(self, capacity: u64) -> Self {
        Self { capacity: Some(capacity), ..self }
    }

    /// Pisinger's `R` (default 1000), or Jooken's `s` (default 100).
    pub fn range(self, range: u64) -> Self {
        Self { range: Some(range), ..self }
    }

    /// Jooken's `g`, the number of groups with the small items as the last. The default is 10.
    pub fn groups(self, groups: u32) -> Self {
        Self { groups, ..self }
    }

    /// Jooken's `f`, the share of items that are small. The default is 0.1.
    pub fn small_share(self, small_share: f64) -> Self {
        Self { small_share, ..self }
    }

    /// Jooken's `ε`, the share of the capacity added to each large item. The default is 0.0001.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Makes the instance.
    ///
    /// # Errors
    /// A parameter is out of range, the items do not fit in memory, or their values overflow.
    pub fn generate(&self) -> Result<Problem> {
        let range = self.range.unwrap_or(if self.class == Class::Jooken { 100 } else { 1000 });
        for (is_valid, rule) in [
            ((1..=MOST_RANGE).contains(&range), "the range must be from 1 to 2^56"),
            ((2..=64).contains(&self.groups), "the groups must number from 2 to 64"),
            (
                (0.0..=1.0).contains(&self.small_share),
                "the share of small items must be from 0 to 1",
            ),
            ((0.0..=0.25).contains(&self.epsilon), "epsilon must be from 0 to 0.25"),
        ] {
            if !is_valid {
                return Err(Error::InvalidArgument(rule.into()));
            }
        }
        Memory::default().require((self.items as u64).saturating_mul(32), "ask for fewer items")?;
        let mut draws = Draws(ChaCha8Rng::seed_from_u64(self.seed));
        match self.class {
            Class::Activations => self.activations(&mut draws),
            Class::Jooken => self.jooken(range, &mut draws),
            _ => self.pisinger(range, &mut draws),
        }
    }

    fn activations(&self, draws: &mut Draws) -> Result<Problem> {
        let capacity = self.capacity.unwrap_or(1_000_000);
        // Unlike `f64::powf`, libm gives the same bits on every platform.
        let sizes: Vec<f64> = (0..self.items).map(|_| libm::pow(100.0, draws.unit())).collect();
        let scale = 2.0 * capacity as f64 / sizes.iter().sum::<f64>();
        let weights: Vec<u64> =
            sizes.iter().map(|size| ((size * scale).round() as u64).max(1)).collect();
        let values: Vec<u64> = (0..self.items).map(|_| draws.between(1, 1_000_000)).collect();
        Problem::new(values, weights, capacity)
    }

    fn jooken(&self, range: u64, draws: &mut Draws) -> Result<Problem> {
        let capacity = self.capacity.unwrap_or(100_000_000);
        let large_groups = self.groups as usize - 1;
        let in_group =
            (self.items - (self.items as f64 * self.small_share) as usize) / large_groups;
        let item = |index: usize| {
            let base = match index.checked_div(in_group).filter(|&group| group < large_groups) {
                Some(group) => {
                    ((0.5 / (1u64 << group) as f64 + self.epsilon) * capacity as f64) as u64
                }
                None => 0,
            };
            (base + draws.between(1, range), base + draws.between(1, range))
        };
        let (values, weights): (Vec<u64>, Vec<u64>) = (0..self.items).map(item).unzip();
        Problem::new(values, weights, capacity)
    }

    fn pisinger(&self, range: u64, draws: &mut Draws) -> Result<Problem> {
        let tenth = range / 10;
        let spanners = [(); 2]
            .map(|()| draws.between(1, range))
            .map(|weight| ((weight + tenth).div_ceil(5), weight.div_ceil(5)));
        let item = |_| {
            let drawn = draws.between(1, range);
            match self.class {
                Class::Weakly => {
                    (draws.between(drawn.saturating_sub(tenth).max(1), drawn + tenth), drawn)
                }
                Class::Strongly => (drawn + tenth, drawn),
                Class::Inverse => (drawn, drawn + tenth),
                Class::AlmostStrongly => {
                    (draws.between(drawn + tenth - range / 500, drawn + tenth + range / 500), drawn)
                }
                Class::SubsetSum => (drawn, drawn),
                Class::EvenOdd => (drawn.next_multiple_of(2), drawn.next_multiple_of(2)),
                Class::SimilarWeights => (drawn, draws.between(100 * range, 100 * range + tenth)),
                Class::Spanner => {
                    let ((value, weight), times) =
                        (spanners[draws.between(0, 1) as usize], draws.between(1, 10));
                    (value * times, weight * times)
                }
                Class::MultipleStrongly => {
                    (drawn + if drawn.is_multiple_of(6) { 3 * tenth } else { 2 * tenth }, drawn)
                }
                Class::ProfitCeiling => (drawn.next_multiple_of(3), drawn),
                Class::Circle => {
                    ((2 * product(drawn, 4 * range - drawn).isqrt() / 3) as u64, drawn)
                }
                _ => (draws.between(1, range), drawn),
            }
        };
        let (values, weights): (Vec<u64>, Vec<u64>) = (0..self.items).map(item).unzip();
        let half = weights.iter().map(|&weight| u128::from(weight)).sum::<u128>() / 2;
        let capacity = self.capacity.unwrap_or(
            u64::try_from(half).unwrap_or(u64::MAX) | u64::from(self.class == Class::EvenOdd),
        );
        Problem::new(values, weights, capacity)
    }
}
