//! What the command says of a table's doubts, and in which words.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::Shell;

#[test]
fn every_command_warns_of_what_it_did_not_use_and_strict_refuses() {
    let shell = Shell::new();
    shell.write("kit.csv", "item,weight,value,pieces\nrope,4,9,1\nflask,3,7,3\nlamp,5,8,2\n");
    shell.write("s", "rope");
    for command in ["solve kit.csv", "sweep kit.csv", "plan kit.csv", "check kit.csv s"] {
        let line = format!("haversack {command} -c 15");
        assert!(shell.exits(0, &line).1.starts_with("warning: not used: \"pieces\""));
        let report = shell.json(&format!("{line} --json"));
        assert!(
            report["ignored"] == json!(["pieces"]) && report["warnings"][0].is_string(),
            "{report}"
        );
        assert_eq!(shell.exits(2, &format!("{line} --strict")).0, "");
        for flags in [
            "--quantity-column pieces",
            "--ignore pieces",
            "--value-column value --weight-column 2",
        ] {
            assert_eq!(shell.exits(0, &format!("{line} --strict {flags}")).1, "");
        }
    }
    assert_eq!(
        shell.json("haversack solve kit.csv -c 15 --quantity-column pieces --json")["value"],
        31
    );
    shell.exits(
        2,
        "haversack solve small.txt -c 2kg -o out.csv; s=$?; test ! -e out.csv && exit $s",
    );
}

#[test]
fn the_suggested_command_works() {
    let shell = Shell::new();
    shell.write(
        "my team.csv",
        "Player,Yearly pay,Points\nAl 1,3000,10\nBo 2,3400,18\nCy 3,3800,26\n",
    );
    for typed in ["", "--value-column=Points"] {
        let error =
            shell.exits(2, &format!("haversack solve 'my team.csv' -c 7000 --json {typed}")).1;
        assert_eq!(shell.json(error.split('`').nth(1).unwrap())["value"], 36, "{error}");
    }
    shell.write("marks.csv", "value;weight\n1,234;2\n");
    assert!(shell.exits(2, "haversack solve marks.csv -c 9").1.contains("--decimal comma"));
    shell.write("wide.txt", Vec::from_iter("1 9\n5 4".encode_utf16().flat_map(u16::to_le_bytes)));
    assert!(shell.exits(2, "haversack solve wide.txt").1.contains("--encoding utf-16le"));
    assert_eq!(shell.json("haversack solve wide.txt --encoding utf-16le --json")["value"], 5);
}

#[test]
fn answers_are_in_the_tables_unit() {
    let shell = Shell::new();
    shell.write("films.csv", "name,Size (MB)\na,700\nb,4500\nc,2000\n");
    assert!(
        shell.out("haversack solve films.csv -c 4.7GB").contains("at most 4700 MB  total 4500")
    );
    let report = shell.json("haversack sweep films.csv --budgets 1GB,50% --json");
    assert_eq!(
        report["points"],
        json!([{"budget": 1000, "value": 700}, {"budget": 3600, "value": 2700}])
    );
    assert_eq!(report["weight_unit"], "MB");
    assert!(shell.exits(2, "haversack solve films.csv -c 5kg").1.contains("cannot be converted"));
}

