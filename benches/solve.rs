//! The row update and whole solves, CPU beside GPU: `cargo bench`.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use haversack::generate::{Class, Generator};
use haversack::{AdapterKind, Algorithm, Backend, Problem, Solver};

/// Each back end's name and solver, with the most cell updates that it does in good time.
fn dense_solvers() -> Vec<(String, Solver, u64)> {
    let builder = || Solver::builder().algorithm(Algorithm::Hirschberg);
    let mut builders = vec![
        ("reference".to_owned(), builder().backend(Backend::Reference), 1 << 28),
        ("cpu, 1 thread".to_owned(), builder().backend(Backend::Cpu).threads(1), u64::MAX),
        ("cpu".to_owned(), builder().backend(Backend::Cpu), u64::MAX),
    ];
    for adapter in haversack::adapters() {
        let most = if adapter.kind == AdapterKind::Software { 1 << 28 } else { u64::MAX };
        let name = format!("gpu {} ({})", adapter.index, adapter.kind);
        builders.push((
            name,
            builder().backend(Backend::Gpu).adapter(adapter.index.to_string()),
            most,
        ));
    }
    builders
        .into_iter()
        .map(|(name, builder, most)| (name, builder.build().unwrap(), most))
        .collect()
}

fn bench_dense(criterion: &mut Criterion, group: &str, problems: &[(String, Problem)]) {
    let mut group = criterion.benchmark_group(group);
    group.sample_size(10);
    for (name, solver, most_cells) in dense_solvers() {
        for (size, problem) in problems
            .iter()
            .filter(|(_, problem)| problem.len() as u64 * problem.capacity() <= most_cells)
        {
            group.throughput(Throughput::Elements(solver.solve(problem).unwrap().stats().cells));
            group.bench_function(BenchmarkId::new(&name, size), |bencher| {
                bencher.iter(|| solver.solve(problem).unwrap())
            });
        }
    }
}

/// Items far outweigh the capacity, so nearly all the time goes to updating full rows.
/// The throughput is in cell updates.
fn row_update(criterion: &mut Criterion) {
    let mut problems = Vec::new();
    for (cells, items) in [(6_000, 4_000), (60_000, 4_000), (2_000_000, 128), (50_000_000, 128)] {
        for (bits, shift) in [(32, 0), (64, 32)] {
            let weights: Vec<u64> =
                (0..items).map(|index| cells / 24 + index * 7_919 % (cells / 100)).collect();
            let values: Vec<u64> =
                (0..items).map(|index| (1 + index * 104_729 % 997) << shift).collect();
            problems.push((
                format!("{cells} cells of {bits} bits"),
                Problem::new(values, weights, cells).unwrap(),
            ));
        }
    }
    bench_dense(criterion, "row update", &problems);
}

fn dense_solve(criterion: &mut Criterion) {
    let problem = |(items, capacity): (usize, u64)| {
        (
            format!("n={items} W={capacity:e}"),
            Generator::new(Class::Activations, items).capacity(capacity).generate().unwrap(),
        )
    };
    bench_dense(
        criterion,
        "hirschberg",
        &[(100, 100_000), (100, 1_000_000), (100, 10_000_000), (2000, 10_000_000)].map(problem),
    );
}

fn auto_solve(criterion: &mut Criterion) {
    let (mut group, solver) = (criterion.benchmark_group("auto"), Solver::new());
    group.sample_size(10);
    for &class in Class::ALL {
        let problem = Generator::new(class, 1000).generate().unwrap();
        group.bench_function(class.to_string(), |bencher| {
            bencher.iter(|| solver.solve(&problem).unwrap())
        });
    }
}

criterion_group!(benches, row_update, dense_solve, auto_solve);
criterion_main!(benches);
