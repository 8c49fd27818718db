//! The reader, which turns a file's bytes into tables and instances.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::fault::{listed, quoted};
use super::header::SAMPLED_ROWS;
use super::headings::has_roles;
use super::instance::Instance;
use super::labels::{Labelled, labelled_numbers};
use super::rows::first_rows;
use super::settings::{
    Advisor, Blanks, DecimalMark, Format, Hidden, Sections, Settings, Totals, lease_for_reading,
};
use super::stated::Rules;
use super::table::Table;
use super::{assembly, load, sources};
use crate::Result;

/// Estimated heap memory of a small table or instance, leased since a file may hold millions.
const BYTES_PER_TABLE: u64 = 512;

/// Reads files. Its settings are needed only where a file is ambiguous; the error then says which.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reader(Settings);

impl Reader {
    /// A reader that detects everything from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The file's layout.
    pub fn format(self, format: Format) -> Self {
        Self(Settings { format, ..self.0 })
    }

    /// The values' column (or JSON key): its name, or its number from 1.
    pub fn value_column(self, column: impl Into<String>) -> Self {
        Self(Settings { value_column: Some(column.into()), ..self.0 })
    }

    /// The weights' column (or JSON key): its name, or its number from 1.
    pub fn weight_column(self, column: impl Into<String>) -> Self {
        Self(Settings { weight_column: Some(column.into()), ..self.0 })
    }

    /// The names' column (or JSON key): its name, its number from 1, or `none`.
    pub fn name_column(self, column: impl Into<String>) -> Self {
        Self(Settings { name_column: Some(column.into()), ..self.0 })
    }

    /// The column (or JSON key) of copies available: its name, its number from 1, or `none`.
    pub fn quantity_column(self, column: impl Into<String>) -> Self {
        Self(Settings { quantity_column: Some(column.into()), ..self.0 })
    }

    /// The text's encoding, such as `utf-16le` or `windows-1251`, by any of its
    /// [labels](https://encoding.spec.whatwg.org/#names-and-labels).
    pub fn encoding(self, label: impl Into<String>) -> Self {
        Self(Settings { encoding: Some(label.into()), ..self.0 })
    }

    /// Settles whether a workbook's hidden rows are items.
    pub fn hidden(self, hidden: Hidden) -> Self {
        Self(Settings { hidden: Some(hidden), ..self.0 })
    }

