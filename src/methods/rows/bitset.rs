//! Subset sum on bitsets: where every item has the same density, a cell needs only one bit.

use fearless_simd::{Level, dispatch};

use crate::Error;
use crate::base::{Flow, Item, total_weight};
use crate::platform::Watch;
use crate::platform::memory::reserve_exact;
use crate::run::Run;

const POLL_WORDS: usize = 1 << 20;
/// Words shifted at a time: few enough that they and their sources stay in the first-level cache.
const BLOCK_WORDS: usize = 512;
/// Shifting a word in takes about as long as this many dense updates.
const CELLS_PER_WORD: u64 = 2;
/// The threads' copies of the words below their shares take at most the row's size divided by this.
const WORDS_PER_COPY: usize = 4;

pub(super) fn bytes(capacity: u64) -> u64 {
    let row = 8 * (capacity / 64 + 2);
    2 * row + row / WORDS_PER_COPY as u64
}

/// ORs into each word the top 64 bits of `sources[i + 1]:sources[i]` shifted left by `part`.
fn shift_in(words: &mut [u64], sources: &[u64], part: u64) {
    dispatch!(Level::new(), _simd => {
        for ((word, low), high) in words.iter_mut().zip(sources).zip(&sources[1..]) {
            *word |= high << part | low >> 1 >> (63 - part);
        }
    });
}

/// As [`shift_in`], in place: the sources are `below` followed by `words` themselves.
fn shift_up(words: &mut [u64], below: &[u64], part: u64, watch: &Watch<'_>) -> Flow<()> {
    let (reach, mut end, mut sources) = (below.len(), words.len(), [0; BLOCK_WORDS + 1]);
    // Downward, so that no source has changed yet.
    while end > 0 {
        let start = end.saturating_sub(BLOCK_WORDS);
        if end < reach {
            shift_in(&mut words[start..end], &below[start..=end], part);
        } else if start >= reach && reach > BLOCK_WORDS {
            let (lower, block) = words[..end].split_at_mut(start);
            shift_in(block, &lower[start - reach..], part);
        } else {
            let (outer, inner) =
                (&below[start.min(reach)..], start.saturating_sub(reach)..=end - reach);
            sources[..outer.len()].copy_from_slice(outer);
            sources[outer.len()..=end - start].copy_from_slice(&words[inner]);
            shift_in(&mut words[start..end], &sources, part);
        }
        if start / POLL_WORDS != end / POLL_WORDS {
            watch.poll()?;
        }
        end = start;
    }
    Ok(())
}

/// A bit for each weight that some subset has. The first word is padding, and stays 0.
struct Reachable(Vec<u64>);

impl Reachable {
    /// The subset sums up to `most`; higher bits mean nothing. Stops early once `most` itself is reached.
    fn of(items: &[Item], most: u64, run: &Run<'_>) -> Flow<Self> {
        let mut sums = Self(Vec::new());
        reserve_exact(&mut sums.0, (most / 64 + 2) as usize)?;
        sums.0.extend([0, 1]);
        let mut high = 0;
        let mut weights = Vec::from_iter(items.iter().map(|it| it.weight).filter(|&it| it <= most));
        // Light items first keep the row short for longest.
        run.watch.sort(&mut weights, u64::cmp)?;
        for weight in weights {
            high = most.min(high + weight);
            sums.0.resize((high / 64 + 2) as usize, 0);
            sums.add(weight, run)?;
            if sums.word(most / 64) >> (most % 64) & 1 == 1 {
                break;
            }
        }
        Ok(sums)
    }

    fn word(&self, index: u64) -> u64 {
        usize::try_from(index.wrapping_add(1))
            .ok()
            .and_then(|at| self.0.get(at))
            .map_or(0, |&it| it)
    }

    fn add(&mut self, weight: u64, run: &Run<'_>) -> Flow<()> {
        let (watch, workers, knobs) = (&run.watch, run.host().workers, run.knobs());
        let (reach, part, words) = ((weight / 64) as usize + 1, weight % 64, &mut self.0[..]);
        let length = words.len() - reach;
        let threads = (length / knobs.least_shared_words).clamp(1, workers.count());
        let is_light = threads * reach * WORDS_PER_COPY <= length;
        if threads == 1 || (reach == 1 && !is_light) {
            let (below, words) = words.split_at_mut(reach);
            shift_up(words, below, part, watch)?;
        } else if is_light {
            // A light item: each thread has a share of the row, and a copy of what lies just below it.
            let share = length.div_ceil(threads);
            let below = |start: usize| words[start..start + reach].to_vec();
            let copies = Vec::from_iter((0..length).step_by(share).map(below));
            let shares = words[reach..].chunks_mut(share).zip(&copies);
            workers.try_map(shares, |(words, below)| shift_up(words, below, part, watch))?;
        } else {
            // A heavy item: the threads share a stretch at a time, too short to hold its own sources.
            let mut end = words.len();
            while end > reach {
                let start = end.saturating_sub(reach - 1).max(reach);
                let (lower, stretch) = words[..end].split_at_mut(start);
                let share = stretch.len().div_ceil(threads);
                workers.try_map(stretch.chunks_mut(share).zip(0..), |(words, at)| {
                    shift_up(words, &lower[start - reach + at * share..], part, watch)
                })?;
                end = start;
            }
        }
        watch.add_cells(CELLS_PER_WORD * length as u64)
    }

    /// The greatest sum that is at most `limit`. There is one, since 0 is a sum.
    fn greatest_within(&self, limit: u64) -> u64 {
        let greatest = |index: u64| {
            let mask = if index == limit / 64 { u64::MAX >> (63 - limit % 64) } else { u64::MAX };
            Some(64 * index + u64::from((self.word(index) & mask).checked_ilog2()?))
        };
        (0..=limit / 64).rev().find_map(greatest).unwrap_or(0)
    }

    /// One of these sums that makes `total` with one of the `others`.
    fn share_of(&self, total: u64, others: &Self) -> Option<u64> {
        (0..=total / 64).find_map(|index| {
            // Line up this word's 64 sums with the bits of `others` at `total` minus each.
            let at = total / 64 - index;
            let pair =
                u128::from(others.word(at)) << 64 | u128::from(others.word(at.wrapping_sub(1)));
            let both = self.word(index) & ((pair >> (total % 64 + 1)) as u64).reverse_bits();
            (both != 0).then(|| 64 * index + u64::from(both.trailing_zeros()))
        })
    }
}

/// The heaviest subset within `capacity`, by Hirschberg's scheme.
pub(super) fn solve(items: &[Item], capacity: u64, run: &Run<'_>) -> Flow<Vec<Item>> {
    let _lease = run.memory.lease(bytes(capacity))?;
    let sums = |items, most| Reachable::of(items, most, run);
    let best = sums(items, capacity)?.greatest_within(capacity);
    let (mut selected, mut stack) = (Vec::new(), vec![(items, best)]);
    while let Some((items, total)) = stack.pop() {
        if total_weight(items) == total.into() {
            selected.extend(items);
        } else if total > 0 {
            let (left, right) = items.split_at(items.len() / 2);
            let share = sums(left, total)?.share_of(total, &sums(right, total)?);
            let lost = || Error::CheckFailed("no two halves of a bitset made up its sum".into());
            let share = share.filter(|_| items.len() > 1).ok_or_else(lost)?;
            stack.extend([(left, share), (right, total - share)]);
        }
    }
    Ok(selected)
}
