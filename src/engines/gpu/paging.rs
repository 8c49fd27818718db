//! Plans which buffer holds each page of a recording, and when pages move to the host and back.
//!
//! A buffer is reused as soon as its page has had its last read, which makes the rows ping-pong.
//! When none is free, a page whose next use is far off is parked: evicted to the host. That moves
//! the left half's row out while the right is computed and, with even less memory, streams the row.
//!
//! A page can move at any time between its buffer's last use and the next. Its pieces are spread
//! over the dispatches in between, so the host copies one while the device computes.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::recording::{Dispatch, Page};

/// The index of the output page in `Dispatch::pages`.
const WRITTEN: usize = 3;
const NEVER: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Direction {
    Park,
    Fetch,
}

/// One piece of a page on its way between a buffer and the host.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    pub direction: Direction,
    pub page: Page,
    pub buffer: usize,
    pub piece: u64,
}

/// A whole page's transfers, which must come after dispatch `after` and before dispatch `before`.
#[derive(Clone, Copy)]
struct Move {
    next: Transfer,
    after: usize,
    before: usize,
}

pub(super) struct Paging {
    /// For each dispatch, the buffer of each of its pages.
    pub bindings: Vec<[Option<usize>; 4]>,
    moves: VecDeque<Move>,
    pieces: u64,
}

/// A buffer's state at the dispatch being planned.
#[derive(Clone, Copy, Default)]
struct Slot {
    page: Option<Page>,
    last_use: usize,
    next_use: usize,
}

struct Planner {
    most_buffers: usize,
    slots: Vec<Slot>,
    resident: HashMap<Page, usize>,
    /// Free buffers, longest free first.
    free: VecDeque<usize>,
    moves: VecDeque<Move>,
}

impl Planner {
    /// The buffer to evict at dispatch `index`, and whether its next use is far off: Belady's rule
    /// with a horizon of two dispatches per buffer. Ties go to the longest idle, free to move
    /// first.
    fn victim(&self, index: usize, dispatch: &Dispatch) -> Option<(usize, bool)> {
        let far = index + 2 * self.most_buffers;
        let slots = self.slots.iter().enumerate();
        let idle =
            slots.filter(|(_, slot)| slot.page.is_some() && !dispatch.pages.contains(&slot.page));
        let best = idle.max_by_key(|(_, slot)| (slot.next_use.min(far), Reverse(slot.last_use)));
        best.map(|(buffer, slot)| (buffer, slot.next_use >= far))
    }

    fn vacant_buffer(&mut self, index: usize, dispatch: &Dispatch, is_fetch: bool) -> usize {
        // The one free buffer is needed for the output, so a page must be evicted anyway. Fetching
        // into that page's long-idle buffer lets both transfers start early.
        let is_tight = self.slots.len() == self.most_buffers && self.free.len() == 1;
        if is_fetch
            && is_tight
            && dispatch.pages[WRITTEN].is_some()
            && let Some((buffer, true)) = self.victim(index, dispatch)
        {
            return buffer;
        }
        // A fetch takes the longest idle buffer, and a write the one most likely to be in cache.
        if let Some(buffer) = if is_fetch { self.free.pop_front() } else { self.free.pop_back() } {
            return buffer;
        }
        if self.slots.len() < self.most_buffers {
            self.slots.push(Slot::default());
            return self.slots.len() - 1;
        }
        self.victim(index, dispatch)
            .expect("of four buffers or more, this dispatch has at most three")
            .0
    }

    fn bind(
        &mut self,
        index: usize,
        dispatch: &Dispatch,
        binding: usize,
        next_use: usize,
    ) -> Option<usize> {
        let page = dispatch.pages[binding]?;
        let buffer = self.resident.get(&page).copied().unwrap_or_else(|| {
            // A page that is read and is not resident was parked.
            let fetched = (binding != WRITTEN).then_some(page);
            let buffer = self.vacant_buffer(index, dispatch, fetched.is_some());
            let Slot { page: evicted, last_use: after, .. } = self.slots[buffer];
            for (direction, page) in [(Direction::Park, evicted), (Direction::Fetch, fetched)] {
                let next = page.map(|page| Transfer { direction, page, buffer, piece: 0 });
                self.moves.extend(next.map(|next| Move { next, after, before: index }));
            }
            evicted.and_then(|evicted| self.resident.remove(&evicted));
            self.resident.insert(page, buffer);
            buffer
        });
        self.slots[buffer] = Slot { page: Some(page), last_use: index, next_use };
        Some(buffer)
    }

    fn release_if_finished(&mut self, buffer: usize) {
        let slot = &mut self.slots[buffer];
        if let Some(page) = slot.page.take_if(|_| slot.next_use == NEVER) {
            self.resident.remove(&page);
            self.free.push_back(buffer);
        }
    }
}

/// For each page of each dispatch, the next dispatch that uses it.
fn next_uses(recording: &[Dispatch]) -> Vec<[usize; 4]> {
    let (mut uses, mut upcoming) = (vec![[NEVER; 4]; recording.len()], HashMap::new());
    for (index, dispatch) in recording.iter().enumerate().rev() {
        uses[index] = dispatch.pages.map(|page| upcoming.get(&page).copied().unwrap_or(NEVER));
        upcoming.extend(dispatch.pages.map(|page| (page, index)));
    }
    uses
}

impl Paging {
    /// The plan for at most `most_buffers` (four or more), with pages that move in `pieces` pieces.
    pub fn new(recording: &[Dispatch], most_buffers: usize, pieces: u64) -> Self {
        let (slots, resident, free, moves) = Default::default();
        let mut planner = Planner { most_buffers, slots, resident, free, moves };
        let plan = |((index, dispatch), next_uses): (_, [usize; 4])| {
            let buffers =
                std::array::from_fn(|at| planner.bind(index, dispatch, at, next_uses[at]));
            buffers.into_iter().flatten().for_each(|buffer| planner.release_if_finished(buffer));
            buffers
        };
        let bindings = recording.iter().enumerate().zip(next_uses(recording)).map(plan).collect();
        Self { bindings, moves: planner.moves, pieces }
    }

    /// The transfers to start just before dispatch `index`: the lowest steady rate that meets every
    /// deadline. They keep their order, so a page is parked before its buffer is filled again and
    /// before it is fetched.
    pub fn transfers_before(&mut self, index: usize) -> Vec<Transfer> {
        let (mut backlog, mut due) = (0, 0);
        for ready in self.moves.iter().take_while(|next| next.after < index || next.before == index)
        {
            backlog += self.pieces - ready.next.piece;
            due = backlog.div_ceil((ready.before - index + 1) as u64).max(due);
        }
        let take = |_| {
            let transfer = self.moves[0].next;
            self.moves[0].next.piece += 1;
            if transfer.piece + 1 == self.pieces {
                self.moves.pop_front();
            }
            transfer
        };
        (0..due).map(take).collect()
    }
}
