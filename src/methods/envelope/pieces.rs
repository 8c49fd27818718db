//! A row of the recurrence as *pieces*, each of which covers a whole cluster of states.
//!
//! Merging pieces only ever raises the function that they describe, so it bounds the true row
//! whatever their number, and meets it given enough.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::price_line::PriceLine;
use super::relaxation::{Cursor, FractionalRest};
use crate::base::Item;
use crate::run::Run;

/// Pieces are merged without being pruned, so a stretch needs this many times a list's to repay a thread.
const PIECES_PER_STRETCH_STATE: usize = 2;
const MOST_STRETCHES: usize = 16;

/// Covers states that weigh at least `start`, are worth at most `top`, and have at most `excess`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    start: u64,
    top: u64,
    excess: i64,
}

/// Bounds what the items from some point of an order on can add to a selection that reaches the
/// target. Pieces ascend in `start` and in `top`.
#[derive(Clone, Copy)]
pub(super) struct Profile<'a> {
    pieces: &'a [Piece],
    line: PriceLine,
    /// How many pieces start within the last room asked about.
    within: usize,
}

impl<'a> Profile<'a> {
    pub fn new(pieces: &'a [Piece], line: PriceLine) -> Self {
        Self { pieces, line, within: pieces.len() }
    }

    /// `None` if nothing fits. Rooms must not grow from one call to the next.
    ///
    /// A state that fits `room` lies in a piece that starts within it. In the last such piece, its
    /// value is at most the top, and at most the excess's line at `room`. In any earlier piece, it
    /// is at most the top of the last but one, since tops ascend.
    #[inline]
    pub fn bound(&mut self, room: u64) -> Option<u64> {
        if self.within > 0 && self.pieces[self.within - 1].start > room {
            let mut stride = 2;
            while stride < self.within && self.pieces[self.within - stride].start > room {
                stride *= 2;
            }
            let from = self.within.saturating_sub(stride);
            self.within =
                from + self.pieces[from..self.within].partition_point(|piece| piece.start <= room);
        }
        let (piece, earlier) = self.pieces[..self.within].split_last()?;
        let rising = (self.line.value(piece.excess, room).max(0) as u64).min(piece.top);
        Some(rising.max(earlier.last().map_or(0, |piece| piece.top)))
    }
}

pub(super) struct Pieces {
    pub pieces: Vec<Piece>,
    spare: Vec<Piece>,
    /// Pieces that start closer together than this are merged.
    pub resolution: u64,
}

/// Writes a row from pieces that come in order of their starts.
struct Writer<'w> {
    row: &'w mut [Piece],
    at: usize,
    last: Piece,
    resolution: u64,
}

impl<'w> Writer<'w> {
    fn new(row: &'w mut [Piece], first: Piece, resolution: u64) -> Self {
        row[0] = first;
        Self { row, at: 0, last: first, resolution }
    }

    /// Appends `piece`, or merges it into the last one, which keeps its start and takes the greater
    /// top and excess.
    #[inline]
    fn absorb(&mut self, piece: Piece) {
        let last = self.last;
        let is_apart = (piece.top > last.top) & (piece.start - last.start >= self.resolution);
        self.at += usize::from(is_apart);
        self.last = Piece {
            start: select_unpredictable(is_apart, piece.start, last.start),
            top: piece.top.max(last.top),
            excess: piece.excess.max(select_unpredictable(is_apart, i64::MIN, last.excess)),
        };
        self.row[self.at] = self.last;
    }
}

/// Writes the pieces `without` an item, and those `with` it moved by its `step`. Returns their number.
fn merge(
    row: &mut [Piece],
    without: &[Piece],
    with: &[Piece],
    step: Piece,
    resolution: u64,
) -> usize {
    let shifted = |piece: &Piece| Piece {
        start: piece.start + step.start,
        top: piece.top + step.top,
        excess: piece.excess + step.excess,
    };
    let firsts = without.first().copied().into_iter().chain(with.first().map(shifted));
    let Some(first) = firsts.min_by_key(|piece| piece.start) else { return 0 };
    let (mut writer, mut i, mut j) = (Writer::new(row, first, resolution), 0, 0);
    while let (Some(&a), Some(b)) = (without.get(i), with.get(j).map(shifted)) {
        let is_taken = b.start < a.start;
        writer.absorb(Piece {
            start: a.start.min(b.start),
            top: select_unpredictable(is_taken, b.top, a.top),
            excess: select_unpredictable(is_taken, b.excess, a.excess),
        });
        (i, j) = (i + usize::from(!is_taken), j + usize::from(is_taken));
    }
    without[i..].iter().for_each(|&piece| writer.absorb(piece));
    with[j..].iter().for_each(|piece| writer.absorb(shifted(piece)));
    writer.at + 1
}

impl Pieces {
    pub fn new() -> Self {
        let nothing = Piece { start: 0, top: 0, excess: 0 };
        Self { pieces: vec![nothing], spare: Vec::new(), resolution: 1 }
    }

