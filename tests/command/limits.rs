//! The whole process stays within its limits, or is refused, and never aborts.

use crate::Shell;
use crate::workbook::{from_xml, sheet_data, workbook};

#[test]
fn the_process_stays_under_its_limits() {
    let shell = Shell::new();
    shell.out("haversack generate activations -n 300 --capacity 2e7 -o dense.txt");
    shell.out("haversack generate jooken -n 1200 --capacity 1e14 --groups 26 --epsilon 0.0013 --range 3000 -o hard.txt");
    let optimum = shell.json("haversack solve dense.txt --json")["value"].clone();
    for mib in [160, 300] {
        let report = shell.json(&format!("haversack solve dense.txt --algorithm hirschberg --backend cpu --memory-limit {mib}MiB --json"));
        assert!(report["value"] == optimum && report["peak_bytes"].as_u64() <= Some(mib << 20));
    }
    let report = shell.json("haversack solve hard.txt --backend cpu --memory-limit 32MiB --json");
    assert!(
        report["status"] == "memory_limit" && report["peak_bytes"].as_u64() <= Some(32 << 20),
        "{}",
        report["peak_bytes"]
    );

    assert_eq!(
        shell.json("ulimit -v 500000; haversack solve dense.txt --algorithm hirschberg --json")["value"],
        optimum
    );
    shell.exits(3, "ulimit -v 200000; haversack solve dense.txt --algorithm table");
    assert_eq!(
        shell.json("ulimit -v 150000; haversack solve hard.txt --json")["status"],
        "memory_limit"
    );
    shell.exits(3, "haversack generate uncorrelated -n 4e6 -o many.txt; ulimit -v 100000; haversack solve many.txt");
}

/// Runs `arguments` under `--memory-limit`, and holds the peak that the kernel saw to it.
#[track_caller]
fn within(shell: &Shell, mib: u64, code: i32, arguments: &str) -> String {
    let line = format!("env time -f %M -o peak haversack {arguments} --memory-limit {mib}MiB");
    let errors = shell.exits(code, &line).1;
    let peak: u64 = shell.out("tail -n 1 peak").trim().parse().unwrap();
    assert!(peak <= mib << 10, "{arguments} took {peak} KiB");
    assert!(code != 3 || errors.contains(&format!("{mib}.0 MiB")), "{errors}");
    errors
}

#[test]
fn many_items_budgets_or_entries_stay_within_the_limit() {
    let shell = Shell::new();
    shell.out("haversack generate uncorrelated -n 6e5 -o many.txt");
    within(&shell, 96, 3, "solve many.txt --algorithm hirschberg --time-limit 0.1");
    within(&shell, 96, 3, "plan many.txt --algorithm hirschberg");
    within(&shell, 48, 3, "sweep many.txt --points 900000");
    within(&shell, 48, 0, "sweep $EXAMPLES/activations.txt -c 1e6 --points 200000 -o table.txt");
    shell.write("noise", "1 2 7\n".repeat(3_000_000));
    assert!(within(&shell, 48, 2, "check small.txt noise").contains("expected an index"));
}

#[test]
fn long_names_and_records_stay_within_the_limit() {
    let shell = Shell::new();
    let names = format!("{},1,1\n", "n".repeat(3000)).repeat(10_000);
    shell.write("names.csv", format!("name,value,weight\n{names}"));
    within(&shell, 56, 3, "solve names.csv -c 9");
    within(&shell, 90, 0, "solve names.csv -c 9999 --json -o chosen.csv > chosen.json");
    shell.write("open.csv", format!("name,value,weight\n\"{}", "a,1,1\n".repeat(1_500_000)));
    assert!(within(&shell, 32, 2, "solve open.csv -c 9").contains("1.00 MiB, which is the limit"));
}

#[test]
fn a_workbook_that_unfolds_stays_within_the_limit() {
    let shell = Shell::new();
    let (header, long) = (
        sheet_data(&[&["value", "weight", "name"]]),
        format!("<si><t>{}</t></si>", "a".repeat(900_000)),
    );
    let row = |cells: &str| format!(r#"<row><c/><c><v>5</v></c><c><v>3</v></c>{cells}</row>"#);
    let shared = r#"<c t="s"><v>0</v></c>"#;
    for (name, rows, strings, styles) in [
        ("wide", row(&shared.repeat(5000)), long.clone(), String::new()),
        ("tall", row(shared).repeat(5000), long.clone(), String::new()),
        ("strings", row(""), long.repeat(60), String::new()),
        ("styles", row(""), String::new(), r#"<xf numFmtId="2"/>"#.repeat(300_000)),
    ] {
        shell.write("book.xlsx", from_xml(&[(name, header.clone() + &rows)], &strings, &styles));
        within(&shell, 40, if name == "wide" { 0 } else { 3 }, "solve book.xlsx -c 9");
    }
    shell.write(
        "book.xlsx",
        workbook(&[("S", &[&["value", "weight"], &["1", &"x".repeat(50 << 20)]])]),
    );
    assert!(within(&shell, 32, 2, "solve book.xlsx -c 9").contains("a cell is longer"));
}

#[test]
fn threads_that_do_not_fit_are_not_started() {
    let shell = Shell::new();
    shell.out("haversack generate activations -n 300 --capacity 2e7 -o dense.txt");
    let solve = "haversack solve dense.txt --algorithm hirschberg --backend cpu --json --threads";
    let alone = shell.json(&format!("{solve} 1"));
    for limit in ["ulimit -v 1000000;", "ulimit -d 300000;"] {
        let report = shell.json(&format!("{limit} {solve} 64"));
        assert_eq!(report["selected"], alone["selected"]);
        assert!(report["warnings"][0].as_str().unwrap().contains("of the 64 threads"), "{report}");
    }
    let refusal = shell.exits(3, "ulimit -v 200000; haversack solve dense.txt --algorithm table").1;
    assert!(refusal.contains("what ulimit -v leaves"), "{refusal}");
}

#[test]
fn what_no_lease_covers_ends_the_command_and_does_not_abort_it() {
    let shell = Shell::new();
    // The CSV parser holds a record of the selection whole.
    shell.write("s.csv", format!("index\n{}", ",".repeat(1 << 19).repeat(6)));
    assert!(within(&shell, 24, 3, "check small.txt s.csv").contains("more memory than the limit"));
}

#[test]
fn what_fits_the_limit_is_not_refused() {
    let shell = Shell::new();
    shell.out("haversack generate even-odd -n 60 --seed 119 --range 1000000 -o odd.txt");
    let unverified = within(&shell, 100, 0, "solve odd.txt --algorithm table --verify");
    assert!(unverified.is_empty() || unverified.contains("not verified"), "{unverified}");
    // Long enough to look for a GPU, whose driver there is no room for.
    shell.out("haversack generate uncorrelated -n 20000 -c 1500000 -o long.txt");
    within(&shell, 40, 0, "solve long.txt --algorithm hirschberg");
    assert!(within(&shell, 40, 3, "solve small.txt --backend gpu").contains("driver"));
    let starved = shell.exits(3, "ulimit -d 32000; haversack solve small.txt --backend gpu").1;
    assert!(starved.contains("ulimit -d"), "{starved}");
    shell.write("many.jsonl", "{\"capacity\": 9, \"items\": [[1, 5], [8, 8]]}\n".repeat(20_000));
    within(&shell, 56, 0, "solve many.jsonl --instance 7");
}
