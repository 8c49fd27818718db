//! Workbooks: xlsx, xls and ods. Each visible sheet is a table.

mod archive;
mod cells;
mod sheet;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use archive::{Metered, damaged};
use calamine::{Ods, Reader, SheetType, SheetVisible, Xls, Xlsx};
use sheet::Sheet;

use crate::formats::fault::{Fault, Parsed, fault, listed, quoted};
use crate::formats::load::is_compound;
use crate::formats::settings::{Hidden, Settings};
use crate::formats::table::{Origin, Table};

pub(super) fn tables(bytes: &[u8], settings: &Arc<Settings>) -> Parsed<Vec<Table>> {
    if !is_compound(bytes) {
        archive::check_sizes(bytes)?;
    }
    let (memory, shortage) = (settings.memory(), Default::default());
    let read = || {
        let source = Metered::new(bytes, &memory, &shortage);
        if is_compound(bytes) {
            sheets(Xls::new(source).map_err(damaged)?, "xls", settings, |workbook, name| {
                let merged = workbook.merge_cells_by_sheet_name(name).unwrap_or_default();
                Sheet::from_ranges(workbook, name, &merged, &memory)
            })
        } else if archive::open(bytes)?.index_for_name("content.xml").is_some() {
            sheets(Ods::new(source).map_err(damaged)?, "ods", settings, |workbook, name| {
                Sheet::from_ranges(workbook, name, &[], &memory)
            })
        } else {
            sheets(Xlsx::new(source).map_err(damaged)?, "xlsx", settings, |workbook, name| {
                Sheet::read(workbook, bytes, name, &memory)
            })
        }
    };
    let outcome =
        catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("it is damaged")));
    shortage.into_inner().map_or(outcome, |shortage| Err(shortage.into()))
}

fn sheets<'b, W: Reader<Metered<'b>>>(
    mut workbook: W,
    format: &str,
    settings: &Arc<Settings>,
    read: impl Fn(&mut W, &str) -> Parsed<Sheet>,
) -> Parsed<Vec<Table>> {
    if settings.hidden == Some(Hidden::Skip) && format != "xlsx" {
        return fault!(0, "which rows are hidden cannot be told in {format}; save it as xlsx");
    }
    let sheets = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let (shown, hidden): (Vec<_>, Vec<_>) =
        sheets.cloned().partition(|sheet| sheet.visible == SheetVisible::Visible);
    let (mut tables, mut refusal) = (Vec::new(), None::<Fault>);
    for calamine::Sheet { name, .. } in shown {
        let sheet = read(&mut workbook, &name).map_err(|fault| fault.on_sheet(&name))?;
        let kind = format!("{format}, sheet {}", quoted(&name));
        match Table::find(Origin::Sheet, sheet, &kind, settings) {
            Ok(table) => tables.push(Table { name: Some(name), ..table }),
            Err(fault) => refusal = refusal.or(Some(fault.on_sheet(&name))),
        }
    }
    let unread = listed(hidden.iter().map(|sheet| quoted(&sheet.name)));
    for table in tables.iter_mut().filter(|_| !hidden.is_empty()) {
        table.notes.push(format!("hidden sheets not read: {unread}"));
    }
    match tables.is_empty() {
        true => refusal.map_or_else(|| fault!(0, "the workbook has no sheets"), Err),
        false => Ok(tables),
    }
}
