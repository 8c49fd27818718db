//! A capacity or bound with a unit, and its conversion to a column's unit.

use std::str::FromStr;

use super::capacity::{Capacity, Measured};
use super::column::ColumnScale;
use super::fault::quoted;
use super::labels::Labelled;
use super::numbers::{Affixes, read_alone, reads_two_ways};
use super::rows::FieldKind;
use super::units::{Dimension, SHORT_CLOCK, Unit};
use crate::base::Round;
use crate::model::Relation;
use crate::{Decimal, Error, Result};

/// A result whose error is a message for the user.
type Refused<T> = std::result::Result<T, String>;

/// A converted amount is cut at 10^-6, or at the column's last digit if that is finer.
const COARSEST_PLACE: i32 = -6;

/// A capacity that keeps its unit, such as `4.7GB`, `20 kg`, `$1.5m` or `8:30`, until an
/// [instance converts it](super::Instance::convert).
///
/// ```
/// use haversack::formats::Reader;
/// let instances = Reader::new().read_from("films.csv", &b"value,Size (MB)\n1,700\n"[..])?;
/// let converted = instances[0].convert(&"4.7GB".parse()?)?;
/// assert_eq!(instances[0].problem(Some(converted.capacity))?.capacity(), 4700.into());
/// # Ok::<(), haversack::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measure {
    amount: Decimal,
    currency: Option<&'static str>,
    word: String,
    /// The unit that a file's label gives it.
    label: Option<Unit>,
    is_in_file: bool,
    is_capacity: bool,
    text: String,
}

/// A [`Measure`] in a table's own unit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Converted {
    /// In the weights' unit, or a share of their total.
    pub capacity: Capacity,
    /// A note for the user, if the conversion rests on a guess.
    pub warning: Option<String>,
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::signed(text)? {
            measure if measure.is_negative() => {
                Err(Error::InvalidArgument(format!("{} is negative; give 0 or more", quoted(text))))
            }
            measure => Ok(Self { is_capacity: true, ..measure }),
        }
    }
}

impl Measure {
    /// Parses a rule's bound, which unlike a capacity may be negative.
    pub(super) fn signed(text: &str) -> Result<Self> {
        let examples = "1234, 0.5, 1.5e9, 8GiB, 20kg or 40%";
        let refusal = || format!("{} is not an amount such as {examples}", quoted(text));
        let (amount, affixes) =
            read_alone(text).ok_or_else(|| Error::InvalidArgument(refusal()))?;
        Ok(Self::new(amount, affixes, text.into()))
    }

