//! Brings a column's cells to one unit.
//!
//! The unit depends on all the cells. A first pass notes each notation (currency and suffix), and
//! the rows are read again only if some need converting.

use crate::Decimal;
use crate::base::Round;
use crate::formats::column::ColumnScale;
use crate::formats::fault::{Parsed, fault, quoted};
use crate::formats::headings::Heading;
use crate::formats::numbers::{Affixes, Numbers, not_a_number};
use crate::formats::rows::{Field, FieldKind};
use crate::formats::units::{Dimension, LONG_CLOCK, SHORT_CLOCK, Unit};

/// The factor between the suffixes of `du -h`, whose numbers without a suffix are all below it.
const DU_STEP: u64 = 1024;
const SECONDS_PER_DAY: u64 = 86_400;

/// One notation (currency and suffix) that the column's numbers use.
#[derive(Clone)]
struct CellNotation {
    currency: Option<&'static str>,
    word: String,
    /// `None` for bare numbers.
    unit: Option<Unit>,
    /// The first such cell, and its line.
    witness: (String, u64),
    /// The factor that converts its numbers to the column's unit, or `None` if that is 1.
    factor: Option<Decimal>,
}

#[derive(Clone)]
pub(super) struct Amounts<'a> {
    heading: &'a Heading,
    /// What a message calls the column.
    what: &'a str,
    notations: Vec<CellNotation>,
    /// Whether a non-zero number with no unit was seen, and such numbers need no converting.
    bare_is_plain: bool,
    has_large_bare: bool,
    /// Whether a number with no unit exceeds 1, and so is not a fraction of a whole.
    has_whole_bare: bool,
    has_durations: bool,
}

impl<'a> Amounts<'a> {
    pub fn new(heading: &'a Heading, what: &'a str) -> Self {
        Self {
            heading,
            what,
            notations: Vec::new(),
            bare_is_plain: false,
            has_large_bare: false,
            has_whole_bare: false,
            has_durations: false,
        }
    }

    /// The fast path: the cell's number if it is only digits and needs no converting.
    #[inline]
    pub fn read_plain(&mut self, text: &[u8]) -> Option<u64> {
        const MOST_DIGITS: usize = 19;
        if !self.bare_is_plain || !(1..=MOST_DIGITS).contains(&text.len()) {
            return None;
        }
        let add = |number: u64, byte: &u8| {
            byte.is_ascii_digit().then(|| 10 * number + u64::from(byte - b'0'))
        };
        let number = text.iter().try_fold(0, add)?;
        self.has_large_bare |= number >= DU_STEP;
        self.has_whole_bare |= number > 1;
        Some(number)
    }

    pub fn read(&mut self, cell: Field<'_>, numbers: &mut Numbers) -> Parsed<Decimal> {
        let (number, affixes) = numbers.read(cell, self.what)?;
        if affixes.currency.is_none() && affixes.word.is_empty() {
            self.has_large_bare = self.has_large_bare || number >= DU_STEP.into();
            self.has_whole_bare = self.has_whole_bare || number > 1.into();
            if self.bare_is_plain || number.is_zero() {
                return Ok(number);
            }
        }
        self.convert(number, affixes, cell)
    }

    /// Forgets the units that were first seen on this line, which has proved to hold no item.
    pub fn forget(&mut self, line: u64) {
        self.notations.retain(|notation| notation.witness.1 != line);
        self.bare_is_plain &= self.notations.iter().any(|notation| notation.unit.is_none());
    }

    fn convert(
        &mut self,
        number: Decimal,
        affixes: Affixes<'_>,
        cell: Field<'_>,
    ) -> Parsed<Decimal> {
        self.has_durations |= cell.kind == FieldKind::Duration;
        let known = self.notations.iter().find(|notation| {
            (notation.currency, &*notation.word) == (affixes.currency, affixes.word)
        });
        let factor = match known {
            Some(notation) => notation.factor,
            None => self.add_notation(affixes, cell).map(|()| None)?,
        };
        self.bare_is_plain |= affixes == Affixes::default() && factor.is_none();
        let scaled = |factor| {
            let product = number.times(factor, Round::Up);
            product.to_u64().map_or(product, Decimal::from)
        };
        Ok(factor.map_or(number, scaled))
    }

