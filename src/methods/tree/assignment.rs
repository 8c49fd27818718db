//! Recognises bins that were written out by hand: a group for each item, with a copy of it for each bin.
//! A tree would try every packing of the same items, where the rule on bins needs only one.

use super::root::Solve;
use crate::MethodKind;
use crate::base::Label;
use crate::methods::{FIRST_TRY, Method};
use crate::program::{Bins, Pick, Program, Range, Row};
use crate::proof::Scale;
use crate::run::Run;

pub(crate) fn method<'a>(
    program: &'a Program,
    wanted: usize,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    // Runners-up would differ in their packing alone, and the rule on bins does not list those.
    let suits = wanted == 1
        && program.is_linear()
        && program.groups.iter().all(|it| it.most == 1)
        && program.ranges.iter().all(|it| it.least == 0);
    let are_grouped = || (0..program.len()).all(|item| program.group(item).is_some());
    let groups = (suits && are_grouped()).then(|| program.members())?;
    let is_shared = |each: &[i128]| {
        groups.iter().all(|items| items.iter().all(|&it| each[it] == each[items[0]]))
    };
    let (shared, bins): (Vec<_>, Vec<_>) =
        program.rows.iter().partition(|row| is_shared(&row.coefficients));
    let size = |row: &&Row| row.most.filter(|it| row.least.is_none() && (0..1 << 100).contains(it));
    let sizes = bins.iter().map(size).collect::<Option<Vec<_>>>()?;
    if !is_shared(&program.objective) || !(2..=usize::from(u16::MAX)).contains(&sizes.len()) {
        return None;
    }
    // Each group's weight, and its item in each bin.
    let placed = |items: &Vec<usize>| {
        let in_bin = |row: &&Row| {
            let mut own = items.iter().copied().filter(|&it| row.coefficients[it] != 0);
            own.next().filter(|_| own.next().is_none())
        };
        let in_bins = bins.iter().map(in_bin).collect::<Option<Vec<_>>>()?;
        let weight = bins[0].coefficients[in_bins[0]];
        let is_alike = |(bin, &item): (usize, &usize)| {
            bins[bin].coefficients[item] == weight
                && (program.ranges[item].most == 1 || weight > sizes[bin])
        };
        let is_each_once = items.len() == bins.len() && items.iter().all(|it| in_bins.contains(it));
        (is_each_once
            && (1..1 << 100).contains(&weight)
            && in_bins.iter().enumerate().all(is_alike))
        .then_some((weight, in_bins))
    };
    let (weights, in_bins): (Vec<_>, Vec<_>) = groups.iter().map(placed).collect::<Option<_>>()?;
    let of_groups = |each: &[i128]| Vec::from_iter(groups.iter().map(|items| each[items[0]]));
    let total = Row::at_most(weights.clone(), sizes.iter().sum());
    let rows = shared.iter().map(|row| row.with(of_groups(&row.coefficients).into_iter(), 0));
    let packed = Program {
        objective: of_groups(&program.objective),
        rows: rows.chain([total]).collect(),
        ranges: program.groups.iter().map(|it| Range { least: it.least, most: 1 }).collect(),
        bins: Some(Bins { weights, sizes }),
        ..Program::default()
    };
    let label = Label("bins that were written out", MethodKind::BranchAndBound);
    Some(Method::restarting(label, (FIRST_TRY, 8.0), &run.watch, move |proof| {
        let widen = |pick: Pick| {
            let mut copies = vec![0; program.len()];
            for ((group, _), &bin) in pick.items().zip(&pick.bins) {
                copies[in_bins[group][usize::from(bin)]] = 1;
            }
            Pick::new(&copies)
        };
        proof.within(Scale::SAME, widen, |part| solve(&packed, part))
    }))
}