    /// Settles what `1,234` and `1.234` mean.
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self(Settings { decimal_mark: Some(mark), ..self.0 })
    }

    /// Settles whether a row that looks like totals is an item.
    pub fn totals(self, totals: Totals) -> Self {
        Self(Settings { totals: Some(totals), ..self.0 })
    }

    /// Settles what a blank in the objective's column means. In any other it is 0.
    pub fn blanks(self, blanks: Blanks) -> Self {
        Self(Settings { blanks: Some(blanks), ..self.0 })
    }

    /// Settles whether the rows under a later title are items too.
    pub fn sections(self, sections: Sections) -> Self {
        Self(Settings { sections: Some(sections), ..self.0 })
    }

    /// Marks a column, a labelled number or a JSON key as not a rule. It may be called repeatedly.
    pub fn ignore(mut self, name: impl Into<String>) -> Self {
        self.0.ignore.push(name.into());
        self
    }

    /// Reads a doubtful row, such as a hidden one, as an item instead of refusing the file. Pass
    /// each outcome to [`Instance::confirm`], which refuses it only if such a row matters.
    pub fn defer_doubts(self) -> Self {
        Self(Settings { defers_doubts: true, ..self.0 })
    }

    /// Refuses a file that would take the whole process past this many bytes.
    pub fn process_memory_limit(self, bytes: u64) -> Self {
        Self(Settings { process_memory_limit: Some(bytes), ..self.0 })
    }

    pub(crate) fn advisor(self, advisor: impl Advisor + 'static) -> Self {
        Self(Settings { advisor: Some(Arc::new(advisor)), ..self.0 })
    }

    /// Takes the first row that has this heading for the header.
    pub(super) fn with_header_at(self, heading: &str) -> Self {
        Self(Settings { ruled_columns: vec![heading.into()], ..self.0 })
    }

    pub(crate) fn is_workbook(&self, bytes: &[u8]) -> bool {
        sources::is_workbook(bytes, &self.0)
    }

    /// Has each instance keep its table, to be written out again.
    pub(crate) fn keep_tables(self, keeps_tables: bool) -> Self {
        Self(Settings { keeps_tables, ..self.0 })
    }

    /// Reads the instances at `path`: at least one. Check their [warnings](Instance::warnings).
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) names the line and what was found there; or memory is
    /// too short.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<Instance>> {
        let path = path.as_ref();
        self.instances(&path.display().to_string(), self.load(path)?, &Rules::new())
    }

    /// As [`Self::read`], from any source. `name` is for messages only.
    ///
    /// # Errors
    /// As [`Self::read`].
    pub fn read_from(&self, name: &str, source: impl Read) -> Result<Vec<Instance>> {
        self.instances(name, self.load_from(name, source)?, &Rules::new())
    }

    /// Reads the file at `path` as models under `rules` and the file's own rules: at least one. A
    /// table needs only the columns that the rules name.
    ///
    /// # Errors
    /// As [`Self::read`], or a rule does not fit the table.
    pub fn read_models(&self, path: impl AsRef<Path>, rules: &Rules) -> Result<Vec<Instance>> {
        let path = path.as_ref();
        limited(self.instances(&path.display().to_string(), self.load(path)?, rules)?)
    }

    /// As [`Self::read_models`], from any source. `name` is for messages only.
    ///
    /// # Errors
    /// As [`Self::read_models`].
    pub fn read_models_from(
        &self,
        name: &str,
        source: impl Read,
        rules: &Rules,
    ) -> Result<Vec<Instance>> {
        limited(self.instances(name, self.load_from(name, source)?, rules)?)
    }

    /// Unstable, and public only for the Python package. Words advice as Python arguments.
    /// `is_accepted` skips the ambiguity checks, for a model that passed them before it was stored.
    #[cfg(feature = "cli")]
    #[doc(hidden)]
    pub fn for_python(self, is_accepted: bool) -> Self {
        Self(Settings { is_accepted, ..self.0 }).advisor(super::settings::InPython)
    }

    /// Unstable, and public only for the Python package.
    #[cfg(feature = "cli")]
    #[doc(hidden)]
    pub fn model_of_frame(&self, frame: sources::DataFrame, rules: &Rules) -> Result<Instance> {
        let table = frame.table(&Arc::new(self.0.clone())).map_err(|fault| fault.in_file(""))?;
        Ok(limited(vec![assembly::instance(table, rules)?])?.remove(0))
    }

    /// The tables in the file at `path`, before any column is given a role: at least one.
    ///
    /// # Errors
    /// As [`Self::read`].
    pub fn tables(&self, path: impl AsRef<Path>) -> Result<Vec<Table>> {
        self.parse(&path.as_ref().display().to_string(), self.load(path.as_ref())?, Ok)
    }

    /// As [`Self::tables`], from any source. `name` is for messages only.
    ///
    /// # Errors
    /// As [`Self::read`].
    pub fn tables_from(&self, name: &str, source: impl Read) -> Result<Vec<Table>> {
        self.parse(name, self.load_from(name, source)?, Ok)
    }

    /// Decodes text, detecting its encoding as for a problem file.
    pub(crate) fn text(&self, name: &str, bytes: Vec<u8>) -> Result<String> {
        load::decode(bytes, &self.0, &mut Vec::new()).map_err(|fault| fault.in_file(name))
    }

    pub(crate) fn load(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = load::open(path).and_then(|(file, size)| load::bytes(file, size, &self.0));
        bytes.map_err(|fault| fault.in_file(&path.display().to_string()))
    }

    pub(crate) fn load_from(&self, name: &str, source: impl Read) -> Result<Vec<u8>> {
        load::bytes(source, 0, &self.0).map_err(|fault| fault.in_file(name))
    }

    /// Finds the file's tables, and maps each through `convert`.
    pub(super) fn parse<T>(
        &self,
        name: &str,
        bytes: Vec<u8>,
        mut convert: impl FnMut(Table) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut all, file, memory) = (Vec::new(), Arc::<str>::from(name), self.0.memory());
        let mut lease = lease_for_reading(&memory);
        let mut each = |mut table: Table| {
            table.file = file.clone();
            // The first table's memory was counted while the file was read.
            if !all.is_empty() {
                lease.grow(BYTES_PER_TABLE)?;
                lease.reserve(&mut all, 1)?;
            }
            all.push(convert(table)?);
            Ok(())
        };
        let read = sources::tables(bytes, &Arc::new(self.0.clone()), &mut each);
        read.map(|()| all).map_err(|fault| fault.in_file(name))
    }

    /// Parses instances, without checking that they have a capacity.
    pub(crate) fn instances(
        &self,
        name: &str,
        bytes: Vec<u8>,
        rules: &Rules,
    ) -> Result<Vec<Instance>> {
        let (ruled_columns, capacity) = (rules.headings(), rules.capacity.clone());
        let this = Self(Settings { ruled_columns, capacity, ..self.0.clone() });
        let convert = |table| assembly::instance(table, rules);
        match sources::is_workbook(&bytes, &self.0) {
            true => {
                sheets_of_items(this.parse(name, bytes, Ok)?).into_iter().map(convert).collect()
            }
            false => this.parse(name, bytes, convert),
        }
    }
}

