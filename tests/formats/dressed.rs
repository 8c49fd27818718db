//! Random tables in random dress give the clean table's answer, or are refused with the cause.

use haversack::formats::{Reader, Totals};
use haversack::{Decimal, Problem};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::workbook::workbook;

const NAME: usize = 0;
const VALUE: usize = 1;
const WEIGHT: usize = 2;

struct Dressed {
    random: ChaCha8Rng,
    values: Vec<u64>,
    weights: Vec<u64>,
    quantities: Vec<u64>,
    capacity: u64,
    /// The header, and then the rows.
    table: Vec<Vec<String>>,
    above: Vec<Vec<String>>,
    below: Vec<Vec<String>>,
    /// The capacity as a flag would give it, unless the file does.
    typed_capacity: Option<String>,
    has_decimal_commas: bool,
    reader: Reader,
    /// Words of which a message must have one, if the answer is not the clean table's.
    causes: Vec<&'static str>,
}

fn row<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(str::to_owned).into()
}

impl Dressed {
    fn clean(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let count = random.random_range(4..12);
        let [values, weights] =
            [(); 2].map(|()| Vec::from_iter((0..count).map(|_| random.random_range(50..5000u64))));
        let item = |index: usize| {
            row([&format!("part {index}"), &values[index].to_string(), &weights[index].to_string()])
        };
        Self {
            capacity: weights.iter().sum::<u64>() * random.random_range(3..8) / 10,
            table: [row(["Name", "Value", "Weight"])]
                .into_iter()
                .chain((0..count).map(item))
                .collect(),
            quantities: vec![1; count],
            above: Vec::new(),
            below: Vec::new(),
            typed_capacity: None,
            has_decimal_commas: random.random_bool(0.3),
            reader: Reader::new(),
            causes: Vec::new(),
            values,
            weights,
            random,
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn sometimes(&mut self, dress: fn(&mut Self)) {
        if self.random.random_bool(0.3) {
            dress(self);
        }
    }

    fn thousandths(&self, number: u64, mark: &str) -> String {
        // A fourth decimal keeps the mark from being taken for one that groups thousands.
        format!("{}{mark}{:03}0", number / 1000, number % 1000)
    }

    /// Puts the weights in a small unit and a large one, and the capacity in either.
    fn units_and_capacity(&mut self) {
        let mark = if self.has_decimal_commas { "," } else { "." };
        let (word, small, large) = self.pick(&[
            ("Weight", "", ""),
            ("Weight", "g", "kg"),
            ("Size", "MB", "GB"),
            ("Cost", "€", "k€"),
        ]);
        let style = if small.is_empty() { 0 } else { self.random.random_range(1..4) };
        self.table[0][WEIGHT] = match style {
            1 => format!("{word} ({small})"),
            2 => format!("{word} [{large}]"),
            _ => word.into(),
        };
        for index in 0..self.weights.len() {
            let (weight, is_large) = (self.weights[index], self.random.random_bool(0.5));
            self.table[index + 1][WEIGHT] = match style {
                2 => self.thousandths(weight, mark),
                1 | 3 if is_large => format!("{} {large}", self.thousandths(weight, mark)),
                3 => format!("{weight} {small}"),
                _ => weight.to_string(),
            };
        }
        let capacity = self.capacity.to_string();
        match (self.random.random_range(0..3), style) {
            (0, 0) | (1, 0) => self.typed_capacity = Some(capacity),
            (0, _) => {
                self.typed_capacity =
                    Some(format!("{}{large}", self.thousandths(self.capacity, ".")))
            }
            (1, _) => self.above.push(row([
                &format!("Capacity ({large})"),
                &self.thousandths(self.capacity, mark),
            ])),
            _ => self.above.push(row([&format!("Budget: {capacity} {small}")])),
        }
    }

    fn add_column(&mut self, heading: &str, mut cell: impl FnMut(&mut Self, usize) -> String) {
        self.table[0].push(heading.into());
        for index in 1..self.table.len() {
            let cell = cell(self, index - 1);
            self.table[index].push(cell);
        }
    }

    fn extra_columns(&mut self) {
        self.add_column("Region", |this, _| this.pick(&["north", "south, east", ""]).into());
        let heading = self.pick(&["Year", "Risk", "Team size", "Cost centre", "Book value"]);
        self.add_column(heading, |this, _| this.random.random_range(1..40).to_string());
        if self.random.random_bool(0.4) {
            // Now only the extra column may have our word.
            let (column, other) = self.pick(&[(VALUE, "Score"), (WEIGHT, "Capex")]);
            let unit = self.table[0][column].split_once(' ').map_or("", |parts| parts.1);
            self.table[0][column] = format!("{other} {unit}");
            self.causes.extend([other, heading]);
        }
    }

    fn copies(&mut self) {
        self.quantities = self.quantities.iter().map(|_| self.random.random_range(1..4)).collect();
        let heading = self.pick(&["Qty", "pieces"]);
        self.causes.extend((heading == "pieces").then_some(heading));
        self.add_column(heading, |this, index| this.quantities[index].to_string());
    }

    fn totals(&mut self) {
        let (count, mark) = (self.values.len(), if self.has_decimal_commas { "," } else { "." });
        let label = self.pick(&["Total", "TOTAL:", "Subtotal north", "Sum", "", "Overall"]);
        let groups = if self.random.random_bool(0.5) {
            vec![(0, count)]
        } else {
            vec![(count / 2, count), (0, count / 2)]
        };
        for (start, end) in groups {
            let mut total = vec![String::new(); self.table[0].len()];
            let weight: u64 = self.weights[start..end].iter().sum();
            (total[NAME], total[VALUE]) =
                (label.into(), self.values[start..end].iter().sum::<u64>().to_string());
            total[WEIGHT] = match self.table[1][WEIGHT].split_once(' ') {
                Some((number, unit)) if number.contains(mark) => {
                    format!("{} {unit}", self.thousandths(weight, mark))
                }
                Some((_, unit)) => format!("{weight} {unit}"),
                None if self.table[1][WEIGHT].contains(mark) => self.thousandths(weight, mark),
                None => weight.to_string(),
            };
            self.table.insert(end + 1, total);
        }
        if self.random.random_bool(0.6) {
            self.reader = self.reader.clone().totals(Totals::Skip);
        }
        self.causes.extend(["totals", "\"Overall\""]);
    }

    fn titles(&mut self) {
        let title = self.pick(&["Plan for 2027", "# exported", "Options, by value and weight"]);
        self.above.splice(0..0, [row([title]), row(["Version", "12"])]);
        self.above.push(Vec::new());
    }

    fn later_section(&mut self) {
        let start = self.pick(&[&[""][..], &["VOTES"], &["", "Last year"]]);
        self.below.extend(start.iter().map(|title| row([title])));
        self.below.extend([row(["who", "when", "how"]), row(["7", "9000", "1"])]);
    }

    fn bytes(&mut self) -> Vec<u8> {
        let mut order = Vec::from_iter(0..self.table[0].len());
        order[1..].shuffle(&mut self.random);
        let table = self
            .table
            .iter()
            .map(|cells| order.iter().map(|&index| cells[index].clone()).collect());
        let rows: Vec<Vec<String>> =
            self.above.iter().cloned().chain(table).chain(self.below.clone()).collect();
        let delimiter = self.pick(&[",", ";", "\t", "|", "xlsx"]);
        if delimiter == "xlsx" {
            let rows = Vec::from_iter(
                rows.iter().map(|cells| Vec::from_iter(cells.iter().map(|cell| &**cell))),
            );
            return workbook(&[("S", &Vec::from_iter(rows.iter().map(|cells| &cells[..])))]);
        }
        let (ending, is_padded) = (self.pick(&["\n", "\r\n"]), self.random.random_bool(0.5));
        let line = |cells: &Vec<String>| {
            let quote = |cell: &String| {
                if cell.contains(delimiter) { format!("\"{cell}\"") } else { cell.clone() }
            };
            let mut cells = Vec::from_iter(cells.iter().map(quote));
            cells.resize(cells.len().max(if is_padded { order.len() } else { 0 }), String::new());
            cells.join(delimiter) + ending
        };
        let text = String::from_iter(rows.iter().map(line));
        match self.random.random_range(0..3) {
            0 => {
                [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
            }
            1 => encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
            _ => text.into_bytes(),
        }
    }

    /// The value if there is one, and the warnings or the error.
    fn outcome(&self, bytes: &[u8]) -> (Option<Decimal>, String) {
        let solve = || {
            let instance = self.reader.read_from("f", bytes)?.remove(0);
            let converted = self
                .typed_capacity
                .as_ref()
                .map(|text| instance.convert(&text.parse()?))
                .transpose()?;
            let value = haversack::solve(
                &instance.problem(converted.as_ref().map(|converted| converted.capacity))?,
            )?
            .value();
            let warnings = instance
                .warnings()
                .iter()
                .cloned()
                .chain(converted.and_then(|converted| converted.warning));
            Ok((Some(value), Vec::from_iter(warnings).join("\n")))
        };
        solve().unwrap_or_else(|error: haversack::Error| (None, error.to_string()))
    }
}

/// Set `HAVERSACK_CASES` to run that many times as long.
#[test]
fn a_dressed_table_never_gives_another_answer_in_silence() {
    let times: u64 = std::env::var("HAVERSACK_CASES").map_or(1, |times| times.parse().unwrap());
    let [mut same, mut warned, mut refused] = [0; 3];
    for seed in 0..4000 * times {
        let mut table = Dressed::clean(seed);
        table.units_and_capacity();
        for dress in [
            Dressed::extra_columns,
            Dressed::copies,
            Dressed::totals,
            Dressed::titles,
            Dressed::later_section,
        ] {
            table.sometimes(dress);
        }
        let clean = Problem::new(&table.values[..], &table.weights[..], table.capacity).unwrap();
        let best = haversack::solve(&clean.with_quantities(&table.quantities[..]).unwrap())
            .unwrap()
            .value();
        let bytes = table.bytes();
        let (value, message) = table.outcome(&bytes);
        if value == Some(best.into()) {
            same += 1;
            continue;
        }
        let Dressed { above, table: rows, below, causes, typed_capacity, .. } = &table;
        assert!(
            causes.iter().any(|cause| message.contains(cause)),
            "seed {seed}: {value:?}, not {best}, under {typed_capacity:?}: {message}\n{above:?}\n{rows:?}\n{below:?}"
        );
        // Only a column that may be a rule leaves an answer standing, with a warning.
        assert!(value.is_none() || message.contains("pieces"), "seed {seed}: {message}\n{rows:?}");
        *(if value.is_some() { &mut warned } else { &mut refused }) += 1;
    }
    assert!(same > 2400 && warned > 200 && refused > 200, "{same} {warned} {refused}");
}
