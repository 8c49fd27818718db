//! Detects values of the form `rate * weight + steps * markup`, with few distinct `steps`.
//!
//! The total of `steps` then decides the optimum, and is the count to branch on. Any counts give
//! valid bounds, so a wrong guess costs only time.

use crate::base::{Item, gcd};

/// Items sampled. If markups are few, two of these share one, and the slope between them is the rate.
const SAMPLE: usize = 5;
const MOST_MARKUPS: usize = 32;
const MOST_STEPS: i128 = 64;

/// Each item's steps, if they are few, of one sign, and not the same for all.
pub(super) fn steps(items: &[Item]) -> Option<Vec<u32>> {
    let sample = || items.iter().step_by(items.len() / SAMPLE + 1).enumerate();
    let mut pairs = sample().flat_map(|(at, a)| sample().take(at).map(move |(_, b)| (a, b)));
    let steps = pairs.find_map(|(a, b)| steps_at_rate(items, a, b))?;
    steps.iter().zip(items).any(|(&steps, item)| steps != item.copies).then_some(steps)
}

fn steps_at_rate(items: &[Item], a: &Item, b: &Item) -> Option<Vec<u32>> {
    let apart = |of: fn(&Item) -> u64| {
        i128::from(of(a) / u64::from(a.copies)) - i128::from(of(b) / u64::from(b.copies))
    };
    let (value, weight) = (apart(|item| item.value), apart(|item| item.weight));
    let markup = |item: &Item| {
        weight.checked_mul(item.value.into())?.checked_sub(value.checked_mul(item.weight.into())?)
    };
    let first = markup(a).filter(|&first| first != 0 && first != i128::MIN)?;
    let (mut markups, mut places, mut step) = (Vec::new(), Vec::new(), first.abs());
    for item in items {
        let markup = markup(item)?.checked_mul(first.signum()).filter(|&markup| markup >= 0)?;
        let place = markups.iter().position(|&known| known == markup).unwrap_or(markups.len());
        if place == markups.len() {
            step = gcd([markup, step]);
            let most = MOST_STEPS * i128::from(item.copies.max(a.copies));
            if place == MOST_MARKUPS || markup.max(first.abs()) / step > most {
                return None;
            }
            markups.push(markup);
        }
        places.push(place as u32);
    }
    let steps = markups.iter().map(|markup| u32::try_from(markup / step).ok());
    let steps: Vec<u32> = steps.collect::<Option<_>>()?;
    Some(places.into_iter().map(|place| steps[place as usize]).collect())
}
