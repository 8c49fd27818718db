//! Splits a program into independent *parts* (groups and lone items) by relaxing its rows. A
//! *departure* is a way to fill a part other than its best under the root's multipliers.
//!
//! For any multipliers, a selection's value is the Lagrangian bound, less its parts' reduced costs,
//! less the cost of the slack in its rows. None of those is negative. So a selection within some
//! gap of the bound makes only departures that together cost no more than that gap.

use super::root::Root;
use crate::program::{Program, Range, Row};

/// Up to this many groups that give several copies are taken as rows, so that their items are parts.
const MOST_GROUP_ROWS: usize = 8;
/// The most departures that are tried for one part.
const MOST_TRIED: usize = 1 << 12;
/// Each total is followed in 64 bits, with room to add a few.
const MOST_TOTAL: i128 = 1 << 60;

pub(super) struct PricedRow {
    pub coefficients: Vec<i64>,
    pub least: i64,
    pub most: i64,
    /// The cost of each unit below `most` or, if it is negative, above `least`.
    pub price: f64,
}

/// A part's item that is free to move.
struct Member {
    item: usize,
    /// The cost of each step from its better end, which way those go, and how many there are.
    cost: f64,
    direction: i64,
    steps: u64,
    /// The copies that this and the later members can still add, and take away.
    reach: [i128; 2],
}

/// A group, or an item that is in none.
pub(super) struct Part {
    /// Cheapest first.
    members: Vec<Member>,
    copies: i128,
    limits: Range,
    price: f64,
}

/// Some items, and the change in the copies of each.
pub(super) type Changes = Vec<(usize, i64)>;

pub(super) struct Decomposition {
    /// The bound, in units of `2^-places`.
    bound: i128,
    places: u32,
    pub rows: Vec<PricedRow>,
    pub parts: Vec<Part>,
    /// Each item's copies at its better end.
    pub best: Vec<u64>,
}

/// The price at which the best copies of `items` come closest to keeping a group's limits.
fn group_price(items: &[usize], profits: &[i128], ranges: &[Range], limits: Range) -> i128 {
    let mut order = Vec::from_iter(items.iter().filter(|&&it| ranges[it].width() > 0));
    order.sort_by_key(|&&item| -profits[item]);
    let mut copies: u128 = items.iter().map(|&item| u128::from(ranges[item].least)).sum();
    for &item in order {
        if profits[item] <= 0 && copies >= limits.least.into() {
            return 0;
        }
        copies += u128::from(ranges[item].width());
        let is_gain = profits[item] > 0;
        if (is_gain && copies > limits.most.into()) || (!is_gain && copies >= limits.least.into()) {
            return profits[item];
        }
    }
    0
}