fn limited(instances: Vec<Instance>) -> Result<Vec<Instance>> {
    instances.iter().try_for_each(Instance::require_limit).map(|()| instances)
}

/// Picks the sheets that hold items. Others, such as notes or an empty form, are not an error.
fn sheets_of_items(sheets: Vec<Table>) -> Vec<Table> {
    let cells = |sheet: &Table| sheet.samples().iter().map(|sample| sample.filled).sum::<usize>();
    let is_named =
        |sheet: &Table| has_roles(&sheet.header.headings, &sheet.settings) && cells(sheet) > 0;
    let (mut chosen, mut others): (Vec<_>, Vec<_>) = sheets.into_iter().partition(is_named);
    // If no sheet has known headings, take the fullest, to read it or to give advice on it.
    let fullest =
        (0..others.len()).rev().filter(|_| chosen.is_empty()).max_by_key(|&at| cells(&others[at]));
    chosen.extend(fullest.map(|at| others.remove(at)));
    // A sheet of limits belongs to the only sheet of items.
    if let [only] = &mut chosen[..] {
        only.header.labelled.extend(others.iter().flat_map(limits_of));
    }
    let unused = listed(others.iter().map(|sheet| quoted(sheet.name().unwrap_or_default())));
    for sheet in chosen.iter_mut().filter(|_| !others.is_empty()) {
        sheet.notes.push(format!("no items taken from {unused}"));
    }
    chosen
}

/// The limits on a sheet that holds little else.
fn limits_of(sheet: &Table) -> Vec<Labelled> {
    let rows = first_rows(&*sheet.rows, 0, SAMPLED_ROWS).unwrap_or_default();
    let numbered = rows.iter().map(|kept| labelled_numbers(&kept.row()));
    let numbered = Vec::from_iter(numbered.filter(|it| !it.is_empty()));
    let alone = numbered.iter().filter(|it| it.len() == 1).flatten();
    let mut limits = Vec::from_iter(alone.filter(|it| it.is_surely_limit()).cloned());
    limits.iter_mut().for_each(Labelled::unplace);
    if 2 * limits.len() >= numbered.len() { limits } else { Vec::new() }
}
