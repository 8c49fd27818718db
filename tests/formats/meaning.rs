//! All that a table holds is used, or is accounted for.

use haversack::formats::{Blanks, Format, Reader, Sections, Totals};

use crate::{contents, read, read_with, refusal};

fn columns(value: &str, weight: &str) -> Reader {
    Reader::new().value_column(value).weight_column(weight)
}

/// The items, and that the warnings hold each of `expected`, or that there are none.
#[track_caller]
fn check(reader: &Reader, text: &str, items: &str, expected: &[&str]) {
    let instance = read_with(reader, text).remove(0);
    let warnings = instance.warnings().join("\n");
    assert_eq!(contents(&instance), items, "{text:?}: {warnings}");
    assert_eq!(warnings.is_empty(), expected.is_empty(), "{text:?}: {warnings}");
    assert!(expected.iter().all(|part| warnings.contains(part)), "{text:?}: {warnings}");
}

/// That the reader refuses the text, in words that hold each of `expected`.
#[track_caller]
fn refuses(reader: &Reader, text: &str, expected: &[&str]) {
    let problem = reader.read_from("f", text.as_bytes()).and_then(|all| all[0].problem(None));
    let message = problem.map(|problem| problem.len()).unwrap_err().to_string();
    assert!(expected.iter().all(|part| message.contains(part)), "{text:?}: {message}");
}

