//! Solves from async code: `cargo run --release --example async`.
//!
//! A solve blocks its thread, so it goes to the runtime's blocking pool. Dropping the future
//! cancels it, as async callers expect.

use std::sync::Arc;
use std::time::Duration;

use haversack::{Algorithm, CancelToken, Control, Problem, Solution, Solver};

type Error = Box<dyn std::error::Error>;

struct CancelOnDrop(CancelToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

async fn solve(solver: Arc<Solver>, problem: Problem) -> Result<Solution, Error> {
    let guard = CancelOnDrop(CancelToken::new());
    let control = Control::new().cancel_token(&guard.0);
    Ok(tokio::task::spawn_blocking(move || solver.solve_with(&problem, &control)).await??)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let solver = Arc::new(Solver::builder().algorithm(Algorithm::Hirschberg).build()?);
    let small = Problem::new([60, 100, 120], [10, 20, 30], 50)?;
    println!("the small problem is worth {}", solve(solver.clone(), small).await?.value());

    let weights: Vec<u64> = (0..20_000).map(|index| 1_000 + index * 7_919 % 3_001).collect();
    let values: Vec<u64> = weights.iter().map(|weight| weight + 500).collect();
    let long = Problem::new(values, weights, 20_000_000)?;
    match tokio::time::timeout(Duration::from_millis(50), solve(solver, long)).await {
        Ok(solution) => println!("the long problem is worth {}", solution?.value()),
        Err(_) => println!("the long problem was dropped, and its solve stopped"),
    }
    Ok(())
}
