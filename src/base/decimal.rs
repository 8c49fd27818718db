//! Exact decimal numbers.
//!
//! These are our own because `rust_decimal` stops at 28 places, and `bigdecimal` allocates.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use super::error::{Error, Result};

/// Significant digits kept from text. Sums may use all of a `u128`.
const KEPT_DIGITS: u32 = 37;
/// The largest exponent read: far beyond any float's, and too small for exponent arithmetic to overflow.
const MAX_EXPONENT: i64 = 10_000;

/// Every whole number below this is exact as an `f64`.
const EXACT_INTEGERS: u128 = 1 << 53;

/// A decimal number of up to 37 significant digits, held exactly.
///
/// A float converts to its shortest decimal, the one that Python's `repr` writes, so `0.1` is one
/// tenth.
///
/// ```
/// use haversack::Decimal;
/// let text: Decimal = "1.50e-1".parse()?;
/// assert_eq!(text, Decimal::try_from(0.15)?);
/// assert_eq!(text.to_string(), "0.15");
/// let totals = [text + text, text * 2.into(), "0.450".parse::<Decimal>()? - text];
/// assert_eq!(std::collections::HashSet::from(totals), ["0.3".parse()?].into());
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
// 24 bytes rather than 32: a problem may hold twenty million of these.
#[repr(C, packed(8))]
pub struct Decimal {
    digits: u128,
    exponent: i32,
    negative: bool,
    /// Digits were cut: the true magnitude lies less than one last place above `digits`.
    truncated: bool,
}

/// Which way a magnitude moves when it loses digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Round {
    Down,
    Up,
}

fn power_of_ten(exponent: u32) -> Option<u128> {
    const POWERS: [u128; 39] = {
        let mut powers = [1; 39];
        let mut i = 1;
        while i < powers.len() {
            powers[i] = powers[i - 1] * 10;
            i += 1;
        }
        powers
    };
    POWERS.get(exponent as usize).copied()
}

impl Decimal {
    /// The number 0.
    pub const ZERO: Self = Self::scaled(0, 0);

    pub(crate) const fn scaled(digits: u128, exponent: i32) -> Self {
        Self { digits, exponent, negative: false, truncated: false }
    }

    pub(crate) fn signed(units: i128, exponent: i32) -> Self {
        Self { negative: units < 0, ..Self::scaled(units.unsigned_abs(), exponent) }
    }

    /// The number in units of `10^place`, as a floor or a ceiling. It saturates at `±i128::MAX`.
    pub(crate) fn signed_units(self, place: i32, round: Round) -> i128 {
        let outward =
            if (round == Round::Up) == self.is_negative() { Round::Down } else { Round::Up };
        let magnitude = self.units(place, outward).and_then(|units| units.try_into().ok());
        magnitude.unwrap_or(i128::MAX) * if self.is_negative() { -1 } else { 1 }
    }

    /// The number in units of `10^place`, if that is a whole number which fits.
    pub(crate) fn exact_units(self, place: i32) -> Option<i128> {
        let units = self.signed_units(place, Round::Down);
        (self.is_multiple_of_place(place) && units.abs() < i128::MAX).then_some(units)
    }

    /// The power of ten of the finest digit among the numbers, unless all are 0.
    pub(crate) fn finest_place(numbers: impl Iterator<Item = Self>) -> Option<i32> {
        numbers.filter(|it| !it.is_zero()).map(Self::last_place).min()
    }

    /// The sum of each number times its copies, exact if its digits can be held.
    pub(crate) fn total(terms: impl Iterator<Item = (Self, u64)>, round: Round) -> Self {
        terms.fold(Self::ZERO, |sum, (each, copies)| {
            sum.plus(each.times(copies.into(), round), round)
        })
    }

