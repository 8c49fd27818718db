//! Solves a batch on all cores: `cargo run --example batch`.

use haversack::{Problem, Solver};

fn main() -> haversack::Result<()> {
    let at = |capacity| Problem::new([60, 100, 120], [10, 20, 30], capacity);
    let problems = (10..=60).step_by(10).map(at).collect::<Result<Vec<_>, _>>()?;
    for (problem, outcome) in problems.iter().zip(Solver::new().solve_many(&problems)) {
        println!("capacity {}: {}", problem.capacity(), outcome?.value());
    }
    Ok(())
}