    fn add_notation(
        &mut self,
        Affixes { currency, word }: Affixes<'_>,
        cell: Field<'_>,
    ) -> Parsed<()> {
        let headed = self.heading.unit.as_ref();
        let as_headed = headed.filter(|unit| {
            Unit::unknown(&unit.name) == Unit { name: unit.name.clone(), ..Unit::unknown(word) }
        });
        let unit = match (currency, as_headed) {
            (None, _) if word.is_empty() => None,
            (None, Some(unit)) => Some(unit.clone()),
            _ => match Unit::known(currency, word, self.heading.dimension().as_ref()) {
                None => return not_a_number(cell, self.what),
                unit => unit,
            },
        };
        let witness = (quoted(cell.text), cell.line);
        self.notations.push(CellNotation {
            currency,
            word: word.into(),
            unit,
            witness,
            factor: None,
        });
        Ok(())
    }

    /// The dimension that the heading or the cells state. Two that conflict are an error.
    fn dimension(&self) -> Parsed<Option<Dimension>> {
        let headed = self
            .heading
            .unit
            .iter()
            .map(|unit| (unit, format!("the heading {}", quoted(&self.heading.text)), 0));
        let in_cells = self.notations.iter().filter_map(|notation| {
            let (text, line) = &notation.witness;
            Some((notation.unit.as_ref()?, format!("{text} on line {line}"), *line))
        });
        let is_telling = |(unit, ..): &(&Unit, _, _)| {
            !matches!(unit.dimension, Dimension::Scale | Dimension::Unknown(_))
        };
        let all = Vec::from_iter(headed.chain(in_cells).filter(is_telling));
        let mut pairs = all
            .iter()
            .enumerate()
            .flat_map(|(at, later)| all[..at].iter().map(move |earlier| (earlier, later)));
        let Some((earlier, later)) = pairs.find(|(a, b)| !a.0.dimension.matches(&b.0.dimension))
        else {
            return Ok(all.first().map(|first| first.0.dimension.clone()));
        };
        let is_money =
            [earlier, later].iter().all(|(unit, ..)| matches!(unit.dimension, Dimension::Money(_)));
        let trouble = if is_money { "two currencies" } else { "units that cannot be converted" };
        fault!(
            later.2,
            "the {} has {trouble}: {} and {}; give it all in one",
            self.what,
            earlier.1,
            later.1
        )
    }

    /// Whether the cells are sizes as `du -h` writes them, where `4.0K` is 4096 bytes.
    fn is_like_du(&self, dimension: Option<&Dimension>) -> bool {
        let prefixes = || {
            self.notations.iter().filter(|notation| {
                notation.unit.as_ref().is_some_and(|unit| unit.dimension == Dimension::Scale)
            })
        };
        let is_of_bytes = match dimension {
            Some(dimension) => *dimension == Dimension::Bytes,
            None if self
                .heading
                .has_word(&["size", "memory", "disk", "used", "usage", "space"]) =>
            {
                true
            }
            None => {
                prefixes().any(|notation| ["G", "T", "P"].contains(&&*notation.word))
                    || (self.heading.text.is_empty() && !self.has_large_bare)
            }
        };
        let is_decimal = self.heading.unit.as_ref().is_some_and(|unit| unit.size.last_place() > 0);
        is_of_bytes
            && !is_decimal
            && prefixes().count() > 0
            && prefixes().all(|notation| ["K", "M", "G", "T", "P"].contains(&&*notation.word))
    }

    /// The seconds per unit of the `45` in `3:45`, if such times occur: 60 as in a spreadsheet, or
    /// 1 if the heading or an `h:mm:ss` cell shows that they are minutes and seconds.
    fn clock(&self) -> Option<u64> {
        let has = |word| self.notations.iter().any(|notation| notation.word == word);
        let text = self.heading.text.to_lowercase();
        let is_headed = ["m:ss", "min:sec"].iter().any(|it| text.contains(it))
            || self
                .heading
                .unit
                .as_ref()
                .is_some_and(|unit| ["min", "minutes", "mins"].contains(&&*unit.name));
        has(SHORT_CLOCK).then_some(if is_headed || has(LONG_CLOCK) { 1 } else { 60 })
    }

