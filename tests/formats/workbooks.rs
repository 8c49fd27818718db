//! A workbook means what a spreadsheet shows.

use haversack::formats::{Hidden, Reader, Rules, Totals};

use crate::workbook::{from_xml, sheet_data, workbook};
use crate::{contents, read, read_with, refusal};

fn sheet(rows: &[&[&str]]) -> Vec<u8> {
    workbook(&[("S", &[&[&["name", "value", "weight"][..]], rows].concat())])
}

#[test]
fn a_number_has_fifteen_digits_unless_it_is_whole() {
    let book = sheet(&[
        &["a", "1000000000000001", "=D9*1.1=>110000.00000000001"],
        &["b", "0.1234567890123456789", "1e-7"],
        &["c", "100000000000000400", "9007199254740996"],
    ]);
    assert_eq!(
        contents(&read(book)),
        "1000000000000001/110000 0.123456789012346/0.0000001 100000000000000400/9007199254740996"
    );
}

#[test]
fn formulas_that_were_never_calculated_are_not_taken_for_numbers() {
    assert!(refusal(&sheet(&[&["a", "1", "=2+3"]])[..]).contains("no saved result, in cell D2"));
    let quantity = workbook(&[("S", &[&["value", "weight", "qty"], &["1", "1", "=2+3"]])]);
    assert!(refusal(&quantity[..]).contains("the quantity is a formula"));
    let budget = read(workbook(&[("S", &[&["Budget", "=Z1"], &["value", "weight"], &["1", "1"]])]));
    assert!(budget.problem(None).unwrap_err().to_string().contains("cell C1"));
    let book = |second| sheet(&[&["a", "=Z1=>0", "1"], &["b", second, "2"]]);
    assert!(refusal(&book("=Z2=>0")[..]).contains("never calculated"));
    assert_eq!(contents(&read(book("=Z2=>7"))), "0/1 7/2");
}

#[test]
fn a_sum_of_its_own_column_is_a_total_and_any_other_sum_is_not() {
    let with = |formula| sheet(&[&["a", "5", "4"], &["North", "9", formula], &["b", "3", "2"]]);
    for total in
        ["=SUBTOTAL(9,D2:D2)=>8", "=SUM($D$2,D4)=>8", "=SUM(D4:D9)", "=SUBTOTAL(109,[weight])=>8"]
    {
        let instance = read(with(total));
        assert!(
            contents(&instance) == "5/4 3/2"
                && instance.reading().contains("totals left out on line 3"),
            "{total}"
        );
    }
    for item in [
        "=SUM(F3:H3)=>8",
        "=SUM(Parts!D2:D9)=>8",
        "=D3/SUM(D5:D9)=>8",
        "=SUM(3,5)=>8",
        "=SUM(Parts[weight])=>8",
        "=SUM(D20:D29)=>8",
        "=SUM(D2,F3)=>8",
    ] {
        assert_eq!(contents(&read(with(item))), "5/4 9/8 3/2", "{item}");
    }
    for doubtful in ["=D2+D4=>8", "=AVERAGE(D4:D9)=>8", "=SUMIF(B4:B9,B2,D4:D9)=>8"] {
        assert!(refusal(&with(doubtful)[..]).contains("is computed from its column"), "{doubtful}");
        let skipped = read_with(&Reader::new().totals(Totals::Skip), with(doubtful));
        assert_eq!(contents(&skipped[0]), "5/4 3/2");
    }
    let kept = read_with(&Reader::new().totals(Totals::Keep), with("=SUM(D2)=>8"));
    assert_eq!(contents(&kept[0]), "5/4 9/8 3/2");
}

#[test]
fn hidden_rows_are_in_doubt_until_a_setting_decides() {
    let book = sheet(&[&["a", "5", "4"], &[], &["b", "9", "1", "hidden"], &["c", "3", "2"]]);
    assert!(refusal(&book[..]).contains("f:4: \"b\" is hidden"));
    for (choice, items) in [(Hidden::Skip, "5/4 3/2"), (Hidden::Keep, "5/4 9/1 3/2")] {
        let instance = read_with(&Reader::new().hidden(choice), &book).remove(0);
        assert!(contents(&instance) == items && instance.warnings().is_empty());
    }
    // With doubts deferred, only an answer that takes the row is refused.
    for (capacity, is_confirmed) in [("0", true), ("1", false)] {
        let (reader, rules) = (Reader::new().defer_doubts(), Rules::new().capacity(capacity));
        let instance = reader.read_models_from("f", &book[..], &rules).unwrap().remove(0);
        let outcome = haversack::Solver::new().solve_model(instance.model()).unwrap();
        assert_eq!(instance.confirm(&outcome).is_ok(), is_confirmed);
    }
}

