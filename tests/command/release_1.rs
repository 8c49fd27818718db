//! What release 1 wrote, from `examples/gear.csv` at a capacity of 8 and from a seed.

use serde_json::Value;

use crate::Shell;

#[test]
fn its_answers_still_open_and_are_still_written() {
    let (shell, problem) = (Shell::new(), "$EXAMPLES/gear.csv -c 8");
    let (json, csv) = (include_str!("release_1/answer.json"), include_str!("release_1/answer.csv"));
    for answer in [json, csv] {
        shell.write("answer", answer);
        assert!(
            shell.out(&format!("haversack check {problem} answer")).contains("valid and optimal")
        );
    }
    assert_eq!(shell.out(&format!("haversack solve {problem} -o -")), csv);

    let now = shell.json(&format!("haversack solve {problem} --json"));
    for (key, then) in serde_json::from_str::<Value>(json).unwrap().as_object().unwrap() {
        let may_vary =
            ["method", "read_as", "device", "seconds", "cells", "peak_bytes"].contains(&&**key);
        let is_alike = std::mem::discriminant(then) == std::mem::discriminant(&now[key]);
        assert!(if may_vary { is_alike } else { now[key] == *then }, "{key}: {}", now[key]);
    }
}

/// At this capacity the weights show the last bit of every float that was drawn.
#[test]
fn its_seeds_give_the_same_instances() {
    let (shell, stored) = (Shell::new(), include_str!("release_1/activations.txt"));
    shell.write("stored.txt", stored);
    assert_eq!(shell.json("haversack solve stored.txt --json")["optimal"], true);
    // Sizes this vast show the last bits of a float, which are libm's.
    let generated = shell.out("haversack generate activations -n 20 -c 9e18 --seed 5");
    let numbers =
        |text: &str| Vec::from_iter(text.split_whitespace().map(|it| it.parse::<u64>().unwrap()));
    let (then, now) = (numbers(stored), numbers(&generated));
    assert!(then.len() == now.len() && then.iter().zip(now).all(|(a, b)| a.abs_diff(b) <= a >> 48));
}
