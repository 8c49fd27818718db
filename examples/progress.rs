//! Watches a long solve, and cancels it from another thread: `cargo run --example progress`.

use std::time::Duration;

use haversack::{Algorithm, CancelToken, Control, Problem, Solver};

fn main() -> haversack::Result<()> {
    let weights: Vec<u64> = (0..20_000).map(|index| 1_000 + index * 7_919 % 5_003).collect();
    let values: Vec<u64> = (0..20_000).map(|index| 1 + index * 104_729 % 9_973).collect();
    let problem = Problem::new(values, weights, 30_000_000)?;
    let solver = Solver::builder().algorithm(Algorithm::Hirschberg).build()?;

    let token = CancelToken::new();
    let control = Control::new()
        .cancel_token(&token)
        .on_progress(|progress| eprint!("\r{:.1}%", 100.0 * progress.fraction.unwrap_or(0.0)));
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(2));
        token.cancel();
    });

    let solution = solver.solve_with(&problem, &control)?;
    println!(
        "\n{}: the optimum is from {} to {}",
        solution.status(),
        solution.value(),
        solution.upper_bound()
    );
    Ok(())
}
