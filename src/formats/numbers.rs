//! Parses numbers as people write them. The whole file decides what `1,234` means, never a guess.

use super::fault::{Parsed, fault, quoted};
use super::rows::{Field, FieldKind};
use super::settings::{DecimalMark, Settings};
use super::units::{LONG_CLOCK, SHORT_CLOCK, Unit, strip_currency};
use crate::Decimal;

impl DecimalMark {
    /// The decimal mark, and the one that then groups thousands.
    fn characters(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

const RECALCULATE: &str = "open the workbook in a spreadsheet, recalculate it, and save it";

/// The line and text of an example cell, kept for a message.
type Witness = Option<(u64, String)>;

#[derive(Default)]
pub(crate) struct Numbers {
    mark: Option<DecimalMark>,
    /// Whether the file is of a kind in which a point may well group thousands.
    doubts_points: bool,
    /// The first number that is valid only with a decimal point, and the first only with a comma.
    shown: [Witness; 2],
    /// The first ambiguous number like `1.234`, and the first like `1,234`.
    doubtful: [Witness; 2],
}

/// The currency and the suffix around a number's digits.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Affixes<'a> {
    pub currency: Option<&'static str>,
    pub word: &'a str,
}

/// Splits a number into its digits, whether it is negative, and its currency and suffix.
fn split_affixes(text: &str) -> (&str, bool, Affixes<'_>) {
    let (mut text, mut negative, mut affixes) =
        (text.trim().trim_start_matches('\''), false, Affixes::default());
    let is_bare = |text: &str| {
        text.bytes()
            .next()
            .zip(text.bytes().last())
            .is_some_and(|ends| ends.0.is_ascii_digit() && ends.1.is_ascii_digit())
    };
    while !is_bare(text) {
        let before = text.len();
        text = text.trim_matches(|c: char| c.is_whitespace() || "\u{200b}\u{feff}".contains(c));
        if let Some((rest, currency)) =
            strip_currency(text).filter(|_| affixes.currency.is_none() || text.starts_with('$'))
        {
            (text, affixes.currency) = (rest, affixes.currency.or(Some(currency)));
        } else if let Some(rest) = strip_minus(text).filter(|_| !negative) {
            (text, negative) = (rest, true);
        } else if text.len() == before && affixes.word.is_empty() {
            (text, affixes.word) =
                text.split_at(text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%').len());
        }
        if text.len() == before {
            break;
        }
    }
    (text.strip_prefix('+').unwrap_or(text), negative, affixes)
}

/// Accountants write a minus behind the number, or brackets round it.
fn strip_minus(text: &str) -> Option<&str> {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    text.strip_prefix(['-', '−', '–']).or(text.strip_suffix('-')).or_else(bracketed)
}

/// The number, if it is well formed with this decimal mark.
fn read_with(text: &str, negative: bool, mark: DecimalMark) -> Option<Decimal> {
    let (point, comma) = mark.characters();
    let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let groups: Vec<&str> =
        whole.split([comma, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // Groups have three digits, or two and a last three as in India.
        let all_are = |length: usize| middle.iter().all(|group| group.len() == length);
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && last.len() == 3
            && (all_are(3) || all_are(2));
        if !is_grouped || !exponent.is_empty() {
            return None;
        }
    }
    let digits = groups.concat();
    if digits.starts_with(['-', '+']) {
        return None;
    }
    format!("{}{digits}.{fraction}{exponent}", if negative { "-" } else { "" }).parse().ok()
}

/// Parses `3:45` or `1:03:45` into a count of its last unit, so `3:45` is 225.
fn clock_time(text: &str) -> Option<(u64, &'static str)> {
    let (first, rest) = text.split_once(':')?;
    let add = |time: u64, part: &str| {
        part.parse::<u64>().ok().filter(|&it| it < 60 && part.len() == 2).map(|it| 60 * time + it)
    };
    let word = *[SHORT_CLOCK, LONG_CLOCK].get(rest.matches(':').count())?;
    Some((rest.split(':').try_fold(first.parse::<u32>().ok()?.into(), add)?, word))
}

/// The readings with a decimal point and with a decimal comma.
fn readings(text: &str) -> ([Option<Decimal>; 2], Affixes<'_>) {
    let (digits, negative, affixes) = split_affixes(text);
    if let Some(whole) =
        digits.parse::<u64>().ok().filter(|_| !negative && !digits.starts_with('+'))
    {
        return ([Some(whole.into()); 2], affixes);
    } else if let Some((time, word)) = clock_time(text.trim()) {
        return ([Some(time.into()); 2], Affixes { currency: None, word });
    }
    (
        [DecimalMark::Point, DecimalMark::Comma].map(|mark| read_with(digits, negative, mark)),
        affixes,
    )
}

/// Whether it is a number, bare or in a known unit.
pub(super) fn is_number(text: &str) -> bool {
    let (readings, Affixes { currency, word }) = readings(text);
    readings != [None, None] && (word.is_empty() || Unit::known(currency, word, None).is_some())
}

pub(super) fn holds_number(cell: Field<'_>) -> bool {
    if matches!(cell.kind, FieldKind::Typed | FieldKind::Date | FieldKind::Truth | FieldKind::Null)
    {
        is_number(cell.text)
    } else {
        true
    }
}

/// Whether it is a number with any word after it.
pub(super) fn is_measure(text: &str) -> bool {
    readings(text).0 != [None, None]
}

/// Parses a number with no file for context. A point is decimal; an ambiguous comma gives `None`.
pub(super) fn read_alone(text: &str) -> Option<(Decimal, Affixes<'_>)> {
    let ([with_point, with_comma], affixes) = readings(text);
    let is_doubtful = text.contains(',') && with_comma.is_some();
    with_point.filter(|_| !is_doubtful).map(|number| (number, affixes))
}

/// The number with this decimal mark, or with the only one that it can have.
pub(super) fn read_marked(text: &str, mark: Option<DecimalMark>) -> Option<(Decimal, Affixes<'_>)> {
    match (readings(text), mark) {
        (([with_point, with_comma], affixes), Some(DecimalMark::Comma)) => {
            Some((with_comma.or(with_point)?, affixes))
        }
        (([Some(number), _], affixes), Some(_)) | (([None, Some(number)], affixes), _) => {
            Some((number, affixes))
        }
        _ => read_alone(text),
    }
}

/// Whether the text is valid with either decimal mark and differs in value, as `1.234` does.
pub(super) fn reads_two_ways(text: &str) -> bool {
    matches!(readings(text).0, [Some(with_point), Some(with_comma)] if with_point != with_comma)
}

impl Numbers {
    pub fn new(mark: Option<DecimalMark>, doubts_points: bool) -> Self {
        Self { mark, doubts_points, ..Self::default() }
    }

    /// The decimal mark that the numbers so far imply. It is an error if they imply both, or if
    /// `all` have been read and an ambiguous one is still not settled.
    pub fn settled_mark(&self, all: bool, settings: &Settings) -> Parsed<Option<DecimalMark>> {
        match (&self.shown, &self.doubtful) {
            _ if self.mark.is_some() => Ok(self.mark),
            ([Some((point_line, point)), Some((line, comma))], _) => fault!(
                *line,
                "{comma} has a decimal comma, but {point} on line {point_line} has a decimal point; write them alike"
            ),
            ([None, Some(_)], _) => Ok(Some(DecimalMark::Comma)),
            ([Some(_), None], _) => Ok(Some(DecimalMark::Point)),
            ([None, None], [point, comma]) => {
                match comma.as_ref().or(point.as_ref().filter(|_| self.doubts_points)) {
                    Some((line, text)) if all => {
                        let [point, comma] = [DecimalMark::Point, DecimalMark::Comma]
                            .map(|mark| settings.spell_choice("decimal_mark", mark));
                        let advice = format!(
                            "use {point} if this file writes a half as 0.5, or {comma} if as 0,5"
                        );
                        fault!(
                            *line,
                            "{text} is ambiguous: its mark may start decimals or group thousands; {advice}"
                        )
                    }
                    _ => Ok(point.as_ref().map(|_| DecimalMark::Point)),
                }
            }
        }
    }

    /// Whether an ambiguous number was read with a decimal point, but `mark` is a comma.
    pub fn misread(&self, mark: Option<DecimalMark>) -> bool {
        mark == Some(DecimalMark::Comma) && self.doubtful.iter().any(Option::is_some)
    }

    /// Parses `cell`. `what` names it in messages.
    #[inline]
    pub fn read<'a>(&mut self, cell: Field<'a>, what: &str) -> Parsed<(Decimal, Affixes<'a>)> {
        match cell.text.parse::<u64>() {
            _ if cell.kind == FieldKind::Uncalculated => {
                let cause =
                    "is a formula that was never calculated: all on its sheet were saved as 0";
                fault!(cell.line, "the {what} {cause}; {RECALCULATE}")
            }
            Ok(whole) => Ok((whole.into(), Affixes::default())),
            Err(_) => self.read_with_affixes(cell, what),
        }
    }

    fn read_with_affixes<'a>(
        &mut self,
        cell: Field<'a>,
        what: &str,
    ) -> Parsed<(Decimal, Affixes<'a>)> {
        let Field { text, kind, line } = cell;
        let mark = if kind == FieldKind::Typed { self.mark } else { Some(DecimalMark::Point) };
        // Fast path: once the mark is known to be a point, a plain decimal needs no more checks.
        if (mark == Some(DecimalMark::Point) || (mark.is_none() && self.shown[0].is_some()))
            && let Some(number) = Decimal::parse(text)
        {
            return Ok((number, Affixes::default()));
        }
        let witness = |slot: &mut Witness| {
            slot.get_or_insert_with(|| (line, quoted(text)));
        };
        let (readings, affixes) = readings(text);
        let number = match (mark, readings) {
            _ if kind == FieldKind::Unsaved => {
                return fault!(
                    line,
                    "the {what} is a formula with no saved result, in cell {}; {RECALCULATE}",
                    &text[1..]
                );
            }
            _ if text.is_empty() => return fault!(line, "the {what} is missing"),
            (_, [None, None]) => return not_a_number(cell, what),
            (Some(mark), _) => match readings[usize::from(mark == DecimalMark::Comma)] {
                Some(number) => number,
                None => {
                    return fault!(
                        line,
                        "the {what} {} is not written with a decimal {mark}",
                        quoted(text)
                    );
                }
            },
            (None, [Some(with_point), Some(with_comma)]) => {
                if with_point != with_comma {
                    witness(&mut self.doubtful[usize::from(text.contains(','))]);
                }
                with_point
            }
            (None, [Some(number), None] | [None, Some(number)]) => {
                witness(&mut self.shown[usize::from(readings[0].is_none())]);
                number
            }
        };
        Ok((number, affixes))
    }
}

pub(super) fn not_a_number<T>(cell: Field<'_>, what: &str) -> Parsed<T> {
    fault!(cell.line, "expected a number for the {what}, found {}", quoted(cell.text))
}
