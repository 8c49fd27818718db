//! Files as people save them: the same answer as a clean one, or a message that says what to do.

mod dressed;
mod meaning;
mod units;
#[path = "../support/workbook.rs"]
mod workbook;
mod workbooks;

use std::io::Read;

use haversack::formats::{Capacity, DecimalMark, Format, Instance, Reader, Totals};
use haversack::{Error, Solver};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use workbook::workbook;

/// The items as `value/weight`, and the capacity after `@`.
fn contents(instance: &Instance) -> String {
    let problem = instance.problem(Some(Capacity::Amount(0.into())));
    let problem = problem.unwrap_or_else(|error| panic!("{error}: {:?}", instance.model()));
    let items = (0..problem.len())
        .map(|index| format!("{}/{}", problem.value(index), problem.weight(index)));
    items
        .chain(instance.capacity().map(|capacity| format!("@{capacity}")))
        .collect::<Vec<_>>()
        .join(" ")
}

fn read_with(reader: &Reader, bytes: impl AsRef<[u8]>) -> Vec<Instance> {
    let bytes = bytes.as_ref();
    reader
        .read_from("f", bytes)
        .unwrap_or_else(|error| panic!("{error} in {:?}", String::from_utf8_lossy(bytes)))
}

fn read(bytes: impl AsRef<[u8]>) -> Instance {
    read_with(&Reader::new(), bytes).remove(0)
}

fn refusal(source: impl Read) -> String {
    let error =
        Reader::new().read_from("f", source).and_then(|all| all[0].problem(Some("0".parse()?)));
    let error = error.map(|problem| problem.len()).unwrap_err();
    assert!(matches!(error, Error::Input { .. }), "{error:?}");
    error.to_string()
}

/// Each holds `60/10 1200.5/20 @50`.
const SAME: [&str; 26] = [
    "```csv\nvalue,weight,budget\n60,10,50\n1200.5,20\n```\n",
    "2 50\n60 10\n1200.5 20\n",
    "2 50\r\n60 10\r\n1200.5 20\r\n1 0\r\n",
    "My instance\n# a comment\n\n  2\t50 \r60   10\r\r1200,5 2e1",
    "2\n0 60 10\n1 1200.5 20\n50\n",
    "\n2\n50\n\n60 10\n1200.5 20\n",
    "knapPI_1\nn 2\nc 50\nz 1260\ntime 0.00\n1,60,10,1\n2,1200.5,20,1\n-----\n\n",
    "value,weight,capacity\n60,10,50\n1200.5,20,\n",
    "\u{feff}Capacity,50\n WEIGHT , Profit \n10 , 60\n,\n\n20, \"1,200.50\"\n",
    "Packing list, by value and weight\nBudget: 50\n\nItem;Benefit (€);Size [kg];Note\na;60 €;10;x\nb;1.200,50 €;20,0;\n",
    "sep=;\ncapacity;50\nvalue;cost\n60;1E1\n1 200,5;20\n",
    "# capacity = 50\nid\tmemory\tvalue\n1\t10\t$60\n2\t20\t$1,200.5\n",
    "capacity|50\nunit_value|weight_kg\n+60|10\n1'200.5|20\n",
    "value weight capacity\n60   10 50\n1200.5 20 50\n",
    "name,value,weight\n\"two\nlines\",60,10\nname,value,weight\n# comment\n#2,1200.5,20\ncapacity,50,\n",
    "value,weight,weight class,budget\n60,10,1,50\n1200.5,20,2,50\n",
    r#"{"capacity": 50, "items": [{"value": 60, "weight": 10}, {"Weight": 2e1, "Value": "1200.5"}]}"#,
    r#"{"values": [60, 1200.5], "weights": [10, 20], "budget": 50, "n": 2}"#,
    r#"{"capacity": "50", "items": [[60, 10], [1200.5, 20]], "tags": ["x"]}"#,
    r#"{"capacity": 50, "tensors": [{"profit": 60, "size": 10, "shape": [2, 5]}, {"profit": 1200.5, "size": 20}]}"#,
    r#"[{"capacity": 50, "profits": [60, 1200.5], "sizes": [10, 20]}]"#,
    r#"[{"value": 60, "weight": 10, "capacity": 50}, {"value": 1200.5, "weight": 20, "tags": [{"a": 1}]}]"#,
    "{\"capacity\": 50}\n{\"value\": 60, \"weight\": 10}\n\n{\"value\": 1200.5, \"weight\": 20}\n",
    "{\"capacity\": 50}\n[60, 10]\n[1200.5, 20]\n",
    "[Instance 1]\n2 50\n60 10\n1200.5 20\n\x1a",
    "Sizes and values of my things\n2 50\n60 10\n1200.5 20\n",
];