#[test]
fn durations_add_up_exactly() {
    let (third, hour) = (format!("{}@1", 1.0 / 72.0), format!("{}@1", 1.0 / 24.0));
    let instance =
        read(workbook(&[("S", &[&["Budget", &hour], &["value", "cost"], &["1", &third]])]));
    assert_eq!((&*contents(&instance), instance.weight_unit()), ("1/20 @60", Some("min")));
    assert!(
        instance.convert(&"0.25".parse().unwrap()).unwrap_err().to_string().contains("no unit")
    );
}

#[test]
fn a_number_format_gives_its_unit() {
    assert_eq!(read(sheet(&[&["a", "5@2", "4@4"]])).weight_unit(), Some("kg"));
    let scaled =
        |heading| contents(&read(workbook(&[("S", &[&["value", heading], &["1", "2500000@5"]])])));
    assert_eq!([scaled("cost"), scaled("Cost ($m)")], ["1/2500000", "1/2.5"]);
    assert!(
        refusal(&sheet(&[&["a", "1", "5@2"], &["b", "1", "700@3"]])[..]).contains("two currencies")
    );
}

#[test]
fn built_in_formats_and_merged_cells_mean_what_they_show() {
    let book = |rows: &[&[&str]], merged: &str| {
        let rows =
            format!("{}</sheetData><mergeCell ref=\"{merged}\"/><sheetData>", sheet_data(rows));
        from_xml(&[("S", rows)], "", r#"<xf numFmtId="7"/><xf numFmtId="9"/>"#)
    };
    let header = &["value", "cost"][..];
    assert!(
        refusal(&book(&[header, &["1", "5@6"], &["2", "7@3"]], "")[..]).contains("two currencies")
    );
    let shares = read(book(&[&["Budget", "1@7"], header, &["1", "0.25@7"], &["2", "0.9@7"]], ""));
    assert_eq!(contents(&shares), "1/0.25 2/0.9 @1");
    let merged = read(book(&[header, &["1", "5"], &["2"], &["3"], &["4"]], "C2:C4"));
    assert_eq!(contents(&merged), "1/5 2/5 3/5 4/0");
}

#[test]
fn an_ods_opens() {
    let text = |text| {
        format!(
            r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#
        )
    };
    let number = |number| {
        format!(r#"<table:table-cell office:value-type="float" office:value="{number}"/>"#)
    };
    let time = r#"<table:table-cell office:value-type="time" office:time-value="PT01H30M00S"/>"#;
    let rows = [text("value") + &text("cost"), number(2.5) + time];
    let rows = rows.map(|cells| format!("<table:table-row>{cells}</table:table-row>")).concat();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, part) in [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        (
            "content.xml",
            &format!(
                r#"<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>"#
            ),
        ),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, part.as_bytes()).unwrap();
    }
    assert_eq!(contents(&read(zip.finish().unwrap().into_inner())), "2.5/90");
}

#[test]
fn sheets_without_items_are_named_and_passed_over() {
    let (form, notes): (&[&[&str]], &[&[&str]]) =
        (&[&["value", "weight"]], &[&["Rate", "0.08"], &["Years", "3"]]);
    let instances = read_with(
        &Reader::new(),
        workbook(&[("Form", form), ("Notes", notes), ("Gear", &[form[0], &["1", "2"]])]),
    );
    assert!(instances.len() == 1 && instances[0].reading().contains("\"Form\", \"Notes\""));
}

#[test]
fn a_sheet_of_limits_binds_the_sheet_of_items() {
    let (items, limits): (&[&[&str]], &[&[&str]]) =
        (&[&["value", "cost"], &["1", "2"]], &[&["Budget", "7"]]);
    assert_eq!(contents(&read(workbook(&[("Limits", limits), ("Gear", items)]))), "1/2 @7");
}
