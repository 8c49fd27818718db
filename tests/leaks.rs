//! In a process of its own, since it measures the whole of it.

#![cfg(target_os = "linux")]

use haversack::generate::{Class, Generator};
use haversack::{Algorithm, Backend, Solver};

/// Resident KiB, threads and open files.
fn usage() -> [usize; 3] {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let field = |key: &str| {
        status
            .lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap()
    };
    [field("VmRSS:"), field("Threads:"), std::fs::read_dir("/proc/self/fd").unwrap().count()]
}

#[test]
fn ten_thousand_solves_leak_nothing() {
    for (algorithm, backend, items) in [
        (Algorithm::Auto, Backend::Cpu, 100),
        (Algorithm::Hirschberg, Backend::Cpu, 100),
        (Algorithm::Hirschberg, Backend::Gpu, 6),
    ] {
        let solver = Solver::builder().algorithm(algorithm).backend(backend).build().unwrap();
        let solve = |seed: u64| {
            let problem = Generator::new(Class::Strongly, items)
                .range(300)
                .seed(seed % 500)
                .generate()
                .unwrap();
            assert!(solver.solve(&problem).unwrap().is_optimal());
        };
        (0..1000).for_each(solve);
        let before = usage();
        (0..10_000).for_each(solve);
        let after = usage();
        assert!(
            after[0] < before[0] + 1024 && after[1] <= before[1] && after[2] <= before[2],
            "{backend}: {before:?} to {after:?}"
        );
    }
}