#[test]
fn only_what_looks_like_a_rule_draws_a_warning() {
    let text = "Budget,9\nRate,3\nid,name,Item Value,weight,crew,notes,\n7,a,5,4,2,soon,late\n";
    assert_eq!(read(text).ignored(), ["id", "crew", "notes", "column 7", "Rate"]);
    check(&Reader::new(), text, "5/4 @9", &["\"crew\", which holds amounts"]);
    check(&Reader::new().ignore("Crew"), text, "5/4 @9", &[]);
    check(&columns("Item Value", "weight"), text, "5/4 @9", &[]);
    refuses(&Reader::new().ignore("crow"), text, &["no \"crow\" to ignore"]);
    check(&Reader::new(), "name,value,cost,must\na,1,2,\nb,3,4,x\n", "1/2 3/4", &["yes-or-no"]);
    check(
        &Reader::new(),
        "name,value,cost,after\na,1,2,\nb,3,4,a\n",
        "1/2 3/4",
        &["names of other"],
    );
    check(&Reader::new(), "value,cost,budget\n1,2,30\n3,4,50\n", "1/2 3/4", &["\"budget\""]);

    let json = r#"{"capacity": 9, "seed": 3, "rule": "x", "items": [{"value": 5, "weight": 4}, {"value": 1, "weight": 1, "litres": 2}]}"#;
    assert_eq!(read(json).ignored(), ["litres", "seed", "rule"]);
    assert_eq!(
        read(r#"{"values": [5], "weights": [4], "sizes_x": [1, 2], "risk": [1]}"#).ignored(),
        ["risk", "sizes_x"]
    );
}

#[test]
fn a_guessed_role_that_has_a_rival_is_refused() {
    let guessed = ["\"Team size\"", "could also be \"Capex\"", ".weight_column(\"Capex\")"];
    refuses(&Reader::new(), "Value,Capex,Team size\n9,500,3\n", &guessed);
    check(&Reader::new(), "Value,Team size\n9,3\n", "9/3", &[]);
    refuses(
        &Reader::new(),
        "value,weight,Qty sold\n9,5,3\n",
        &["Qty sold", ".quantity_column(\"none\")"],
    );
    check(&Reader::new(), "Value EUR,weight_kg,Max qty\n9,5,2\n", "9/5", &[]);

    let invoices = "Invoice,Qty,Amount\nA,3,100\n";
    refuses(&columns("Amount", "Amount"), invoices, &["\"Qty\" may or may not"]);
    for (column, has_quantities) in [("none", false), ("2", true)] {
        let instance =
            read_with(&columns("Amount", "Amount").quantity_column(column), invoices).remove(0);
        assert!(instance.warnings().is_empty() && instance.has_quantities() == has_quantities);
    }
    let names = ["none", "note"].map(|column| {
        read_with(&Reader::new().name_column(column), "name,value,weight,note\na,1,1,b\n").remove(0)
    });
    assert_eq!(names.each_ref().map(|instance| instance.item_name(0)), [None, Some("b")]);
    assert_eq!(read("Code,Site,value,cost\nc1,Oslo,1,1\nc2,Riga,2,2\n").item_name(1), Some("Riga"));
}

#[test]
fn a_quantity_may_be_unlimited() {
    let instance = read("value,weight,qty\n5,3,inf\n9,5,Unlimited\n");
    assert_eq!(
        haversack::solve(&instance.problem(Some("14".parse().unwrap())).unwrap()).unwrap().value(),
        24.into()
    );
    assert!(
        instance
            .problem(Some("50%".parse().unwrap()))
            .unwrap_err()
            .to_string()
            .contains("unlimited")
    );
    assert!(refusal(&b"value,weight,qty\n1,0,inf\n"[..]).contains("unlimited and weighs nothing"));
}

#[test]
fn a_lone_column_of_numbers_is_both_value_and_weight() {
    for text in [
        "amount\n410\n75\n",
        "410\n75\n",
        "file,weight\na,410\nb,75\n",
        "410\ta b\n75\tc\n",
        r#"{"sizes": [410, 75]}"#,
    ] {
        check(&Reader::new(), text, "410/410 75/75", &[]);
    }
    check(&Reader::new(), "1,250.40\n3,100.10\n75.00\n", "1250.4/1250.4 3100.1/3100.1 75/75", &[]);
    check(&Reader::new(), "Betrag\n12,5\n7\n", "12.5/12.5 7/7", &[]);
    refuses(&Reader::new(), "2\n410\n75\n", &["could be the number of the other rows"]);
    check(&Reader::new(), "item,amount\na,4\nBudget,9\n", "4/4 @9", &[]);
}

#[test]
fn columns_can_be_chosen_in_every_layout() {
    let swapped = columns("2", "1");
    check(&swapped.clone().format(Format::Common), "2 9\n6 8\n5 3\n", "8/6 3/5 @9", &[]);
    check(&swapped, "2 9\n6 8\n5 3\n", "8/6 3/5 @9", &[]);
    check(&swapped.clone().format(Format::Csv), "2 9\n6 8\n5 3\n", "9/2 8/6 3/5", &[]);
    check(&swapped, "2\n9\n6 8\n5 3\n", "8/6 3/5 @9", &[]);
    check(&swapped, "[[6, 8], [5, 3]]", "8/6 3/5", &[]);
    check(&columns("3", "2"), "2\n0 6 8\n1 5 3\n9\n", "8/6 3/5 @9", &[]);
    check(&columns("weight", "value"), "x\nn 1\nc 9\n1,6,8,0\n---\n", "8/6 @9", &[]);
    for reader in
        [columns("1", "5"), Reader::new().quantity_column("3"), Reader::new().name_column("id")]
    {
        let error = reader.format(Format::Common).read_from("f", &b"1 9\n6 8\n"[..]).unwrap_err();
        assert!(error.to_string().contains("but not the"), "{error}");
    }
    check(&Reader::new(), "12 3\n30 5\n45 4\n50 9\n", "30/5 45/4 50/9 @12", &[]);
    refuses(&swapped, "12 2\n30 5\n45 4\n", &["Format::Common", "Format::Csv"]);
}

#[test]
fn every_row_is_an_item_or_is_mentioned() {
    let text =
        "My trip\n\nname,value,weight\na,5,4\n# later\nname,value,weight\nb,3,2\nTotal,8,6\n";
    let reading = read_with(&Reader::new().totals(Totals::Skip), text)[0].reading();
    for part in [
        "line 1 passed over",
        "header on line 3",
        "comments passed over on line 5",
        "again on line 6",
        "totals left out on line 8",
    ] {
        assert!(reading.contains(part), "{reading}");
    }
    let mistyped = columns("1", "1").read_from("f", &b"4.5Q\tbig\n30\ta\n15\tb\n"[..]).unwrap_err();
    assert!(mistyped.to_string().starts_with("f:1: expected a number"), "{mistyped}");
    assert!(refusal(&b"name,value,weight\n"[..]).contains("no rows of items"));
    assert!(
        refusal(&b"name,value,weight\na,1,1\nSouth\nb,2,2\n"[..])
            .contains("f:3: the cell in the column \"value\" is blank")
    );
    check(&Reader::new(), "| value | weight |\n|---|---|\n| 1 | 2 |\n", "1/2", &[]);
}

#[test]
fn a_table_ends_where_another_section_begins() {
    let pabulib =
        "META\nkey;value\nbudget;100\nPROJECTS\nid;cost;votes\n1;60;2\nVOTES\nvoter;vote\n1;1,2\n";
    check(&Reader::new().value_column("votes"), pabulib, "2/60 @100", &[]);
    check(&Reader::new(), "value,weight\n1,2\n\nyear,sales\n2024,7\n", "1/2", &[]);
    check(&Reader::new(), "value,weight\n1,2\n\nSource: a survey\n", "1/2", &[]);
    refuses(&Reader::new(), "name,value,weight\na,1,2\n\nMax crew,3\n", &["Max crew"]);
    let two = "name,value,weight\nNorth\na,1,2\n\nSouth\nb,3,4\n";
    refuses(
        &Reader::new(),
        "name,value,weight\na,1,2\n\nSouth\nb,3,4\n",
        &["f:4:", "Sections::All"],
    );
    check(&Reader::new().sections(Sections::All), two, "1/2 3/4", &[]);
    check(&Reader::new().sections(Sections::First), two, "1/2", &[]);
}

#[test]
fn a_blank_is_zero_but_in_the_objective() {
    check(&Reader::new(), "name,value,cost\na,1,\nb,2, $ - \nc,3,4\n", "1/0 2/0 3/4", &[]);
    let text = "name,value,cost\na,-,2\nb,3,4\n";
    refuses(&Reader::new(), text, &["f:2:", "Blanks::Zero", "Blanks::Skip"]);
    check(&Reader::new().blanks(Blanks::Zero), text, "0/2 3/4", &[]);
    check(&Reader::new().blanks(Blanks::Skip), text, "3/4", &[]);
}

#[test]
fn totals_are_found_wherever_they_stand() {
    let table = |label: &str| {
        format!("name,value,weight\na,5,4\nb,7,9\n{label},12,13\nc,1,2\nd,3,1\n{label},4,3\n")
    };
    for label in ["Subtotal north", "North total", "Summe", ""] {
        for reader in [Reader::new(), Reader::new().totals(Totals::Skip)] {
            let text =
                table(label).replace(",4,3", ",40,30").replace("1,2\nd,3,1", "10,21\nd,30,9");
            check(&reader, &text, "5/4 7/9 10/21 30/9", &[]);
        }
    }
    refuses(&Reader::new(), &table("North"), &["f:4: \"North\" is the sum of the rows above"]);
    refuses(&Reader::new(), "name,value,weight\nAll,9,7\na,5,4\nb,3,2\nc,1,1\n", &["f:2:"]);
    check(&Reader::new(), "name,value,weight\nUp,5,4\nTotal Recall,7,9\n", "5/4 7/9", &[]);
    check(&Reader::new(), "name,value,weight\nMax,5,4\nBo,7,9\nCap,1,2\n", "5/4 7/9 1/2", &[]);
    check(
        &Reader::new(),
        "name,value,weight\na,50,41\nb,70,93\nAverage,60,67\n",
        "50/41 70/93",
        &[],
    );
    check(&Reader::new(), "value,weight\n10,5\n20,10\n30,15\n1,1\n", "10/5 20/10 30/15 1/1", &[]);
    let du = "8.0K\t./a/b\n12K\t./a\n4.0K\t./c\n20K\t.\n";
    let sorted = "20K\t.\n12K\t./a/\n8.0K\t./a/b\n4.0K\t./c\n";
    for du in [du, sorted] {
        assert!(refusal(du.as_bytes()).contains("names a folder"));
        check(&Reader::new().totals(Totals::Skip), du, "8/8 4/4", &[]);
    }
    for (rows, line) in [
        ("a,50,41\nb,70,93\nNorth,120,134\nc,1,2", 4),
        ("North,120,134\na,50,41\nb,70,93\nc,1,2", 2),
        ("a,50,41\nb,70,93\nAverage,65,60", 4),
    ] {
        let text = format!("name,value,weight\n{rows}\n");
        refuses(&Reader::new(), &text, &[&format!("f:{line}:"), "may be no item"]);
        assert!(read_with(&Reader::new().totals(Totals::Keep), &text)[0].warnings().is_empty());
    }
}

#[test]
fn a_refusal_is_about_the_likeliest_format() {
    for (text, message) in [
        (
            "Player,Salary,Points\nAl 0,3000,10\nBo 1,3400,18\n",
            "found \"Player\", \"Salary\", \"Points\"",
        ),
        (
            "Budget;5000\nPlayer;Salary;Points\nAl;3000;10\nBo;3400;18\n",
            "`reader.value_column(\"Points\").weight_column(\"Salary\")`",
        ),
        (
            r#"{"profits": [1], "weights": [1], "capacities": [10, 8]}"#,
            "several knapsacks are not supported",
        ),
        (
            r#"{"values": [1], "weights": [[1], [2]], "capacities": [10, 8]}"#,
            "it states several limits or other rules",
        ),
        ("<html><table>", "HTML"),
        ("Dear all,\nsee you soon\n", "no column of numbers"),
    ] {
        assert!(refusal(text.as_bytes()).contains(message), "{}", refusal(text.as_bytes()));
    }
    check(
        &Reader::new(),
        r#"{"values": [12, 7], "weights": [[5, 3]], "capacities": [8]}"#,
        "12/5 7/3 @8",
        &[],
    );
}

#[test]
fn any_columns_can_be_read_without_roles() {
    let text = "layer,bits,loss,size\nq,4,-0.9,2 MB\nq,8,-0.1,1.5 GB\n\nnote,by\nx,y\n";
    let table = Reader::new().tables_from("f", text.as_bytes()).unwrap().remove(0);
    assert!(table.headings().eq(["layer", "bits", "loss", "size"]));
    let (columns, notes) = table.columns(&["loss", "1", "size"]).unwrap();
    assert_eq!((columns[0].number(1), columns[1].text(0)), ("-0.1".parse().ok(), Some("q")));
    assert_eq!((columns[2].number(0), columns[2].unit()), ("0.002".parse().ok(), Some("GB")));
    assert!(columns.iter().all(|column| column.len() == 2) && notes.concat().contains("line 5"));
    assert!(table.columns(&["gain"]).is_err());
}

#[test]
fn years_may_be_headings() {
    let text = "site,2024,2025\na,5,4\nb,7,9\n";
    check(&columns("2025", "2024"), text, "4/5 9/7", &[]);
    refuses(&columns("3", "2"), text, &["could be a header of years"]);
    assert!(refusal(text.as_bytes()).contains(".value_column(\"2025\").weight_column(\"2024\")"));
}

#[test]
fn nothing_round_the_table_is_lost_in_silence() {
    let plain = Reader::new();
    refuses(&plain, "Budget,10,20\nvalue,cost\n1,2\n", &["could be \"Budget\" (10"]);
    refuses(&plain, "Budget,9\nCapacity,5\ncost,value\n4,1\n", &["Budget", "Capacity"]);
    refuses(&plain, "Crew limit,9\nBudget,5\ncost,value\n4,1\n", &["not clear which column"]);
    check(&plain, "All in thousands\nBudget,5k\nvalue,cost\n1,2\n", "1/2 @5", &[]);
    check(&plain, "value,cost,,Budget,10\n1,2\n", "1/2 @10", &[]);
    check(&plain, "name,value,cost\na,1,2\nBudget,9,\nb,3,4\n", "1/2 3/4 @9", &[]);
    let mixed = "value,cost,currency\n1,2,USD\n3,4,JPY\n";
    refuses(&columns("value", "cost"), mixed, &["two currencies"]);
    assert!(read("Budget,9\nvalue,cost\n1,2\n").reading().contains("\"Budget\" from line 1"));
}

#[test]
fn a_hint_offers_only_what_could_be_meant() {
    check(&Reader::new(), "id,amount\n1,40\n2,55\n", "40/40 55/55", &[]);
    assert!(
        refusal(&b"task,points,takes\na,5,2 days\nb,3,1 day\n"[..]).contains("no value or weight")
    );
    assert!(refusal(&b"value,cost,cost\n1,2,3\n"[..]).contains("\"cost\" (column 3)"));
}

#[test]
fn a_heading_decides_what_a_letter_means() {
    check(&Reader::new(), "value,cost\n1,1.5B\n2,300M\n", "1/1500000000 2/300000000", &[]);
    check(&columns("1", "2"), "value,time\n1,2h\n2,30m\n", "1/120 2/30", &[]);
    assert_eq!(read("value,SizeMB\n1,2\n").weight_unit(), Some("MB"));
}
