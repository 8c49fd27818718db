//! Says why a model has no selection: which rules conflict, and what total is nearest to a bound.

use super::outcome::{Explanation, Nearest};
use crate::model::{COUNT, Demand, Relation};
use crate::run::Run;
use crate::strategy::route;
use crate::{Evaluation, Model, Result, Rule, Sense, Status};

/// Each part of an explanation may take this many times the proof's work, and a second or two more.
const WORK_PER_PROOF: u64 = 8;
const LEAST_WORK: u64 = 1 << 26;
/// What restating a model costs, for each item and each rule.
const WORK_PER_ENTRY: usize = 16;

/// The bounds of a conflict that are tried in turn, for one that could be moved.
const MOST_MOVED: usize = 3;

enum Attempt {
    /// A selection, evaluated under the whole model, and whether it is proved the best.
    Kept(Evaluation, bool),
    Infeasible,
    Unknown,
}

struct Explainer<'a> {
    run: &'a Run<'a>,
    model: &'a Model,
    work: u64,
    /// For each selection that was found, the rules that it breaks. Every conflict has one of each.
    broken: Vec<Vec<usize>>,
}

pub(super) fn explain<'a>(run: &'a Run<'a>, model: &Model) -> Explanation {
    let work = run.watch.work().saturating_mul(WORK_PER_PROOF).saturating_add(LEAST_WORK);
    let mut explainer = Explainer { run, model, work, broken: Vec::new() };
    let (conflict, is_smallest) = explainer.conflict();
    let (links, nearest) = (explainer.links(&conflict), explainer.nearest(&conflict));
    Explanation { conflict, is_smallest, links, nearest }
}

