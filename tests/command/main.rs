//! The command, run as a person or a script would run it.

#![cfg(unix)]

mod annotated;
#[cfg(target_os = "linux")]
mod limits;
mod release_1;
mod rules;
mod tables;
#[cfg(target_os = "linux")]
#[path = "../support/workbook.rs"]
mod workbook;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_haversack");
const NO_DRIVER: &str = "VK_ICD_FILENAMES=/none VK_DRIVER_FILES=/none WGPU_BACKEND=vulkan";
const NO_DRIVER_CAUSE: &str =
    if cfg!(target_os = "linux") { "VK_DRIVER_FILES limits" } else { "your card's driver" };

/// A folder to run shell lines in, with `haversack` on the path and `small.txt` at hand.
struct Shell(tempfile::TempDir);

impl Shell {
    fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("small.txt", "3 50\n60 10\n100 20\n120 30\n");
        shell
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let path = format!(
            "{}:{}",
            std::path::Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new("sh");
        command
            .args(["-c", line])
            .current_dir(self.0.path())
            .env("PATH", path)
            .env("EXAMPLES", concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
        command
    }

    /// Standard output and standard error, after checking the exit code.
    #[track_caller]
    fn exits(&self, code: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{line}\n{out}{errors}");
        assert!(!errors.contains("panicked"), "{errors}");
        (out, errors)
    }

    #[track_caller]
    fn out(&self, line: &str) -> String {
        self.exits(0, line).0
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.out(line)).unwrap()
    }
}

#[test]
fn json_has_the_promised_fields() {
    let shell = Shell::new();
    for backend in ["cpu", "gpu", "reference"] {
        let report = shell.json(&format!("haversack solve - --json --verify --algorithm hirschberg --backend {backend} < small.txt"));
        let expected = json!({"value": 220, "weight": 50, "capacity": 50, "selected": [1, 2], "optimal": true, "upper_bound": 220,
            "algorithm": "hirschberg", "backend": backend, "status": "optimal", "verified": true, "tolerance": 0});
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(&report[key], value, "{key}"));
        assert!(report["device"].is_string() && report["seconds"].is_f64());
        assert!(report["cells"].as_u64() > Some(0) && report["peak_bytes"].as_u64() > Some(0));
    }
}

#[test]
fn the_included_instances_solve_on_both_back_ends() {
    let shell = Shell::new();
    let summaries = ["cpu", "gpu"].map(|backend| shell.out(&format!("haversack solve $EXAMPLES/activations.txt --algorithm hirschberg --verify --backend {backend}")));
    assert!(
        summaries[0].contains("(optimal, verified)")
            && summaries[0].lines().nth(1) == summaries[1].lines().nth(1)
    );
    assert!(shell.out("haversack solve $EXAMPLES/gear.csv --capacity 8").contains("dried meal ×6"));
}

#[test]
fn exit_codes_say_what_kind_of_trouble() {
    let shell = Shell::new();
    let big = "haversack generate activations -n 100 --capacity 1e9";
    for (code, line, message) in [
        (2, "haversack solve".into(), "Usage"),
        (2, "haversack solve missing.txt".into(), "missing.txt: cannot be opened"),
        (2, "haversack solve .".into(), "cannot be read"),
        (2, "haversack solve small.txt --capacity -4".into(), "negative"),
        (2, "haversack solve small.txt --threads 0".into(), "give 1 to"),
        (2, "haversack solve $EXAMPLES/gear.csv".into(), "--capacity"),
        (2, "haversack solve small.txt --output no/such/folder.csv".into(), "cannot write"),
        (2, "haversack solve small.txt --output small.txt".into(), "it is the input"),
        (2, "truncate -s 3G huge.csv && haversack solve huge.csv".into(), "more than 2.00 GiB"),
        (
            3,
            format!("{big} | haversack solve - --algorithm table --memory-limit 1GiB"),
            "the limit is 1.00 GiB; raise",
        ),
        (
            3,
            format!("{big} | haversack plan - --algorithm hirschberg --memory-limit 1GiB"),
            "this needs",
        ),
        (3, "haversack generate uncorrelated -n 1e15".into(), "fewer items"),
        (3, "haversack solve small.txt --backend gpu --adapter 99".into(), "no adapter matches"),
        (3, "haversack solve small.txt --adapter nonesuch".into(), "no adapter matches"),
        (
            3,
            "haversack sweep small.txt --backend cpu --adapter nonesuch".into(),
            "no adapter matches",
        ),
        (3, "haversack plan small.txt --adapter nonesuch".into(), "no adapter matches"),
        (
            3,
            "haversack bench small.txt --backend cpu --adapter nonesuch".into(),
            "no adapter matches",
        ),
        (
            0,
            "haversack solve small.txt --backend cpu --adapter 0".into(),
            "warning: the cpu back end does not use",
        ),
        (2, "haversack bench --suite paper --items 5".into(), "scaling suite"),
        (3, format!("{NO_DRIVER} haversack solve small.txt --backend gpu"), NO_DRIVER_CAUSE),
        (
            0,
            format!(
                "{NO_DRIVER} haversack solve small.txt --algorithm hirschberg && {NO_DRIVER} haversack devices"
            ),
            "",
        ),
    ] {
        let errors = shell.exits(code, &line).1;
        assert!(errors.contains(message), "{line}: {errors}");
    }
}

