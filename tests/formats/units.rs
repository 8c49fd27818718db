//! Units in headings, cells and capacities.

use crate::{contents, read, refusal};

/// The weights and the capacity in the table's unit, with a `?` if something had to be assumed.
fn under(heading: &str, cells: &[&str], capacity: &str) -> String {
    let rows = String::from_iter(cells.iter().map(|cell| format!("1\t{cell}\n")));
    let instance = read(format!("value\t{heading}\n{rows}"));
    let converted = match instance.convert(&capacity.parse().unwrap()) {
        Ok(converted) => converted,
        Err(error) => return error.to_string(),
    };
    let problem = instance.problem(Some(converted.capacity)).unwrap();
    let weights = Vec::from_iter((0..problem.len()).map(|index| problem.weight(index).to_string()));
    let (unit, doubt) =
        (instance.weight_unit().unwrap_or("-"), converted.warning.map_or("", |_| "?"));
    format!("{} of {} {unit}{doubt}", weights.join(" "), problem.capacity())
}

#[test]
fn a_capacity_is_converted_to_the_tables_unit() {
    for (heading, cells, capacity, expected) in [
        ("Size (MB)", &["700"][..], "4.7GB", "700 of 4700 MB"),
        ("Size (MB)", &["700"], "4.7G", "700 of 4700 MB"),
        ("Size (MB)", &["700"], "5k", "700 of 5000 MB"),
        ("Size (MB)", &["700", "1.5 GB"], "4000", "700 1500 of 4000 MB"),
        ("size_mib", &["700"], "4.7GB", "700 of 4482.269287 mib"),
        ("size", &["2.9 GB", "1500 MB"], "4.7GB", "2.9 1.5 of 4.7 GB"),
        ("size", &["1 GiB", "2 MB"], "2GB", "1073741824 2000000 of 2000000000 B"),
        ("size", &["4.0K", "1.5M", "0"], "2M", "4 1536 0 of 2048 KiB"),
        ("size", &["512", "1.0G"], "2GiB", "512 1073741824 of 2147483648 B"),
        ("size", &["700"], "8GiB", "700 of 8589934592 -"),
        ("size", &["700"], "8g", "700 of 8000000000 -"),
        ("Weight (g)", &["700", "1.2 kg"], "2kg", "700 1200 of 2000 g"),
        ("Weight (kg)", &["1"], "500g", "1 of 0.5 kg"),
        ("Weight (kg)", &["1"], "10 lb", "1 of 4.535923 kg"),
        ("Weight (lb)", &["1", "1 kg"], "10", "453.59237 1000 of 4535.9237 g"),
        ("weight", &["1 lb", "8 oz"], "2lb", "16 8 of 32 oz"),
        ("weight", &["7", "15"], "20kg", "7 15 of 20 -?"),
        ("Cost ($k)", &["500", "$700", "$1.2m"], "1.5m", "500 700 1200 of 1500 $k"),
        ("Cost (€ millions)", &["1.5"], "€500k", "1.5 of 0.5 € millions"),
        ("Cost in thousands of EUR", &["15"], "20000 €", "15 of 20 € thousands"),
        ("cost", &["$500k", "USD 1.2m", "900"], "1000000", "500000 1200000 900 of 1000000 $"),
        ("weight", &["25%", "0.5"], "100%", "0.25 0.5 of 1 -"),
        ("weight (%)", &["25%", "50"], "60%", "25 50 of 60 %"),
        ("weight", &["3:45", "0:20"], "4h", "225 20 of 240 min"),
        ("weight", &["3:45", "1:00:20"], "10:00", "225 3620 of 600 s"),
        ("weight (mm:ss)", &["3:45", "0:20"], "4min", "225 20 of 240 s"),
        ("Cost (points)", &["3", "4 points"], "9 point", "3 4 of 9 points"),
        ("Cost (h)", &["1.5", "45 min"], "8:30", "90 45 of 510 min"),
        ("Size (blocks)", &["3", "999"], "1kB", "3 999 of 1000 blocks?"),
    ] {
        assert_eq!(under(heading, cells, capacity), expected, "{heading} {cells:?} {capacity}");
    }
}

#[test]
fn a_capacity_that_can_be_read_in_two_ways_is_refused() {
    for (heading, cells, capacity, cause) in [
        ("size", &["2.9 GB", "1500 MB"][..], "4", "has no unit"),
        ("size", &["700", "4500"], "4.7GB", "everything fits"),
        ("weight", &["700", "900"], "20kg", "own unit"),
        ("cost", &["3m", "12m"], "10", "nothing fits"),
        ("Cost ($k)", &["30", "50"], "60000", "everything fits"),
        ("weight", &["25%", "50%"], "60", "everything fits"),
        ("weight", &["3:45", "4:20"], "6min", "nothing fits"),
        ("weight", &["1,5", "1.200"], "3.000", "write 3000 or 3"),
    ] {
        let found = under(heading, cells, capacity);
        assert!(found.contains(cause), "{heading} {cells:?} {capacity}: {found}");
    }
}

#[test]
fn a_files_own_capacity_is_converted_too() {
    for (text, expected, is_assumed) in [
        ("Budget ($m),1.5\nCost ($k),value\n500,9\n", "9/500 @1500", false),
        ("Budget: 4.7 GB\nSize (MB),value\n500,9\n", "9/500 @4700", false),
        ("Capacity,2,kg\nWeight (g),value\n500,9\n", "9/500 @2000", false),
        ("Capacity (kg),2\nweight,value\n1,9\n", "9/1 @2", false),
        ("Budget ($m),1.5\ncost,value\n1,9\n1,8\n", "9/1 8/1 @1.5", true),
        (r#"{"capacity": "1 GB", "items": [{"value": 9, "size_mb": 5}]}"#, "9/5 @1000", false),
    ] {
        let instance = read(text);
        assert_eq!(
            (&*contents(&instance), instance.reading().contains("taken as")),
            (expected, is_assumed),
            "{text}"
        );
    }
}

#[test]
fn units_that_cannot_be_converted_are_refused() {
    for (heading, capacity) in
        [("Weight (kg)", "4GB"), ("Cost (€)", "$5"), ("size", "8 gigs"), ("Size (MB)", "2kg")]
    {
        assert!(under(heading, &["1"], capacity).contains("cannot be converted"), "{heading}");
    }
    let mixed = read("Capacity (kg),5\nvalue,Cost ($)\n1,2\n").problem(None).unwrap_err();
    assert!(mixed.to_string().contains("f:1: \"Capacity (kg)\""), "{mixed}");
    for (text, message) in [
        ("value,cost\n1,$5\n1,¥700\n", "f:3: the column \"cost\" has two currencies"),
        ("value,cost\n€1,5\n£1,7\n", "\"value\" has two currencies"),
        ("value,Cost (EUR)\n1,$5\n", "two currencies"),
        ("value,weight\n1,5 kg\n1,7 MB\n", "units that cannot be converted"),
        ("value,weight\n1,5 kg\n1,7\n", "f:3: the column \"weight\" \"7\" has no unit"),
        ("value,weight\n1,5 stone\n", "expected a number"),
    ] {
        assert!(refusal(text.as_bytes()).contains(message), "{}", refusal(text.as_bytes()));
    }
}