#[test]
fn every_layout_and_habit_gives_the_same_items_in_every_encoding() {
    for text in SAME {
        let utf16 = || text.trim_start_matches('\u{feff}').encode_utf16();
        let windows =
            encoding_rs::WINDOWS_1252.encode(text.trim_start_matches('\u{feff}')).0.into_owned();
        let little: Vec<u8> =
            [0xfeff].into_iter().chain(utf16()).flat_map(u16::to_le_bytes).collect();
        for bytes in [
            text.as_bytes().to_vec(),
            windows,
            little,
            [0xfeff].into_iter().chain(utf16()).flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(contents(&read(bytes)), "60/10 1200.5/20 @50", "{text:?}");
        }
    }
}

#[test]
fn names_quantities_and_the_reading_come_back() {
    let instance = read(b"Name;Value;Weight;Qty\ncaf\xe9;-1;0,5;2\n;3;1;\n");
    assert_eq!([0, 1, 2].map(|index| instance.item_name(index)), [Some("café"), Some(""), None]);
    let problem = instance.problem(Some("50%".parse().unwrap())).unwrap();
    assert_eq!((problem.quantity(0), problem.quantity(1), problem.capacity()), (2, 1, 1.into()));
    assert_eq!(haversack::solve(&problem).unwrap().selected(), [1]);
    for fact in [
        "semicolons",
        "value from \"Value\"",
        "quantity from \"Qty\"",
        "decimal comma",
        "windows-1252",
    ] {
        assert!(instance.reading().contains(fact), "{}", instance.reading());
    }
}

#[test]
fn an_encoding_is_told_or_can_be_given() {
    let table = |names: &str| format!("name;value;weight\n{names};1;2\n");
    for (encoding, name) in [
        (encoding_rs::WINDOWS_1252, "café crème"),
        (encoding_rs::WINDOWS_1251, "палатка и спальный мешок"),
        (encoding_rs::WINDOWS_1250, "śpiwór i łyżka żółta"),
        (encoding_rs::SHIFT_JIS, "テントと寝袋"),
    ] {
        let bytes = encoding.encode(&table(name)).0.into_owned();
        for reader in [Reader::new(), Reader::new().encoding(encoding.name())] {
            assert_eq!(read_with(&reader, &bytes)[0].item_name(0), Some(name));
        }
    }
    for sign in ["£", "€", "¥"] {
        let text = format!("value,weight\n{sign}5,{sign}2\n{sign}7,{sign}3\n");
        assert_eq!(contents(&read(encoding_rs::WINDOWS_1252.encode(&text).0)), "5/2 7/3", "{sign}");
    }

    let damaged = read([table("café").as_bytes(), b"\xff;3;4\n"].concat());
    assert_eq!(damaged.item_name(0), Some("café"));
    assert!(damaged.reading().contains("bytes that are not UTF-8 on line 3"));

    let unmarked: Vec<u8> = table("é").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(refusal(&unmarked[..]).contains(".encoding(\"utf-16le\")"));
    assert_eq!(
        read_with(&Reader::new().encoding("UTF-16LE"), &unmarked)[0].item_name(0),
        Some("é")
    );
    for (label, bytes) in [("klingon", &b"1 1\n1 1"[..]), ("latin1", b"\xef\xbb\xbf1 1\n1 1")] {
        assert!(Reader::new().encoding(label).read_from("f", bytes).is_err());
    }
}

#[test]
fn a_file_may_hold_many_instances() {
    let csv = "a\nn 1\nc 5\nz 1\ntime 0\n1,2,3,1\n-----\n\nb\nn 0\nc 6\n-----\n";
    let lines = "{\"name\":\"a\",\"capacity\":5,\"items\":[[2,3]]}\n{\"name\":\"b\",\"capacity\":6,\"items\":[]}";
    for text in [csv, lines] {
        let found: Vec<_> = read_with(&Reader::new(), text)
            .iter()
            .map(|one| format!("{} {}", one.name().unwrap(), contents(one)))
            .collect();
        assert_eq!(found, ["a 2/3 @5", "b @6"]);
    }
}

