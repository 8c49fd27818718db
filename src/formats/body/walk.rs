//! Goes down a table once, and decides what each row is by its shape.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow::Continue;

use super::doubt::{Reason, Suspect};
use super::gatherer::{Body, Gatherer};
use super::sift::RowVerdict;
use crate::formats::fault::{Fault, Lines, Parsed, fault, quoted};
use crate::formats::header::SAMPLED_ROWS;
use crate::formats::headings::Heading;
use crate::formats::labels::{Labelled, labelled_numbers};
use crate::formats::numbers::holds_number;
use crate::formats::rows::{Field, Record, first_rows};
use crate::formats::settings::{Blanks, Hidden, Sections, Totals};
use crate::formats::table::{Origin, Table};
use crate::formats::vocabulary::{Word, is_also_a_name};

/// The most rows of a later section that are searched for limits, since the search is slow.
const SEARCHED_ROWS: usize = 1000;

/// A later block of rows, which starts with a title, or with a blank line and new headings.
struct Section {
    title: String,
    line: u64,
    rows: usize,
    has_own_headings: bool,
    /// Whether its columns are the table's: it has no headings of its own, or they match.
    is_aligned: bool,
    /// The error to give if the title turns out to be an item whose numbers are blank.
    fault: Option<Fault>,
}

struct RowReader<'w, 'a> {
    table: &'w Table,
    gatherer: Gatherer<'w, 'a>,
    /// The verdicts of `sift` on an earlier pass, by the index that `candidates` counts.
    verdicts: &'w BTreeMap<usize, RowVerdict>,
    candidates: usize,
    /// The columns that nearly all items fill, other than those that are read as numbers.
    usual: Vec<usize>,
    folders: HashSet<String>,
    section: Option<Section>,
    /// The lines to report, keyed by a phrase such as "totals left out".
    mentions: BTreeMap<&'static str, Lines>,
}

pub(super) fn walk<'w>(
    table: &'w Table,
    mut gatherer: Gatherer<'w, '_>,
    verdicts: &'w BTreeMap<usize, RowVerdict>,
) -> Parsed<Body> {
    gatherer.add_all(table.header.labelled.iter().cloned());
    let (wanted, mut to_skip) = (gatherer.wanted, table.header.skipped);
    let usual = (0..table.header.headings.len()).filter(|&index| {
        let is_read = || wanted.numbers.iter().any(|column| column.0 == index);
        table.is_by_hand() && !is_read() && table.samples()[index].is_usual
    });
    let mut walk = RowReader {
        table,
        usual: usual.collect(),
        folders: wanted.name.map_or(Ok(HashSet::new()), |index| folders(table, index))?,
        gatherer,
        verdicts,
        candidates: 0,
        section: None,
        mentions: BTreeMap::new(),
    };
    table.rows.visit_except(&walk.gatherer.unread(), &mut |row| {
        if to_skip > 0 {
            to_skip -= 1;
        } else {
            let width = table.header.side.map_or(row.spans.len(), |side| side.min(row.spans.len()));
            walk.take(&Record { spans: &row.spans[..width], ..*row })?;
            walk.gatherer.body.rows += 1;
        }
        Ok(Continue(()))
    })?;
    walk.finish()
}

fn is_like_headings(row: &Record<'_>) -> bool {
    row.filled().count() > 1 && !row.filled().any(|cell| holds_number(cell) || cell.is_blank())
}

fn is_ruled_line(cell: Field<'_>) -> bool {
    cell.text.len() > 2 && cell.text.chars().all(|c| "-=:+".contains(c))
}

/// Every folder above a path in column `index`, if the table is like `du`'s output.
fn folders(table: &Table, index: usize) -> Parsed<HashSet<String>> {
    let mut folders = HashSet::new();
    let has_paths = || {
        let first = first_rows(&*table.rows, 0, SAMPLED_ROWS).unwrap_or_default();
        first.iter().any(|kept| kept.row().cell(index).text.contains('/'))
    };
    if table.origin == Origin::Delimited(b'\t') && table.header.line == 0 && has_paths() {
        table.rows.visit(&mut |row| {
            let path = row.cell(index).text.trim_end_matches('/');
            let above = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
            above.take_while(|folder| folders.insert((*folder).to_owned())).for_each(drop);
            Ok(Continue(()))
        })?;
    }
    Ok(folders)
}

impl RowReader<'_, '_> {
    fn mention(&mut self, what: &'static str, row: &Record<'_>) {
        self.mentions.entry(what).or_default().add(row.line);
    }

    fn leave_out(&mut self, what: &'static str, row: &Record<'_>) -> Parsed<()> {
        self.mention(what, row);
        Ok(())
    }

