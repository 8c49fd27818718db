//! Looks for an exact fill among many items, by Karmarkar and Karp's differencing.
//!
//! Give each item a sign, plus if it is taken. Tying the two largest to opposite signs leaves one
//! number, their difference. That goes on until the numbers are few enough to meet in the middle,
//! and by then they are far smaller than the weights, so their sums lie far closer together.

use std::collections::BinaryHeap;
use std::rc::Rc;

use super::knapsack::{Counts, Kind, Knapsack};
use super::meet::meet;
use super::shape::{Shape, Sums, met_size};
use crate::base::Flow;
use crate::methods::Method;
use crate::platform::Host;

pub(crate) fn method<'a>(sums: &Rc<Sums<'a>>) -> Option<Method<'a, Counts>> {
    let method = sums.rounds("differencing", 1, |sums, proof, work| {
        let (size, host) = (met_size(work), sums.run.host());
        if let Some(part) = sums.multiples.as_ref().map(|it| &it.part) {
            sums.offer(proof, fill(&part.knapsack, size, work, host)?.map(|it| part.widen(&it)));
        }
        if !proof.is_closed() && sums.bundles() > size {
            sums.offer(proof, fill(&sums.knapsack, size, work, host)?);
        }
        Ok(())
    });
    method.filter(|_| sums.shape == Shape::Proportional)
}

/// What decides a bundle's sign.
#[derive(Clone, Copy)]
enum Sign {
    Fixed(bool),
    OppositeTo(usize),
}

/// A selection near the capacity, whatever its value. Differencing stops when `most` numbers are left.
pub(super) fn fill(
    knapsack: &Knapsack,
    most: usize,
    work: u64,
    host: Host<'_>,
) -> Flow<Option<Vec<u64>>> {
    let bundles = Knapsack::bundles(&knapsack.everything());
    let weights = bundles.iter().map(|&bundle| knapsack.item(bundle).weight);
    let mut numbers = BinaryHeap::from_iter(weights.zip(0..));
    // What the signed numbers should add up to.
    let mut wanted = 2 * knapsack.capacity - knapsack.weight(&knapsack.everything());
    let mut signs = Vec::with_capacity(bundles.len());
    while let Some((largest, bundle)) = (numbers.len() > most).then(|| numbers.pop()).flatten() {
        host.watch.poll_at(signs.len())?;
        match numbers.peek().copied() {
            Some((next, other)) if next > wanted.abs() => {
                numbers.pop();
                signs.push((other, Sign::OppositeTo(bundle)));
                if largest > next {
                    numbers.push((largest - next, bundle));
                } else {
                    signs.push((bundle, Sign::Fixed(true)));
                }
            }
            _ => {
                signs.push((bundle, Sign::Fixed(wanted > 0)));
                wanted -= if wanted > 0 { largest } else { -largest };
            }
        }
    }

    let numbers = numbers.into_sorted_vec();
    let capacity = (wanted + numbers.iter().map(|number| number.0).sum::<i128>()).div_euclid(2);
    if capacity < 0 {
        return Ok(None);
    }
    let kinds =
        numbers.iter().map(|&(weight, _)| Kind { weight, value: weight, copies: 1 }).collect();
    let Some(plus) = meet(&Knapsack { kinds, capacity }, 0, work, host)?.counts else {
        return Ok(None);
    };
    signs
        .extend(numbers.iter().zip(plus).map(|(number, count)| (number.1, Sign::Fixed(count > 0))));

    let (mut is_taken, mut counts) = (vec![false; bundles.len()], vec![0; knapsack.kinds.len()]);
    for &(bundle, sign) in signs.iter().rev() {
        is_taken[bundle] = match sign {
            Sign::Fixed(is_plus) => is_plus,
            Sign::OppositeTo(other) => !is_taken[other],
        };
        counts[bundles[bundle].kind] += u64::from(is_taken[bundle]) * bundles[bundle].copies;
    }
    Ok(Some(counts))
}