#[test]
fn an_ambiguity_names_the_setting_that_settles_it() {
    let new = Reader::new;
    for (text, message, reader, expected) in [
        (
            "value,weight\n5,1\n\"1,234\",2\n",
            "f:3: \"1,234\" is ambiguous",
            new().decimal_mark(DecimalMark::Point),
            "5/1 1234/2",
        ),
        (
            "value;weight\n1,234;2\n",
            ".decimal_mark(DecimalMark::Comma)",
            new().decimal_mark(DecimalMark::Comma),
            "1.234/2",
        ),
        (
            "value;weight\n1.234;2\n",
            ".decimal_mark(",
            new().decimal_mark(DecimalMark::Comma),
            "1234/2",
        ),
        (
            "[{\"value\":\"1,234\",\"weight\":2.5}]",
            ".decimal_mark(",
            new().decimal_mark(DecimalMark::Comma),
            "1.234/2.5",
        ),
        (
            "name,value,weight\na,1,2\nNorth total,5,9\n",
            "f:3: \"North total\" is labelled as a total",
            new().totals(Totals::Skip),
            "1/2",
        ),
        (
            "value,weight\n1,1\n2,2\n3,3\n6,6\n",
            "f:5:",
            new().totals(Totals::Keep),
            "1/1 2/2 3/3 6/6",
        ),
        (
            "value,size,cost\n1,2,3\n",
            "\"size\" or \"cost\". For the most \"value\" within a limit on \"size\"",
            new().weight_column("COST"),
            "1/3",
        ),
        (
            "price,kg\n1,2\n",
            ".value_column(",
            new().value_column("price").weight_column("2"),
            "1/2",
        ),
        ("1,2\n3,4\n", ".value_column(", new().value_column("2").weight_column("1"), "2/1 4/3"),
        (
            "7 2\n3 4\n",
            ".value_column(\"1\")",
            new().value_column("1").weight_column("2"),
            "7/2 3/4",
        ),
    ] {
        assert!(
            refusal(text.as_bytes()).contains(message),
            "{text:?}: {}",
            refusal(text.as_bytes())
        );
        assert!(!refusal(text.as_bytes()).contains("--"), "a flag in the library's message");
        assert_eq!(contents(&read_with(&reader, text)[0]), expected);
    }
    assert_eq!(contents(&read("value;weight\n1.234;2,5\n")), "1234/2.5");
    assert!(Reader::new().format(Format::Jooken).read_from("f", SAME[1].as_bytes()).is_err());
}

#[test]
fn an_error_gives_the_line_and_what_was_found() {
    for (text, message) in [
        ("", "f: the file is empty"),
        ("3 50\n1 2\n3 4\n", "f:1: this line announces 3 items, but 2 follow"),
        ("1 50\n1 2\n3 4\n", "f:3: found \"3 4\" after the 1 items"),
        ("3\n0 1 2\n1 3 4\n50\n", "announces 3 items, but 2 follow"),
        ("1\n0 1 2\n", "f:2: expected the capacity"),
        ("x\nn 2\nc 5\n1,2,3,0\n-----\n", "f:2: this line announces 2 items, but 1 follow"),
        ("1000000000000000 50\n1 2\n", "f:1: the number of items is given as 1000000000000000"),
        ("1 50\n\n1 \x1b[2J\n", "f:3: expected a number for the weight, found \"\\u{1b}[2J\""),
        ("value,weight\r\n\r\n1,2\r\n\r\n3,-4\r\n", "f:5: its weight -4 is negative"),
        ("value,weight\n,1\n", "f:2: the cell in the column \"value\" is blank"),
        ("value,weight\n1,NaN\n", "found \"NaN\""),
        ("value,weight\n1,234,5\n", "f:2: found \"5\" beyond the header's 2 columns"),
        ("value,weight,name\n1,2,\"a\n3,4,b\n", "f:2: a quote opens"),
        ("value;weight\n1.5;2\n2,5;1\n", "f:3: \"2,5\" has a decimal comma"),
        ("value,weight,quantity\n1,2,1.5\n", "f:2: the quantity 1.5"),
        (
            "{\"items\": [\n{\"value\": 1, \"weight\": 2},\n{\"value\": null, \"weight\": 1}]}",
            "f:3: the cell in the column \"value\" is blank",
        ),
        (
            "{\"values\": [1, 2],\n\"weights\": [1]}",
            "f:2: \"weights\" has 1 entries, but there are 2 values",
        ),
        ("{\"values\": [1,\n2,,]}", "f:2: this is not valid JSON"),
        ("{\"n\": 2, \"items\": [[1, 2]]}", "n is 2, but there are 1 items"),
        ("\x7fELF\x02\x01\x01\0\0\0\0\0\0\0", "not a text file"),
        ("PK\x03\x04 and then nothing", "xlsx"),
        ("PAR1\x15\x04\x15", "a Parquet file"),
    ] {
        assert!(
            refusal(text.as_bytes()).contains(message),
            "{text:?}: {}",
            refusal(text.as_bytes())
        );
    }
}