/// A table with `/` between its lines, the flags, and its value or a part of its refusal.
#[rustfmt::skip]
const TABLES: &[(&str, &str, Result<u64, &str>)] = &[
    // Limits that the file states.
    ("job,gain,Q1,Q2/a,70,30,45/b,60,40,45/Budget,,90,50", "--value-column gain --weight-column Q1", Ok(70)),
    ("job,gain,Q1,Q2/a,70,30,45/b,60,40,45/Budget,,90,50", "--maximize gain --at-most Q2=90", Ok(130)),
    ("id,job,gain,Q1,Q2/1,a,70,30,45/2,b,60,40,45/,Limit,,60,90", "--maximize gain", Ok(70)),
    ("name,value,days,cost/a,70,3,45/b,60,4,45/Available,,60,50", "", Ok(70)),
    ("Capacity,30/Max litres,8/name,value,weight,litres/a,70,3,5/b,60,4,5", "", Ok(70)),
    ("name,value,weight,litres/a,70,3,5/b,60,4,5//Max weight,30/Litres available,8", "", Ok(70)),
    ("Max items,1/name,value,weight/a,70,3/b,60,4", "-c 9", Ok(70)),
    ("Crew limit,8/name,value,weight,staff/a,70,3,5/b,60,4,5", "-c 9", Err("--at-most 'staff=8'")),
    ("Crew limit,8/name,value,weight,staff/a,70,3,5/b,60,4,5", "-c 9 --at-most staff=8", Ok(70)),
    ("Budget,7/name,value,cost/a,70,4/b,60,4", "--at-least cost=1", Ok(70)),
    ("food,price,iron/a,3,10/b,4,25/c,9,50/Minimum,,30/Maximum,,55", "--minimize price", Ok(7)),
    ("name,value,cost/a,9,5/b,7,4/c,6,4/Max items,2", "-c 99", Ok(16)),
    ("name,value,cost/a,9,5/b,7,4/c,6,4/Funds available,9,", "", Ok(16)),
    ("name,value,cost/a,9,5/b,7,4/c,6,4/Crew limit,2", "-c 99", Err("not clear which column")),
    ("name,value,cost/a,9,5/b,7,4/c,6,4/Target,20", "-c 99", Err("only a label and a number")),
    ("name,value,cost,days/a,9,5,3/b,7,4,3/Capital available,,20,5", "", Ok(9)),
    ("name,value,cost,days/a,9,5,3/b,7,4,3/Not to exceed,,20,5", "", Err("--at-most 'cost=20'")),
    ("name,value,cost,days/a,9,5,3/b,7,4,3//,,cost,days/,Budget,20,5", "", Ok(9)),
    ("name,value,cost,,Budget,20/a,9,5,,Max items,1/b,7,4,,,", "", Ok(9)),
    // Rows that may be no items.
    ("team,name,value,cost/p,a,60,40/p,b,50,35/p,,110,75/q,c,45,30/q,,45,30/,,155,105", "-c 999", Ok(155)),
    ("name,value,cost/a,60,40/b,50,30/c,22,14/Moyenne,44,28", "-c 999", Err("the mean of the rows")),
    ("name,value,cost/a,60,40/b,50,30/Total with tax,132,84", "-c 90", Err("labelled as a total")),
    ("name,value,cost/a,60,40/b,50,30/Total,110,70/Tax,22,14/Total with tax,132,84", "-c 90", Err("between two totals")),
    ("name,value,weight/,,kg/a,9,5/b,7,4", "-c 5000g", Ok(9)),
    ("name,value,cost/a,9,5/b,7,4/Kitchen total,17,9/c,3,9", "-c 9", Err("--totals skip")),
    ("name,value,cost/a,9,5/b,7,4/Kitchen total,17,9/c,3,9", "-c 8", Ok(9)),
    ("name,value,cost/a,9,5/b,7,4/Kitchen total,17,9/c,3,9", "-c 20%", Err("a share of the total")),
    ("name,value,cost/a,9,5/b,7,4/c,2,3/Max,9,5/Min,2,3", "-c 10", Err("--totals skip")),
    ("name,value,cost/a,9,5/b,7,4/c,2,3/Max,9,5/Min,2,3", "-c 10 --totals skip", Ok(16)),
    ("bill,amount/p,100/q,50/r,150/s,35", "--maximize amount --at-most amount=185", Ok(185)),
    ("name,value,cost/a,9,5/b,7,4//Discount rate,8%", "-c 9", Ok(16)),
    ("name,value,cost/a,9,5/b,7,4/Note: last year's prices", "-c 9", Ok(16)),
    // Columns and cells.
    ("name,value,Crew size,Outlay/a,9,5,70/b,7,4,60", "-c 100", Err("--weight-column Outlay")),
    (",name,Item Value,weight,notes/0,a,9,5,old/1,b,7,4,", "-c 9", Ok(16)),
    ("Costs in thousands/name,value,cost/a,9,50/b,7,40", "-c 50k", Ok(9)),
    ("name,value,weight/loan,-1,-5/a,9,12", "-c 7", Ok(8)),
    ("name,value,weight,unit/a,9,2,kg/b,7,400,g", "-c 2.5kg", Ok(16)),
    ("name,value,load/a,9,60%/b,7,50%/c,1,40%", "--at-most load=100%", Ok(10)),
    ("name,value,takes/a,9,1:30/b,7,0:45/c,1,0:30", "--at-most takes=2h", Ok(10)),
    ("name,value,team/a,9,Zo\u{eb}/b,7,zoe\u{308}", "--per team=1", Ok(9)),
    ("name,value,team/a,9,x/b,7,/c,5,y/d,8,", "--per team=1", Err("--blanks zero")),
    ("name,value,kind/a,9,x/b,7,y/c,12,x;y", "--per kind=0..1", Err("--tags kind")),
    ("name,value,kind/a,9,x/b,7,y/c,12,x;y", "--per kind=0..1 --tags kind", Ok(16)),
    ("name,value,kind/a,9,x/b,7,y/c,12,x;y", "--per kind=0..1 --tags none", Ok(28)),
    ("name,value,count/a,9,2/b,7,1", "--at-most count=2", Err("write 3 for the column")),
    // Other shapes of file.
    (r#"{"red": [{"value": 9}, {"value": 7}], "blue": [{"value": 1}]}"#, "--per group=1", Ok(10)),
    (r#"{"a": 9, "b": 7, "c": 5}"#, "-c 13", Ok(12)),
    (r#"{"capacity": 5, "items": {"a": {"value": 9, "size": 4}, "b": [7, 2]}}"#, "", Ok(9)),
    (" 1,200,000: first one/   900,000: second one", "-c 1m", Ok(900_000)),
];

#[test]
fn a_table_is_read_as_a_person_would_or_is_refused() {
    let shell = Shell::new();
    for (table, flags, expected) in TABLES {
        shell.write("t", table.replace('/', "\n"));
        for top in ["", "--top 1"] {
            let line = format!("haversack solve t --json {flags} {top} # {table}");
            let (out, errors) = shell.exits(if expected.is_ok() { 0 } else { 2 }, &line);
            match expected {
                Ok(value) => assert!(
                    out.contains(&format!("\"value\":{value},")) && errors.is_empty(),
                    "{line}\n{out}{errors}"
                ),
                Err(cause) => assert!(errors.contains(cause) && out.is_empty(), "{line}\n{errors}"),
            }
        }
    }
}

#[test]
fn plain_and_ranked_solves_agree() {
    let shell = Shell::new();
    for seed in 0..60 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut cell = |least: i32| match random.random_range(0..12) {
            0 if least < 0 => String::new(),
            1 => format!("{}.5", random.random_range(0..40)),
            _ => random.random_range(least.min(-1)..40).to_string(),
        };
        let rows = (0..seed % 9 + 1).map(|row| format!("part {row},{},{}\n", cell(0), cell(-3)));
        let rows = String::from_iter(rows);
        shell.write("t.csv", format!("name,value,weight\n{rows}Budget,,{}\n", seed * 2));
        let [plain, first, best] = ["", "--top 1", "--top 2"].map(|top| {
            shell.json(&format!("haversack solve t.csv --json --totals keep {top} | head -n 1"))
        });
        for key in ["value", "weight", "capacity", "selected", "rules", "read_as", "status"] {
            assert_eq!(plain[key], first[key], "{key} of {rows}");
        }
        assert_eq!(plain["value"], best["value"], "{rows}");
    }
}

#[test]
fn the_summary_gives_the_plan_and_no_more() {
    let shell = Shell::new();
    let long = "x".repeat(70);
    shell.write("t.csv", "date,ref,size\n2026-01-02,71,5\n2026-01-03,72,0\n2026-02-01,73,9\n");
    let summary = shell.out("haversack solve t.csv -c 6");
    assert!(summary.ends_with("2 items: 71, 72\n") && !summary.contains("Method"), "{summary}");
    for flags in ["--verbose", "--algorithm auto", "--backend cpu"] {
        assert!(shell.out(&format!("haversack solve t.csv -c 6 {flags}")).contains("\nCost"));
    }
    shell.write("t.csv", format!("name,value,cost\n{long}a,1,30\n{long}b,1,45\n"));
    assert!(shell.out("haversack solve t.csv -c 99").contains(&format!("{long}a, {long}b")));
    let tight = shell.exits(4, "haversack solve t.csv -c 20 --at-least count=2").0;
    let short = shell.exits(4, "haversack solve t.csv -c 40 --at-least count=2").0;
    assert!(
        [tight, short].iter().all(|it| it.contains("smallest limit on cost that would do is 75"))
    );
}

#[test]
fn a_sweep_gives_every_step_on_request() {
    let steps = Shell::new().out("haversack sweep small.txt --points all --csv -c 45");
    assert_eq!(steps, "budget,value\n0,0\n10,60\n20,100\n30,160\n40,180\n");
}
