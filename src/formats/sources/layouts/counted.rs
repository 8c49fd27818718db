//! The layouts that start with the number of items.

use super::items::{Layout, Line, item_count, lines, place_of};
use crate::formats::fault::{Lines, Parsed, fault, quoted};
use crate::formats::numbers::is_number;
use crate::formats::settings::{Format, Setting, Settings};

/// The most title lines skipped above the first number.
const MOST_TITLE_LINES: usize = 20;

fn title_length(text: &str) -> usize {
    let is_title = |(_, line): &Line<'_>| !line.split_whitespace().next().is_some_and(is_number);
    lines(text, 1).take(MOST_TITLE_LINES).take_while(is_title).count()
}

/// Whether what passed for a title is more likely a table's row.
fn is_record((_, line): Line<'_>) -> bool {
    line.split(['\t', ';', '|', ',']).skip(1).any(is_number)
}

fn width(line: Option<Line<'_>>) -> usize {
    line.map_or(0, |line| line.1.split_whitespace().take(4).count())
}

/// Whether the first line of numbers could be `n` or `n capacity`.
pub(crate) fn looks_like(text: &str) -> bool {
    let first = lines(text, 1).nth(title_length(text));
    let is_plain = |word: &str| is_number(word) && !word.ends_with(char::is_alphabetic);
    first.is_some_and(|(_, line)| {
        line.parse::<u64>().is_ok() || (width(first) == 2 && line.split_whitespace().all(is_plain))
    })
}

fn is_solution(line: &str, count: u64) -> bool {
    line.split_whitespace().all(|bit| bit == "0" || bit == "1")
        && line.split_whitespace().count() as u64 == count
}

