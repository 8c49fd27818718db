//! Divides the search by how many items are taken, where that tightens the bounds.
//!
//! A branch drops states that break its limit, and also states that others dominate, whatever
//! their counts. That is sound because of the best selections, the lightest with the most items
//! has no part that is dominated, so it survives in the branch that it belongs to.

use super::Context;
use crate::presolve::{Open, Prices, Toll, Unreachable};
use crate::watch::Flow;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    Brief,
    Full,
}

pub(super) struct Branch {
    pub open: Open,
    /// No selection in this branch that reaches the target is worth more.
    pub bound: u64,
    /// The best prices for the open items as they are now, if those are known.
    prices: Option<Prices>,
}

impl Branch {
    /// The branches that could reach `target`, most promising first.
    pub fn divide(mut open: Open, target: u64, context: &Context<'_>) -> Flow<Vec<Self>> {
        let plain = Prices::plain(&mut open.items, open.capacity);
        let whole = |prices: &Prices| open.scale.whole(prices.bound());
        let priced = |limit| {
            (limit, open.best_prices(limit, &plain, target, || context.watch.poll().is_ok()))
        };
        let mut sides: Vec<_> = open.limits(&plain, target).into_iter().map(priced).collect();
        context.watch.add_states(open.items.len() as u64)?;
        sides.retain(|(_, prices)| prices.spare(open.scale.open_target(target)).is_some());
        sides.sort_by_key(|(_, prices)| std::cmp::Reverse(prices.bound()));

        // Two searches cost more than one, unless the second has far less room.
        let gap = |prices: &Prices| whole(prices).saturating_sub(target);
        if sides.get(1).is_some_and(|(_, weaker)| gap(weaker) >= gap(&plain) / 2) {
            return Ok(vec![Self { bound: whole(&sides[0].1), prices: Some(plain), open }]);
        }
        let branch = |(limit, prices)| {
            context.watch.log(|| {
                format!("a limit on the count, {limit:?}, lowers the bound to {}", whole(&prices))
            });
            Self {
                bound: whole(&prices),
                prices: Some(prices),
                open: Open { limit: Some(limit), ..open.clone() },
            }
        };
        Ok(sides.into_iter().map(branch).collect())
    }

    /// Settles what it can. Returns the toll to search under, or `None` if nothing is left to find.
    pub fn presolve(
        &mut self,
        target: u64,
        effort: Effort,
        context: &Context<'_>,
    ) -> Flow<Option<Toll>> {
        let toll = self.reduce(target, effort, context).ok();
        match toll {
            Some(_) => context
                .watch
                .log(|| format!("presolve leaves {} items open", self.open.items.len())),
            None => self.bound = 0,
        }
        context.watch.add_states(self.open.items.len() as u64).map(|()| toll)
    }

    fn reduce(
        &mut self,
        target: u64,
        effort: Effort,
        context: &Context<'_>,
    ) -> Result<Toll, Unreachable> {
        let go_on = || context.watch.poll().is_ok();
        let mut wants_dominance = effort == Effort::Full;
        loop {
            let open = &mut self.open;
            let count = open.items.len();
            let prices = match self.prices.take() {
                Some(prices) => prices,
                None => {
                    open.divide();
                    let plain = Prices::plain(&mut open.items, open.capacity);
                    let prices = open
                        .limit
                        .map_or(plain, |limit| open.best_prices(limit, &plain, target, go_on));
                    self.bound = self.bound.min(open.scale.whole(prices.bound()));
                    prices
                }
            };
            open.fix_by_prices(&prices, target)?;
            if go_on() && std::mem::take(&mut wants_dominance) {
                open.fix_by_dominance(target)?;
            }
            if 2 * open.items.len() >= count || !go_on() {
                return Ok(open.toll(&prices));
            }
        }
    }
}
