//! Picks the cheapest form that states a program.

use super::lowering::{Lowering, knapsack_setting};
use super::{exact_total, one_limit};
use crate::base::Method;
use crate::integer::{Found, Program, branch_and_bound, rank};
use crate::solve::options::Options;
use crate::{Algorithm, Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Knapsack,
    /// One limit, and at most one copy from each group.
    Choices,
    General,
}

impl Form {
    pub fn of(program: &Program) -> Self {
        match program.groups.iter().map(|group| group.most).max() {
            _ if program.rows.len() > 1 => Self::General,
            _ if exact_total::suits_slices(program) => Self::Knapsack,
            _ if !exact_total::has_room_for_reward(program) => Self::General,
            None => Self::Knapsack,
            Some(..=1) => Self::Choices,
            Some(_) => Self::General,
        }
    }

    /// Refuses the settings that only a plain knapsack can obey.
    pub fn check(self, options: &Options, top: usize) -> Result<()> {
        let refusal = match knapsack_setting(options) {
            _ if options.algorithm == Algorithm::Greedy && top > 1 => {
                "the greedy algorithm cannot rank selections; use auto, or ask for one".into()
            }
            Some(setting) if self != Self::Knapsack => format!(
                "{setting} works on one limit and no groups, which these rules do not come down to; leave it out, and the search on the CPU takes them"
            ),
            _ => return Ok(()),
        };
        Err(Error::InvalidArgument(refusal))
    }

    pub fn solve(self, lowering: &Lowering<'_>, program: &Program, top: usize) -> Result<Found> {
        let run = lowering.run;
        run.watch.log(|| {
            let form = match self {
                Self::Knapsack => "a knapsack",
                Self::Choices => "a multiple-choice knapsack",
                Self::General => "an integer program",
            };
            format!(
                "the rules come to {form}; limits: {}, groups: {}",
                program.rows.len(),
                program.groups.len()
            )
        });
        match self {
            Self::General => {
                run.watch.note_method(Method::BranchAndBound);
                branch_and_bound(run.host(), program, top, lowering.gap)
            }
            _ if top == 1 => one_limit::best(lowering, program),
            _ => rank(run.host(), program, top, &|part| one_limit::best(lowering, part)),
        }
    }
}