pub(crate) enum Located {
    Layout(Box<Layout>),
    /// The numbers are a table with no header after all, perhaps with a doubt about its first row.
    Table(Option<&'static str>),
}

/// The lines after a layout's first: how many there are, and those at either end.
struct Rest<'a> {
    count: u64,
    first: Vec<Line<'a>>,
    last: [Option<Line<'a>>; 2],
}

impl<'a> Rest<'a> {
    fn after(head: Line<'a>, text: &'a str) -> Self {
        let rest = text[place_of(head.1, text).end..].trim_end();
        let first = Vec::from_iter(lines(rest, head.0).take(2));
        // If every line starts with a digit, count newlines, which is far faster than splitting.
        let ends = memchr::memchr_iter(b'\n', rest.as_bytes()).count();
        let starts = rest
            .bytes()
            .zip(rest.bytes().skip(1))
            .filter(|&(end, next)| (end == b'\n') & next.is_ascii_digit());
        let tail =
            memchr::memrchr_iter(b'\n', rest.as_bytes()).nth(1).filter(|_| starts.count() == ends);
        let (skipped, tail) = tail.map_or((0, rest), |at| (ends as u64 - 2, &rest[at..]));
        let (count, last) = lines(tail, head.0 + skipped)
            .fold((skipped, [None; 2]), |(count, last), line| (count + 1, [last[1], Some(line)]));
        Self { count, first, last }
    }
}

/// Finds a layout's capacity and items, and checks its stated count against its lines.
pub(crate) fn locate(text: &str, settings: &Settings) -> Parsed<Located> {
    let Some(head) = lines(text, 1).nth(title_length(text)) else {
        return fault!(1, "expected the number of items, but the file holds no numbers");
    };
    let rest = Rest::after(head, text);
    let format = match (settings.format, width(Some(head)), width(rest.first.first().copied())) {
        (Format::Auto, 1, 0) => return Ok(Located::Table(None)),
        (Format::Auto, 1, 1) => Format::Kplib,
        (Format::Auto, 1, 3) => Format::Jooken,
        (Format::Auto, 1, _) if settings.numbered_columns().is_some() => {
            return Ok(Located::Table(None));
        }
        (Format::Auto, ..) => Format::Common,
        (format, ..) => format,
    };
    let is_open = settings.format == Format::Auto;
    let is_lone_column = format == Format::Kplib
        && width(rest.first.get(1).copied()) < 2
        && (head.1 != "0" || rest.count > 1);
    if is_open && is_lone_column {
        let may_count = [rest.count, rest.count - 1]
            .map(|count| count.to_string())
            .contains(&head.1.to_owned());
        return Ok(Located::Table(may_count.then_some("could be the number of the other rows")));
    }
    let may_be_table = is_open && format == Format::Common && settings.numbered_columns().is_some();
    let words = Vec::from_iter(head.1.split_whitespace().take(3));
    let in_order = counted(text, format, head, &words, &rest, settings);
    let swapped = (in_order.is_err() && words.len() == 2)
        .then(|| counted(text, format, head, &[words[1], words[0]], &rest, settings).ok())
        .flatten();
    let mut layout = match (in_order, swapped) {
        (Ok(layout), _) => layout,
        (Err(_), None) if may_be_table => return Ok(Located::Table(None)),
        (Err(_), Some(_)) if may_be_table => {
            let [table, layout] =
                [Format::Csv, Format::Common].map(|it| settings.retry("format", it));
            let advice = format!("use `{layout}` if it is, or `{table}` if it is an item");
            return fault!(
                head.0,
                "this line could be the capacity and the number of items; {advice}"
            );
        }
        (Err(_), Some(mut layout)) => {
            layout
                .notes
                .push(format!("the capacity before the number of items on line {}", head.0));
            layout
        }
        (Err(_), None) if is_open && lines(text, 1).take(title_length(text)).any(is_record) => {
            return Ok(Located::Table(None));
        }
        (Err(fault), None) => return Err(fault),
    };
    let mut title = Lines::default();
    lines(text, 1).take(title_length(text)).for_each(|line| title.add(line.0));
    layout.notes.extend(title.say(|lines| format!("{lines} passed over")));
    if text.contains('#') {
        layout.notes.push("lines that start with # passed over".into());
    }
    Ok(Located::Layout(layout.into()))
}

/// The layout, if the count in `words`, from the `head` line, matches the lines that follow.
fn counted(
    text: &str,
    format: Format,
    head: Line<'_>,
    words: &[&str],
    rest: &Rest<'_>,
    settings: &Settings,
) -> Parsed<Layout> {
    let expected = if format == Format::Common {
        (2, "the number of items and the capacity")
    } else {
        (1, "the number of items")
    };
    if words.len() != expected.0 {
        return fault!(head.0, "expected {}, found {}", expected.1, quoted(head.1));
    }
    let count = item_count((head.0, words[0]))?;
    let lone_capacity = |line: Option<Line<'_>>, after: u64| match line {
        Some(line) if width(Some(line)) == 1 => Ok(()),
        Some((line, found)) => {
            fault!(line, "expected the capacity, found {}", quoted(found))
        }
        None => fault!(after, "expected the capacity on a line after this one, but the file ends"),
    };
    let (first, [before_last, last]) = (rest.first.first().copied(), rest.last);
    let has_solution = format == Format::Common
        && last.is_some_and(|line| {
            is_solution(line.1, rest.count - 1) && (rest.count == count + 1 || rest.count > 3)
        });
    let (capacity, ends, found) = match format {
        Format::Kplib => {
            lone_capacity(first, head.0)?;
            (first, rest.first.get(1).copied().zip(last), rest.count - 1)
        }
        Format::Jooken => {
            lone_capacity(last.filter(|_| width(last) != 3), last.unwrap_or(head).0)?;
            (last, first.zip(before_last), rest.count - 1)
        }
        _ => (
            Some((head.0, words[1])),
            first.zip(if has_solution { before_last } else { last }),
            rest.count - u64::from(has_solution),
        ),
    };
    if found < count {
        let columns = [
            Setting::choice("format", Format::Csv),
            Setting::text("value_column", "1"),
            Setting::text("weight_column", "2"),
        ];
        let as_item = format!(
            ", or if this line is an item's value and weight, use {}",
            settings.advisor().spell(&columns)
        );
        let as_item = if format == Format::Common { &as_item } else { "" };
        return fault!(
            head.0,
            "this line announces {count} items, but {found} follow; correct the count{as_item}"
        );
    }
    let mut layout = Layout::new(format, text, ends.map(Into::into), capacity.unwrap_or(head));
    if let Some((line, extra)) = (found > count)
        .then(|| lines(&text[layout.items.clone()], layout.first_line).nth(count as usize))
        .flatten()
    {
        return fault!(
            line,
            "found {} after the {count} items that line {} announces",
            quoted(extra),
            head.0
        );
    }
    layout.notes.extend(has_solution.then(|| "last line taken as a solution and ignored".into()));
    Ok(layout)
}
