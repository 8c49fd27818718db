//! The command on the examples, without a shell, so that it runs on Windows too.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder with a space and an accent in its name, which holds the examples.
fn examples() -> TempDir {
    let folder = tempfile::Builder::new().prefix("café plans ").tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for name in ["gear.csv", "projects.csv", "invoices.csv", "activations.txt"] {
        std::fs::copy(source.join(name), folder.path().join(name)).unwrap();
    }
    folder
}

/// Standard output and then standard error, after checking the exit code.
#[track_caller]
fn exits(code: i32, folder: &TempDir, line: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_haversack"));
    let output = command.args(line.split(' ')).current_dir(folder).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{line}\n{said}");
    said
}

fn json(folder: &TempDir, line: &str) -> Value {
    let said = exits(0, folder, &format!("{line} --json"));
    serde_json::from_str(said.lines().next().unwrap()).unwrap()
}

#[test]
fn what_is_written_replaces_the_old_file_and_reads_back() {
    let folder = examples();
    let best = json(&folder, "solve gear.csv --capacity 8");
    assert_eq!(best["status"], "optimal");
    for name in ["wahl-ü.csv", "wahl-ü.json"] {
        std::fs::write(folder.path().join(name), "old").unwrap();
        exits(0, &folder, &format!("solve gear.csv --capacity 8 --output {name}"));
        exits(0, &folder, &format!("check gear.csv {name} --capacity 8"));
        exits(1, &folder, &format!("check gear.csv {name} --capacity 4"));
    }
    exits(0, &folder, "solve gear.csv --capacity 8 --annotate plan.xlsx");
    assert_eq!(json(&folder, "solve plan.xlsx --capacity 8")["value"], best["value"]);
    // No temporary file is left.
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 4 + 3);
}

#[test]
fn a_table_as_windows_saves_it_gives_the_same_answer() {
    let folder = examples();
    let text = std::fs::read_to_string(folder.path().join("projects.csv")).unwrap();
    let text = format!("\u{feff}{}", Vec::from_iter(text.lines()).join("\r\n"));
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let names = |file: &str| json(&folder, &format!("solve {file}"))["names"].clone();
    for bytes in [text.as_bytes(), &wide] {
        std::fs::write(folder.path().join("saved.csv"), bytes).unwrap();
        assert!(names("saved.csv").is_array() && names("saved.csv") == names("projects.csv"));
    }
}

#[test]
fn a_memory_limit_is_kept_or_named() {
    let folder = examples();
    exits(0, &folder, "generate activations -n 30 --capacity 2e6 --output rows.txt");
    let dense = "solve rows.txt --algorithm hirschberg --backend cpu --memory-limit 128MiB";
    let within = json(&folder, dense);
    assert_eq!(within["value"], json(&folder, "solve rows.txt")["value"]);
    assert!(within["peak_bytes"].as_u64().unwrap() <= 128 << 20);
    exits(0, &folder, "generate activations -n 30 --capacity 2e9 --output rows.txt");
    assert!(exits(3, &folder, dense).contains("memory"));
}

#[test]
fn each_kind_of_failure_has_its_exit_code() {
    let folder = examples();
    assert!(exits(2, &folder, "solve missing.csv").contains("missing.csv"));
    assert!(exits(2, &folder, "solve gear.csv --capacity 8 --output gear.csv").contains("input"));
    exits(2, &folder, "solve gear.csv --capacity 8 --output nowhere/chosen.csv");
    exits(4, &folder, "solve invoices.csv --exactly amount=0.01");
}
