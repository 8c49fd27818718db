//! The research layouts, in which a number's place says what it is.

use super::instance::{Entry, Gatherer, MOST_ITEMS};
use super::numbers::{Numbers, is_number};
use super::{Format, Instance, Parsed, Reader, fault, quoted};

/// Lines of a title that may stand above the first number.
const MOST_TITLE_LINES: usize = 20;

type Line<'a> = (u64, &'a str);

/// The lines that hold something, trimmed and numbered.
fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    (1..)
        .zip(text.split('\n').map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn without_title(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let is_title = |(_, line): &Line<'_>| !line.split_whitespace().next().is_some_and(is_number);
    lines(text).skip(lines(text).take(MOST_TITLE_LINES).take_while(is_title).count())
}

/// Whether the first numbers are separated by spaces, and so are not a table's.
pub(super) fn looks_like(text: &str) -> bool {
    let mut first = without_title(text).take(3).peekable();
    first
        .peek()
        .is_some_and(|(_, line)| line.split_whitespace().count() > 1 || line.parse::<u64>().is_ok())
}

/// Exactly `N` fields.
fn fields<'a, const N: usize>(
    mut parts: impl Iterator<Item = &'a str>,
    (number, line): Line<'_>,
    expected: &str,
) -> Parsed<[&'a str; N]> {
    let fields: [&str; N] = std::array::from_fn(|_| parts.next().unwrap_or(""));
    if fields[N - 1].is_empty() || parts.next().is_some() {
        return fault(number, format!("expected {expected}, found {}", quoted(line)));
    }
    Ok(fields)
}

fn words<'a, const N: usize>(line: Line<'a>, expected: &str) -> Parsed<[&'a str; N]> {
    // Splitting on ASCII alone is several times as fast, and nearly always enough.
    fields(line.1.split_ascii_whitespace(), line, expected)
        .or_else(|_| fields(line.1.split_whitespace(), line, expected))
}

fn item_count(text: &str, line: u64) -> Parsed<u64> {
    let count = Numbers::default().read(text, "number of items", line)?;
    match count.to_u64() {
        Some(count) if count <= MOST_ITEMS => Ok(count),
        _ => fault(
            line,
            format!(
                "the number of items is given as {count}, but must be a whole number up to {MOST_ITEMS}"
            ),
        ),
    }
}

fn entry(value: &str, weight: &str, line: u64, numbers: &mut Numbers) -> Parsed<Entry<'static>> {
    Ok(Entry::plain(numbers.read(value, "value", line)?, numbers.read(weight, "weight", line)?))
}

fn too_few<T>(line: u64, count: u64, found: usize) -> Parsed<T> {
    let advice = "correct the count or, if this line is an item too, pass --value-column 1 --weight-column 2";
    fault(line, format!("this line announces {count} items, but {found} follow; {advice}"))
}

pub(super) fn read(text: &str, reader: &Reader, numbers: &mut Numbers) -> Parsed<Instance> {
    let mut lines = without_title(text).peekable();
    let Some(first) = lines.next() else {
        return fault(1, "expected the number of items, but the file holds no numbers");
    };
    let width =
        |line: Option<&Line<'_>>| line.map_or(0, |line| line.1.split_whitespace().take(4).count());
    let format = match (reader.format, width(Some(&first)), width(lines.peek())) {
        (Format::Auto, 1, 1) => Format::Kplib,
        (Format::Auto, 1, 3) => Format::Jooken,
        (Format::Auto, ..) => Format::Common,
        (format, ..) => format,
    };
    let mut items = Gatherer::new(reader);
    let lone_capacity =
        |line: Option<Line<'_>>, after: u64, items: &mut Gatherer<'_>, numbers: &mut Numbers| {
            let Some(line) = line else {
                return fault(
                    after,
                    "expected the capacity on a line after this one, but the file ends",
                );
            };
            items.set_capacity(
                numbers.read(words::<1>(line, "the capacity")?[0], "capacity", line.0)?,
                line.0,
            )
        };
    let count = if format == Format::Common {
        let [count, capacity] = words(first, "the number of items and the capacity")?;
        items.set_capacity(numbers.read(capacity, "capacity", first.0)?, first.0)?;
        item_count(count, first.0)?
    } else {
        item_count(words::<1>(first, "the number of items")?[0], first.0)?
    };
    if format == Format::Kplib {
        lone_capacity(lines.next(), first.0, &mut items, numbers)?;
    }

    let mut last_line = first.0;
    for _ in 0..count {
        let Some(line) = lines.next() else { return too_few(first.0, count, items.len()) };
        let pair = match format {
            Format::Jooken => {
                words(line, "an id, a value and a weight").map(|[_, value, weight]| [value, weight])
            }
            _ => words(line, "a value and a weight"),
        };
        let [value, weight] = match pair {
            // The capacity or the solution, come early.
            Err(_)
                if lines.peek().is_none()
                    && (format == Format::Jooken || is_solution(line.1, items.len()))
                    && items.len() > 1 =>
            {
                return too_few(first.0, count, items.len());
            }
            pair => pair?,
        };
        items.push(entry(value, weight, line.0, numbers)?, line.0)?;
        last_line = line.0;
    }

    let mut notes = vec![format!("the {format} layout")];
    if format == Format::Jooken && width(lines.peek()) != 3 {
        lone_capacity(lines.next(), last_line, &mut items, numbers)?;
    } else if format == Format::Common
        && lines.next_if(|line| is_solution(line.1, items.len())).is_some()
    {
        notes.push("last line taken as a solution and ignored".into());
    }
    if let Some((number, line)) = lines.next() {
        return fault(
            number,
            format!(
                "found {} after the {count} items that line {} announces",
                quoted(line),
                first.0
            ),
        );
    }
    Ok(items.finish(None, notes))
}