impl Explainer<'_> {
    fn rules(&self, indices: &[usize]) -> Vec<Rule> {
        indices.iter().map(|&it| self.model.rules()[it].clone()).collect()
    }

    fn attempt(&self, objective: Option<(Sense, &str)>, rules: Vec<Rule>) -> Attempt {
        let solve = || -> Result<Attempt> {
            let model = self.model.restated(objective, rules);
            let entries = model.len() + model.rules().len();
            self.run.watch.add_states((WORK_PER_ENTRY * entries) as u64)?;
            let proof = route::model(&model, 0.0, self.run)?.0.remove(0);
            let is_proved = proof.status() == Status::Optimal;
            Ok(match proof.best() {
                Some((_, pick)) => Attempt::Kept(self.model.evaluate(pick.items())?, is_proved),
                None if proof.is_exhausted() => Attempt::Infeasible,
                None => Attempt::Unknown,
            })
        };
        // The answer stands without its explanation, so nothing that goes wrong here may cost it.
        solve().unwrap_or(Attempt::Unknown)
    }

    /// Whether these rules, in ascending order, conflict, if that can be told.
    fn conflicts(&mut self, rules: &[usize]) -> Option<bool> {
        let keeps_them =
            |broken: &Vec<usize>| broken.iter().all(|it| rules.binary_search(it).is_err());
        if self.broken.iter().any(keeps_them) {
            return Some(false);
        }
        match self.attempt(None, self.rules(rules)) {
            Attempt::Kept(evaluation, _) => self.broken.push(evaluation.broken().collect()),
            Attempt::Infeasible => return Some(true),
            Attempt::Unknown => return None,
        }
        Some(false)
    }

    /// Adds up to `more` rules to `chosen`, so that it has one of each set in `broken`.
    fn cover(&self, chosen: &mut Vec<usize>, more: usize) -> Option<bool> {
        self.run.watch.add_states((self.broken.len() * (chosen.len() + 1)) as u64).ok()?;
        let uncovered =
            self.broken.iter().filter(|broken| broken.iter().all(|rule| !chosen.contains(rule)));
        let Some(shortest) = uncovered.min_by_key(|broken| broken.len()) else { return Some(true) };
        for &rule in shortest.iter().filter(|_| more > 0) {
            chosen.push(rule);
            if self.cover(chosen, more - 1)? {
                return Some(true);
            }
            chosen.pop();
        }
        Some(false)
    }

    /// A conflict of fewer than `size` rules, if there is one. A cover that is no conflict yields a
    /// selection that rules it out, so the first that is one is a smallest.
    fn smaller_conflict(&mut self, size: usize) -> Option<Option<Vec<usize>>> {
        for size in 1..size {
            let mut chosen = Vec::new();
            while self.cover(&mut chosen, size)? {
                chosen.sort_unstable();
                if self.conflicts(&chosen)? {
                    return Some(Some(chosen));
                }
                chosen.clear();
            }
        }
        Some(None)
    }

    /// Some rules that conflict, and whether it is proved that no fewer do.
    fn conflict(&mut self) -> (Vec<usize>, bool) {
        let (watch, count) = (&self.run.watch, self.model.rules().len());
        let mut conflict = Vec::from_iter(0..count);
        watch.allowing(self.work.saturating_mul(2), || {
            for rule in (0..count).take_while(|_| count > 1 && watch.poll().is_ok()) {
                let others =
                    Vec::from_iter(conflict.iter().copied().filter(|&other| other != rule));
                if watch.allowing(self.work / count.min(8) as u64, || self.conflicts(&others))
                    == Some(true)
                {
                    conflict = others;
                }
            }
        });
        match watch.allowing(self.work, || self.smaller_conflict(conflict.len())) {
            Some(smaller) => (smaller.unwrap_or(conflict), true),
            None => (conflict, false),
        }
    }

    /// For each rule on pairs in `conflict`, as few of its pairs as still conflict. Ever shorter runs of
    /// them are left out in turn.
    fn links(&self, conflict: &[usize]) -> Vec<(usize, Vec<(usize, usize)>)> {
        let (mut rules, mut found) = (self.rules(conflict), Vec::new());
        self.run.watch.allowing(self.work.saturating_mul(2), || {
            for at in 0..rules.len() {
                let Demand::Links(kind, mut pairs) = rules[at].demand().clone() else { continue };
                let mut run = pairs.len();
                while run > 1 {
                    run = run.div_ceil(2);
                    let mut start = 0;
                    while start < pairs.len() && self.run.watch.poll().is_ok() {
                        let fewer =
                            [&pairs[..start], &pairs[pairs.len().min(start + run)..]].concat();
                        rules[at] = Rule::links(kind, fewer.clone());
                        match self.attempt(None, rules.clone()) {
                            Attempt::Infeasible => pairs = fewer,
                            _ => start += run,
                        }
                    }
                }
                rules[at] = Rule::links(kind, pairs.clone());
                found.push((conflict[at], pairs));
            }
        });
        found
    }

    /// For the first exact total in `conflict`, or else the first bound that would do if it were moved.
    /// A budget is moved more readily than a count or a lower bound.
    fn nearest(&self, conflict: &[usize]) -> Option<Nearest> {
        let rules = self.model.rules();
        let mut bounds =
            Vec::from_iter(conflict.iter().filter_map(|&it| Some((it, rules[it].bound()?))));
        bounds.sort_by_key(|&(_, (column, relation, _))| {
            (relation != Relation::Exactly, relation != Relation::AtMost, column == COUNT)
        });
        bounds.into_iter().take(MOST_MOVED).find_map(|(rule, (column, stated, amount))| {
            let mut is_proved = true;
            let sides = [(Sense::Maximize, Relation::AtMost), (Sense::Minimize, Relation::AtLeast)];
            let [below, above] = sides.map(|(sense, relation)| {
                let mut rules = rules.to_vec();
                rules[rule] = Rule::total(column, relation, amount);
                let attempt = || self.attempt(Some((sense, column)), rules);
                let verdict = match relation == stated {
                    true => Attempt::Infeasible,
                    false => self.run.watch.allowing(self.work.saturating_mul(4), attempt),
                };
                is_proved &= matches!(verdict, Attempt::Kept(_, true) | Attempt::Infeasible);
                match verdict {
                    Attempt::Kept(evaluation, _) => evaluation.total(column),
                    _ => None,
                }
            });
            let is_telling = stated == Relation::Exactly || below.or(above).is_some();
            is_telling.then(|| Nearest { column: column.into(), below, above, is_proved })
        })
    }
}
