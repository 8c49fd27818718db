//! Decides a program's form, once.

use super::exact_total::{has_room_for_reward, reward, suits_slices};
use crate::program::Program;
use crate::run::Options;
use crate::{Algorithm, Error, Result};

/// The widest range of totals that fillers may make up, since they multiply a list's states by up to
/// that. Where there is an objective, a tree does better on any range.
const MOST_FILLED: i128 = 1 << 12;
/// With this many copies of each item, a tree does better than lists, whose states double with each bit.
const MANY_COPIES: std::ops::Range<i128> = 1 << 28..1 << 41;

/// In the first three forms there is one row, and each group gives at most one copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// The total has a limit on one side: a knapsack, or with groups a multiple-choice knapsack.
    OneLimit,
    /// The total is exact, or nearly so. A reward for each unit turns that into one limit.
    ExactTotal,
    /// The total has limits on both sides, and no reward would serve.
    Interval,
    Integer,
    /// The settings ask for dense rows, and it is no plain knapsack.
    Rows,
}

impl Form {
    /// Refuses the settings that the form's methods cannot obey.
    pub fn of(program: &Program, (top, differ): (usize, u64), options: &Options) -> Result<Self> {
        let setting = options.knapsack_setting();
        let form = match program.rows.first().and_then(|row| row.least.zip(row.most)) {
            _ if !program.is_linear() || (top > 1 && differ > 0) => Self::Integer,
            _ if program.rows.len() > 1 || program.groups.iter().any(|it| it.most > 1) => {
                Self::Integer
            }
            None => Self::OneLimit,
            Some(_) if !has_room_for_reward(program, Program::MOST_TOTAL) => {
                if suits_slices(program) { Self::Interval } else { Self::Integer }
            }
            Some((least, most)) => {
                let copies = program.ranges.iter().map(|it| i128::from(it.width())).sum::<i128>();
                let suits_tree = match reward(program) {
                    1 => most - least > MOST_FILLED,
                    _ => {
                        least < most
                            || MANY_COPIES.contains(&(copies / program.len().max(1) as i128))
                    }
                };
                if suits_tree && setting.is_none() { Self::Interval } else { Self::ExactTotal }
            }
        };
        let is_knapsack =
            matches!(form, Self::OneLimit | Self::ExactTotal) && program.groups.is_empty();
        let takes_rows = matches!(options.algorithm, Algorithm::Auto | Algorithm::Hirschberg);
        Err(Error::InvalidArgument(match setting {
            _ if options.algorithm == Algorithm::Greedy && top > 1 => {
                "the greedy algorithm cannot rank selections; use auto, or ask for one".into()
            }
            Some(_) if takes_rows && !(is_knapsack && has_room_for_reward(program, 1 << 64)) => {
                return Ok(Self::Rows);
            }
            Some(setting) if !is_knapsack => format!(
                "{setting} works on one limit and no groups, which these rules do not come down to; use auto or hirschberg"
            ),
            _ => return Ok(form),
        }))
    }
}
