//! Which methods a problem gets (`route`), and how they share the work (`schedule`).

mod differ;
mod hard_sums;
mod rounded;
pub(crate) mod route;
mod schedule;
pub(crate) mod steps;
#[cfg(test)]
pub(crate) mod tests;
