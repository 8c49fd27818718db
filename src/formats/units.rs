//! Units: of bytes, mass, time and money, and the bare `k` and `m` that only scale a number.

use crate::Decimal;
use crate::base::Round;

/// Each way to write a currency, longest first where one holds another, and its usual name.
#[rustfmt::skip]
const CURRENCIES: [(&str, &str); 29] = [
    ("US$", "USD"), ("R$", "R$"), ("C$", "CAD"), ("A$", "AUD"), ("USD", "USD"), ("CAD", "CAD"), ("AUD", "AUD"), ("$", "$"),
    ("EUR", "€"), ("€", "€"), ("GBP", "£"), ("£", "£"), ("JPY", "¥"), ("¥", "¥"), ("INR", "₹"), ("₹", "₹"),
    ("CHF", "CHF"), ("kr", "kr"), ("zł", "zł"), ("₽", "₽"), ("₩", "₩"), ("₪", "₪"), ("₫", "₫"), ("₴", "₴"), ("₺", "₺"),
    ("₦", "₦"), ("฿", "฿"), ("¢", "¢"), ("¤", "¤"),
];
const PREFIXES: &str = "kmgtpe";
/// Placeholder suffixes for times written as `3:45` and as `1:03:45`.
pub(super) const SHORT_CLOCK: &str = "h:mm";
pub(super) const LONG_CLOCK: &str = "h:mm:ss";

