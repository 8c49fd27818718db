//! Rules as flags and in files, and what the command says of them.

use serde_json::{Value, json};

use crate::Shell;

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_worked_examples_print_what_the_page_shows() {
    let (shell, page) = (Shell::new(), include_str!("../../docs/rules.md"));
    shell.out("ln -s $EXAMPLES examples");
    let blocks =
        |kind: &'static str| page.split(kind).skip(1).map(|rest| rest.split("```").next().unwrap());
    assert_eq!(blocks("```console\n$ ").count(), 8);
    for (command, shown) in blocks("```console\n$ ").map(|block| block.split_once('\n').unwrap()) {
        let printed = shell
            .exits(if shown.contains("infeasible") { 4 } else { 0 }, &format!("{command} --strict"))
            .0;
        assert!(shown.len() > 99 && printed.contains(shown), "{printed}");
    }
    shell.write("rules.json", blocks("```json\n").next().unwrap());
    assert_eq!(shell.json("haversack solve rules.json --strict --json")["names"], json!(["b"]));
    assert_eq!(
        shell.exits(4, "haversack solve rules.json --at-most cost=2").0.matches("Conflict").count(),
        2
    );
}

#[test]
fn the_json_keeps_its_fields_and_adds_totals_and_a_bound() {
    let shell = Shell::new();
    let report = shell.json("haversack solve small.txt --forbid 2 --json");
    let expected = json!({"value": 160, "weight": 30, "capacity": 50, "selected": [0, 1], "optimal": true, "upper_bound": 160,
        "bound": 160, "status": "optimal", "totals": {"value": 160, "weight": 30, "count": 2}});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&report[key], value, "{key}"));
    assert_eq!(report["rules"][0], json!({"rule": "weight at most 50", "total": 30, "slack": 20}));
    let least =
        shell.json("haversack solve small.txt --minimize weight --at-least value=170 --json");
    assert!(least["bound"] == 40 && least.get("upper_bound").is_none());

    let listed = lines(&shell.out("haversack solve small.txt --top 9 --json"));
    assert_eq!(
        Vec::from_iter(listed.iter().map(|line| &line["value"])),
        [220, 180, 160, 120, 100, 60, 0]
    );
    assert!(
        listed[6]["no_more"] == true && listed[5]["no_more"] == false && listed[6]["rank"] == 7
    );
}

#[test]
fn the_files_capacity_stays_unless_its_column_is_bounded_from_above() {
    let shell = Shell::new();
    for (flags, value) in [
        ("--at-most count=3", 220),
        ("--at-most weight=60", 280),
        ("--at-most count=3 -c 50%", 160),
        ("--exactly weight=40", 180),
        ("--at-least weight=10", 220),
    ] {
        assert_eq!(
            shell.json(&format!("haversack solve small.txt --json --strict {flags}"))["value"],
            value,
            "{flags}"
        );
    }
    shell.write("capex.csv", "Budget,9\nvalue,capex,staff\n5,8,1\n4,7,1\n");
    assert_eq!(
        shell.json("haversack solve capex.csv --at-most staff=2 --strict --json")["value"],
        5
    );
}

#[test]
fn a_bound_in_another_unit_admits_exactly_the_same_totals() {
    let shell = Shell::new();
    shell.write("d.csv", "value,Size (GiB)\n1,1\n2,-1\n");
    for (flag, code) in [
        ("at-least size=1073741824B", 0),
        ("at-least size=1073741825B", 4),
        ("exactly size=1073741825B", 4),
        ("at-most size=-1073741824B", 0),
        ("at-most size=-1073741825B", 4),
        ("at-most size=5kg", 2),
    ] {
        shell.exits(code, &format!("haversack solve d.csv --{flag}"));
    }
}