    fn new(amount: Decimal, Affixes { currency, word }: Affixes<'_>, text: String) -> Self {
        let (word, label) = (word.into(), None);
        Self { amount, currency, word, label, is_in_file: false, is_capacity: false, text }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn in_file(amount: Decimal, affixes: Affixes<'_>, labelled: &Labelled) -> Self {
        // Under a label such as "Budget ($m)", a currency's sign adds nothing.
        let is_bare = affixes.word.is_empty() && labelled.kind != FieldKind::Duration;
        let label = labelled.label.unit.clone().filter(|_| is_bare);
        let measure = Self::new(amount, affixes, labelled.describe());
        Self { label, is_in_file: true, is_capacity: labelled.label.is_capacity(), ..measure }
    }

    fn is_negative(&self) -> bool {
        self.amount.is_negative()
    }

    /// The number, if it has no unit.
    fn bare(&self) -> Option<Decimal> {
        (self.currency.is_none() && self.word.is_empty() && self.label.is_none())
            .then_some(self.amount)
    }

    fn unit(&self, column: Option<&Unit>) -> Unit {
        let as_column = column.filter(|unit| {
            self.currency.is_none()
                && Unit::unknown(&unit.name).dimension == Unit::unknown(&self.word).dimension
        });
        // If the column has no unit, a typed `8g` is 8e9 and not grams, as it is for a `Capacity`.
        let expected = column.map_or(&Dimension::Bytes, |unit| &unit.dimension);
        let expected = Some(expected).filter(|_| column.is_some() || !self.is_in_file);
        let known = || Unit::known(self.currency, &self.word, expected);
        self.label
            .clone()
            .or(as_column.cloned())
            .or_else(known)
            .unwrap_or_else(|| Unit::unknown(&self.word))
    }

    fn title(&self) -> String {
        if self.is_in_file {
            self.text.clone()
        } else {
            format!("the limit {}", quoted(&self.text))
        }
    }

    /// The amount in the column's unit, cut at `10^place` or finer, and whether that is a guess.
    fn amount(&self, column: &Measured<'_>, place: impl Fn() -> i32) -> Refused<(Decimal, bool)> {
        let scale = column.scale;
        let (times, over, is_guess) = match (self.bare(), &scale.unit) {
            (Some(amount), None) => return Ok((amount, false)),
            (Some(_), Some(theirs)) => {
                (scale.bare.as_ref().unwrap_or(theirs).size, theirs.size, false)
            }
            (None, theirs) => {
                let mut ours = self.unit(theirs.as_ref());
                ours.size = scale
                    .clock
                    .filter(|_| self.word == SHORT_CLOCK)
                    .map_or(ours.size, Decimal::from);
                let advice = "so it cannot be converted; give it in that column's own unit";
                self.ratio(&ours, scale)
                    .ok_or_else(|| format!("{}, {advice}", self.clash(column)))?
            }
        };
        let amount = match over {
            _ if times == over => self.amount,
            _ if over == 1.into() => self.amount * times,
            _ => (self.amount * times).divided_by(over, place().min(COARSEST_PLACE)),
        };
        Ok((amount, is_guess))
    }

    fn clash(&self, column: &Measured<'_>) -> String {
        let ours = quoted(&self.unit(column.scale.unit.as_ref()).name);
        let theirs = column
            .scale
            .name()
            .map_or("has no unit".into(), |name| format!("is in {}", quoted(name)));
        format!("{} is in {ours}, but {} {theirs}", self.title(), quoted(column.name))
    }

    /// An error message with advice, if the user may have meant something other than `amount`.
    fn doubt(&self, column: &Measured<'_>, amount: Decimal, is_guess: bool) -> Option<String> {
        let (scale, title, name) = (column.scale, self.title(), quoted(column.name));
        if scale.has_decimal_comma && !self.is_in_file && reads_two_ways(&self.text) {
            let (whole, decimal) = (self.text.replace('.', ""), self.amount.to_f64());
            return Some(format!(
                "{title} has a point, which groups thousands in this table; write {whole} or {decimal}"
            ));
        } else if scale.is_bare_doubtful && self.bare().is_some() && !amount.is_zero() {
            let unit = scale.name().unwrap_or_default();
            return Some(format!(
                "{title} has no unit, and the cells of {name} leave it open; write one, as in {}{unit}",
                self.amount
            ));
        } else if self.bare().is_some() && scale.unit.is_none() {
            return None;
        }
        let [least, mean, total] = column.spread();
        let (size, own) = (amount.to_f64().abs(), scale.unit.as_ref());
        if is_guess && !(mean..total).contains(&size) {
            return Some(format!("{}; give it in that column's own unit", self.clash(column)));
        }
        // If all items fit, or none, and another unit would give a real choice, suspect the unit.
        let factors: &[f64] =
            match (self.bare(), own.map(|unit| (&unit.dimension, unit.size.to_f64()))) {
                _ if (least..total).contains(&size) => &[],
                (Some(_), _)
                    if scale.step.is_some() && own.is_some_and(|it| it.size == 1.into()) =>
                {
                    &[1e3, 1e6, 1e9]
                }
                (Some(_), Some((Dimension::Share, size))) => {
                    &[if size < 1.0 { 100.0 } else { 0.01 }]
                }
                (Some(_), Some((Dimension::Scale | Dimension::Money(_), size))) => &[1.0 / size],
                (None, None) if amount != self.amount => &[1e-3, 1e-6, 1e-9],
                (None, Some(_))
                    if scale.clock == Some(60) && self.word != SHORT_CLOCK && size < least =>
                {
                    &[60.0]
                }
                _ => &[],
            };
        factors.iter().any(|factor| (least..total).contains(&(size * factor))).then(|| {
            let (fits, unit) = (if size < least { "nothing" } else { "everything" }, scale.name().unwrap_or_default());
            let reading = format!("{title} comes to {} of {name}, in which {fits} fits", format!("{amount} {unit}").trim());
            format!("{reading}, so it may be in another unit; write it as that column's cells are written, with any unit that they have{}", if scale.clock == Some(60) { ", or put (mm:ss) in its heading" } else { "" })
        })
    }

    /// Converts to the column's unit. An ambiguous amount is an error unless `is_accepted`.
    pub(super) fn convert(&self, column: &Measured<'_>, is_accepted: bool) -> Refused<Converted> {
        let is_of_shares =
            column.scale.unit.as_ref().is_some_and(|it| it.dimension == Dimension::Share);
        if self.word == "%" && !is_of_shares {
            return Ok(Converted { capacity: Capacity::Percent(self.amount), warning: None });
        }
        // Cutting below the numbers' last digit changes nothing that fits.
        let (amount, is_guess) = self.amount(column, || column.last_place())?;
        let warning = is_guess.then(|| format!("{} taken as {amount}", self.title()));
        let doubt = self.doubt(column, amount, is_guess).filter(|_| !is_accepted);
        doubt.map_or(Ok(Converted { capacity: Capacity::Amount(amount), warning }), Err)
    }

    /// As [`Self::convert`], for a bound on either side. One that must be cut is put between two
    /// steps of the numbers' last digit, so that it admits the same totals as the true one.
    pub(super) fn as_bound(
        &self,
        column: &Measured<'_>,
        relation: Relation,
        is_accepted: bool,
    ) -> Refused<Converted> {
        let magnitude = Self { amount: self.amount.max(-self.amount), ..self.clone() };
        let cut = magnitude.convert(column, is_accepted)?;
        let signed = |amount: Decimal| if self.is_negative() { -amount } else { amount };
        let capacity = match cut.capacity {
            Capacity::Percent(share)
                if !is_accepted && column.may_hold_shares(self.is_capacity) =>
            {
                let (title, name, part) =
                    (self.title(), quoted(column.name), Capacity::Percent(share));
                let (amount, of_total) = (part.of(1.into()), part.of(column.total()));
                return Err(format!(
                    "{title} could be an amount of {name} or a share of its total; write the amount as the cells do, such as {amount}, or {of_total} for the share"
                ));
            }
            Capacity::Percent(share) => Capacity::Percent(signed(share)),
            Capacity::Amount(amount)
                if (relation == Relation::AtMost && !self.is_negative())
                    || amount == magnitude.amount(column, || i32::MIN)?.0 =>
            {
                Capacity::Amount(signed(amount))
            }
            Capacity::Amount(amount) => {
                let half_step = Decimal::scaled(5, column.last_place().min(COARSEST_PLACE) - 1);
                Capacity::Amount(signed(amount.plus(half_step, Round::Up)))
            }
        };
        Ok(Converted { capacity, ..cut })
    }

    /// What to multiply by and to divide by, and whether that is a guess.
    fn ratio(&self, ours: &Unit, scale: &ColumnScale) -> Option<(Decimal, Decimal, bool)> {
        use Dimension::{Bytes, Money, Scale, Unknown};
        let one = Decimal::from(1);
        let theirs = scale.unit.clone().unwrap_or(Unit::new(Scale, 1, ""));
        let is_unitless = theirs.dimension == Scale && theirs.size == one;
        Some(match (&ours.dimension, &theirs.dimension) {
            // A label's unit is converted only where the weights have one too.
            _ if self.label.is_some() && scale.unit.is_none() => (
                one,
                one,
                !matches!(ours.dimension, Money(_) | Dimension::Mass | Bytes)
                    || (ours.size != one && ours.dimension != Dimension::Mass),
            ),
            (ours_is, theirs_is) if ours_is.matches(theirs_is) => (ours.size, theirs.size, false),
            (Unknown(_), _) if self.is_in_file => (one, one, true),
            (Unknown(_), _) => return None,
            (_, Unknown(_)) if self.label.is_some() => (one, one, true),
            // Against megabytes, `5k` can only be five thousand of them.
            (Scale, Bytes) if self.word == "k" && theirs.size > 1024.into() => {
                (ours.size, one, false)
            }
            (Scale, Bytes) => (ours.as_bytes(scale.step == Some(1024)).size, theirs.size, false),
            (Scale, Money(_)) | (Money(_), Scale) => (ours.size, theirs.size, false),
            // It could be metres.
            (Scale, _) if self.word == "m" => (ours.size, one, true),
            (Scale, _) => (ours.size, one, false),
            (Bytes, Scale) => (ours.size, theirs.size, scale.unit.is_some()),
            (Bytes | Money(_), Unknown(_)) => (ours.size, one, true),
            _ if is_unitless => (one, one, true),
            _ => return None,
        })
    }
}
