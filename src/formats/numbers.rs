//! Numbers as people write them. What `1,234` means is decided by the whole file, never by a guess.

use super::{DecimalMark, Instance, Parsed, fault, quoted};
use crate::Decimal;

const CURRENCY_SIGNS: &str = "$€£¥₹₽₩₪₫₴₺₦฿¢¤";
const CURRENCY_CODES: [&str; 12] =
    ["US$", "R$", "USD", "EUR", "GBP", "CHF", "JPY", "CAD", "AUD", "INR", "kr", "zł"];

impl DecimalMark {
    /// The decimal mark, and the one that then groups thousands.
    fn characters(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

/// A number and where it stands, kept for a message.
type Witness = Option<(u64, String)>;

#[derive(Default)]
pub(super) struct Numbers {
    mark: Option<DecimalMark>,
    /// Whether the file is of a kind in which a point may well group thousands.
    pub doubts_points: bool,
    /// The first number that can only be read with a point, and with a comma.
    shown: [Witness; 2],
    /// The first number that reads either way and holds a point, and a comma.
    doubtful: [Witness; 2],
}

/// Strips what surrounds the digits. Returns them, and whether the number is negative.
fn undress(text: &str) -> (&str, bool) {
    let mut text = text.trim().trim_start_matches('\'');
    let mut negative = false;
    if let Some(inner) = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) {
        (text, negative) = (inner, true);
    }
    loop {
        let before = text.len();
        text = text.trim_matches(|c: char| {
            c.is_whitespace() || CURRENCY_SIGNS.contains(c) || "\u{200b}\u{feff}".contains(c)
        });
        for code in CURRENCY_CODES {
            text = text.strip_prefix(code).or(text.strip_suffix(code)).unwrap_or(text);
        }
        if !negative
            && let Some(rest) = text.strip_prefix(['-', '−', '–']).or(text.strip_suffix('-'))
        {
            (text, negative) = (rest, true);
        }
        if text.len() == before {
            return (text.strip_prefix('+').unwrap_or(text), negative);
        }
    }
}

/// The number, if it is well formed with this decimal mark.
fn read_with(text: &str, mark: DecimalMark) -> Option<Decimal> {
    let ((text, negative), (point, comma)) = (undress(text), mark.characters());
    let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let groups: Vec<&str> =
        whole.split([comma, ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // Threes, or twos and a last three as in India.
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

pub(super) fn is_number(text: &str) -> bool {
    read_with(text, DecimalMark::Point).or_else(|| read_with(text, DecimalMark::Comma)).is_some()
}

/// A number that stands alone, with no file to settle it: a point is decimal.
pub(super) fn read_alone(text: &str) -> Option<Decimal> {
    let with_point = read_with(text, DecimalMark::Point)?;
    let is_doubtful = text.contains(',') && read_with(text, DecimalMark::Comma).is_some();
    (!is_doubtful).then_some(with_point)
}

impl Numbers {
    pub fn with_mark(mark: DecimalMark) -> Self {
        Self { mark: Some(mark), ..Self::default() }
    }

    /// Runs `parse`, and again if the file turns out to use decimal commas.
    pub fn settle(
        mark: Option<DecimalMark>,
        parse: impl Fn(&mut Self) -> Parsed<Vec<Instance>>,
    ) -> Parsed<Vec<Instance>> {
        let mut numbers = Self { mark, ..Self::default() };
        let mut outcome = parse(&mut numbers);
        let settled = match (&numbers.shown, &numbers.doubtful) {
            _ if mark.is_some() => mark,
            ([Some((point_line, point)), Some((line, comma))], _) => {
                return fault(
                    *line,
                    format!(
                        "{comma} has a decimal comma, but {point} on line {point_line} has a decimal point; write them alike"
                    ),
                );
            }
            ([None, Some(_)], doubtful) => {
                if doubtful.iter().any(Option::is_some) {
                    drop(outcome);
                    outcome = parse(&mut Self::with_mark(DecimalMark::Comma));
                }
                Some(DecimalMark::Comma)
            }
            ([Some(_), None], _) => Some(DecimalMark::Point),
            ([None, None], [point, comma]) => {
                match comma.as_ref().or(point.as_ref().filter(|_| numbers.doubts_points)) {
                    Some((line, text)) if outcome.is_ok() => {
                        let advice = "pass --decimal point if this file writes a half as 0.5, or --decimal comma if as 0,5";
                        return fault(
                            *line,
                            format!(
                                "{text} is ambiguous: its mark may start decimals or group thousands; {advice}"
                            ),
                        );
                    }
                    _ => point.as_ref().map(|_| DecimalMark::Point),
                }
            }
        };
        let mut instances = outcome?;
        instances.iter_mut().for_each(|instance| {
            instance.notes.extend(settled.map(|mark| format!("decimal {mark}")))
        });
        Ok(instances)
    }

    /// Reads `text` as the `what` of something on `line`.
    #[inline]
    pub fn read(&mut self, text: &str, what: &str, line: u64) -> Parsed<Decimal> {
        match text.parse::<u64>() {
            Ok(whole) => Ok(whole.into()),
            Err(_) => self.read_dressed(text, what, line),
        }
    }

    fn read_dressed(&mut self, text: &str, what: &str, line: u64) -> Parsed<Decimal> {
        let witness = |slot: &mut Witness| {
            slot.get_or_insert_with(|| (line, quoted(text)));
        };
        // Once points are established, plain decimals need none of the rest.
        if (self.mark == Some(DecimalMark::Point)
            || (self.mark.is_none() && self.shown[0].is_some()))
            && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
            && let Ok(number) = text.parse()
        {
            return Ok(number);
        }
        let readings = [DecimalMark::Point, DecimalMark::Comma].map(|mark| read_with(text, mark));
        match (self.mark, readings) {
            (_, [None, None]) if text.trim().is_empty() => {
                fault(line, format!("the {what} is missing"))
            }
            (_, [None, None]) => {
                fault(line, format!("expected a number for the {what}, found {}", quoted(text)))
            }
            (Some(mark), _) => readings[usize::from(mark == DecimalMark::Comma)].map_or_else(
                || {
                    fault(
                        line,
                        format!("the {what} {} is not written with a decimal {mark}", quoted(text)),
                    )
                },
                Ok,
            ),
            (None, [Some(with_point), Some(with_comma)]) => {
                if with_point != with_comma {
                    witness(&mut self.doubtful[usize::from(text.contains(','))]);
                }
                Ok(with_point)
            }
            (None, [Some(number), None] | [None, Some(number)]) => {
                witness(&mut self.shown[usize::from(readings[0].is_none())]);
                Ok(number)
            }
        }
    }
}
