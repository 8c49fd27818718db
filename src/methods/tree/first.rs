//! A first selection for any program: the fewest copies that the rules allow, filled up greedily.

use crate::base::Flow;
use crate::methods::greedy;
use crate::program::{Implications, Literal, Pick, Program};
use crate::proof::Proof;
use crate::run::Run;

/// Takes items by their value for what they use of all the upper limits, each with all that it needs.
pub(crate) fn first_selection(
    program: &Program,
    proof: &mut Proof<'_, Pick>,
    run: &Run<'_>,
) -> Flow<()> {
    proof.running = greedy::LABEL;
    let implications = Implications::new(&program.links, program.len());
    let (mut ranges, least, watch) = (program.ranges.clone(), program.least(), &run.watch);
    program.offer(&least, proof, watch);
    let limited =
        Vec::from_iter(program.rows.iter().filter_map(|row| Some((&row.coefficients, row.most?))));
    let mut rooms =
        Vec::from_iter(limited.iter().map(|(row, most)| most - Program::sum(row, &least)));
    let merit = |item: usize| {
        let shares =
            limited.iter().map(|(row, most)| row[item].max(0) as f64 / (most.abs() + 1) as f64);
        program.objective[item] as f64 / (shares.sum::<f64>() + 1e-12)
    };
    let gaining = (0..program.len()).filter(|&item| program.objective[item] > 0);
    let mut order = Vec::from_iter(gaining.map(|item| (merit(item), item)));
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut in_groups, mut undo, mut steps) = (program.in_groups(&least), Vec::new(), Vec::new());
    for (step, (_, item)) in order.into_iter().enumerate() {
        if watch.poll_at(step).is_err() {
            break;
        }
        if ranges[item].least > 0 || ranges[item].most == 0 {
            continue;
        }
        undo.clear();
        undo.push((item, ranges[item]));
        ranges[item].least = 1;
        let is_consistent = implications.spread(vec![Literal::taken(item)], &mut ranges, &mut undo);
        let added =
            Vec::from_iter(undo.iter().map(|it| it.0).filter(|&item| ranges[item].least > 0));
        let uses = |row: &[i128]| added.iter().map(|&item| row[item]).sum::<i128>();
        let groups = added.iter().filter_map(|&item| program.group(item));
        groups.clone().for_each(|group| in_groups[group] += 1);
        if is_consistent
            && uses(&program.objective) > 0
            && limited.iter().zip(&rooms).all(|((row, _), &room)| uses(row) <= room)
            && groups.clone().all(|group| in_groups[group] <= program.groups[group].most)
        {
            limited.iter().zip(&mut rooms).for_each(|((row, _), room)| *room -= uses(row));
            steps.push(added);
        } else {
            groups.for_each(|group| in_groups[group] -= 1);
            undo.iter().for_each(|&(item, range)| ranges[item] = range);
        }
    }
    // The rows know only the bins' total size, so the last steps may have to be taken back.
    let (mut copies, mut dropped) = (Vec::from_iter(ranges.iter().map(|range| range.least)), 1);
    loop {
        watch.allowing(1 << 14, || program.offer(&copies, proof, watch));
        let is_held = proof.improvement() > Program::sum(&program.objective, &copies);
        if is_held || steps.is_empty() || !program.has_placements() {
            return proof.check();
        }
        let last = steps.drain(steps.len().saturating_sub(dropped)..);
        last.flatten().for_each(|item| copies[item] = 0);
        dropped *= 2;
    }
}