    /// As `from_str`, without the cost of a message.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        parse(text)
    }

    /// Whether the number is below zero.
    pub fn is_negative(self) -> bool {
        self.negative && !self.is_zero()
    }

    /// The number as a `u64`, if it is whole and in range.
    pub fn to_u64(self) -> Option<u64> {
        let units = self.units(0, Round::Down)?;
        let whole = self.units(0, Round::Up) == Some(units) && !self.is_negative();
        u64::try_from(units).ok().filter(|_| whole)
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        let Self { digits, exponent, .. } = self;
        let magnitude = match digits {
            _ if exponent == 0 => {
                u64::try_from(digits).map_or_else(|_| digits as f64, |short| short as f64)
            }
            // Both are exact as floats, so their quotient is rounded once.
            ..EXACT_INTEGERS if (-19..0).contains(&exponent) => {
                digits as u64 as f64
                    / power_of_ten(exponent.unsigned_abs()).unwrap_or(1) as u64 as f64
            }
            _ => format!("{digits}e{exponent}").parse().unwrap_or(f64::INFINITY),
        };
        if self.is_negative() { -magnitude } else { magnitude }
    }

    pub(crate) fn is_zero(self) -> bool {
        self.digits == 0
    }

    /// The number, if it was written as a plain whole number that fits 64 bits.
    pub(crate) fn as_plain_u64(self) -> Option<u64> {
        u64::try_from(self.digits).ok().filter(|_| self.exponent == 0 && !self.is_negative())
    }

    pub(crate) fn is_whole(self) -> bool {
        self.last_place() >= 0
    }

    /// Whether the number is a whole count of `10^place`.
    pub(crate) fn is_multiple_of_place(self, place: i32) -> bool {
        self.is_zero() || (!self.truncated && self.last_place() >= place)
    }

    /// The power of ten of the last nonzero digit.
    pub(crate) fn last_place(self) -> i32 {
        self.trimmed().exponent
    }

    /// The power of ten of the last digit that is held, zero or not.
    pub(crate) fn written_place(self) -> i32 {
        self.exponent
    }

    /// The exponent of the least power of ten above the magnitude.
    pub(crate) fn place_above(self) -> i32 {
        self.exponent + self.digits.checked_ilog10().map_or(0, |log| log as i32 + 1)
    }

    fn trimmed(mut self) -> Self {
        while !self.is_zero() && !self.truncated && self.digits.is_multiple_of(10) {
            self.digits /= 10;
            self.exponent += 1;
        }
        self
    }

    /// The magnitude in units of `10^place`, or `None` if that overflows.
    pub(crate) fn units(self, place: i32, round: Round) -> Option<u128> {
        let digits = self.digits + u128::from(self.truncated && round == Round::Up);
        if digits == 0 {
            return Some(0);
        }
        let factor = power_of_ten(self.exponent.abs_diff(place));
        if self.exponent >= place {
            return digits.checked_mul(factor?);
        }
        Some(match (factor, round) {
            (Some(factor), Round::Down) => digits / factor,
            (Some(factor), Round::Up) => digits.div_ceil(factor),
            (None, _) => u128::from(round == Round::Up),
        })
    }

    /// The sum, exact if its digits can be held.
    pub(crate) fn plus(self, other: Self, round: Round) -> Self {
        if self.is_zero() || other.is_zero() {
            return if self.is_zero() { other } else { self };
        }
        let finest = self.exponent.min(other.exponent);
        let place = finest.max(self.place_above().max(other.place_above()) - 38);
        let units = |number: Self| number.units(place, round).expect("at most 38 digits");
        let (a, b) = (units(self), units(other));
        let (digits, negative) = match self.negative == other.negative {
            true => (a + b, self.negative),
            false => (a.abs_diff(b), if a > b { self.negative } else { other.negative }),
        };
        Self { negative, ..Self::scaled(digits, place) }
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        self.plus(-other, Round::Up)
    }

    /// The product, exact if its digits can be held.
    pub(crate) fn times(self, other: Self, round: Round) -> Self {
        let shorten = |number: Self, by: i32| {
            let place = number.exponent + by;
            Self::scaled(number.units(place, round).expect("no more digits than before"), place)
        };
        let (mut a, mut b) = (shorten(self, 0), shorten(other, 0));
        loop {
            if let Some(digits) = a.digits.checked_mul(b.digits) {
                let negative = self.negative != other.negative;
                return Self { negative, ..Self::scaled(digits, a.exponent + b.exponent) };
            }
            let longer = if { a.digits } > { b.digits } { &mut a } else { &mut b };
            *longer = shorten(*longer, 1);
        }
    }

    /// The quotient of the magnitudes, rounded down to a whole count of `10^place`, or to 19 digits.
    pub(crate) fn divided_by(self, divisor: Self, place: i32) -> Self {
        let (widest, divisor) = (self.place_above() - 38, divisor.trimmed());
        let digits = self.units(widest, Round::Down).unwrap_or(0) / divisor.digits;
        let quotient = Self::scaled(digits, widest - divisor.exponent);
        let place = place.max(quotient.exponent);
        let cut = Self::scaled(quotient.units(place, Round::Down).unwrap_or(0), place).trimmed();
        cut.to_u64().map_or(cut, Self::from)
    }

    fn compare_magnitude(self, other: Self) -> Ordering {
        let place = self.exponent.min(other.exponent);
        match (self.units(place, Round::Down), other.units(place, Round::Down)) {
            (Some(a), Some(b)) => a.cmp(&b),
            (None, _) => Ordering::Greater,
            (_, None) => Ordering::Less,
        }
    }
}

