//! A reader's settings, and how a message names them.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use crate::base::named_choices;
use crate::platform::memory::{Lease, Memory};

/// A file's layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Detected from the contents.
    #[default]
    Auto,
    /// `n capacity`, then `value weight` lines.
    Common,
    /// `n`, then `id value weight` lines, then the capacity.
    Jooken,
    /// `n`, the capacity, then `value weight` lines.
    Kplib,
    /// Pisinger's CSV, with many instances in a file.
    Pisinger,
    /// Named columns, with any common delimiter.
    Csv,
    /// Named columns, separated by tabs.
    Tsv,
    /// Named columns in an xlsx, xls or ods workbook; each sheet that has them is an instance.
    Xlsx,
    /// JSON.
    Json,
    /// JSON Lines, with an item or an instance on each line.
    Jsonl,
    /// OR-Library's layout for several limits.
    #[strum(serialize = "orlib")]
    OrLibrary,
}

named_choices!("format", Format);

/// The mark before a number's fraction. The other one then groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

named_choices!("decimal mark", DecimalMark);

/// What to do with a row that looks like a row of totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Totals {
    /// Leave it out.
    Skip,
    /// It is an item.
    Keep,
}

named_choices!("choice", Totals);

/// What to do with the rows that a workbook hides, by hand or by a filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Hidden {
    /// Leave them out.
    Skip,
    /// They are items.
    Keep,
}

named_choices!("choice", Hidden);

/// What to do with a row whose cell is blank in the objective's column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Blanks {
    /// Take the cell as 0.
    Zero,
    /// Leave the row out.
    Skip,
}

named_choices!("choice", Blanks);

/// What to do with a table whose items stand in several sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Sections {
    /// Read the first alone.
    First,
    /// Choose among the items of all.
    All,
}

named_choices!("choice", Sections);

/// A setting that an error message suggests: a method of `Reader` or `Rules`, and its argument.
pub(crate) struct Setting {
    pub method: &'static str,
    /// The argument as it is typed on the command line.
    pub word: String,
    /// The argument in Rust.
    code: String,
}

impl Setting {
    pub(super) fn text(method: &'static str, text: &str) -> Self {
        Self { method, word: text.into(), code: format!("{text:?}") }
    }

    /// A rule that bounds `column`.
    pub(super) fn bound(method: &'static str, column: &str, amount: &str) -> Self {
        Self { method, word: format!("{column}={amount}"), code: format!("{column:?}, {amount:?}") }
    }

    /// Whether it is a method of `Rules`, where calls accumulate, rather than of `Reader`.
    pub fn is_rule(&self) -> bool {
        let on_columns = ["require_column", "needs_column", "excludes_column", "tags"];
        ["at_most", "at_least", "exactly"].contains(&self.method)
            || on_columns.contains(&self.method)
    }

    pub(super) fn choice<T: Debug + Display>(method: &'static str, choice: T) -> Self {
        let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
        Self { method, word: choice.to_string(), code: format!("{kind}::{choice:?}") }
    }
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".{}({})", self.method, self.code)
    }
}

/// Words suggested settings for the caller: as Rust calls, Python arguments or command-line flags.
pub(crate) trait Advisor: Debug + Send + Sync {
    /// The text of these settings alone.
    fn spell(&self, settings: &[Setting]) -> String {
        settings.iter().map(Setting::to_string).collect()
    }

    /// The whole call or command line that tries again with these settings.
    fn retry(&self, settings: &[Setting]) -> String {
        let receiver = if settings.iter().all(Setting::is_rule) { "rules" } else { "reader" };
        format!("{receiver}{}", self.spell(settings))
    }

    /// The name of the setting that gives a capacity.
    fn capacity_setting(&self) -> &'static str {
        "Instance::problem"
    }

    /// The name of the method or command that accepts a file with rules.
    fn rules_reader(&self) -> &'static str {
        "Instance::model"
    }
}

#[derive(Debug)]
struct InRust;

impl Advisor for InRust {}

#[derive(Debug)]
pub(crate) struct InPython;

impl Advisor for InPython {
    fn spell(&self, settings: &[Setting]) -> String {
        let spell = |Setting { method, word, code }: &Setting| match *method {
            "value_column" => format!("maximize={word:?}"),
            "at_most" | "at_least" | "exactly" => {
                format!("{method}={{{}}}", code.replacen("\", \"", "\": \"", 1))
            }
            _ => format!("{}={word:?}", method.trim_end_matches("_mark")),
        };
        Vec::from_iter(settings.iter().map(spell)).join(", ")
    }

    fn retry(&self, settings: &[Setting]) -> String {
        self.spell(settings)
    }

    fn capacity_setting(&self) -> &'static str {
        "capacity"
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub format: Format,
    pub encoding: Option<String>,
    pub value_column: Option<String>,
    pub weight_column: Option<String>,
    pub name_column: Option<String>,
    pub quantity_column: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
    pub totals: Option<Totals>,
    pub hidden: Option<Hidden>,
    pub blanks: Option<Blanks>,
    pub sections: Option<Sections>,
    /// The headings, labels and keys that the user said to ignore.
    pub ignore: Vec<String>,
    pub process_memory_limit: Option<u64>,
    pub defers_doubts: bool,
    pub keeps_tables: bool,
    /// Whether to skip the ambiguity checks, for a stored model that passed them before.
    pub is_accepted: bool,
    /// The capacity that the rules give.
    pub capacity: Option<String>,
    /// The headings that rules name.
    pub ruled_columns: Vec<String>,
    pub advisor: Option<Arc<dyn Advisor>>,
}

impl Settings {
    pub fn main_columns(&self) -> [Option<&str>; 2] {
        [self.value_column.as_deref(), self.weight_column.as_deref()]
    }

    /// The value's and the weight's columns, from 0, if both are given by number.
    pub fn numbered_columns(&self) -> Option<[usize; 2]> {
        let [value, weight] =
            self.main_columns().map(|column| column?.parse::<usize>().ok()?.checked_sub(1));
        Some([value?, weight?])
    }

    pub fn advisor(&self) -> &dyn Advisor {
        self.advisor.as_deref().unwrap_or(&InRust)
    }

    pub fn ignores(&self, name: &str) -> bool {
        self.ignore.iter().any(|ignored| ignored.trim().to_lowercase() == name.to_lowercase())
    }

    pub fn retry<T: Debug + Display>(&self, method: &'static str, choice: T) -> String {
        self.advisor().retry(&[Setting::choice(method, choice)])
    }

    pub fn spell_text(&self, method: &'static str, text: &str) -> String {
        self.advisor().spell(&[Setting::text(method, text)])
    }

    pub fn spell_choice<T: Debug + Display>(&self, method: &'static str, choice: T) -> String {
        self.advisor().spell(&[Setting::choice(method, choice)])
    }

    /// The memory available for the next step of reading, measured now.
    pub fn memory(&self) -> Memory {
        Memory::new(self.process_memory_limit, true)
    }
}

pub(super) fn lease_for_reading(memory: &Memory) -> Lease<'_> {
    memory
        .empty_lease()
        .advising("the rest of the file may need more, so raise the memory limit well above that")
}