    /// A long row is merged in stretches, which do not depend on the number of threads.
    pub fn add(&mut self, item: &Item, line: PriceLine, capacity: u64, run: &Run<'_>) {
        let Some(&first) = self.pieces.first() else { return };
        let (all, resolution) = (&self.pieces[..], self.resolution);
        let step = Piece {
            start: item.weight,
            top: item.value,
            excess: line.excess(item.value, item.weight),
        };
        let (mut without, mut with) =
            (all, &all[..all.partition_point(|it| it.start <= capacity - item.weight)]);
        let most = without.len() + with.len();
        self.spare.reserve_exact(most.saturating_sub(self.spare.len()));
        self.spare.resize(most, first);
        let stretches = (all.len() / (PIECES_PER_STRETCH_STATE * run.knobs().stretch_states))
            .min(MOST_STRETCHES);
        if stretches < 2 {
            let length = merge(&mut self.spare, without, with, step, resolution);
            return self.take_spare(length);
        }
        let mut row = &mut self.spare[..];
        let parts = (1..=stretches).map(|stretch| {
            let end = all.get(stretch * all.len() / stretches).map(|piece| piece.start);
            let is_before = |start: u64| end.is_none_or(|end| start < end);
            let (lighter, moved, room);
            (lighter, without) =
                without.split_at(without.partition_point(|it| is_before(it.start)));
            (moved, with) =
                with.split_at(with.partition_point(|it| is_before(it.start + step.start)));
            (room, row) = std::mem::take(&mut row).split_at_mut(lighter.len() + moved.len());
            (most - row.len() - room.len(), room, lighter, moved)
        });
        let written = run.host().workers.map(parts, |(at, room, without, with)| {
            at..at + merge(room, without, with, step, resolution)
        });
        let length = self.join(written);
        self.take_spare(length);
    }

    /// Moves the `written` stretches of the spare row together. Returns their length.
    fn join(&mut self, written: Vec<Range<usize>>) -> usize {
        let mut length = 0;
        for mut stretch in written {
            // Tops must ascend, so the last piece absorbs the following ones whose tops are no higher.
            while length > 0
                && !stretch.is_empty()
                && self.spare[stretch.start].top <= self.spare[length - 1].top
            {
                self.spare[length - 1].excess =
                    self.spare[length - 1].excess.max(self.spare[stretch.start].excess);
                stretch.start += 1;
            }
            self.spare.copy_within(stretch.clone(), length);
            length += stretch.len();
        }
        length
    }

    pub fn coarsen(&mut self) {
        let Some(&first) = self.pieces.first() else { return };
        self.resolution += self.resolution.div_ceil(2);
        self.spare.reserve_exact(self.pieces.len().saturating_sub(self.spare.len()));
        self.spare.resize(self.pieces.len(), first);
        let length = merge(&mut self.spare, &self.pieces, &[], first, self.resolution);
        self.take_spare(length);
    }

    fn take_spare(&mut self, length: usize) {
        self.spare.truncate(length);
        std::mem::swap(&mut self.pieces, &mut self.spare);
    }

    /// Drops the pieces that cannot reach `target` together with any of `others`, the row of all
    /// the other items. Returns a bound on the selections that reach it.
    ///
    /// Two states fit together only if their pieces' starts do. They are then worth at most the two
    /// tops, and at most the line of the two excesses at the capacity.
    pub fn meet(&mut self, others: &[Piece], line: PriceLine, capacity: u64, target: u64) -> u64 {
        let (mut fitting, mut bound) = (others, 0);
        self.pieces.retain(|piece| {
            while let [lighter @ .., last] = fitting
                && last.start > capacity - piece.start
            {
                fitting = lighter;
            }
            let mut is_kept = false;
            for other in fitting.iter().rev() {
                // Tops ascend, so no earlier piece can do more.
                let tops = piece.top + other.top;
                if tops < target || (is_kept && tops <= bound) {
                    break;
                }
                let rising = line.value(piece.excess + other.excess, capacity).max(0) as u64;
                if rising >= target {
                    (is_kept, bound) = (true, bound.max(rising.min(tops)));
                }
            }
            is_kept
        });
        bound
    }

    /// Drops pieces in which no state can reach `target`, by Dantzig's bound on the `rest`.
    ///
    /// A piece's states lie below a function that follows its line up to the *knee*, where that meets its
    /// top, and is flat from there. Adding Dantzig's bound gives a concave function of the weight. It
    /// peaks at the knee or at `pivot` (the weight that just leaves room for the items above the line),
    /// whichever is first. So one test there, or at the piece's start if that is later, covers the piece.
    pub fn prune(
        &mut self,
        rest: &mut FractionalRest,
        line: PriceLine,
        capacity: u64,
        pivot: u64,
        target: u64,
    ) {
        let (Some(first), Some(last)) = (self.pieces.first(), self.pieces.last()) else { return };
        rest.cover(capacity - last.start.max(pivot), capacity - first.start);
        let mut cursor = Cursor::new(&rest.segments, capacity - first.start);
        // Rounded up: a knee that is too far only loosens the test.
        let per_slope = (1.0 + 1e-14) / line.slope as f64;
        self.pieces.retain(|piece| {
            let knee =
                (((piece.top << line.shift) as i64 - piece.excess) as f64 * per_slope) as i64 + 1;
            let weight = pivot.min(knee.max(0) as u64).max(piece.start);
            line.reaches(piece.excess, weight, capacity - weight, &mut cursor, target)
        });
    }
}