impl From<u64> for Decimal {
    fn from(number: u64) -> Self {
        Self::scaled(number.into(), 0)
    }
}

impl std::ops::Neg for Decimal {
    type Output = Self;

    fn neg(self) -> Self {
        Self { negative: !self.negative, ..self }
    }
}

/// Exact while the result has at most 37 digits. Beyond that the last digits are dropped.
impl std::ops::Add for Decimal {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.plus(other, Round::Down)
    }
}

/// As exact as addition.
impl std::ops::Sub for Decimal {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.plus(-other, Round::Down)
    }
}

/// As exact as addition.
impl std::ops::Mul for Decimal {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.times(other, Round::Down)
    }
}

impl std::iter::Sum for Decimal {
    fn sum<I: Iterator<Item = Self>>(numbers: I) -> Self {
        numbers.fold(Self::ZERO, std::ops::Add::add)
    }
}

impl std::hash::Hash for Decimal {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        // Equal numbers may be held with more or fewer trailing zeros, but have the same sign and size.
        let Self { digits, exponent, .. } = Self { truncated: false, ..*self }.trimmed();
        (digits, if digits == 0 { 0 } else { exponent }, self.is_negative()).hash(state);
    }
}

impl TryFrom<f64> for Decimal {
    type Error = Error;

    fn try_from(number: f64) -> Result<Self> {
        if (0.0..EXACT_INTEGERS as f64).contains(&number) && number.fract() == 0.0 {
            return Ok(Self::from(number as u64));
        }
        if !number.is_finite() {
            return Err(Error::InvalidArgument(format!("{number} is not a finite number")));
        }
        // Where two shortest decimals are equally near, Ryu takes the even one, as Python does.
        // Rust's own formatting takes the greater.
        ryu::Buffer::new().format_finite(number).parse()
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text).ok_or_else(|| {
            let shown: String = text.chars().take(40).collect();
            Error::InvalidArgument(format!("{shown:?} is not a number such as 12, 0.5 or 1.5e9"))
        })
    }
}

/// The fast path, for digits with at most a decimal point. At most 19 bytes, so that they fit 64 bits.
fn parse_short(text: &[u8]) -> Option<Decimal> {
    let (mut digits, mut exponent, mut has_point) = (0u64, 0, false);
    for &byte in text {
        match byte {
            b'0'..=b'9' => {
                (digits, exponent) =
                    (10 * digits + u64::from(byte - b'0'), exponent - i32::from(has_point))
            }
            b'.' if !has_point => has_point = true,
            _ => return None,
        }
    }
    while exponent < 0 && digits.is_multiple_of(10) {
        (digits, exponent) = (digits / 10, exponent + 1);
    }
    (text.len() > usize::from(has_point)).then(|| Decimal::scaled(digits.into(), exponent))
}

