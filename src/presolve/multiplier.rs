//! Estimates, in floats, the best multiplier for a cardinality constraint. Any gives a valid bound.
//!
//! The multipliers for weight and count define a plane, and the bound is convex in them. The plane
//! turns about one item for as long as the bound falls, and then about the item that stopped it.
//! That is the dual simplex method with long steps, and it takes few turns.

use crate::base::Item;

const MOST_TURNS: usize = 12;
/// A turn usually passes no more items than this, so only that many are selected at first.
const FIRST_PASSED: usize = 16;
const LEAST_TURN: f64 = 1e-3;

/// An item's weight and count, or a multiplier for each.
type Point = [f64; 2];

/// Where an item meets the turning plane, and how much the bound's slope rises there.
#[derive(Clone, Copy)]
struct Crossing {
    at: f64,
    rise: f32,
    index: u32,
}

/// The magnitude of the best multiplier of this `sign` for the count, under the `limits` on weight
/// and count. It starts from the LP's break item, and asks whether to `go_on` before each turn.
pub(super) fn best_size(
    (items, counts): (&[Item], &[u32]),
    limits: Point,
    sign: f64,
    break_index: usize,
    go_on: impl Fn() -> bool,
) -> f64 {
    let point = |index: usize| [items[index].weight as f64, f64::from(counts[index])];
    let dot = |a: Point, b: Point| a[0] * b[0] + a[1] * b[1];
    let mut pivot = point(break_index);
    let mut prices = [items[break_index].value as f64 / pivot[0], 0.0];
    let mut crossings = Vec::with_capacity(items.len());
    for _ in (0..MOST_TURNS).take_while(|_| go_on()) {
        let way = [-sign * pivot[1] / pivot[0], sign];
        // The slope just past where the plane is now.
        let mut slope = dot(way, limits);
        crossings.clear();
        crossings.extend(items.iter().zip(counts).zip(0..).map(|((item, &count), index)| {
            let point = [item.weight as f64, f64::from(count)];
            let (gain, pace) = (item.value as f64 - dot(prices, point), dot(way, point));
            let at = gain / pace;
            slope -= pace * f64::from(u8::from((at > 0.0) == (pace > 0.0)));
            Crossing { at, rise: pace.abs() as f32, index }
        }));
        let is_onward = slope < 0.0;
        let toward = if is_onward { 1.0 } else { -1.0 };
        let mut kept = 0;
        for index in 0..crossings.len() {
            let crossing = crossings[index];
            crossings[kept] = Crossing { at: crossing.at.abs(), ..crossing };
            kept += usize::from(((crossing.at > 0.0) == is_onward) & (crossing.rise > 0.0));
        }
        let stop = level_off(&mut crossings[..kept], slope.abs());

        // The multiplier for weight must not go below 0, so the turn may stop there.
        let to_free = if toward * way[0] < 0.0 { prices[0] / way[0].abs() } else { f64::INFINITY };
        let turn = stop.map_or(to_free, |stop| stop.at.min(to_free));
        prices = [0, 1].map(|axis| prices[axis] + toward * turn * way[axis]);
        pivot = stop
            .filter(|stop| stop.at < to_free)
            .map_or([1.0, 0.0], |stop| point(stop.index as usize));
        if turn < LEAST_TURN || turn.is_infinite() {
            break;
        }
    }
    (sign * prices[1]).max(0.0)
}

/// The nearest crossing at which the rises add up to `fall`.
fn level_off(mut crossings: &mut [Crossing], mut fall: f64) -> Option<Crossing> {
    let (mut passed, mut stop) = (FIRST_PASSED, None);
    while !crossings.is_empty() {
        let middle = passed.min(crossings.len() / 2);
        let (nearer, &mut crossing, farther) =
            crossings.select_nth_unstable_by_key(middle, |it| it.at.to_bits());
        let rise = nearer.iter().chain([&crossing]).map(|it| f64::from(it.rise)).sum::<f64>();
        if rise < fall {
            (crossings, fall, passed) = (farther, fall - rise, passed.saturating_mul(FIRST_PASSED));
        } else {
            (crossings, stop) = (nearer, Some(crossing));
        }
    }
    stop
}
