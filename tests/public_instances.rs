//! Public instances with recorded optima, which are not part of this repository.
//!
//! `HAVERSACK_INSTANCES` names a folder with `classic` and `hard` in it, each holding
//! `optima.csv` (`name,optimum,...`) and the instances as `NAME.txt`. Beside them, `limits` has
//! OR-Library's `mknap1.txt` and `mknapcb1.txt`, and the second one's optima in `mknapcb1-best.csv`.
//! `conflicts` has tables `NAME.csv` with a column `excludes`, and `optima.csv` (`name,items,optimum`).

use std::path::PathBuf;

use haversack::formats::{Reader, Rules};
use haversack::{Algorithm, Backend, Decimal, Problem, Solver};

fn folder(set: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("HAVERSACK_INSTANCES").expect("set HAVERSACK_INSTANCES"))
        .join(set)
}

fn instances(set: &str) -> Vec<(String, Problem<Decimal>, Option<f64>)> {
    let folder = folder(set);
    let optima = std::fs::read_to_string(folder.join("optima.csv"))
        .expect("the folder of instances is missing");
    let instance = |line: &str| {
        let fields: Vec<&str> = line.split(',').collect();
        let problem = Reader::new().read(folder.join(format!("{}.txt", fields[0]))).unwrap()[0]
            .problem(None)
            .unwrap();
        (fields[0].to_owned(), problem, fields[1].parse().ok())
    };
    let instances: Vec<_> = optima.lines().skip(1).map(instance).collect();
    assert!(instances.len() > 30);
    instances
}

#[test]
fn classic_instances_give_their_optima_on_cpu_and_gpu() {
    for backend in [Backend::Cpu, Backend::Gpu] {
        for algorithm in [Algorithm::Auto, Algorithm::Hirschberg] {
            let solver = Solver::builder().algorithm(algorithm).backend(backend).build().unwrap();
            for (name, problem, optimum) in instances("classic") {
                // The longest rows take too long on a software adapter. Six decimals make 3.75e8 cells.
                let is_long = problem.len() > 2000 || problem.weight(0).to_u64().is_none();
                if (algorithm, backend) == (Algorithm::Hirschberg, Backend::Gpu) && is_long {
                    continue;
                }
                let solution = solver.solve(&problem).unwrap();
                // One optimum is recorded to four places.
                assert!(
                    solution.is_optimal()
                        && (solution.value().to_f64() - optimum.unwrap()).abs() < 1e-4,
                    "{name} {algorithm} {backend}"
                );
            }
        }
    }
}

#[test]
fn hard_instances_give_their_optima() {
    let solver = Solver::builder().backend(Backend::Cpu).build().unwrap();
    for (name, problem, optimum) in
        instances("hard").into_iter().filter(|instance| instance.2.is_some())
    {
        let solution = solver.solve(&problem).unwrap();
        assert_eq!(
            (solution.is_optimal(), Some(solution.value().to_f64())),
            (true, optimum),
            "{name}"
        );
    }
}

#[test]
fn instances_with_several_limits_give_their_optima() {
    let text = |file| std::fs::read_to_string(folder("limits").join(file)).unwrap();
    let (petersen, mut recorded) = (text("mknap1.txt"), Vec::<Decimal>::new());
    let mut words = petersen.split_whitespace().skip(1);
    while let Some(items) = words.next() {
        let [items, limits] =
            [items, words.next().unwrap()].map(|count| count.parse::<usize>().unwrap());
        recorded.push(words.next().unwrap().parse().unwrap());
        words.nth(items + limits * items + limits - 1);
    }
    recorded.extend(
        text("mknapcb1-best.csv")
            .lines()
            .skip(1)
            .map(|line| line.split(',').nth(1).unwrap().parse::<Decimal>().unwrap()),
    );
    let read =
        |file| Reader::new().read_models(folder("limits").join(file), &Rules::new()).unwrap();
    let solved = ["mknap1.txt", "mknapcb1.txt"].into_iter().flat_map(read).map(|instance| {
        let outcome = Solver::new().solve_model(instance.model()).unwrap();
        assert_eq!(outcome.status(), haversack::Status::Optimal);
        outcome.best().unwrap().value().unwrap()
    });
    assert_eq!((Vec::from_iter(solved), 37), (recorded.clone(), recorded.len()));
}

#[test]
fn instances_with_conflicts_give_their_optima() {
    let optima = std::fs::read_to_string(folder("conflicts").join("optima.csv")).unwrap();
    assert_eq!(optima.lines().skip(1).count(), 15);
    for line in optima.lines().skip(1) {
        let fields = Vec::from_iter(line.split(','));
        let path = folder("conflicts").join(format!("{}.csv", fields[0]));
        let read = Reader::new().read_models(path, &Rules::new().excludes_column("excludes"));
        let outcome = Solver::new().solve_model(read.unwrap()[0].model()).unwrap();
        let found = (outcome.status(), outcome.best().unwrap().value());
        assert_eq!(found, (haversack::Status::Optimal, fields[2].parse().ok()), "{line}");
    }
}
