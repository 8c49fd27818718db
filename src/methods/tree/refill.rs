//! Looks for better selections under a rule on bins, by emptying a few bins of the best and filling them anew.

use super::root::Solve;
use crate::MethodKind;
use crate::base::{Label, scatter};
use crate::methods::{Method, Pace};
use crate::program::{Bins, Pick, Program, Range, Row};
use crate::proof::{Proof, Scale};
use crate::run::Run;

/// A turn is shared among several refills, each of which gets enough work for a small search.
const LEAST_WORK: u64 = 1 << 17;
const REFILLS_PER_TURN: u64 = 32;

pub(crate) fn method<'a>(
    program: &'a Program,
    solve: Solve<'a>,
    run: &'a Run<'_>,
) -> Option<Method<'a, Pick>> {
    let are_single = program.ranges.iter().all(|it| it.most <= 1);
    let all = program.bins.as_ref().filter(|it| it.sizes.len() > 3 && are_single)?;
    let (mut refills, mut emptied) = (0, 2.0f64);
    let label = Label("refilling a few bins", MethodKind::BranchAndBound);
    let pace = Pace { first: 4 * LEAST_WORK, growth: 1.5, share: 2.0 };
    Some(Method::growing(label, pace, move |proof: &mut Proof<'_, Pick>, allowance| {
        let until = run.watch.work().saturating_add(allowance);
        while run.watch.work() < until && !proof.is_closed() {
            let Some((_, best)) = proof.best() else { break };
            refills += 1;
            let mut open = Vec::from_iter(0..all.sizes.len() as u16);
            open.sort_by_key(|&bin| scatter(refills << 16 | u64::from(bin)));
            open.truncate(emptied as usize);
            // An item that stays weighs nothing in the bins that are open.
            let (mut part, mut weights) = (program.clone(), all.weights.clone());
            let mut kept = vec![None; program.len()];
            for ((item, _), &bin) in best.items().zip(&best.bins).filter(|it| !open.contains(it.1))
            {
                (part.ranges[item], weights[item], kept[item]) = (Range::only(1), 0, Some(bin));
            }
            let sizes = Vec::from_iter(open.iter().map(|&bin| all.sizes[usize::from(bin)]));
            part.rows.push(Row::at_most(weights.clone(), sizes.iter().sum()));
            part.bins = Some(Bins { weights, sizes });
            let (mut own, work) = (proof.part(Scale::SAME), allowance / REFILLS_PER_TURN);
            run.watch.allowing(work.max(LEAST_WORK), || solve(&part, &mut own))?;
            run.watch.add_states(64 * program.len() as u64)?;
            // As many bins are emptied as can be refilled to optimality two times in three.
            emptied += if own.is_closed() { 0.1 } else { -0.2 };
            emptied = emptied.clamp(2.0, all.sizes.len() as f64 - 1.0);
            if let Some((value, pick)) = own.into_best() {
                let placed = pick.items().zip(&pick.bins);
                let bins = placed.map(|(it, &bin)| kept[it.0].unwrap_or(open[usize::from(bin)]));
                proof.offer(value, pick.clone().packed(bins.collect()));
            }
        }
        Ok(true)
    }))
}