#[test]
fn several_limits_are_read_from_the_research_layouts() {
    let shell = Shell::new();
    shell.write(
        "or.json",
        r#"{"values": [60, 50, 40], "weights": [[4, 3, 6], [9, 8, 1]], "capacities": [10, 10]}"#,
    );
    shell.write("or.txt", "2\n3 2 0\n60 50\n40\n4 3 6 9 8 1\n10 10\n1 1 0 7 2 2\n");
    assert_eq!(shell.json("haversack solve or.json --strict --json")["value"], 100);
    assert_eq!(shell.json("haversack solve or.json --at-most 'weight 2=17' --json")["value"], 110);
    let both = lines(&shell.out("haversack solve or.txt --strict --json"));
    assert!(both[0]["value"] == 100 && both[1]["value"] == 7);
    assert!(
        shell
            .exits(2, "head -n 5 or.txt | haversack solve - --format orlib")
            .1
            .contains("a capacity")
    );
}

#[test]
fn what_solve_writes_check_reads() {
    let shell = Shell::new();
    let rules = "$EXAMPLES/layers.csv --minimize loss --at-most bytes=4GiB --per layer=1";
    for file in ["best.csv", "best.json"] {
        shell.out(&format!("haversack solve {rules} -o {file}"));
        assert!(
            shell.out(&format!("haversack check {rules} {file}")).contains("valid and optimal")
        );
    }
    let worse = shell.json(&format!("echo 0 3 6 9 | haversack check {rules} - --json"));
    assert!(
        worse["valid"] == true
            && worse["optimal"] == false
            && worse["shortfall"].as_f64() > Some(2.0)
    );
    assert!(
        shell
            .exits(1, &format!("echo 0 1 | haversack check {rules} -"))
            .1
            .contains("breaks: 1 per layer")
    );
    shell.out(&format!("haversack solve {rules} --top 2 -o two.csv"));
    assert!(
        shell
            .exits(2, &format!("haversack check {rules} two.csv"))
            .1
            .contains("several selections")
    );
    shell.exits(4, &format!("haversack solve {rules} --exactly count=1 -o none.csv; s=$?; test ! -e none.csv && exit $s"));
}