#[test]
fn what_is_past_the_limits_is_refused_without_reading_on() {
    assert!(refusal(std::io::repeat(b'7')).contains("f:1: the line is longer than 1.00 MiB"));
    assert!(refusal(std::io::repeat(0)).contains("longer than"));
    assert!(
        refusal(format!("value,weight\n1,{}\n", "1".repeat(2 << 20)).as_bytes())
            .contains("f:2: the line is longer")
    );
    assert!(refusal("[".repeat(100_000).as_bytes()).contains("deeper than 64"));
    let long_cell = format!("name,value,weight\n\"{}\",1,1\n", "text\n".repeat(300_000));
    assert!(refusal(long_cell.as_bytes()).contains("f:2: the record that starts here"));
    let (wide, keys) = (",".repeat(100_000), "\"k\":0,".repeat(10_001));
    assert!(refusal(format!("value,weight\n1,2{wide}").as_bytes()).contains("than 100000 cells"));
    assert!(refusal(format!("[{{{keys}\"value\":1}}]").as_bytes()).contains("than 10000 keys"));
    let book = workbook(&[("S", &[&["value", "weight"], &["1", &"x".repeat(3 << 20)]])]);
    assert!(refusal(&book[..]).contains("a cell is longer than 1.00 MiB"));
    let count = 600_000;
    let with_solution = format!("{count} 5\n{}{}", "1 1\n".repeat(count), "0 ".repeat(count));
    assert_eq!(read(with_solution).problem(None).unwrap().len(), count);
}

#[test]
fn capacities_take_units_and_shares() {
    for (text, amount) in [
        ("8GiB", "8589934592"),
        ("1.5e9", "1500000000"),
        ("40%", "80"),
        ("2.5 kb", "2500"),
        ("1,000,000", "1000000"),
        ("0.3", "0.3"),
    ] {
        assert_eq!(text.parse::<Capacity>().unwrap().of(200.into()).to_string(), amount);
    }
    for bad in ["", "-1", "1,000", "8 gigs", "5kg", "1e", "%"] {
        assert!(bad.parse::<Capacity>().is_err(), "{bad:?}");
    }
}

#[test]
fn a_workbook_is_read_from_the_sheet_that_has_the_items() {
    let rows: &[&[&str]] = &[
        &["Trip"],
        &["Capacity", "50"],
        &[],
        &["Name", "Value", "Weight"],
        &["a", "60", "1.234"],
        &["b", "1.200,5 €", "0.30000000000000004"],
    ];
    let instance = read(workbook(&[("Notes", &[&["read me"]]), ("Gear", rows)]));
    assert_eq!(
        (contents(&instance).as_str(), instance.name()),
        ("60/1.234 1200.5/0.3 @50", Some("Gear"))
    );
    let bad = workbook(&[("Gear", &[&["value", "weight"], &["1", "heavy"]])]);
    assert!(refusal(&bad[..]).contains(
        "f:2: on sheet \"Gear\": expected a number for the column \"weight\", found \"heavy\""
    ));
}

/// Set `HAVERSACK_CASES` to run that many times as long.
#[test]
fn mutated_files_never_panic_and_errors_stay_printable() {
    const SPLICES: [&str; 24] = [
        "\"",
        ",",
        ";",
        "\n",
        "\r",
        " ",
        "-",
        ".",
        "e",
        "0",
        "[",
        "]",
        "{",
        "}",
        "\\",
        "é",
        "\u{1b}",
        "total",
        "1e9999",
        "1e-9999",
        "18446744073709551616",
        "99999999999999999999999999999999999999999.9",
        ",quantity",
        "null",
    ];
    let times: u64 = std::env::var("HAVERSACK_CASES").map_or(1, |times| times.parse().unwrap());
    let book = workbook(&[("S", &[&["value", "weight"], &["1", "2"]])]);
    let (solver, mut accepted) = (Solver::builder().verify(true).build().unwrap(), 0);
    for seed in 0..20_000 * times {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut bytes = SAME
            .get(seed as usize % (SAME.len() + 1))
            .map_or(book.clone(), |text| text.as_bytes().to_vec());
        for _ in 0..random.random_range(1..4) {
            let start = random.random_range(0..=bytes.len());
            let end = (start + random.random_range(0..4)).min(bytes.len());
            let splice = match random.random_range(0..6) {
                0 => vec![random.random()],
                1 => bytes[random.random_range(0..=start)..end].to_vec(),
                2 => Vec::new(),
                _ => SPLICES[random.random_range(0..SPLICES.len())].into(),
            };
            bytes.splice(start..end, splice);
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let instances = Reader::new().read_from("f", &bytes[..])?;
            solver.solve(
                &instances[0]
                    .problem(instances[0].capacity().is_none().then(|| "50%".parse().unwrap()))?,
            )
        }));
        match outcome {
            Ok(Ok(_)) => accepted += 1,
            Ok(Err(error @ Error::Input { .. }))
                if !error.to_string().contains(char::is_control) => {}
            other => panic!("{other:?} for {:?}", String::from_utf8_lossy(&bytes)),
        }
    }
    assert!(accepted > 2000);
}
