//! The simple case: `cargo run --example simple`.

fn main() -> haversack::Result<()> {
    let problem = haversack::Problem::new([60, 100, 120], [10, 20, 30], 50)?;
    let solution = haversack::solve(&problem)?;
    println!("items {:?} are worth {}", solution.selected(), solution.value());
    Ok(())
}