    #[inline]
    fn take(&mut self, row: &Record<'_>) -> Parsed<()> {
        let (table, settings) = (self.table, &*self.table.settings);
        if row.marks.is_hidden && settings.hidden == Some(Hidden::Skip) {
            return self.leave_out("hidden rows left out", row);
        } else if self.section.is_some() && !self.resumes_at(row)? {
            return Ok(());
        } else if row.marks.is_sum
            && row.marks.sums_up(row.line, table.header.line)
            && settings.totals != Some(Totals::Keep)
        {
            return self.leave_out("totals left out", row);
        }
        let read = self.gatherer.read_numbers(row);
        let has_gap = !matches!(read, Ok(0)) || self.usual.iter().any(|&it| row.is_empty_at(it));
        if has_gap && table.is_by_hand() && self.take_other(row, read.is_ok())? {
            self.gatherer.forget(row);
            return Ok(());
        }
        let blanks = read?;
        match (self.gatherer.lacking, settings.blanks) {
            (Some(place), None) => return Err(self.gatherer.blank_fault(place, row)),
            (Some(_), Some(Blanks::Skip)) => {
                return self.leave_out("rows with blanks left out", row);
            }
            _ if blanks > 0 => self.mention("blanks taken as 0", row),
            _ => {}
        }
        match table.origin {
            Origin::Layout | Origin::Frame => self.gatherer.push(row),
            _ => self.take_item(row, has_gap, blanks),
        }
    }

