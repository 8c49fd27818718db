//! The flags that state rules.

use std::num::NonZeroUsize;

use clap::Args;

use super::failure::{Failure, Fallible};
use crate::formats::{Measure, Rules};

/// The two sides of `COLUMN=N`.
type Assignment = (String, String);

fn parse_pair(text: &str) -> Result<Assignment, String> {
    // A heading may have an equals sign of its own, and so may Rust's `0..=2`.
    let text = text.replace("..=", "..");
    match text.rsplit_once('=').map(|(column, amount)| (column.trim(), amount.trim())) {
        Some((column, amount)) if !column.is_empty() && !amount.is_empty() => {
            Ok((column.into(), amount.into()))
        }
        _ => Err("give a column and a number with = between them, such as cost=100".into()),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// Maximise this column's total [default: the value column, if there is one]
    #[arg(long, value_name = "COLUMN", conflicts_with = "minimize")]
    maximize: Option<String>,
    /// Minimise this column's total
    #[arg(long, value_name = "COLUMN")]
    minimize: Option<String>,
    /// An upper limit on a column's total, such as cost=1.5m, size=40% or count=11 (11 items)
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    at_most: Vec<Assignment>,
    /// A lower limit on a column's total, such as protein=40
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    at_least: Vec<Assignment>,
    /// A column's total must equal N, as in amount=1840.25
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    exactly: Vec<Assignment>,
    /// Items to take from each group, as in layer=1 or team=0..2, or from one, as in position:QB=1
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    per: Vec<Assignment>,
    /// A --per column whose cells list several groups, as in "sport, art"; none keeps cells whole
    #[arg(long, value_name = "COLUMN")]
    tags: Vec<String>,
    /// An item that must be taken
    #[arg(long, value_name = "NAME")]
    require: Vec<String>,
    /// An item that must not be taken
    #[arg(long, value_name = "NAME")]
    forbid: Vec<String>,
    /// A column that marks the items that must be taken, with yes, x or 1
    #[arg(long, value_name = "COLUMN")]
    require_column: Vec<String>,
}

impl RuleArgs {
    pub fn rules(&self, capacity: Option<&Measure>) -> Rules {
        let mut rules = capacity.map(Measure::text).into_iter().fold(Rules::new(), Rules::capacity);
        rules = self.maximize.iter().fold(rules, Rules::maximize);
        rules = self.minimize.iter().fold(rules, Rules::minimize);
        rules = self
            .at_most
            .iter()
            .fold(rules, |rules, (column, amount)| rules.at_most(column, amount));
        rules = self
            .at_least
            .iter()
            .fold(rules, |rules, (column, amount)| rules.at_least(column, amount));
        rules = self
            .exactly
            .iter()
            .fold(rules, |rules, (column, amount)| rules.exactly(column, amount));
        rules = self.per.iter().fold(rules, |rules, (groups, copies)| rules.per(groups, copies));
        rules = self.tags.iter().fold(rules, Rules::tags);
        rules = self.require.iter().fold(rules, Rules::require);
        rules = self.forbid.iter().fold(rules, Rules::forbid);
        self.require_column.iter().fold(rules, Rules::require_column)
    }
}

/// The rule flags, hidden, so that a command that takes no rules can explain why it refuses them.
#[derive(Args)]
#[command(mut_args = |flag| if flag.get_help_heading() == Some("Rules") { flag.hide(true) } else { flag })]
pub struct NoRules {
    #[command(flatten)]
    rules: RuleArgs,
    #[arg(long, hide = true)]
    top: Option<NonZeroUsize>,
}

impl NoRules {
    pub fn refuse(&self, reason: &str) -> Fallible {
        match self.rules.rules(None).is_plain() && self.top.is_none() {
            true => Ok(()),
            false => Err(Failure::Usage(format!("{reason}, so it takes no rules; use solve"))),
        }
    }
}
