//! The flags that state rules.

use clap::Args;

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

fn parse_link(text: &str) -> Result<Assignment, String> {
    parse_pair(text)
        .map_err(|_| "give two items' names with = between them, such as roof=walls".into())
}

fn parse_list(text: &str) -> Result<Assignment, String> {
    parse_pair(text).map_err(|_| {
        "give a column and a list with = between them, such as size=700,700 or position=QB,RB"
            .into()
    })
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
    /// Accept any selection that keeps the rules, even if there is a value column
    #[arg(long, conflicts_with_all = ["maximize", "minimize"])]
    no_objective: bool,
    /// An upper limit on a column's total, such as cost=1.5m, size=40%, count=11 (11 items) or 'cost per district=5000'
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    at_most: Vec<Assignment>,
    /// A lower limit on a column's total, such as protein=40
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    at_least: Vec<Assignment>,
    /// A column's total must equal N, as in amount=1840.25, or lie in a range, as in amount=1840..1841
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    exactly: Vec<Assignment>,
    /// Items to take from each group, as in layer=1 or team=0..2, or from one, as in position:QB=1
    #[arg(long, value_name = "COLUMN=N", value_parser = parse_pair)]
    per: Vec<Assignment>,
    /// A column whose cells list several groups, as in "sport, art"; none keeps cells whole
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
    /// Item A is taken only if B is
    #[arg(long, value_name = "A=B", value_parser = parse_link)]
    needs: Vec<Assignment>,
    /// A column that lists the items which each one needs, parted by ; or ,
    #[arg(long, value_name = "COLUMN")]
    needs_column: Vec<String>,
    /// Items A and B are not both taken
    #[arg(long, value_name = "A=B", value_parser = parse_link)]
    excludes: Vec<Assignment>,
    /// A column that lists the items which each one excludes, parted by ; or ,
    #[arg(long, value_name = "COLUMN")]
    excludes_column: Vec<String>,
    /// Items with the same cell in this column are all taken, or none
    #[arg(long, value_name = "COLUMN")]
    together: Vec<String>,
    /// Fill each slot with one item whose cell allows it, as in position=QB,2xRB,RB/WR,any
    #[arg(long, value_name = "COLUMN=SLOTS", value_parser = parse_list)]
    slots: Vec<Assignment>,
    /// Put each item that is taken into one bin, as in size=4.7GB,700MB or size=3x4.7GB
    #[arg(long, value_name = "COLUMN=SIZES", value_parser = parse_list)]
    bins: Vec<Assignment>,
}

impl RuleArgs {
    pub fn rules(&self, capacity: Option<&Measure>) -> Rules {
        let each = |rules, words: &[String], add: fn(Rules, String) -> Rules| {
            words.iter().cloned().fold(rules, add)
        };
        let pairs = |rules, pairs: &[Assignment], add: fn(Rules, String, String) -> Rules| {
            pairs.iter().cloned().fold(rules, |rules, pair| add(rules, pair.0, pair.1))
        };
        let mut rules = capacity.map(Measure::text).into_iter().fold(Rules::new(), Rules::capacity);
        rules = if self.no_objective { rules.no_objective() } else { rules };
        rules = each(rules, self.maximize.as_slice(), Rules::maximize);
        rules = each(rules, self.minimize.as_slice(), Rules::minimize);
        rules = pairs(rules, &self.at_most, Rules::at_most);
        rules = pairs(rules, &self.at_least, Rules::at_least);
        rules = pairs(rules, &self.exactly, Rules::exactly);
        rules = pairs(rules, &self.per, Rules::per);
        rules = each(rules, &self.tags, Rules::tags);
        rules = each(rules, &self.require, Rules::require);
        rules = each(rules, &self.forbid, Rules::forbid);
        rules = each(rules, &self.require_column, Rules::require_column);
        rules = pairs(rules, &self.needs, Rules::needs);
        rules = each(rules, &self.needs_column, Rules::needs_column);
        rules = pairs(rules, &self.excludes, Rules::excludes);
        rules = each(rules, &self.excludes_column, Rules::excludes_column);
        rules = each(rules, &self.together, Rules::together);
        rules = pairs(rules, &self.slots, Rules::slots);
        pairs(rules, &self.bins, Rules::bins)
    }
}
