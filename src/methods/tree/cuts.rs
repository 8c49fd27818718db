//! Gives the linear relaxation the links and overlaps that matter, as rows. The tree enforces the rest as it goes.

use super::root::Root;
use crate::base::Flow;
use crate::platform::Watch;
use crate::program::{Implications, Link, Literal, Program, Row, link_row};

/// The simplex method is dense, so more rows than this cost more than they prune.
pub(super) const MOST_LINK_ROWS: usize = 96;
/// No links are added to a relaxation whose matrix has this many entries, since each step reads
/// them all.
const MOST_ENTRIES: usize = 1 << 16;
/// Rows are added this many at a time, since each batch changes which links the relaxation breaks.
const BATCH: usize = 16;
const OVERLAP_BATCH: usize = 4;
/// An overlap gets a row if the relaxation passes it by more items than this. A smaller excess is
/// found by the tree's own test as soon, and more cheaply.
const LEAST_EXCESS: f64 = 1.0;

/// The program with a row for each link or overlap that its relaxation would break, worst first.
pub(crate) fn with_link_rows(program: &Program, watch: &Watch<'_>) -> Flow<Program> {
    let (mut stronger, mut waiting) = (program.clone(), program.links.clone());
    let most = program.rows.len() + MOST_LINK_ROWS.min(MOST_ENTRIES / program.len().max(1));
    // Products of two quantities must stay far within the limit on totals.
    waiting.retain(|link| link.iter().all(|it| program.ranges[it.item()].most < 1 << 20));
    let mut overlaps = Vec::from_iter(&program.overlaps);
    while stronger.rows.len() < most && waiting.len() + overlaps.len() > 0 {
        let Some(root) = Root::new(&stronger, watch)? else { break };
        let taken = root.copies();
        let truth = |it: Literal| match it.is_taken() {
            true => taken[it.item()],
            false => 1.0 - taken[it.item()] / program.ranges[it.item()].most.max(1) as f64,
        };
        let slack = |&[from, to]: &Link| truth(!from) + truth(to) - 1.0;
        waiting.sort_by(|a, b| slack(b).total_cmp(&slack(a)));
        let mut rows = Vec::new();
        while rows.len() < BATCH
            && let Some(link) = waiting.pop_if(|link| slack(link) < -1e-3)
        {
            let clique = clique(link, program, &root.implications, &taken);
            waiting.retain(|&[from, to]| {
                to.is_taken() || !(clique.contains(&from) && clique.contains(&!to))
            });
            let mut row = Row::at_most(vec![0; program.len()], 1);
            clique.iter().for_each(|it| row.coefficients[it.item()] = 1);
            rows.push(if clique.is_empty() { link_row(link, &program.ranges) } else { row });
        }
        let excess = |(items, most): &(Vec<u32>, u64)| {
            items.iter().map(|&item| taken[item as usize]).sum::<f64>() - *most as f64
        };
        overlaps.sort_by(|a, b| excess(a).total_cmp(&excess(b)));
        while rows.len() < OVERLAP_BATCH
            && let Some((items, most)) = overlaps.pop_if(|it| excess(it) > LEAST_EXCESS)
        {
            let mut row = Row::at_most(vec![0; program.len()], (*most).into());
            items.iter().for_each(|&item| row.coefficients[item as usize] = 1);
            rows.push(row);
        }
        if rows.is_empty() {
            break;
        }
        stronger.rows.extend(rows);
    }
    Ok(stronger)
}

/// If the link is between two 0/1 items that exclude each other: a clique of such items, with those two.
fn clique(
    [from, to]: Link,
    program: &Program,
    implications: &Implications,
    taken: &[f64],
) -> Vec<Literal> {
    let is_binary = |it: &Literal| it.is_taken() && program.ranges[it.item()].most == 1;
    if !is_binary(&from) || !is_binary(&!to) {
        return Vec::new();
    }
    let mut others = Vec::from_iter(implications.of(from).iter().map(|&it| !it).filter(is_binary));
    others.sort_by(|a, b| taken[b.item()].total_cmp(&taken[a.item()]));
    let mut clique = vec![from, !to];
    for other in others {
        let excludes =
            |&it: &Literal| it != other && implications.of(it).binary_search(&!other).is_ok();
        clique.extend(clique.iter().all(excludes).then_some(other));
    }
    clique
}