#[test]
fn names_stay_text_everywhere() {
    let shell = Shell::new();
    shell.write("<b>&.csv", "name,value,weight\n=1+1,5,1\n\"\x1b[2J\u{9b}x\",4,1\nleft,1,9\n");
    let printed = ["", "--json"]
        .map(|flag| shell.out(&format!("haversack solve '<b>&.csv' -c 2 -o out.csv {flag}")));
    assert!(printed.iter().all(|text| !text.contains(['\x1b', '\u{9b}'])));
    assert_eq!(
        serde_json::from_str::<Value>(&printed[1]).unwrap()["names"],
        json!(["=1+1", "\x1b[2J\u{9b}x"])
    );
    assert_eq!(
        shell.out("cat out.csv"),
        "index,name,value,weight\n0,'=1+1,5,1\n1,\\u{1b}[2J\\u{9b}x,4,1\n"
    );
    let svg = shell.out("haversack sweep '<b>&.csv' -o chart.svg && cat chart.svg");
    assert!(svg.starts_with("<svg") && svg.contains("&lt;b&gt;&amp;.csv") && !svg.contains("<b>"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_leaves_the_old_file_and_no_other() {
    let shell = Shell::new();
    shell.write("out.csv", "old");
    shell.out("haversack generate uncorrelated -n 5000 -o big.txt");
    let errors =
        shell.exits(1, "trap '' XFSZ; ulimit -f 4; haversack solve big.txt --output out.csv").1;
    assert!(errors.contains("cannot write"));
    assert_eq!(shell.out("cat out.csv; ls -A"), "oldbig.txt\nout.csv\nsmall.txt\n");
    assert!(shell.exits(1, "haversack solve small.txt > /dev/full").1.contains("No space left"));
    assert!(
        shell.exits(1, "haversack solve small.txt --output /dev/full").1.contains("No space left")
    );
    let (out, errors) =
        shell.exits(0, "(haversack generate uncorrelated -n 1e6; echo $? >&2) | head -c 7");
    assert_eq!((out.as_str(), errors.as_str()), ("1000000", "0\n"));
}

#[test]
fn ctrl_c_prints_the_best_so_far() {
    let shell = Shell::new();
    shell.out("haversack generate activations -n 40000 --capacity 5e7 -o long.txt");
    let mut command = shell.command(
        "exec haversack solve long.txt --algorithm hirschberg --backend cpu --json --verbose",
    );
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    shell.out(&format!("kill -INT {}", child.id()));
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.success() && report["optimal"] == false && report["status"] == "cancelled"
    );
    assert!(
        report["value"].as_u64() > Some(0)
            && report["value"].as_u64() < report["upper_bound"].as_u64()
    );
}

#[test]
fn several_instances_are_solved_in_turn_or_picked() {
    let shell = Shell::new();
    shell.write("two.csv", "a\nn 1\nc 5\n1,2,3,1\n-----\nb\nn 1\nc 5\n1,7,3,1\n-----\n");
    assert_eq!(shell.out("haversack solve two.csv --json").lines().count(), 2);
    assert_eq!(shell.json("haversack solve two.csv --json --instance b")["value"], 7);
    assert!(shell.exits(2, "haversack sweep two.csv").1.contains("--instance"));
}

#[test]
fn sweep_and_plan_answer_in_each_shape() {
    let shell = Shell::new();
    assert_eq!(
        shell.out("haversack sweep small.txt --points 3 --csv"),
        "budget,value\n0,0\n20,100\n40,180\n50,220\n60,280\n"
    );
    assert_eq!(
        shell.json("haversack sweep small.txt --budgets 50%,10 --json")["points"],
        json!([{"budget": 10, "value": 60}, {"budget": 30, "value": 160}])
    );
    assert!(shell.out("haversack sweep small.txt").contains("the file's capacity"));
    let plan = shell.json("haversack generate activations -n 100 -c 1e8 | haversack plan - --algorithm hirschberg --backend cpu --json");
    assert!(
        plan["memory_bytes"].as_u64() > Some(200_000_000)
            && plan["seconds"].as_f64() > Some(0.0)
            && plan["backend"] == "cpu"
    );
    assert!(
        shell
            .out("haversack plan small.txt --backend gpu --algorithm table")
            .contains("on the device")
    );
}

#[test]
fn a_sweep_says_where_it_ran() {
    let shell = Shell::new();
    let sweep = "haversack sweep $EXAMPLES/activations.txt --points 5 --json --backend";
    let [cpu, gpu] = ["cpu", "gpu"].map(|backend| shell.json(&format!("{sweep} {backend}")));
    assert_eq!(cpu["points"], gpu["points"]);
    assert!(cpu["backend"] == "cpu" && cpu["device_cells"] == 0);
    assert!(gpu["backend"] == "gpu" && gpu["device_cells"].as_u64() > Some(0));
    assert_eq!(gpu["device"], shell.json("haversack devices --json")["adapters"][0]["name"]);

    let vast = "haversack generate activations -n 50 -c 1e15 | haversack sweep - --backend gpu";
    assert!(shell.exits(0, vast).1.contains("warning: the GPU did no work"));
}

#[test]
fn a_plan_that_does_not_fit_is_still_printed() {
    let shell = Shell::new();
    shell.out("haversack generate activations -n 2000 -c 3e9 -o big.txt");
    let plan = |flags: &str| -> Value {
        let line = format!("{flags} big.txt --algorithm hirschberg --memory-limit 1GiB");
        assert!(shell.exits(3, &line).0.contains("on the host"));
        serde_json::from_str(&shell.exits(3, &format!("{line} --json")).0).unwrap()
    };
    let gigabytes = |plan: &Value| {
        ["host_bytes", "device_bytes"].map(|key| plan[key].as_u64().unwrap() / 1_000_000_000)
    };

    let on_cpu = plan("haversack plan --backend cpu");
    assert!(matches!(gigabytes(&on_cpu), [11..=13, 0]) && on_cpu["fits"] == false, "{on_cpu}");
    let on_any_card = plan(&format!("{NO_DRIVER} haversack plan --backend gpu"));
    assert!(matches!(gigabytes(&on_any_card), [0, 12..=14]) && on_any_card["seconds"].is_null());
    let on_a_small_card =
        plan(&format!("{NO_DRIVER} haversack plan --backend gpu --device-memory-limit 8e9"));
    assert!(matches!(gigabytes(&on_a_small_card), [16..=24, 7 | 8]), "{on_a_small_card}");
}

#[test]
fn auto_says_why_long_rows_run_on_the_cpu() {
    let shell = Shell::new();
    shell.out("haversack generate activations -n 200000 --capacity 2e7 -o long.txt");
    let solve = format!("{NO_DRIVER} exec haversack solve --algorithm hirschberg");
    let mut command = shell.command(&format!("{solve} long.txt"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut warning = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut warning).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(
        warning.contains("no GPU could be opened") && warning.contains(NO_DRIVER_CAUSE),
        "{warning}"
    );
    assert_eq!(shell.exits(0, &format!("{solve} small.txt")).1, "");
}

#[test]
fn check_reads_any_solvers_selection() {
    let shell = Shell::new();
    for selection in [
        "1 2",
        "2,1",
        "0 1 1",
        "[1, 2]",
        "[false, true, true]",
        r#"{"selected": [1, 2], "value": 220}"#,
        "index\n1\n2",
    ] {
        shell.write("s", selection);
        assert!(
            shell.out("haversack check small.txt s").contains("valid and optimal"),
            "{selection}"
        );
    }
    let short = shell.json("echo 1 2 | haversack check small.txt - --notation from-one --json");
    assert_eq!(
        (&short["value"], &short["shortfall"], &short["optimal"]),
        (&json!(160), &json!(60), &json!(false))
    );
    assert!(
        shell
            .exits(1, "echo 0 1 2 | haversack check small.txt -")
            .1
            .contains("weight at most 50, by 10")
    );
    assert!(
        shell
            .exits(1, r#"echo '{"selected": [0], "value": 61}' | haversack check small.txt -"#)
            .1
            .contains("worth 60")
    );
    assert!(
        shell
            .exits(2, "echo 1 3 | haversack check small.txt -")
            .1
            .contains(":1: expected an index")
    );
    assert!(shell.exits(2, "echo 2 2 | haversack check small.txt -").1.contains("taken 2 times"));
    for file in ["s.csv", "s.json"] {
        let line = format!(
            "haversack solve $EXAMPLES/gear.csv -c 8 -o {file} && haversack check $EXAMPLES/gear.csv {file} -c 8"
        );
        assert!(shell.out(&line).contains("valid and optimal"));
    }
    assert_eq!(
        shell.json(
            "printf 'tent\\nsleeping bag\\n' | haversack check $EXAMPLES/gear.csv - -c 8 --json"
        )["value"],
        185
    );
}

#[test]
fn bench_checks_and_caps_its_peers() {
    let shell = Shell::new();
    let peers = "--peer 'right=haversack solve --json' --peer 'low=echo 160 {} 160' --peer 'high=sh -c \"echo 221\"' --peer 'slow=sh -c \"sleep 99\"' --peer broken=false";
    let report =
        shell.json(&format!("haversack bench small.txt --json --repeat 1 --time-limit 1 {peers}"));
    let verdicts: Vec<&Value> =
        report["runs"].as_array().unwrap().iter().map(|run| &run["verdict"]).collect();
    assert_eq!(verdicts, ["optimal", "optimal", "below_optimum", "wrong", "over_time", "failed"]);
    assert_eq!(shell.out("ls haversack-bench"), "bench.json\nprofile.svg\n");
    if cfg!(target_os = "linux") {
        let report = shell.json("haversack bench small.txt --json --repeat 1 --memory-limit 64MiB --peer 'hog=tail /dev/zero'");
        assert_eq!(report["runs"][1]["verdict"], "over_memory");
    }
}

#[test]
fn bench_reports_each_back_end_and_labels_software() {
    let shell = Shell::new();
    let report =
        shell.json("haversack bench --json --repeat 1 --total-time 15 --memory-limit 400MiB");
    let (backends, devices) =
        (report["backends"].as_array().unwrap(), shell.json("haversack devices --json"));
    assert_eq!(backends.len(), 1 + devices["adapters"].as_array().unwrap().len());
    assert_eq!(backends[1]["software"], devices["adapters"][0]["kind"] == "software");
    assert!(backends.iter().all(|backend| backend["cells_per_second"].as_f64() > Some(0.0)
        && backend["share_of_roofline"].as_f64() > Some(0.0)));
    assert!(backends[1]["variants"][2]["cells_per_second"].as_f64() > Some(0.0));
    assert!(backends[1]["startup_seconds"].as_f64() > Some(0.0));
    assert!(shell.out("ls haversack-bench").contains("time-capacity.svg\n"));
}

#[test]
fn bench_rates_no_idle_gpu_and_drops_only_the_point_that_timed_out() {
    let shell = Shell::new();
    let idle = "haversack bench -n 50 -c 1e6 --algorithm greedy --repeat 1 --adapter 0";
    let report = shell.json(&format!("{idle} --json"));
    assert_eq!(report["runs"][1]["verdict"], "not_on_device");
    assert_eq!(report["comparisons"][1]["solver"], "auto cpu");
    assert_eq!(report["comparisons"].as_array().unwrap().len(), 2);
    let gpu_first = shell.json(&format!("{idle} --backend gpu,cpu --json"));
    assert_eq!(gpu_first["comparisons"][0]["solver"], "greedy cpu");

    shell.write(
        "peer.sh",
        "read n w < $1; [ $w != 2000 ] || sleep 99; exec haversack solve $1 --json",
    );
    let sizes = "-n 20 -c 1000,2000,3000 --time-limit 2 --repeat 1 --adapter 0";
    let report = shell.json(&format!("haversack bench {sizes} --json --peer 'moody=sh peer.sh'"));
    let runs = report["runs"].as_array().unwrap().iter().filter(|run| run["solver"] == "moody");
    assert_eq!(
        Vec::from_iter(runs.map(|run| &run["verdict"])),
        ["optimal", "over_time", "optimal"]
    );
    let chart = shell.out("cat haversack-bench/time-capacity.svg");
    assert!(
        chart.contains("over the time cap")
            && chart.contains(report["runs"][1]["device"].as_str().unwrap())
    );
}

#[test]
fn help_has_examples_and_completions_have_flags() {
    let shell = Shell::new();
    for command in
        ["", "solve", "sweep", "plan", "check", "generate", "devices", "bench", "completions"]
    {
        assert!(shell.out(&format!("haversack {command} --help")).contains("Example"), "{command}");
    }
    assert!(shell.out("haversack completions bash").contains("--memory-limit"));
}

#[test]
fn help_into_a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(Command::new(BINARY).arg("--help").stdout(writer).status().unwrap().success());
}

#[test]
fn a_tolerance_is_stated_wherever_it_applies() {
    let shell = Shell::new();
    shell.write("fine.txt", "3 2\n1e20 1\n0.25 1\n0.125 1\n");
    assert!(shell.out("haversack solve fine.txt --verify").contains("verified to within"));
    let check = "echo 0 1 | haversack check fine.txt -";
    assert!(shell.out(check).contains("valid and optimal to within"));
    for line in [check, "haversack sweep fine.txt"] {
        assert!(shell.json(&format!("{line} --json"))["tolerance"].as_f64() > Some(0.0));
    }
}
