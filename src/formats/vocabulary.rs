//! Keywords, such as "total" and "max", that suggest a row is not an item. A label is never enough
//! by itself: the row's position, shape and numbers decide.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Total,
    Mean,
    Most,
    Least,
    /// An upper limit, unless another word says otherwise.
    Limit,
}

/// Words that say nothing of what a label is about.
#[rustfmt::skip]
const FILLERS: [&str; 22] = [
    "grand", "overall", "annual", "yearly", "monthly", "weekly", "daily", "approved", "knapsack", "bag", "project",
    "our", "the", "of", "on", "for", "per", "in", "at", "year", "week", "day",
];

impl Word {
    /// The keyword that a lower-case word is, if any.
    #[inline]
    pub fn of(word: &[u8]) -> Option<Self> {
        Some(match word.strip_suffix(b"s").unwrap_or(word) {
            b"total" | b"subtotal" | b"sum" | b"summe" | b"gesamt" | b"totaal" | b"totale"
            | b"somme" | b"suma" => Self::Total,
            b"average" | b"avg" | b"mean" | b"median" => Self::Mean,
            b"max" | b"maximum" | b"highest" | b"most" | b"upper" | b"ceiling" => Self::Most,
            b"min" | b"minimum" | b"lowest" | b"least" | b"lower" | b"floor" | b"required"
            | b"requirement" | b"needed" => Self::Least,
            b"budget" | b"capacity" | b"capacitie" | b"limit" | b"cap" | b"available"
            | b"allowed" | b"allowance" | b"limite" | b"obergrenze" | b"presupuesto" => Self::Limit,
            _ => return None,
        })
    }

    /// The strongest keyword in `text`. It runs on every item's name, so it does not allocate.
    #[inline]
    pub fn find(text: &str) -> Option<Self> {
        let mut lower = [0; 12];
        let words = text.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
        let known = words.filter(|word| word.len() > 2).filter_map(|word| {
            let lower = lower.get_mut(..word.len())?;
            lower.iter_mut().zip(word).for_each(|(to, from)| *to = from.to_ascii_lowercase());
            Self::of(lower)
        });
        Self::strongest(known)
    }

    pub fn is_limit(self) -> bool {
        !matches!(self, Self::Total | Self::Mean)
    }

    /// The keyword that prevails: "Total budget" is a limit, and "Lowest allowed" a lower one.
    pub fn strongest(words: impl Iterator<Item = Self>) -> Option<Self> {
        words.min_by_key(|word| match word {
            Self::Most | Self::Least => 0,
            Self::Limit => 1,
            Self::Total | Self::Mean => 2,
        })
    }
}

/// Whether a word in lower case says what its label is about.
pub(super) fn is_subject(word: &str) -> bool {
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    Word::of(word.as_bytes()).is_none() && !FILLERS.contains(&word) && !is_number
}

/// Whether the whole label is also an everyday name, of a person or a thing.
pub(super) fn is_also_a_name(label: &str) -> bool {
    ["max", "min", "cap", "floor", "ceiling"].iter().any(|name| label.eq_ignore_ascii_case(name))
}
