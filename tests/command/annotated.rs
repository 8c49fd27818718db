//! The user's own table, given back with the plan in it and judged again.

use calamine::{Data, Reader, Xlsx};

use crate::Shell;

const TABLE: &str = "Trip plan\n\nname,code,value,cost,note\n=1+1,007,9,$5,\"two\nlines\"\nstove,12,7,$4,@home\n\
                     lamp,13,2.5,$3,\nTotal,,18.5,$12,\nBudget,,,$9,\n";

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("t.csv", TABLE);
    shell
}

#[test]
fn every_row_and_column_comes_back() {
    assert_eq!(
        shell().out("haversack solve t.csv --top 2 --annotate -"),
        "Trip plan,,,,,,\n,,,,,,\nname,code,value,cost,note,chosen 1,chosen 2\n'=1+1,007,9,$5,\"two\nlines\",1,1\n\
         stove,12,7,$4,'@home,1,0\nlamp,13,2.5,$3,,0,1\nTotal,,18.5,$12,,,\nBudget,,,$9,,,\n"
    );
    let layout = shell().out("haversack solve small.txt --annotate -");
    assert_eq!(layout, "value,weight,chosen\n60,10,0\n100,20,1\n120,30,1\n");
}

#[test]
fn a_workbook_keeps_numbers_and_text_apart_and_lists_the_rules() {
    let shell = shell();
    shell.out("haversack solve t.csv --annotate plan.xlsx");
    let mut book: Xlsx<_> = calamine::open_workbook(shell.0.path().join("plan.xlsx")).unwrap();
    let mut row = |sheet, at| book.worksheet_range(sheet).unwrap().rows().nth(at).unwrap().to_vec();
    let (text, number) = (|text: &str| Data::String(text.into()), Data::Float);
    let first =
        [text("=1+1"), text("007"), number(9.0), number(5.0), text("two\nlines"), number(1.0)];
    assert_eq!(row("Table", 3), first);
    assert_eq!(row("Rules", 1)[..2], [text("the most value"), number(16.0)]);
    assert_eq!(row("Rules", 4)[..3], [text("cost at most 9 $"), number(9.0), number(0.0)]);
    assert_eq!(shell.json("haversack check t.csv plan.xlsx --json")["optimal"], true);
    assert_eq!(shell.json("haversack check plan.xlsx plan.xlsx --json --strict")["value"], 16);
}

#[test]
fn an_edited_plan_is_judged_whatever_its_order() {
    let shell = shell();
    let judge = |code, rows: &str| {
        shell.write("plan.csv", format!("name,code,value,cost,note,chosen\n{rows}"));
        let (out, errors) = shell.exits(code, "haversack check t.csv plan.csv");
        out + &errors
    };
    assert!(judge(0, "lamp,13,2.50,3,,x\n'=1+1,7,9,5,,1\n").contains("4.5 from the optimum"));
    assert!(judge(1, "lamp,13,2.5,3,,1\nstove,12,7,4,,1\n=1+1,7,9,5,,yes\n").contains("by 3"));
    assert!(
        judge(2, "lamp,13,20,3,,1\n").contains("plan.csv:2: this row is chosen, but is no item")
    );
    assert!(judge(2, "lamp,13,2.5,3,,some\n").contains("expected the copies"));
}

#[test]
fn the_input_is_safe_and_an_older_file_is_not_taken_for_the_answer() {
    let shell = shell();
    assert!(
        shell.exits(2, "haversack solve t.csv --annotate ./t.csv").1.contains("it is the input")
    );
    assert!(
        shell.exits(2, "haversack solve - --annotate t.csv < t.csv").1.contains("it is the input")
    );
    assert!(shell.exits(2, "haversack solve t.csv --annotate t.pdf").1.contains(".xlsx"));
    shell.write("old.csv", "old");
    let errors = shell.exits(4, "haversack solve t.csv --at-least count=3 --annotate old.csv").1;
    assert!(errors.contains("wrote nothing to old.csv"), "{errors}");
    assert_eq!(shell.out("cat old.csv t.csv"), format!("old{TABLE}"));
}
