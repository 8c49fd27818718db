//! The best few selections, from a method that finds only the best (Lawler, 1972).
//!
//! Once a selection is listed, the rest of its *part* of the solution space is partitioned again.
//! Each new part has the first `k` items as that selection does, and fewer or more copies of the
//! next. A part is solved only when its bound is the highest.

use std::collections::BinaryHeap;

use super::bound::FORBIDDEN;
use super::relaxation::Relaxation;
use super::root::{Root, Solve};
use crate::base::{Flow, Halt};
use crate::platform::Host;
use crate::platform::memory::Lease;
use crate::program::{Pick, Program, Range};
use crate::proof::Proof;
use crate::run::Run;
use crate::{Error, Result, Status};

/// The selections of a listed one's part that first differ from it at one item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Remainder {
    listed: u32,
    /// That item's place in the listed one's order, counted from the end, so that among equal bounds
    /// the part with the most freedom comes first.
    from_end: u32,
    is_higher: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    bound: i128,
    /// Its best selection's place in `solved`. Such an entry goes before others with its bound.
    solved: Option<u32>,
    part: Option<Remainder>,
}

struct Found {
    pick: Pick,
    part: Option<Remainder>,
    /// The items that were free in its part, highest reduced cost first.
    order: Vec<u32>,
}

struct Ranking<'a> {
    host: Host<'a>,
    /// Its ranges are those of the part in hand.
    program: Program,
    whole: &'a [Range],
    listed: Vec<Found>,
    solved: Vec<Option<Pick>>,
    queue: BinaryHeap<Queued>,
    lease: Lease<'a>,
}

pub(crate) fn rank(
    program: &Program,
    proof: &mut Proof<'_, Pick>,
    run: &Run<'_>,
    best: Solve<'_>,
) -> Result<()> {
    let mut ranking = Ranking {
        host: run.host(),
        lease: run.memory.lease(2 * Relaxation::bytes(program))?,
        program: program.clone(),
        whole: &program.ranges,
        listed: Vec::new(),
        solved: Vec::new(),
        queue: [Queued { bound: proof.bound(), solved: None, part: None }].into(),
    };
    let outcome = ranking.run(proof, best);
    proof.tighten_all(ranking.queue.peek().map_or(i128::MIN, |entry| entry.bound));
    match outcome {
        Err(Halt::Failed(error)) if proof.len() == 0 => Err(error),
        outcome => proof.conclude(outcome),
    }
}

impl Ranking<'_> {
    /// An entry leaves the queue only when others stand for it, so that the bound holds at any stop.
    fn run(&mut self, proof: &mut Proof<'_, Pick>, best: Solve<'_>) -> Flow<()> {
        while let Some(&Queued { bound, solved, part }) = self.queue.peek() {
            if solved.is_some() && self.listed.len() + 1 == proof.wanted() {
                break;
            }
            self.program.ranges.copy_from_slice(self.whole);
            self.narrow_to(part);
            match solved {
                Some(at) => self.list(at as usize, bound, part)?,
                None => self.solve(bound, part, proof, best)?,
            }
            self.host.watch.add_states(self.whole.len() as u64)?;
        }
        Ok(())
    }

    fn narrow_to(&mut self, mut part: Option<Remainder>) {
        while let Some(Remainder { listed, from_end, is_higher }) = part {
            let Found { pick, order, part: outer } = &self.listed[listed as usize];
            let (copies, place) =
                (pick.copies(self.whole.len()), order.len() - 1 - from_end as usize);
            for &item in &order[..place] {
                self.program.ranges[item as usize] = Range::only(copies[item as usize]);
            }
            let (range, copies) =
                (&mut self.program.ranges[order[place] as usize], copies[order[place] as usize]);
            match is_higher {
                true => range.least = range.least.max(copies + 1),
                false => range.most = range.most.min(copies - 1),
            }
            part = *outer;
        }
    }

    fn solve(
        &mut self,
        bound: i128,
        part: Option<Remainder>,
        proof: &mut Proof<'_, Pick>,
        best: Solve<'_>,
    ) -> Flow<()> {
        let mut own = self.program.proof(1, proof.gap());
        best(&self.program, &mut own)?;
        self.lease.grow(own.best().map_or(0, |best| best.1.bytes()))?;
        self.queue.pop();
        let solved = own.best().map(|_| self.solved.len() as u32);
        let entry = Queued { bound: bound.min(own.bound()), solved, part };
        self.queue.extend((!own.is_exhausted()).then_some(entry));
        proof.tolerate(own.tolerance());
        proof.running = own.method;
        // Rounded weights may leave a part unproved. The bound covers that, and the list goes on.
        let is_unknown = own.status() == Status::Unknown;
        let stop = own.stop.filter(|_| !own.is_closed()).or(is_unknown.then_some(Status::Rounded));
        if let Some((value, pick)) = own.into_best() {
            proof.offer(value, pick.clone());
            self.solved.push(Some(pick));
        }
        stop.map_or(Ok(()), |stop| Err(Halt::Stopped(stop)))
    }

    /// Lists a solved part's selection, and queues what it leaves of the part.
    fn list(&mut self, solved: usize, bound: i128, part: Option<Remainder>) -> Flow<()> {
        // The relaxation only orders the parts, so one with too many copies can be done without.
        let root = match Root::new(&self.program, self.host.watch) {
            Err(Halt::Failed(Error::InvalidArgument(_))) => None,
            root => root?,
        };
        let ranges = &self.program.ranges;
        let is_free = |&item: &u32| ranges[item as usize].width() > 0;
        let mut order = Vec::from_iter((0..ranges.len() as u32).filter(is_free));
        self.lease
            .grow(order.len() as u64 * (2 * size_of::<Queued>() + size_of::<u32>()) as u64)?;
        let Some(pick) = self.solved[solved].take() else { return Ok(()) };
        let copies = pick.copies(ranges.len());

        // The reduced cost of taking fewer copies of each item than the selection does, and of
        // taking more.
        let mut losses = vec![[0; 2]; ranges.len()];
        for (_, item, preference) in root.iter().flat_map(Root::preferences) {
            losses[item][usize::from(!preference.is_at_most)] = preference.loss;
        }
        let sides = |item: u32| {
            let (Range { least, most }, copies) = (ranges[item as usize], copies[item as usize]);
            (copies != least).then_some(false).into_iter().chain((copies != most).then_some(true))
        };
        let loss = |item: u32, is_higher: bool| losses[item as usize][usize::from(is_higher)];
        order.sort_by_cached_key(|&item| sides(item).map(|side| -loss(item, side)).max());
        let listed = self.listed.len() as u32;
        self.queue.pop();
        for (from_end, &item) in (0..).zip(order.iter().rev()) {
            for is_higher in sides(item).filter(|&side| loss(item, side) < FORBIDDEN) {
                let relaxed = root.as_ref().and_then(|it| it.value_after(loss(item, is_higher)));
                let bound =
                    relaxed.map_or(bound, |relaxed| relaxed.clamp(-Program::MOST_TOTAL, bound));
                let part = Some(Remainder { listed, from_end, is_higher });
                self.queue.push(Queued { bound, solved: None, part });
            }
        }
        self.listed.push(Found { pick, part, order });
        Ok(())
    }
}
