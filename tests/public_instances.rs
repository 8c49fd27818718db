//! Public instances with recorded optima, which are not part of this repository.
//!
//! `HAVERSACK_INSTANCES` names a folder with `classic` and `hard` in it, each holding
//! `optima.csv` (`name,optimum,...`) and the instances as `NAME.txt`.

use std::path::PathBuf;

use haversack::formats::Reader;
use haversack::{Algorithm, Backend, Decimal, Problem, Solver};

fn instances(set: &str) -> Vec<(String, Problem<Decimal>, Option<f64>)> {
    let folder =
        PathBuf::from(std::env::var_os("HAVERSACK_INSTANCES").expect("set HAVERSACK_INSTANCES"))
            .join(set);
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
                // Six decimals make a row of 3.75e8 cells, which is too long for a software adapter.
                if (algorithm, backend) == (Algorithm::Hirschberg, Backend::Gpu)
                    && problem.weight(0).to_u64().is_none()
                {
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