fn parse(text: &str) -> Option<Decimal> {
    if let Some(short) = (text.len() <= 19).then(|| parse_short(text.as_bytes())).flatten() {
        return Some(short);
    }
    let mut number = Decimal { negative: text.starts_with('-'), ..Decimal::ZERO };
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, mut exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, i64::from(exponent.parse::<i32>().ok()?)),
        None => (text, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    exponent -= fraction.len() as i64;
    let full = power_of_ten(KEPT_DIGITS - 1)?;
    for byte in whole.bytes().chain(fraction.bytes()) {
        let digit = char::from(byte).to_digit(10)?;
        if number.digits < full {
            number.digits = number.digits * 10 + u128::from(digit);
        } else {
            exponent += 1;
            number.truncated |= digit != 0;
        }
    }
    if number.is_zero() {
        return Some(Decimal::ZERO);
    }
    (exponent.abs() <= MAX_EXPONENT).then_some(Decimal { exponent: exponent as i32, ..number })
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.trimmed();
        let (digits, exponent) = ({ number.digits }.to_string(), number.exponent);
        let whole_digits = number.place_above();
        let zeros = |count: i32| "0".repeat(count as usize);
        let text = match whole_digits {
            _ if number.is_zero() => digits,
            ..-20 | 40.. => format!("{digits}e{exponent}"),
            _ if exponent >= 0 => digits + &zeros(exponent),
            ..=0 => format!("0.{}{digits}", zeros(-whole_digits)),
            _ => {
                let (whole, fraction) = digits.split_at(whole_digits as usize);
                format!("{whole}.{fraction}")
            }
        };
        f.pad_integral(!self.is_negative(), "", &text)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.is_negative(), other.is_negative()) {
            (false, false) => self.compare_magnitude(*other),
            (true, true) => other.compare_magnitude(*self),
            (ours, theirs) => theirs.cmp(&ours),
        }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other) == Ordering::Equal
    }
}

impl Eq for Decimal {}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        text.parse().unwrap()
    }

    #[test]
    fn text_is_read_and_written_exactly() {
        for (text, written) in [
            ("0.10", "0.1"),
            ("-.5", "-0.5"),
            ("+12.", "12"),
            ("1.5E9", "1500000000"),
            ("-0e99", "0"),
            ("12e-30", "12e-30"),
            ("18446744073709551616", "18446744073709551616"),
        ] {
            assert_eq!(number(text).to_string(), written);
        }
        for bad in ["", ".", "e5", "1e", "1.2.3", "--1", "nan", "inf", "1e99999", "1 "] {
            assert!(bad.parse::<Decimal>().is_err(), "{bad:?}");
        }
    }

    #[test]
    fn sums_and_products_are_exact_or_rounded_as_asked() {
        assert_eq!(number("0.1").plus(number("0.2"), Round::Up), number("0.3"));
        assert_eq!(number("0.1").minus(number("0.25")), number("-0.15"));
        assert_eq!(number("1.5").times(number("-0.2"), Round::Up), number("-0.3"));
        assert!(number("1").plus(number("1e-60"), Round::Up) > number("1"));
        assert_eq!(number("1").plus(number("1e-60"), Round::Down), number("1"));
        let long = number(&format!("0.{}", "3".repeat(60)));
        assert!(long.times(number("3"), Round::Up) >= number("1"));
        assert!(long.times(number("3"), Round::Down) < number("1"));
    }

    #[test]
    fn a_float_between_two_shortest_decimals_takes_the_even_one() {
        for (halves, written) in [(1.0, "0.5000076293945312"), (3.0, "0.5000228881835938")] {
            assert_eq!(Decimal::try_from(0.5 + halves / 131_072.0).unwrap(), number(written));
        }
    }

    #[test]
    fn order_and_floats_agree() {
        let floats = [-1e300, -2.5, 0.0, 5e-324, 0.1, 0.30000000000000004, 1.0, 1e19, f64::MAX];
        let decimals = floats.map(|float| Decimal::try_from(float).unwrap());
        assert!(decimals.windows(2).all(|pair| pair[0] < pair[1]));
        assert_eq!(decimals.map(Decimal::to_f64), floats);
    }
}