fn is_solution(line: &str, count: usize) -> bool {
    line.split_whitespace().all(|bit| bit == "0" || bit == "1")
        && line.split_whitespace().count() == count
}

/// What follows `key` on a line such as `n 100`.
fn keyed<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (found, rest) = line.trim_matches([',', ';', '"']).split_once(char::is_whitespace)?;
    found.eq_ignore_ascii_case(key).then(|| rest.trim())
}

pub(super) fn looks_like_pisinger(text: &str) -> bool {
    let first: Vec<&str> = lines(text).take(3).map(|(_, line)| line).collect();
    first
        .windows(2)
        .any(|pair| keyed(pair[0], "n").is_some_and(is_number) && keyed(pair[1], "c").is_some())
}

pub(super) fn read_pisinger(
    text: &str,
    reader: &Reader,
    numbers: &mut Numbers,
) -> Parsed<Vec<Instance>> {
    let mut lines =
        lines(text).filter(|(_, line)| !line.trim_matches([',', ';']).is_empty()).peekable();
    let mut instances = Vec::new();
    while let Some(&(start, _)) = lines.peek() {
        let name = lines
            .next_if(|line| keyed(line.1, "n").is_none())
            .map(|line| line.1.trim_end_matches([',', ';']).to_owned());
        let mut required = |key: &str| match lines.next() {
            Some((number, line)) => keyed(line, key).map_or_else(
                || fault(number, format!("expected \"{key} NUMBER\", found {}", quoted(line))),
                |rest| Ok((number, rest)),
            ),
            None => fault(
                start,
                format!("the instance that starts here ends before its \"{key} NUMBER\" line"),
            ),
        };
        let ((count_line, count), (capacity_line, capacity)) = (required("n")?, required("c")?);
        let (count, mut items) = (item_count(count, count_line)?, Gatherer::new(reader));
        items.set_capacity(numbers.read(capacity, "capacity", capacity_line)?, capacity_line)?;
        while lines.next_if(|line| keyed(line.1, "z").or(keyed(line.1, "time")).is_some()).is_some()
        {
        }

        while let Some(line) = lines.next().filter(|line| !line.1.starts_with("--")) {
            let parts = line.1.split(if line.1.contains(';') { ';' } else { ',' }).map(str::trim);
            let [_, value, weight, _] = fields(parts, line, "index,value,weight,selected")?;
            items.push(entry(value, weight, line.0, numbers)?, line.0)?;
        }
        if items.len() as u64 != count {
            return fault(
                count_line,
                format!("this line announces {count} items, but {} follow", items.len()),
            );
        }
        reader.require(if instances.len().is_power_of_two() {
            instances.len() * 1024
        } else {
            0
        })?;
        instances.push(items.finish(name, vec!["Pisinger's CSV".into()]));
    }
    if instances.is_empty() { fault(0, "the file holds no instance") } else { Ok(instances) }
}
