//! Finds totals, statistics and limits among the rows that were read as items, by their position,
//! numbers and labels.

use std::collections::BTreeMap;

use super::doubt::Suspect;
use super::gatherer::Body;
use crate::formats::vocabulary::Word;

/// The most rows at either end of a table that are taken for a block of totals or limits.
const EDGE_ROWS: usize = 6;
/// Below this, an integer or a half equals a sum by chance too often to count as evidence.
const LEAST_TELLING: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RowVerdict {
    Totals,
    Limits,
    /// It may not be an item. That is an error only if the answer depends on it.
    Doubtful(&'static str),
    /// It may state limits, which would affect any answer, so the user must decide.
    Unclear,
}

/// Running column sums, over all rows so far or over those since the last total.
#[derive(Clone)]
struct Statistics {
    rows: usize,
    /// Each column's plain sum, and its sum weighted by the quantities.
    sums: Vec<[f64; 2]>,
}

impl Statistics {
    fn new(columns: usize) -> Self {
        Self { rows: 0, sums: vec![[0.0; 2]; columns] }
    }

    #[inline]
    fn add(&mut self, numbers: &[f64], copies: f64) {
        self.rows += 1;
        for (sums, number) in self.sums.iter_mut().zip(numbers) {
            *sums = [sums[0] + number, sums[1] + number * copies];
        }
    }

    /// In how many columns `numbers` equal these sums, to a relative error of `share`.
    #[inline]
    fn matches(&self, numbers: &[f64], share: f64) -> usize {
        let is_sum = |sum: f64, number: f64| (sum - number).abs() < share * sum.abs();
        let count = |way: usize| {
            self.sums
                .iter()
                .zip(numbers)
                .filter(|(sums, number)| is_sum(sums[way], **number))
                .count()
        };
        count(0).max(count(1))
    }

    /// Whether `numbers` are these rows' means, to a decimal or two.
    fn average_to(&self, numbers: &[f64]) -> bool {
        let is_mean = |(sums, number): (&[f64; 2], &f64)| {
            (sums[0] / self.rows as f64 - number).abs()
                < if number.fract() == 0.0 { 0.006 } else { 0.06 }
        };
        self.rows > 2 && self.sums.iter().zip(numbers).all(is_mean)
    }

    /// Whether `numbers` equal the sums in every column, allowing for a spreadsheet's float error.
    #[inline]
    fn add_up_to(&self, numbers: &[f64]) -> bool {
        self.matches(numbers, 1e-12) == numbers.len()
    }
}

/// Whether a row that equals a sum is unlikely to do so by chance. Its numbers must not be small,
/// and it must have two columns that are not proportional to those of `part`, one of the addends.
fn is_telling(sum: &[f64], part: &[f64]) -> bool {
    let is_apart = |at: usize| (sum[at] * part[0] - part[at] * sum[0]).abs() > 1e-9 * sum[0].abs();
    sum.iter().all(|number| number.abs() >= LEAST_TELLING || (2.0 * number).fract() != 0.0)
        && (1..sum.len()).any(is_apart)
}

struct Sifter<'b> {
    body: &'b Body,
    verdicts: BTreeMap<usize, RowVerdict>,
}

/// A verdict, by item index, on each row that may not be an item.
pub(super) fn sift(body: &Body) -> BTreeMap<usize, RowVerdict> {
    let mut sifter = Sifter { body, verdicts: BTreeMap::new() };
    if !body.numbers.is_empty() {
        sifter.find_sums();
    }
    sifter.judge_edges();
    sifter.verdicts
}