impl Decomposition {
    /// `None` if the numbers are too long.
    pub fn new(program: &Program, root: &Root<'_>) -> Option<Self> {
        let (ranges, prices) = (&program.ranges, root.prices());
        let size = |each: &[i128]| program.magnitude(each);
        let copies = size(&vec![1; program.len()]);
        let priced =
            program.rows.iter().zip(&prices).map(|it| size(&it.0.coefficients) * it.1.abs());
        // A group's price is one item's profit, and is paid on all the group's copies.
        let most = (size(&program.objective) + priced.sum::<f64>() + 1.0) * (copies + 1.0);
        let places = u32::try_from((118.0 - most.log2()) as i32).ok()?.min(60);
        let real = |number: i128| number as f64 / 2f64.powi(places as i32);
        let mut profits = Vec::from_iter(program.objective.iter().map(|it| it << places));
        let (mut bound, mut rows) = (0, Vec::new());
        let mut add_row = |row: &Row, price: i128, profits: &mut [i128]| {
            let span = (size(&row.coefficients) < MOST_TOTAL as f64)
                .then(|| Program::span(&row.coefficients, ranges))?;
            let least = row.least.unwrap_or(span.0).clamp(span.0, span.1 + 1);
            let most = row.most.unwrap_or(span.1).clamp(span.0 - 1, span.1);
            bound += price * if price > 0 { most } else { least };
            profits.iter_mut().zip(&row.coefficients).for_each(|it| *it.0 -= price * it.1);
            let coefficients = row.coefficients.iter().map(|&it| it as i64).collect();
            let (least, most) = (least as i64, most as i64);
            rows.push(PricedRow { coefficients, least, most, price: real(price) });
            Some(())
        };
        for (row, price) in program.rows.iter().zip(prices) {
            add_row(row, (price * 2f64.powi(places as i32)) as i128, &mut profits)?;
        }
        let alone = |item: usize| (vec![item], ranges[item], 0);
        let ungrouped = (0..program.len()).filter(|&item| program.group(item).is_none());
        let (mut sets, mut rest) = (Vec::from_iter(ungrouped.map(alone)), 0);
        for (group, items) in program.members().into_iter().enumerate() {
            let limits = program.groups[group];
            let price = group_price(&items, &profits, ranges, limits);
            if limits.most > 1 && program.groups.len() <= MOST_GROUP_ROWS {
                add_row(&program.group_as_row(group), price, &mut profits)?;
                sets.extend(items.into_iter().map(alone));
            } else {
                items.iter().for_each(|&item| profits[item] -= price);
                rest += price * i128::from(if price > 0 { limits.most } else { limits.least });
                sets.push((items, limits, price));
            }
        }
        let better_end =
            |(&profit, it): (&i128, &Range)| if profit > 0 { it.most } else { it.least };
        let best = Vec::from_iter(profits.iter().zip(ranges).map(better_end));
        let part = |(items, limits, price): (Vec<usize>, Range, i128)| {
            let member = |&item: &usize| {
                let (cost, steps) = (real(profits[item].abs()), ranges[item].width());
                let direction = if profits[item] > 0 { -1 } else { 1 };
                Member { item, cost, direction, steps, reach: [0; 2] }
            };
            let mut members = Vec::from_iter(items.iter().map(member).filter(|it| it.steps > 0));
            members.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            let mut reach = [0; 2];
            for member in members.iter_mut().rev() {
                reach[usize::from(member.direction < 0)] += i128::from(member.steps);
                member.reach = reach;
            }
            let copies = items.iter().map(|&it| i128::from(best[it])).sum();
            Part { members, copies, limits, price: real(price) }
        };
        let parts = sets.into_iter().map(part).collect();
        let bound = bound + rest + Program::sum(&profits, &best);
        Some(Self { bound, places, rows, parts, best })
    }

    pub fn bound(&self) -> i128 {
        self.bound >> self.places
    }

    /// The gap from `value` up to the bound, widened a little to cover the floats' rounding.
    pub fn gap(&self, value: i128) -> f64 {
        let fraction =
            (self.bound - (self.bound() << self.places)) as f64 / 2f64.powi(self.places as i32);
        (self.bound().saturating_sub(value) as f64 + fraction) * (1.0 + 1e-9)
    }
}

impl Part {
    pub fn items(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|member| member.item)
    }

    /// Calls `visit` with each way to fill the part that costs at most `gap`. False if there are too many.
    pub fn departures(
        &self,
        gap: f64,
        tried: &mut u64,
        visit: &mut dyn FnMut(f64, &Changes),
    ) -> bool {
        let mut left = MOST_TRIED;
        self.extend((0, 0.0, self.copies), gap, &mut Vec::new(), &mut left, visit);
        *tried += (MOST_TRIED - left) as u64 + 1;
        left > 0
    }

    fn extend(
        &self,
        (from, cost, copies): (usize, f64, i128),
        gap: f64,
        changes: &mut Changes,
        left: &mut usize,
        visit: &mut dyn FnMut(f64, &Changes),
    ) {
        let (least, most) = (i128::from(self.limits.least), i128::from(self.limits.most));
        let slack = self.price.abs()
            * (if self.price > 0.0 { most - copies } else { copies - least }) as f64;
        if (least..=most).contains(&copies) && cost + slack <= gap {
            visit(cost + slack, changes);
        }
        let can_help = |it: &(usize, &Member)| {
            cost + it.1.cost <= gap
                && copies + it.1.reach[0] >= least
                && copies - it.1.reach[1] <= most
        };
        for (at, member) in self.members.iter().enumerate().skip(from).take_while(can_help) {
            for steps in
                (1..=member.steps as i64).take_while(|&it| cost + it as f64 * member.cost <= gap)
            {
                let Some(fewer) = left.checked_sub(1) else { return };
                *left = fewer;
                let (change, cost) = (steps * member.direction, cost + steps as f64 * member.cost);
                changes.push((member.item, change));
                self.extend((at + 1, cost, copies + i128::from(change)), gap, changes, left, visit);
                changes.pop();
            }
        }
    }
}
