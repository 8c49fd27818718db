//! Tells which format a file is in.

use std::sync::Arc;

use super::{delimited, json, layouts, workbook};
use crate::formats::fault::{Parsed, fault};
use crate::formats::load;
use crate::formats::settings::{Format, Settings};
use crate::formats::table::EachTable;

pub(crate) fn is_workbook(bytes: &[u8], settings: &Settings) -> bool {
    let looks_so = load::is_zip(bytes) || load::is_compound(bytes);
    settings.format == Format::Xlsx || (settings.format == Format::Auto && looks_so)
}

pub(crate) fn tables(
    bytes: Vec<u8>,
    settings: &Arc<Settings>,
    each: &mut EachTable<'_>,
) -> Parsed<()> {
    if is_workbook(&bytes, settings) {
        if settings.encoding.is_some() {
            return fault!(0, "a workbook states its own encoding, so none can be set");
        }
        return workbook::tables(&bytes, settings)?.into_iter().try_for_each(each);
    }
    let (mut notes, has_mark) = (Vec::new(), bytes.starts_with("\u{feff}".as_bytes()));
    let text = unfenced(load::decode(bytes, settings, &mut notes)?);
    text_tables(text, settings, &mut |mut table| {
        table.notes.extend(notes.iter().cloned());
        table.is_marked = has_mark || !notes.is_empty();
        each(table)
    })
}

/// Strips a Markdown code fence. The first line break stays, so that line numbers do not shift.
fn unfenced(mut text: String) -> String {
    let inner = text.trim_end().strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    if let Some((start, end)) =
        inner.and_then(|inner| Some((3 + inner.find('\n')?, 3 + inner.len())))
    {
        text.truncate(end);
        text.drain(..start);
    }
    text
}

fn text_tables(text: String, settings: &Arc<Settings>, each: &mut EachTable<'_>) -> Parsed<()> {
    if text.trim_start().is_empty() {
        return fault!(0, "the file is empty");
    }
    let (format, is_auto) = (settings.format, settings.format == Format::Auto);
    if matches!(format, Format::Json | Format::Jsonl) || (is_auto && json::looks_like(&text)) {
        return json::tables(Arc::new(text), settings, each);
    }
    let start = text.trim_start().get(..5).unwrap_or("").to_ascii_lowercase();
    if is_auto && ["<?xml", "<!doc", "<html", "<tabl"].contains(&&*start) {
        return fault!(0, "this is HTML or XML; save its table as xlsx or CSV");
    }
    if format == Format::OrLibrary || (is_auto && layouts::looks_like_or_library(&text)) {
        return layouts::or_library_tables(Arc::new(text), settings, each);
    }
    load::check_lines(&text)?;
    if format == Format::Pisinger || (is_auto && layouts::looks_like_pisinger(&text)) {
        return layouts::pisinger_tables(Arc::new(text), settings)?.into_iter().try_for_each(each);
    }
    let is_table = matches!(format, Format::Csv | Format::Tsv);
    let named =
        (is_auto || is_table).then(|| delimited::delimiter_of_named(&text, settings)).flatten();
    let mut doubt = None;
    if named.is_none() && !is_table && (!is_auto || layouts::looks_like(&text)) {
        match layouts::locate(&text, settings)? {
            layouts::Located::Layout(layout) => {
                return each(layout.table(Arc::new(text), settings));
            }
            layouts::Located::Table(reason) => doubt = reason,
        }
    }
    let text = if named.is_none() { delimited::with_listing_in_columns(text) } else { text };
    let delimiter = named.unwrap_or_else(|| delimited::delimiter_by_shape(&text, settings));
    let mut table = delimited::table(text, delimiter, settings)?;
    table.header.first_row_doubt = table.header.first_row_doubt.or(doubt);
    each(table)
}