/// Takes a currency off either end of `text`.
pub(super) fn strip_currency(text: &str) -> Option<(&str, &'static str)> {
    CURRENCIES.iter().find_map(|(written, name)| {
        Some((text.strip_prefix(written).or(text.strip_suffix(written))?, *name))
    })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Dimension {
    /// Thousands or millions, of anything.
    Scale,
    Bytes,
    Mass,
    Time,
    /// A part of a whole, as `25%` is.
    Share,
    Money(&'static str),
    /// Words that may be a unit, in lower case and in the singular.
    Unknown(String),
}

impl Dimension {
    pub fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Money("$"), Self::Money(code)) | (Self::Money(code), Self::Money("$")) => {
                ["$", "USD", "CAD", "AUD"].contains(code)
            }
            _ => self == other,
        }
    }

    /// Whether its units differ in size, so that a number without one could be in any.
    pub fn has_units(&self) -> bool {
        matches!(self, Self::Bytes | Self::Mass | Self::Time)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Unit {
    pub dimension: Dimension,
    /// In bytes, grams, seconds or ones.
    pub size: Decimal,
    pub name: String,
}

fn measure(word: &str) -> Option<(Dimension, Decimal)> {
    let power = |base: u64, prefix: &str| {
        let place = PREFIXES.find(prefix).filter(|_| prefix.len() == 1)?;
        Some((Dimension::Bytes, base.pow(place as u32 + 1).into()))
    };
    let (dimension, digits, exponent) = match word
        .strip_suffix('s')
        .filter(|stem| stem.len() > 1 && word != LONG_CLOCK)
        .unwrap_or(word)
    {
        "b" | "byte" => (Dimension::Bytes, 1, 0),
        long @ ("kilobyte" | "megabyte" | "gigabyte" | "terabyte") => {
            return power(1000, &long[..1]);
        }
        "mg" => (Dimension::Mass, 1, -3),
        "g" | "gram" => (Dimension::Mass, 1, 0),
        "kg" | "kilo" | "kilogram" => (Dimension::Mass, 1000, 0),
        "t" | "tonne" => (Dimension::Mass, 1_000_000, 0),
        "oz" | "ounce" => (Dimension::Mass, 28_349_523_125, -9),
        "lb" => (Dimension::Mass, 45_359_237, -5),
        "%" | "pct" | "percent" => (Dimension::Share, 1, -2),
        "ms" => (Dimension::Time, 1, -3),
        "s" | "sec" | "second" | LONG_CLOCK => (Dimension::Time, 1, 0),
        "min" | "minute" | SHORT_CLOCK => (Dimension::Time, 60, 0),
        "h" | "hr" | "hour" => (Dimension::Time, 3600, 0),
        short => {
            let binary = short.strip_suffix("ib").or(short.strip_suffix('i'));
            return binary.map_or_else(
                || power(1000, short.strip_suffix('b')?),
                |prefix| power(1024, prefix),
            );
        }
    };
    Some((dimension, Decimal::scaled(digits, exponent)))
}

/// The power of 1000 that a word such as `k` or `millions` stands for.
fn thousands(word: &str, is_money: bool) -> Option<u32> {
    match word {
        "thousand" | "thousands" | "000" | "000s" | "'000" | "'000s" => Some(1),
        "mn" | "mio" | "million" | "millions" => Some(2),
        "bn" | "billion" | "billions" => Some(3),
        "mm" if is_money => Some(2),
        "b" if is_money => Some(3),
        _ => PREFIXES[..5].find(word).filter(|_| word.len() == 1).map(|place| place as u32 + 1),
    }
}

impl Unit {
    pub fn new(dimension: Dimension, size: impl Into<Decimal>, name: &str) -> Self {
        Self { dimension, size: size.into(), name: name.into() }
    }

    /// The unit that a currency and a word make, if it is known. Where a letter has two meanings,
    /// `expected` decides: `g` is giga or grams, `m` mega or minutes, and `B` billions or bytes.
    pub fn known(
        currency: Option<&'static str>,
        word: &str,
        expected: Option<&Dimension>,
    ) -> Option<Self> {
        let lower = word.to_lowercase();
        let is_money =
            currency.is_some() || matches!(expected, Some(Dimension::Money(_) | Dimension::Scale));
        let scale = thousands(&lower, is_money).map(|power| 1000u64.pow(power));
        if let Some(currency) = currency {
            let size = if word.is_empty() { 1 } else { scale? };
            let gap = if word.len() > 2 || (currency.len() == 3 && currency.is_ascii()) {
                " "
            } else {
                ""
            };
            return Some(Self::new(
                Dimension::Money(currency),
                size,
                format!("{currency}{gap}{word}").trim(),
            ));
        }
        let measured = measure(if lower == "m" { "min" } else { &lower });
        let is_measure = match (&measured, expected) {
            (Some(_), _) if scale.is_none() => true,
            (Some((dimension, _)), Some(expected)) => dimension == expected,
            (Some((dimension, _)), None) => *dimension == Dimension::Mass && word == lower,
            (None, _) => false,
        };
        let (dimension, size) =
            if is_measure { measured? } else { (Dimension::Scale, scale?.into()) };
        let name = match word {
            SHORT_CLOCK => "min",
            LONG_CLOCK => "s",
            word => word,
        };
        Some(Self::new(dimension, size, name))
    }

    pub fn unknown(words: &str) -> Self {
        let lower = words.to_lowercase();
        let singular = lower.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(&lower);
        Self::new(Dimension::Unknown(singular.into()), 1, words)
    }

    /// A known unit as a heading writes it, such as `kg`, `$k` or `in thousands of EUR`.
    pub fn from_words(words: &str) -> Option<Self> {
        let words = words.trim();
        let words = words.strip_prefix("in ").unwrap_or(words);
        let code = words.to_uppercase();
        let coded =
            strip_currency(&code).filter(|(rest, _)| rest.is_empty()).map(|(_, name)| ("", name));
        match strip_currency(words).or(coded) {
            Some((rest, currency)) => {
                let rest =
                    rest.trim_matches([' ', ',']).trim_end_matches(" of").trim_start_matches("in ");
                Self::known(Some(currency), rest, None)
            }
            None => Self::known(None, words, None),
        }
    }

    /// The bytes that this prefix stands for: in steps of 1024, as `du -h` writes them, or of 1000.
    pub fn as_bytes(&self, is_binary: bool) -> Self {
        let steps = self.size.to_u64().unwrap_or(1).ilog(1000) as usize;
        let (base, ending) = if is_binary { (1024u64, "iB") } else { (1000, "B") };
        let prefix =
            PREFIXES.get(steps.saturating_sub(1)..steps).unwrap_or_default().to_uppercase();
        Self::new(Dimension::Bytes, base.pow(steps as u32), &format!("{prefix}{ending}"))
    }

    /// How many of `other` this is, if that is exact in 12 decimal places.
    pub fn ratio_to(&self, other: &Self) -> Option<Decimal> {
        let ratio = self.size.divided_by(other.size, -12);
        (ratio.times(other.size, Round::Down) == self.size).then_some(ratio)
    }

    /// The unit of size 1 in this one's dimension.
    pub fn base(&self) -> Self {
        let name = match self.dimension {
            Dimension::Bytes => "B",
            Dimension::Mass => "g",
            Dimension::Time => "s",
            Dimension::Money(currency) => currency,
            Dimension::Scale | Dimension::Share => "",
            Dimension::Unknown(_) => &self.name,
        };
        Self::new(self.dimension.clone(), 1, name)
    }
}