#[test]
fn what_cannot_be_done_is_refused_with_the_reason() {
    let shell = Shell::new();
    shell.write("t.csv", "name,team,value,must\na,x,1,maybe\na,y,2,\n");
    shell.write("r.json", r#"{"values": [1], "weights": [1], "at_most": {"count": 1}}"#);
    for (arguments, reason) in [
        ("sweep small.txt --at-most count=1", "with --over"),
        ("sweep r.json", "sweep with --over"),
        ("sweep small.txt --over 'weight per value'", "not one in each group"),
        ("solve small.txt --at-most count=1 --algorithm table", "works on one limit"),
        ("solve small.txt --needs 0=1 --algorithm hirschberg", "no links"),
        ("solve small.txt --differ 2", "--top"),
        ("solve small.txt --at-most weight=1..2", "--exactly"),
        ("solve small.txt --exactly weight=9..2", "lower end first"),
        ("solve small.txt --bins weight=1,050", "one bin or two"),
        ("solve small.txt --bins weight=0x5", "not a list"),
        ("solve small.txt --excludes 1=1", "itself"),
        ("solve small.txt --why 7", "not an index"),
        ("solve t.csv --needs a=a", "2 items are called"),
        ("solve t.csv --needs-column team", "no item is called \"x\""),
        ("solve t.csv --slots team=x,x/z", "no group \"z\""),
        ("solve small.txt --top 2 --algorithm greedy", "cannot rank"),
        ("solve small.txt --at-most weight", "such as cost=100"),
        ("solve small.txt --maximize count --value-column 1", "another objective"),
        ("solve t.csv --per team=two", "such as 1, 0..2"),
        ("solve t.csv --per team:z=1", "no group \"z\""),
        ("solve t.csv --require a", "2 items are called"),
        ("solve t.csv --forbid b", "no item is called"),
        ("solve t.csv --require-column must", "neither yes nor no"),
        ("solve t.csv --at-most team=1", "expected a number"),
    ] {
        assert!(
            shell.exits(2, &format!("haversack {arguments}")).1.contains(reason),
            "{arguments}"
        );
    }
    let hurried = shell
        .exits(
            1,
            "haversack solve small.txt --exactly weight=50 --exactly count=2 --time-limit 0 --json",
        )
        .0;
    assert!(
        lines(&hurried)[0]["status"] == "unknown"
            && lines(&hurried)[0]["bound"].as_u64() >= Some(220)
    );
}

#[test]
fn a_dash_among_groups_and_a_comma_among_bins_are_settled_by_the_user() {
    let shell = Shell::new();
    shell.write("t.csv", "name;value;size;team\na;5;3,1;-\nb;50;4,2;-\nc;40;1,5;x\n");
    let solve = "haversack solve t.csv --json --per team=0..1";
    assert!(shell.exits(2, solve).1.contains("may be a group or mean none"));
    assert_eq!(shell.json(&format!("{solve} --blanks zero"))["value"], 95);
    assert_eq!(shell.json(&format!("{solve} --tags none"))["value"], 90);
    let solve = "haversack solve t.csv --json --bins size=2x4";
    assert!(shell.exits(2, &format!("{solve},7")).1.contains("one bin or two"));
    assert_eq!(shell.json(&format!("{solve}.7"))["value"], 95);
}

#[test]
fn budgets_for_many_districts_are_proved_with_little_work() {
    let shell = Shell::new();
    // Each district's best is its two light items, which the relaxation does not see.
    let district = |at| format!("{},6,d{at}\n{},5,d{at}\n{},5,d{at}\n", 70 + at, 50 + at, 50 + at);
    shell.write(
        "t.csv",
        format!("value,cost,district\n{}", String::from_iter((0..40).map(district))),
    );
    let report =
        shell.json("haversack solve t.csv --json --at-most 'cost per district=10' --time-limit 60");
    assert_eq!((&report["value"], &report["status"]), (&5560.into(), &"optimal".into()));
    assert!(report["cells"].as_u64() < Some(1 << 20), "{report}");
}

#[test]
fn a_capacity_under_the_items_stays_a_rule() {
    let shell = Shell::new();
    for last in ["Budget,,5", "Capacity,,5", "Budget: 5", "Budget,5"] {
        shell.write("t.csv", format!("name,value,weight\na,10,2\nb,7,3\nc,4,1\n{last}\n"));
        for flags in ["--top 1", "--at-most count=3", "--forbid c"] {
            let report = shell.json(&format!("haversack solve t.csv --strict --json {flags}"));
            assert_eq!(report["value"], 17, "{last} {flags}");
        }
    }
}

#[test]
fn no_limit_is_dropped_or_misread_in_silence() {
    let shell = Shell::new();
    let items =
        r#""items": [{"cost": 4, "value": 5}, {"cost": 3, "value": 6}, {"cost": 2, "value": 1}]"#;
    for (name, keys) in [
        ("both", r#""capacity": 5, "at_most": {"cost": 9}"#),
        ("own", r#""at_most": {"cost": 5}"#),
        ("typo", r#""rules": {"at_mots": {"cost": 5}}"#),
        ("two", r#""maximize": "value", "minimize": "cost""#),
    ] {
        shell.write(&format!("{name}.json"), format!("{{{items}, {keys}}}"));
    }
    assert_eq!(shell.json("haversack solve both.json --strict --json")["value"], 7);
    assert_eq!(
        shell.json("haversack solve own.json --at-least cost=3 --strict --json")["value"],
        7
    );
    shell.write("t.csv", "name,value,weight,risk,g,fat\na,10,2,0.1,01,1\nb,7,3,0.3,1,\n");
    for (arguments, cause) in [
        ("typo.json", "\"at_mots\" is not a rule"),
        ("two.json", "a second objective"),
        ("t.csv --top 2", "states no capacity"),
        ("t.csv --weight-column weight --at-most count=1", "states no capacity"),
        ("t.csv --at-most risk=50%", "0.2 for the share"),
    ] {
        let errors = shell.exits(2, &format!("haversack solve {arguments}")).1;
        assert!(errors.contains(cause), "{arguments}: {errors}");
    }
}

#[test]
fn long_numbers_are_exact_or_refused() {
    let shell = Shell::new();
    let best = |table: &str, flags: &str| {
        shell.write("t.csv", table);
        shell.json(&format!("haversack solve t.csv --maximize o --totals keep --json {flags}"))
    };
    let close =
        "o,a\n1.00000000000000000001,1\n1.00000000000000000003,1\n1.00000000000000000002,1\n";
    assert_eq!(best(close, "--at-most a=1")["selected"], json!([1]));
    let many = "o,a,quantity\n7,1,10000000000\n2,1,10000000000\n";
    assert_eq!(best(many, "--exactly a=14096117602")["value"], 78_192_235_204u64);
    for table in
        ["1,1000000000000000000000000000000000001,20", "1,4611686018427387905,9223372036854775807"]
    {
        shell.write("t.csv", format!("o,a,quantity\n{table}\n"));
        for flags in ["--at-most a=3e37", "--at-most a=1e40 --at-least count=11", "--at-least a=1"]
        {
            let errors = shell.exits(2, &format!("haversack solve t.csv --maximize o {flags}")).1;
            assert!(errors.contains("36 digits"), "{table} {flags}: {errors}");
        }
    }
}

#[test]
fn links_are_read_as_people_type_them() {
    let shell = Shell::new();
    let rows = |a: &str, b: &str, c: &str| {
        format!(
            "ID,Name,Value,Cost,Needs\n7,\"Smith, J\",1,5,{a}\n8,Lab,2,5,{b}\n9,Study,50,5,{c}\n10,Fair,30,5,\n"
        )
    };
    for table in [
        rows("-", "none", "\"Smith, J; Lab\""),
        rows("", "\"smith,  j\"", " LAB ;"),
        rows("", "", "\"7, 8\""),
        rows("Study", "Study", "\"['Smith, J', 'Lab']\""),
    ] {
        shell.write("t.csv", &table);
        let value = |capacity| {
            shell.json(&format!(
                "haversack solve t.csv -c {capacity} --needs-column needs --strict --json"
            ))["value"]
                .clone()
        };
        assert_eq!(
            [value(10), value(15)].map(|it| it.as_u64() >= Some(50)),
            [false, true],
            "{table}"
        );
        assert_eq!(value(15), 53, "{table}");
    }
    let said = shell
        .exits(
            4,
            "haversack solve t.csv -c 99 --needs-column needs --require Lab --forbid 'Smith, J'",
        )
        .0;
    assert!(said.contains("Lab needs Study") && said.contains("Study needs Smith, J"), "{said}");
}

#[test]
fn a_json_file_states_the_same_rules_as_the_flags() {
    let shell = Shell::new();
    let items = r#""items": [{"name": "a", "value": 9, "size": 4, "role": "x/y", "kit": "k", "after": ["b"]},
        {"name": "b", "value": 1, "size": 3, "role": "y", "kit": "-", "after": []}, {"name": "c", "value": 7, "size": 5, "role": "x", "kit": "-", "after": []},
        {"name": "d", "value": 4, "size": 2, "role": "y", "kit": "k", "after": ["b", "c"]}]"#;
    shell.write("bare.json", format!("{{{items}}}"));
    for (keys, flags, value) in [
        (
            r#""slots": {"role": ["x", "y"]}, "needs_column": "after""#,
            "--slots role=x,y --needs-column after",
            10,
        ),
        (
            r#""bins": {"size": [5, 5]}, "excludes": {"a": ["c"]}"#,
            "--bins size=2x5 --excludes a=c",
            14,
        ),
        (
            r#""tags": "role", "at_most": {"size per role": 7}, "together": "kit""#,
            "--tags role --at-most 'size per role=7' --together kit",
            13,
        ),
        (
            r#""exactly": {"size": [6, 7]}, "needs": [["c", "b"]]"#,
            "--exactly size=6..7 --needs c=b",
            13,
        ),
    ] {
        shell.write("ruled.json", format!("{{{keys}, {items}}}"));
        let [own, flagged] = ["ruled.json".into(), format!("bare.json {flags}")]
            .map(|it: String| shell.json(&format!("haversack solve {it} --json")));
        assert_eq!((&own["value"], &own["names"]), (&json!(value), &flagged["names"]), "{keys}");
    }
}

#[test]
fn the_annotated_table_gives_places_and_losses_and_check_holds_an_edit_to_them() {
    let shell = Shell::new();
    shell.write("t.csv", "name,value,size\na,9,6\nb,5,4\nc,4,3\nd,1,9\n");
    let report =
        shell.json("haversack solve t.csv --bins size=6,7 --why all --annotate plan.csv --json");
    assert_eq!(
        report["bins"][1],
        json!({"bin": 2, "size": 7, "load": 7, "selected": [1, 2], "names": ["b", "c"]})
    );
    assert_eq!(
        (&report["why"][0]["loss"], &report["why"][3]["status"]),
        (&json!(9), &json!("infeasible"))
    );
    let plan = shell.out("cat plan.csv");
    assert!(
        plan.starts_with("name,value,size,chosen,bin,bin load,loss if reversed\na,9,6,1,1,6,9\n"),
        "{plan}"
    );
    assert!(
        shell.out("haversack check t.csv plan.csv --bins size=6,7").contains("valid and optimal")
    );
    shell.write("plan.csv", plan.replace("c,4,3,1,2", "c,4,3,1,1"));
    assert!(
        shell
            .exits(1, "haversack check t.csv plan.csv --bins size=6,7")
            .0
            .contains("bin 1 holds 9, of 6")
    );
}

#[test]
fn a_sweep_moves_the_side_that_the_rules_bound() {
    let shell = Shell::new();
    let sweep = |flags: &str| shell.out(&format!("haversack sweep small.txt {flags} --csv"));
    assert_eq!(sweep("--over count --points all"), "budget,value\n0,0\n1,120\n2,220\n");
    assert_eq!(
        sweep("--over value --minimize weight --at-least value=1 --budgets 61,200,999"),
        "budget,value\n61,20\n200,50\n999,\n"
    );
    let plan =
        shell.json("haversack plan small.txt --at-most count=1 --algorithm hirschberg --json");
    assert_eq!(
        (&plan["method"], &plan["ceiling"]),
        (&json!("dense rows under rules"), &json!(false))
    );
}

#[test]
fn what_is_not_used_draws_the_advice_that_fits_it() {
    let shell = Shell::new();
    shell.write("ids.csv", "ID,Name,Value,Weight,Depends on\n1,a,5,2,\n2,b,6,3,1\n3,c,4,1,2\n");
    assert!(shell.exits(0, "haversack solve ids.csv -c 4").1.contains("--needs-column"));
    let by_id =
        "haversack solve ids.csv -c 4 --json --needs-column 'Depends on' --name-column Name";
    assert_eq!(shell.json(by_id)["value"], 5);
    shell.write("lists.json", r#"[{"name": "a", "value": 5, "size": 4, "after": ["b"]}, {"name": "b", "value": 1, "size": 4}]"#);
    assert!(
        shell.exits(2, "haversack solve lists.json -c 7 --strict").1.contains("--needs-column")
    );
    shell.write("top.json", r#"{"items": [{"value": 1, "weight": 1}], "capacity": 1, "top": 2}"#);
    assert!(shell.exits(2, "haversack solve top.json --strict").1.contains("\"top\""));
    let listed = shell.out("haversack solve small.txt --top 9 --differ 2");
    assert!(listed.contains("keep the rules and differ enough"), "{listed}");
}
