//! Pisinger's CSV, with many instances in a file.

use std::sync::Arc;

use super::items::{Layout, Line, item_count, lines};
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::numbers::is_number;
use crate::formats::settings::{Format, Settings, lease_for_reading};
use crate::formats::table::Table;

/// What follows `key` on a line such as `n 100`.
fn keyed<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (found, rest) = line.trim_matches([',', ';', '"']).split_once(char::is_whitespace)?;
    found.eq_ignore_ascii_case(key).then(|| rest.trim())
}

pub(crate) fn looks_like_pisinger(text: &str) -> bool {
    let first: Vec<&str> = lines(text, 1).take(3).map(|(_, line)| line).collect();
    first
        .windows(2)
        .any(|pair| keyed(pair[0], "n").is_some_and(is_number) && keyed(pair[1], "c").is_some())
}

pub(crate) fn pisinger_tables(text: Arc<String>, settings: &Arc<Settings>) -> Parsed<Vec<Table>> {
    let mut lines =
        lines(&text, 1).filter(|(_, line)| !line.trim_matches([',', ';']).is_empty()).peekable();
    let (mut tables, memory) = (Vec::new(), settings.memory());
    let mut lease = lease_for_reading(&memory);
    while let Some(&(start, _)) = lines.peek() {
        let name = lines
            .next_if(|line| keyed(line.1, "n").is_none())
            .map(|line| line.1.trim_end_matches([',', ';']).to_owned());
        let mut required = |key: &str| match lines.next() {
            Some((number, line)) => keyed(line, key).map_or_else(
                || fault!(number, "expected \"{key} NUMBER\", found {}", quoted(line)),
                |rest| Ok((number, rest)),
            ),
            None => {
                fault!(start, "the instance that starts here ends before its \"{key} NUMBER\" line")
            }
        };
        let (count_line, capacity) = (required("n")?, required("c")?);
        while lines.next_if(|line| keyed(line.1, "z").or(keyed(line.1, "time")).is_some()).is_some()
        {
        }

        let items = lines.by_ref().take_while(|line| !line.1.starts_with("--"));
        let (found, ends) =
            items.fold((0, None), |(found, ends): (u64, Option<[Line<'_>; 2]>), line| {
                (found + 1, Some([ends.map_or(line, |ends| ends[0]), line]))
            });
        let count = item_count(count_line)?;
        if found != count {
            return fault!(count_line.0, "this line announces {count} items, but {found} follow");
        }
        lease.reserve(&mut tables, 1)?;
        tables.push(Table {
            name,
            ..Layout::new(Format::Pisinger, &text, ends, capacity).table(text.clone(), settings)
        });
    }
    if tables.is_empty() { fault!(0, "the file holds no instance") } else { Ok(tables) }
}
