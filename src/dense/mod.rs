//! The dense algorithms' host side, written once for every engine.

mod band;
mod checks;
mod engine;
mod frame;
mod groups;
pub(crate) mod hirschberg;
mod steps;
#[cfg(test)]
mod tests;

pub(crate) use band::{Stage, backtrack, cell_count, stages};
pub(crate) use checks::check_values;
pub(crate) use engine::{Engine, HostEngine, Task};
pub(crate) use frame::{Frame, Split, Width};
pub(crate) use groups::{
    Alternative, GroupEngine, GroupFrame, GroupStage, RowTap, choose_alternatives,
};
pub(crate) use steps::{Steps, Weight};
