//! Gives each solve its own deadline, on one solver: `cargo run --release --example deadline`.

use std::time::{Duration, Instant};

use haversack::{Algorithm, Control, Problem, Solver};

fn main() -> haversack::Result<()> {
    let weights: Vec<u64> = (0..500).map(|index| 20_000 + index * 7_919 % 30_011).collect();
    let values: Vec<u64> = weights.iter().map(|weight| weight + 5_000).collect();
    let problem = Problem::new(values, weights, 8_000_000)?;
    let solver = Solver::builder().algorithm(Algorithm::Hirschberg).build()?;
    for patience in [Duration::from_millis(5), Duration::from_secs(30)] {
        let control = Control::new().deadline(Instant::now() + patience);
        let solution = solver.solve_with(&problem, &control)?;
        let (value, bound) = (solution.value(), solution.upper_bound());
        println!("within {patience:?}: {value} of at most {bound} ({})", solution.status());
    }
    Ok(())
}