    /// The row's label and its keyword, such as "total", if it has one. The name is tried first.
    #[inline]
    fn label<'r>(&self, row: &Record<'r>, has_gap: bool) -> Option<(&'r str, Word)> {
        let labelled = |cell: Field<'r>| Some((cell.text, Word::find(cell.text)?));
        let name = self.gatherer.wanted.name.and_then(|index| labelled(row.cell(index)));
        match has_gap {
            // A note such as "budget option" says nothing of its row.
            true => {
                name.or_else(|| row.filled().filter_map(labelled).find(|it| self.is_pure(it.0)))
            }
            false if self.gatherer.wanted.name == Some(0) || row.starts_with_digit() => name,
            false => name.or_else(|| labelled(row.cell(0)).filter(|it| self.is_pure(it.0))),
        }
    }

    /// Whether a label has only keywords, fillers and words from the table's headings.
    fn is_pure(&self, label: &str) -> bool {
        let (label, headings) = (Heading::new(label), &self.table.header.headings);
        label.subject().all(|word| headings.iter().any(|heading| heading.has_word(&[word])))
    }

    /// Adds a row whose numbers were read, unless a formula or a verdict shows it is not an item.
    #[inline]
    fn take_item(&mut self, row: &Record<'_>, has_gap: bool, blanks: usize) -> Parsed<()> {
        let (settings, label) = (&*self.table.settings, self.label(row, has_gap));
        self.check_width(row)?;
        let is_folder = |index| self.folders.contains(row.cell(index).text.trim_end_matches('/'));
        let mut reason = if row.marks.sums_up(row.line, self.table.header.line) {
            Some("is computed from its column")
        } else if !self.folders.is_empty() && self.gatherer.wanted.name.is_some_and(is_folder) {
            Some("names a folder that holds another row")
        } else {
            self.table.header.first_row_doubt.filter(|_| self.gatherer.body.rows == 0)
        };
        if reason.is_some() && settings.totals == Some(Totals::Skip) {
            return self.leave_out("totals left out", row);
        }
        self.candidates += 1;
        match self.verdicts.get(&(self.candidates - 1)) {
            Some(RowVerdict::Limits) => {
                self.gatherer.add_all(labelled_numbers(row));
                return Ok(());
            }
            Some(RowVerdict::Doubtful(why)) if settings.totals.is_none() => reason = Some(why),
            Some(RowVerdict::Unclear) if settings.totals.is_none() => return self.unclear(row),
            Some(_) => return self.leave_out("totals left out", row),
            None => {}
        }
        let hidden = (row.marks.is_hidden && settings.hidden.is_none()).then_some(Reason::Hidden);
        if let Some(reason) =
            hidden.or(reason.filter(|_| settings.totals.is_none()).map(Reason::Looks))
        {
            self.gatherer.doubt(reason)?;
        }
        if has_gap || label.is_some() || row.marks.is_after_blank {
            let is_pure = label.is_some_and(|(label, _)| self.is_pure(label));
            let opens_title = |label: &str| !is_pure && label.to_lowercase().starts_with("total ");
            self.gatherer.suspect(Suspect {
                item: self.gatherer.body.items as u32,
                word: label.map(|(_, word)| word),
                is_pure,
                may_be_name: label.is_some_and(|(it, _)| is_also_a_name(it) || opens_title(it)),
                has_gap,
                is_lone_number: blanks > 0
                    && row.filled().filter(|it| holds_number(*it)).count() == 1,
                is_cut_short: self.table.origin != Origin::Sheet
                    && row.spans.len() < self.table.header.headings.len(),
                is_after_blank: row.marks.is_after_blank,
            })?;
        }
        self.gatherer.push(row)
    }

    fn unclear<T>(&self, row: &Record<'_>) -> Parsed<T> {
        let [skip, keep] =
            [Totals::Skip, Totals::Keep].map(|it| self.table.settings.retry("totals", it));
        let label = row.filled().find(|cell| !holds_number(*cell));
        fault!(
            row.line,
            "{} could be an item, a statistic or a row of limits; label it \"Upper limit\" or \"Lower limit\" if it \
                 holds limits, or use `{skip}` to leave it out, or `{keep}` if it is an item",
            label.map_or("this row".into(), |cell| quoted(cell.text))
        )
    }

    /// Refuses a row of delimited text whose cells were shifted by a stray or missing delimiter.
    #[inline]
    fn check_width(&self, row: &Record<'_>) -> Parsed<()> {
        let header = &self.table.header;
        let width = header.headings.len();
        if row.spans.len() == width || !matches!(self.table.origin, Origin::Delimited(_)) {
            return Ok(());
        }
        let first = if header.line > 0 { "header" } else { "first row" };
        let trouble = match (width..row.spans.len()).find(|&index| !row.is_empty_at(index)) {
            Some(index) => {
                format!(
                    "found {} beyond the {first}'s {width} columns",
                    quoted(row.cell(index).text)
                )
            }
            None if header.line == 0
                && row.spans.len() < width
                && self.table.samples()[width - 1].is_numeric =>
            {
                "the first row has more numbers than this one".into()
            }
            None => return Ok(()),
        };
        fault!(row.line, "{}", trouble + "; put quotes round a cell that holds the delimiter")
    }

    fn is_header(&self, row: &Record<'_>) -> bool {
        let (headings, wanted) = (&self.table.header.headings, self.gatherer.wanted);
        let mut columns = wanted
            .numbers
            .iter()
            .map(|column| column.0)
            .chain(wanted.name.filter(|_| wanted.numbers.is_empty()))
            .peekable();
        columns.peek().is_some()
            && columns.all(|at| !row.is_empty_at(at) && row.cell(at).text == headings[at].text)
    }

    /// Handles an incomplete row that is a header, comment, limit, total or title. True if it was.
    #[cold]
    fn take_other(&mut self, row: &Record<'_>, is_readable: bool) -> Parsed<bool> {
        let (table, settings, body) = (self.table, &*self.table.settings, &self.gatherer.body);
        let has_number = row.filled().any(holds_number);
        let is_whole = is_readable && self.gatherer.lacking.is_none() && has_number;
        let is_apart = row.marks.is_after_blank
            || body.labelled.last().is_some_and(|last| last.0.line + 1 == row.line);
        let (label, labelled) = (self.label(row, true), labelled_numbers(row));
        let is_pure = label.is_some_and(|(label, _)| self.is_pure(label));
        let is_limit = |it: &Labelled| it.label.side().is_some();
        // A label, its number, and perhaps its unit.
        let is_short = row.filled().count() <= 3 && labelled.len() == 1;
        let is_a_name = label.is_some_and(|(label, _)| is_also_a_name(label));
        if self.is_header(row) {
            self.mention("the header again", row);
        } else if (row.cell(0).text.starts_with('#') && !has_number)
            || row.filled().all(is_ruled_line)
        {
            self.gatherer.add_all(labelled.into_iter().filter(is_limit));
            self.mention("comments passed over", row);
        } else if is_a_name && (is_whole || settings.totals == Some(Totals::Keep)) {
            return Ok(false);
        } else if is_pure && labelled.iter().any(is_limit) {
            match (table.may_describe_items(&labelled, is_a_name && !is_apart), settings.totals) {
                (true, None) => return self.unclear(row),
                (true, Some(_)) => self.mention("totals left out", row),
                (false, _) => self.gatherer.add_all(labelled),
            }
        } else if is_whole {
            let names_column = |it: &Labelled| self.is_pure(&it.label.text) || is_limit(it);
            let is_labelled = is_apart
                && is_short
                && (names_column(&labelled[0]) || table.is_after_items(row.line))
                && label.is_none_or(|it| it.1 != Word::Total);
            self.gatherer.add_all(labelled.into_iter().filter(|_| is_labelled));
            return Ok(is_labelled);
        } else if label.is_some_and(|(_, word)| matches!(word, Word::Total | Word::Mean))
            && settings.totals.map_or_else(
                || is_pure || labelled.iter().any(|it| table.exceeds_items(it, 1.0)),
                |totals| totals == Totals::Skip,
            )
        {
            self.mention("totals left out", row);
        } else if (!labelled.is_empty()
            && (is_apart || !has_number)
            && (is_short || labelled.iter().any(is_limit)))
            || table.is_past_items(&labelled)
        {
            self.gatherer.add_all(labelled);
        } else if is_like_headings(row) && row.marks.is_after_blank && body.items > 0 {
            self.begin_section(row, true, None);
        } else if row.filled().count() == 1 && !has_number {
            let is_footnote =
                row.filled().any(|it| it.text.contains(": ") || it.text.starts_with('*'));
            let is_decided = row.marks.is_after_blank || is_footnote || settings.sections.is_some();
            if settings.blanks.is_some() && !is_decided {
                return Ok(false);
            }
            let fault = (!is_decided).then(|| self.gatherer.blank_fault(0, row));
            self.begin_section(row, false, fault);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn is_aligned(&self, headings: &Record<'_>) -> bool {
        let mut cells = headings.cells().enumerate().skip(1).filter(|(_, cell)| !cell.is_empty());
        cells.all(|(at, cell)| {
            self.table.heading(at).is_some_and(|it| it.eq_ignore_ascii_case(cell.text))
        })
    }

    fn begin_section(&mut self, row: &Record<'_>, has_own_headings: bool, fault: Option<Fault>) {
        let title = row.filled().next().unwrap_or_default().text.into();
        let is_aligned = !has_own_headings || self.is_aligned(row);
        self.section =
            Some(Section { title, line: row.line, rows: 0, has_own_headings, is_aligned, fault });
    }

    /// Looks at a row of a later section, and says whether the table goes on from it.
    #[cold]
    fn resumes_at(&mut self, row: &Record<'_>) -> Parsed<bool> {
        let (settings, is_header) = (&*self.table.settings, self.is_header(row));
        let Some(mut section) = self.section.take() else { return Ok(true) };
        section.rows += 1;
        let is_searched = section.rows <= SEARCHED_ROWS;
        let mut labelled = if is_searched { labelled_numbers(row) } else { Vec::new() };
        // Under different headings, a number's position does not tie it to a table column.
        labelled.iter_mut().filter(|_| !section.is_aligned).for_each(Labelled::unplace);
        labelled.retain(|it| match it.label.side() {
            Some(_) => self.is_pure(&it.label.text) || row.filled().count() <= 3,
            None => row.filled().count() <= 3 && self.is_pure(&it.label.text),
        });
        let mut numbers = self.gatherer.wanted.numbers.iter();
        let is_item = !section.has_own_headings
            && labelled.is_empty()
            && row.filled().count() > 1.min(self.table.header.headings.len() - 1)
            && numbers.all(|column| holds_number(row.cell(column.0)))
            && self.usual.iter().all(|&index| !row.is_empty_at(index));
        if is_like_headings(row) && !is_header {
            (section.has_own_headings, section.is_aligned) = (true, self.is_aligned(row));
        }
        if let Some(fault) =
            section.fault.take().filter(|_| !is_like_headings(row) && labelled.is_empty())
        {
            return Err(fault);
        }
        match settings.sections {
            _ if !is_header && !is_item => self.gatherer.add_all(labelled),
            Some(Sections::First) if self.gatherer.body.items > 0 => {}
            None if self.gatherer.body.items > 0 => {
                let [all, first] =
                    [Sections::All, Sections::First].map(|it| settings.retry("sections", it));
                let begins = format!(
                    "another section of items begins here, with {}",
                    quoted(&section.title)
                );
                let advice =
                    format!("use `{all}` to choose among all the sections' items, or `{first}`");
                return fault!(section.line, "{begins}; {advice}");
            }
            _ => {
                self.mentions.entry("titles passed over").or_default().add(section.line);
                return Ok(true);
            }
        }
        self.section = Some(section);
        Ok(false)
    }

    fn finish(self) -> Parsed<Body> {
        let Self { table, gatherer, section, mentions, .. } = self;
        let mut body = gatherer.finish()?;
        if let Some(Section { fault, line, .. }) = section {
            fault.map_or(Ok(()), Err)?;
            body.notes.push(format!("the table ends before line {line}"));
        }
        if body.items == 0 && table.is_by_hand() {
            return fault!(table.header.line, "found a header, but no rows of items under it");
        }
        let said = |(what, lines): (&str, Lines)| lines.say(|lines| format!("{what} on {lines}"));
        body.notes.extend(mentions.into_iter().filter_map(said));
        Ok(body)
    }
}