impl Sifter<'_> {
    #[inline]
    fn load(&self, item: usize, numbers: &mut Vec<f64>) -> f64 {
        numbers.clear();
        numbers.extend(self.body.numbers.iter().map(|(column, _)| column.float(item)));
        self.body.quantities.get(item).map_or(1.0, |&copies| copies as f64)
    }

    fn row(&self, item: usize) -> Vec<f64> {
        let mut numbers = Vec::new();
        self.load(item, &mut numbers);
        numbers
    }

    fn name(&self, item: usize) -> Option<&str> {
        self.body.texts.first().filter(|_| self.body.has_names)?.get(item)
    }

    /// How many rows right under `item` add up to it, to a relative error of `share`, if any do.
    fn heads(&self, item: usize, share: f64, most_rows: usize) -> Option<usize> {
        let (head, mut numbers) = (self.row(item), Vec::new());
        let mut under = Statistics::new(head.len());
        (item + 1..self.body.items).take(most_rows).find_map(|next| {
            let copies = self.load(next, &mut numbers);
            under.add(&numbers, copies);
            let is_passed = under.sums[0][0] > 2.0 * head[0].abs();
            let is_sum = under.rows > 1 && under.matches(&head, share) == head.len();
            (is_sum || is_passed).then_some(is_sum.then_some(under.rows))
        })?
    }

    fn find_sums(&mut self) {
        let (body, mut numbers) = (self.body, Vec::new());
        let empty = Statistics::new(body.numbers.len());
        let (mut all, mut group, mut lone_sums) = (empty.clone(), empty.clone(), Vec::new());
        let mut suspects =
            body.suspects.iter().filter(|it| it.word == Some(Word::Total)).peekable();
        for item in 0..body.items {
            let copies = self.load(item, &mut numbers);
            let suspect = suspects.next_if(|suspect| suspect.item as usize == item);
            let summed = [&group, &all].into_iter().find(|rows| rows.add_up_to(&numbers));
            let rows = summed.map_or(0, |summed| summed.rows);
            let verdict = match suspect {
                Some(suspect) => self.judge_total(suspect, &numbers, rows, [&group, &all]),
                None if item + EDGE_ROWS >= body.items
                    && all.average_to(&numbers)
                    && [0, item - 1].iter().any(|&it| is_telling(&numbers, &self.row(it))) =>
                {
                    Some(RowVerdict::Doubtful("is the mean of the rows above"))
                }
                None if rows == 0 => None,
                // A group of one row has a total too.
                None if rows == 1 => match (self.name(item), self.verdicts.is_empty()) {
                    (Some(""), false) if self.name(item - 1) != Some("") => {
                        Some(RowVerdict::Totals)
                    }
                    (Some(""), true) if self.name(item - 1) != Some("") => {
                        Some(RowVerdict::Doubtful("repeats the row above"))
                    }
                    (_, false) => {
                        Some(RowVerdict::Doubtful("repeats the row above, as its total would"))
                    }
                    _ => None,
                },
                None => {
                    let is_telling = is_telling(&numbers, &self.row(item - 1));
                    let is_last = item + 1 == body.items && rows == all.rows && rows > 2;
                    let is_numbered = |item| {
                        self.name(item).is_some_and(|it| it.ends_with(|c: char| c.is_ascii_digit()))
                    };
                    match self.name(item) {
                        Some("") if is_telling || item + 1 == body.items => {
                            Some(RowVerdict::Totals)
                        }
                        name if name == Some("")
                            || is_telling
                            || (is_last && !is_numbered(item)) =>
                        {
                            Some(RowVerdict::Doubtful("is the sum of the rows above"))
                        }
                        _ if (rows > 2 || numbers.len() > 1) && !is_numbered(item) => {
                            lone_sums.push(item);
                            all.add(&numbers, copies);
                            group.clone_from(&empty);
                            continue;
                        }
                        _ => None,
                    }
                }
            };
            if let Some(verdict) = verdict {
                // A single row between a total and a later total, such as a tax, is doubtful too.
                let is_after_all = group.rows == 1 && rows > 1 && self.verdicts.len() == 1;
                self.verdicts.extend(
                    is_after_all
                        .then(|| (item - 1, RowVerdict::Doubtful("stands between two totals"))),
                );
                self.verdicts.insert(item, verdict);
                group.clone_from(&empty);
            } else {
                all.add(&numbers, copies);
                group.add(&numbers, copies);
            }
        }
        // One unlabelled sum may be a coincidence, but several are suspicious.
        let sums = lone_sums.iter().filter(|_| lone_sums.len() > 1);
        self.verdicts
            .extend(sums.map(|&item| (item, RowVerdict::Doubtful("is the sum of the rows above"))));
        // Totals may also stand over their rows, from the first on.
        let mut head = 0;
        while let Some(rows) =
            (head < body.items).then(|| self.heads(head, 1e-12, usize::MAX)).flatten()
        {
            let is_of_all = rows > 2 && rows + 1 == body.items;
            if !is_of_all && !is_telling(&self.row(head), &self.row(head + 1)) {
                break;
            }
            self.verdicts
                .entry(head)
                .or_insert(RowVerdict::Doubtful("is the sum of the rows under it"));
            head += rows + 1;
        }
    }

    /// Judges a row labelled as a total. It equals the sum of the `rows` rows above it (0 if none).
    fn judge_total(
        &self,
        suspect: &Suspect,
        numbers: &[f64],
        rows: usize,
        above: [&Statistics; 2],
    ) -> Option<RowVerdict> {
        // A typed total may be stale, rounded or include a tax, so allow it to be 30% off.
        const NEAR: f64 = 0.3;
        let is_partly_sum = above.iter().any(|rows| rows.matches(numbers, 1e-12) > 0);
        let is_near =
            above.iter().any(|it| it.rows > 1 && it.matches(numbers, NEAR) == numbers.len())
                || self.heads(suspect.item as usize, 1e-12, 1000).is_some();
        if rows > 1 || (suspect.is_pure && is_partly_sum) {
            return Some(RowVerdict::Totals);
        }
        (is_near || !suspect.may_be_name).then_some(RowVerdict::Doubtful("is labelled as a total"))
    }

    /// Judges the rows at either end, where statistics and limits stand, and any labelled as such.
    fn judge_edges(&mut self) {
        let body = self.body;
        let is_odd = |it: &&Suspect| it.is_pure || it.has_gap || it.is_after_blank;
        let odd = Vec::from_iter(body.suspects.iter().filter(is_odd).map(|it| it.item as usize));
        let gaps =
            Vec::from_iter(body.suspects.iter().filter(|it| it.is_after_blank && it.item > 0));
        // The rows after the table's only gap, if they are few.
        let apart = gaps.first().map(|it| it.item as usize);
        let apart = apart.filter(|&at| gaps.len() == 1 && body.items - at <= EDGE_ROWS.min(at));
        let is_edge =
            |item: &usize| odd.binary_search(item).is_ok() || self.verdicts.contains_key(item);
        let start = (0..body.items).take(EDGE_ROWS).take_while(is_edge).count();
        let end =
            body.items - (start..body.items).rev().take(EDGE_ROWS).take_while(is_edge).count();
        let end = apart.map_or(end, |apart| end.min(apart));

        let labelled = body.suspects.iter().filter(|it| it.is_pure).map(|it| it.item as usize);
        let mut judged = Vec::from_iter((0..start).chain(end..body.items).chain(labelled));
        judged.retain(|item| !self.verdicts.contains_key(item));
        if judged.is_empty() {
            return;
        }
        // Each column's least, greatest and sum, over the rows that are plainly items.
        let mut ranges = vec![[f64::MAX, f64::MIN, 0.0]; body.numbers.len()];
        let is_pure = |item: &usize| self.suspect(*item).is_pure;
        let (mut rows, mut numbers) = (0.0, Vec::new());
        let plain = if start < end { start..end } else { 0..body.items };
        for item in plain.filter(|item| !self.verdicts.contains_key(item) && !is_pure(item)) {
            self.load(item, &mut numbers);
            rows += 1.0;
            for ([least, most, sum], &number) in ranges.iter_mut().zip(&numbers) {
                (*least, *most, *sum) = (least.min(number), most.max(number), *sum + number);
            }
        }
        for item in judged {
            let (suspect, numbers) = (self.suspect(item), self.row(item));
            let all = |test: &dyn Fn(f64, [f64; 3]) -> bool| {
                let filled = numbers.iter().zip(&ranges).filter(|(number, _)| **number != 0.0);
                rows > 1.0
                    && filled.clone().count() > 0
                    && filled.clone().all(|(n, r)| test(*n, *r))
            };
            let is_mean =
                all(&|number, [.., sum]| (number - sum / rows).abs() <= 0.01 * number.abs());
            let is_extreme = all(&|number, [least, ..]| number == least)
                || all(&|number, [_, most, _]| number == most);
            let exceeds = all(&|number, [_, most, _]| number > most);
            let is_at_edge = !(start..end).contains(&item);
            let is_apart = apart.is_some_and(|apart| item >= apart);
            let verdict = match suspect.word.filter(|_| suspect.is_pure) {
                Some(Word::Mean) if is_mean => RowVerdict::Totals,
                Some(Word::Mean | Word::Total) => {
                    RowVerdict::Doubtful("is labelled as a statistic")
                }
                Some(Word::Most | Word::Least) if is_extreme && is_at_edge => {
                    RowVerdict::Doubtful("holds the greatest or the least of each column")
                }
                Some(_) if suspect.may_be_name && is_at_edge && exceeds => RowVerdict::Unclear,
                Some(_) if suspect.may_be_name && !is_apart => continue,
                Some(_) if is_at_edge && (exceeds || numbers.len() == 1) => RowVerdict::Limits,
                Some(_) if is_at_edge => RowVerdict::Unclear,
                Some(_) => RowVerdict::Doubtful("is labelled as a limit"),
                None if suspect.is_lone_number
                    && !suspect.may_be_name
                    && suspect.word.is_some_and(Word::is_limit) =>
                {
                    RowVerdict::Limits
                }
                None if suspect.is_lone_number
                    && suspect.is_cut_short
                    && body.suspects.iter().filter(|it| it.is_cut_short).count()
                        <= EDGE_ROWS.min(body.items / 3) =>
                {
                    RowVerdict::Doubtful("has only a label and a number")
                }
                None if exceeds && suspect.has_gap && (is_apart || self.name(item) == Some("")) => {
                    RowVerdict::Unclear
                }
                None if is_apart && (suspect.has_gap || is_mean || is_extreme || exceeds) => {
                    RowVerdict::Doubtful("is set apart from the items, and is unlike them")
                }
                None => continue,
            };
            self.verdicts.insert(item, verdict);
        }
    }

    fn suspect(&self, item: usize) -> Suspect {
        let found = self.body.suspects.binary_search_by_key(&item, |it| it.item as usize);
        found.map_or(Suspect::default(), |at| self.body.suspects[at])
    }
}