    /// The unit of each notation, once the whole column has been seen.
    fn units(&self, dimension: &Dimension, is_like_du: bool) -> Parsed<Vec<Unit>> {
        let one = Unit::new(dimension.clone(), 1, "").base();
        let headed =
            self.heading.unit.clone().filter(|unit| {
                unit.dimension == Dimension::Scale || unit.dimension.matches(dimension)
            });
        let explicit = self.notations.iter().find(|notation| {
            notation.unit.as_ref().is_some_and(|unit| match unit.dimension {
                Dimension::Share => self.has_whole_bare,
                _ => unit.dimension.has_units() && unit.size != 1.into(),
            })
        });
        let unit = |notation: &CellNotation| match (&notation.unit, &headed, explicit) {
            _ if notation.word == SHORT_CLOCK && self.clock() == Some(1) => Ok(one.clone()),
            (None, Some(headed), _) => Ok(headed.clone()),
            (None, None, _) if self.has_durations => {
                Ok(Unit::new(Dimension::Time, SECONDS_PER_DAY, "days"))
            }
            (None, None, Some(other)) => {
                let ((text, line), (other, other_line)) = (&notation.witness, &other.witness);
                fault!(
                    *line,
                    "the {} {text} has no unit, but {other} on line {other_line} has; give it one",
                    self.what
                )
            }
            (None, ..) => Ok(one.clone()),
            // Under "Cost ($k)", a cell that shows as $500 is still in thousands.
            (Some(_), Some(headed), _) if notation.word.is_empty() => Ok(headed.clone()),
            (Some(unit), ..) if unit.dimension != Dimension::Scale => Ok(unit.clone()),
            (Some(unit), ..) if *dimension == Dimension::Bytes => Ok(unit.as_bytes(is_like_du)),
            (Some(unit), Some(headed), _) if dimension.has_units() => {
                Ok(Unit { size: unit.size.times(headed.size, Round::Up), ..unit.clone() })
            }
            (Some(unit), ..) => Ok(unit.clone()),
        };
        self.notations.iter().map(unit).collect()
    }

    /// Chooses the column's unit. True if the cells must be read again, to be converted to it.
    pub fn settle(&mut self) -> Parsed<(ColumnScale, bool)> {
        let headed = self.heading.unit.clone();
        if self.notations.iter().all(|notation| notation.unit.is_none()) {
            return Ok((ColumnScale { unit: headed, ..ColumnScale::default() }, false));
        }
        let stated = self.dimension()?;
        let is_like_du = self.is_like_du(stated.as_ref());
        let unstated = if is_like_du {
            Some(Dimension::Bytes)
        } else {
            headed.as_ref().map(|unit| unit.dimension.clone())
        };
        let dimension = stated.or(unstated).unwrap_or(Dimension::Scale);
        let units = self.units(&dimension, is_like_du)?;
        let headed = headed.filter(|unit| {
            unit.dimension == Dimension::Scale || unit.dimension.matches(&dimension)
        });
        let headed = headed.map(|unit| Unit { dimension: dimension.clone(), ..unit });
        let unit = common_unit(headed.as_ref(), &units, &dimension);
        for (notation, own) in self.notations.iter_mut().zip(&units) {
            notation.factor = own.ratio_to(&unit).filter(|&factor| factor != 1.into());
        }
        self.bare_is_plain = false;

        let has_prefixes = self.notations.iter().zip(&units).any(|(notation, own)| {
            notation.unit.as_ref().is_some_and(|unit| !unit.dimension.has_units())
                && notation.word.len() == 1
                && own.dimension != Dimension::Share
                && own.size != 1.into()
        });
        let is_mixed = dimension.has_units() && units.iter().any(|other| other.size != unit.size);
        let has_clocks =
            self.notations.iter().any(|it| [SHORT_CLOCK, LONG_CLOCK].contains(&&*it.word));
        let days = self.has_durations.then(|| Unit::new(Dimension::Time, SECONDS_PER_DAY, "days"));
        let scale = ColumnScale {
            is_bare_doubtful: headed.is_none() && (is_mixed || self.has_durations || has_clocks),
            bare: headed.or(days).filter(|bare| bare.size != unit.size),
            step: has_prefixes.then_some(if is_like_du { DU_STEP } else { 1000 }),
            unit: Some(unit),
            clock: self.clock(),
            has_decimal_comma: false,
        };
        Ok((scale, self.notations.iter().any(|notation| notation.factor.is_some())))
    }
}

/// The heading's unit if all cells convert to it exactly. Otherwise the largest unit among the
/// cells that each converts to by an integer or a power of ten, or else the base unit.
fn common_unit(headed: Option<&Unit>, units: &[Unit], dimension: &Dimension) -> Unit {
    let holds_all = |candidate: &&Unit| units.iter().all(|unit| unit.ratio_to(candidate).is_some());
    let is_tidy = |ratio: Decimal| {
        ratio.is_whole()
            || ratio.place_above() == ratio.last_place() + 1
                && ratio.units(ratio.last_place(), Round::Down) == Some(1)
    };
    let adds_no_digits =
        |candidate: &&Unit| units.iter().all(|unit| unit.ratio_to(candidate).is_some_and(is_tidy));
    let in_cells = units
        .iter()
        .filter(|unit| unit.dimension.has_units())
        .filter(adds_no_digits)
        .max_by_key(|unit| unit.size);
    headed
        .filter(holds_all)
        .or(in_cells)
        .cloned()
        .unwrap_or_else(|| Unit::new(dimension.clone(), 1, "").base())
}
