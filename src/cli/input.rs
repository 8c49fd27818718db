//! The flags that say how to read the problem, and the reading.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::advice::InFlags;
use super::args::{SolverArgs, one_of};
use super::failure::{Failure, Fallible};
use super::output::is_standard_stream;
use super::terminal;
use crate::formats::{
    Blanks, DecimalMark, Format, Hidden, Instance, Reader, Rules, Sections, Totals,
};

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct InputArgs {
    /// The problem, or - for standard input
    #[arg(help_heading = None)]
    pub file: PathBuf,
    /// The file's layout
    #[arg(long, default_value = "auto", value_parser = one_of::<Format>())]
    format: Format,
    /// The column of values: its heading, or its number from 1
    #[arg(long, value_name = "COLUMN")]
    value_column: Option<String>,
    /// The column of weights: its heading, or its number from 1
    #[arg(long, value_name = "COLUMN")]
    weight_column: Option<String>,
    /// The column of item names: its heading, its number from 1, or none
    #[arg(long, value_name = "COLUMN")]
    name_column: Option<String>,
    /// The column of copies available of each item: its heading, its number from 1, or none
    #[arg(long, value_name = "COLUMN")]
    quantity_column: Option<String>,
    /// The text's encoding, such as utf-16le or windows-1251 [default: detected from the file]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The decimal mark, where 1,234 or 1.234 could be read two ways
    #[arg(long, value_name = "MARK", value_parser = one_of::<DecimalMark>())]
    decimal: Option<DecimalMark>,
    /// What to do with a row that looks like totals
    #[arg(long, value_parser = one_of::<Totals>())]
    totals: Option<Totals>,
    /// What to do with a workbook's hidden rows
    #[arg(long, value_parser = one_of::<Hidden>())]
    hidden: Option<Hidden>,
    /// What to do with a row whose objective is blank; `zero` also leaves a row with no group in none
    #[arg(long, value_parser = one_of::<Blanks>())]
    blanks: Option<Blanks>,
    /// Which sections hold items, in a table that has several
    #[arg(long, value_parser = one_of::<Sections>())]
    sections: Option<Sections>,
    /// A column, a labelled number or a JSON key that is not a rule, and needs no warning
    #[arg(long, value_name = "NAME")]
    ignore: Vec<String>,
    /// Refuse the file, with exit code 2, if something in it looks like a rule and is not used
    #[arg(long)]
    strict: bool,
    /// One of a file's several instances or sheets: its name, or its number from 1
    #[arg(long, value_name = "NAME|NUMBER")]
    instance: Option<String>,
}

impl InputArgs {
    pub fn name(&self) -> String {
        let path = self.file.display();
        if is_standard_stream(&self.file) { "standard input".into() } else { path.to_string() }
    }

    pub fn reader(&self, solver: &SolverArgs) -> Reader {
        let mut reader = bare_reader(solver).format(self.format);
        reader = self.value_column.iter().fold(reader, Reader::value_column);
        reader = self.weight_column.iter().fold(reader, Reader::weight_column);
        reader = self.name_column.iter().fold(reader, Reader::name_column);
        reader = self.quantity_column.iter().fold(reader, Reader::quantity_column);
        reader = self.encoding.iter().fold(reader, Reader::encoding);
        reader = self.hidden.into_iter().fold(reader, Reader::hidden);
        reader = self.decimal.into_iter().fold(reader, Reader::decimal_mark);
        reader = self.blanks.into_iter().fold(reader, Reader::blanks);
        reader = self.sections.into_iter().fold(reader, Reader::sections);
        reader = self.ignore.iter().fold(reader, Reader::ignore);
        self.totals.into_iter().fold(reader, Reader::totals)
    }

    /// The instance that `--instance` names, or else all. With `only_one`, several are an error. It does
    /// not check that they have a capacity.
    pub fn read(&self, reader: &Reader, rules: &Rules, only_one: bool) -> Fallible<Vec<Instance>> {
        let file = self.name();
        let mut all = reader.instances(&file, load(reader, &self.file)?, rules)?;
        let (count, usage) =
            (all.len(), |trouble: String| Failure::Usage(format!("{file} {trouble}")));
        if let Some(wanted) = &self.instance {
            let by_number = wanted.parse::<usize>().ok().filter(|it| (1..=count).contains(it));
            let index =
                all.iter().position(|it| it.name() == Some(wanted)).or(by_number.map(|it| it - 1));
            let missing =
                format!("has no instance {wanted:?}; give a name, or a number from 1 to {count}");
            all = vec![all.swap_remove(index.ok_or(usage(missing))?)];
        } else if only_one && count > 1 {
            return Err(usage(format!("holds {count} instances; pick one with --instance")));
        }
        let level = if self.strict { "error" } else { "warning" };
        for instance in all.iter().filter(|it| !it.warnings().is_empty()) {
            let name = instance.name().filter(|_| all.len() > 1).map(|it| format!("{it}: "));
            let prefix = format!("{level}: {}", name.unwrap_or_default());
            instance.warnings().iter().for_each(|it| terminal::note(&format!("{prefix}{it}")));
            if self.strict {
                return Err(usage(
                    "may hold a rule that was not used, and --strict refuses that".into(),
                ));
            }
        }
        Ok(all)
    }

    pub fn read_one(&self, reader: &Reader, rules: &Rules) -> Fallible<Instance> {
        Ok(self.read(reader, rules, true)?.remove(0))
    }
}

/// A reader with only the memory limit set, and none of the flags that describe the problem's file.
pub fn bare_reader(solver: &SolverArgs) -> Reader {
    let reader = Reader::new().advisor(InFlags);
    solver.memory_limit.into_iter().fold(reader, Reader::process_memory_limit)
}

pub fn load(reader: &Reader, path: &Path) -> crate::Result<Vec<u8>> {
    match is_standard_stream(path) {
        true => reader.load_from("standard input", std::io::stdin().lock()),
        false => reader.load(path),
    }
}

/// The JSON fields that say how the file was read.
#[derive(Serialize)]
pub struct Account<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    value_unit: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight_unit: Option<&'a str>,
    read_as: String,
    ignored: &'a [String],
    warnings: Vec<&'a String>,
}

impl<'a> Account<'a> {
    /// `later` holds the solver's warnings, which follow the instance's own.
    pub fn new(instance: &'a Instance, later: &'a [String]) -> Self {
        Self {
            value_unit: instance.value_unit(),
            weight_unit: instance.weight_unit(),
            read_as: instance.reading(),
            ignored: instance.ignored(),
            warnings: instance.warnings().iter().chain(later).collect(),
        }
    }
}
