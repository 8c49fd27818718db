//! Where each bin holds only a few items: lists every way to fill a bin, and chooses among those
//! (Gilmore and Gomory's formulation). Its relaxation knows the room that must be wasted, which a
//! limit on the bins' total size does not.

use super::root::Solve;
use crate::MethodKind;
use crate::base::Label;
use crate::methods::{Method, Pace};
use crate::program::{Bins, Pick, Program, Range, Row, link_row};
use crate::proof::Scale;
use crate::run::Run;

/// Each item takes a row of a dense relaxation. These keep a step of the simplex method to a millisecond.
const MOST_ROWS: usize = 100;
const MOST_ENTRIES: usize = 1 << 21;
/// With more items in a bin, little room is wasted, and the limit on their total size does as well.
const MOST_IN_A_BIN: usize = 16;

pub(crate) fn method<'a>(
    program: &'a Program,
    wanted: usize,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let Bins { weights, sizes } = program.bins.as_ref()?;
    let rows = program.len() + program.rows.len() + program.groups.len() + program.links.len();
    let has_other_placements = !program.seatings.is_empty() || !program.overlaps.is_empty();
    // One set of items may have many packings, so this cannot count runners-up.
    // Each item that weighs nothing would double the patterns.
    if wanted > 1 || weights.contains(&0) || rows > MOST_ROWS || has_other_placements {
        return None;
    }
    let mut kinds = sizes.clone();
    kinds.sort_unstable();
    kinds.dedup();
    let mut patterns = Vec::new();
    for (kind, &size) in kinds.iter().enumerate() {
        // Each has its items in ascending order, a copy at a time, and the room that they leave.
        let mut open = vec![(Vec::<usize>::new(), size)];
        while let Some((items, room)) = open.pop() {
            for (item, &weight) in weights.iter().enumerate().skip(items.last().map_or(0, |&it| it))
            {
                let copies = items.iter().filter(|&&it| it == item).count() as u64;
                if weight <= room && copies < program.ranges[item].most {
                    open.push(([&items[..], &[item]].concat(), room - weight));
                }
            }
            patterns.extend((!items.is_empty()).then_some((kind, items)));
            let is_long = patterns.last().is_some_and(|it| it.1.len() > MOST_IN_A_BIN);
            if is_long || (patterns.len() + open.len()) * rows > MOST_ENTRIES {
                return None;
            }
        }
    }
    let label = Label("branch and bound over the bins' fillings", MethodKind::BranchAndBound);
    let pace = Pace { first: 256 * (patterns.len() * rows) as u64, growth: 4.0, share: 2.0 };
    Some(Method::growing(label, pace, move |proof, allowance| {
        let _lease = run.memory.lease((patterns.len() * (rows + 8) * size_of::<i128>()) as u64)?;
        let chooser = chooser(program, sizes, &kinds, &patterns);
        let widen = |pick: Pick| {
            let (mut free, mut placed) = (Vec::from_iter(0..sizes.len()), Vec::new());
            for at in pick.items().flat_map(|(at, copies)| std::iter::repeat_n(at, copies as usize))
            {
                let place = free.iter().position(|&bin| sizes[bin] == kinds[patterns[at].0]);
                let bin = free.remove(place.expect("a group counts its bins"));
                placed.extend(patterns[at].1.iter().map(|&item| (item, bin as u16)));
            }
            placed.sort_unstable();
            let mut copies = vec![0; program.len()];
            placed.iter().for_each(|it| copies[it.0] += 1);
            Pick::new(&copies).packed(placed.iter().map(|it| it.1).collect())
        };
        proof.within(Scale::SAME, widen, |part| {
            let outcome = run.watch.allowing(allowance, || solve(&chooser, part));
            part.stop = None;
            outcome
        })?;
        Ok(true)
    }))
}

/// The program whose items are the patterns, with a group for each size of bin.
fn chooser(
    program: &Program,
    sizes: &[i128],
    kinds: &[i128],
    patterns: &[(usize, Vec<usize>)],
) -> Program {
    let items = 0..program.len();
    let of_item = |item| Row::counting(items.clone().map(|it| it == item), program.ranges[item]);
    let mut rows = program.rows.clone();
    rows.extend(items.clone().map(of_item));
    rows.extend((0..program.groups.len()).map(|group| program.group_as_row(group)));
    rows.extend(program.links.iter().map(|&link| link_row(link, &program.ranges)));
    let totals = |each: &[i128]| {
        Vec::from_iter(patterns.iter().map(|it| it.1.iter().map(|&item| each[item]).sum::<i128>()))
    };
    let bins_of = |kind| sizes.iter().filter(|&it| it == kind).count() as u64;
    let groups = Vec::from_iter(kinds.iter().map(|kind| Range { least: 0, most: bins_of(kind) }));
    let most = |it: &(usize, Vec<usize>)| groups[it.0].most.min(program.ranges[it.1[0]].most);
    Program {
        objective: totals(&program.objective),
        rows: rows.iter().map(|row| row.with(totals(&row.coefficients).into_iter(), 0)).collect(),
        ranges: patterns.iter().map(|it| Range { least: 0, most: most(it) }).collect(),
        group_of: patterns.iter().map(|it| it.0 as u32).collect(),
        groups,
        ..Program::default()
    }
}
