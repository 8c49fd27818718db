//! The methods that can end a solve.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Method {
    #[default]
    Greedy,
    GreedyProved,
    Presolve,
    ExpandingCore,
    HeaviestFirst,
    FewKinds,
    Slices,
    Differencing,
    Swaps,
    Levels,
    Meeting,
    Bitsets,
    RowsOverWeights,
    RowsOverValues,
    Hirschberg,
    Table,
    OneRow,
    StepList,
    Choices,
    BranchAndBound,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Greedy => "greedy",
            Self::GreedyProved => "greedy, proved by its bound",
            Self::Presolve => "presolve",
            Self::ExpandingCore => "expanding core",
            Self::HeaviestFirst => "heaviest first, within an envelope",
            Self::FewKinds => "a tree over few kinds",
            Self::Slices => "slices of a lattice",
            Self::Differencing => "differencing",
            Self::Swaps => "merging swaps",
            Self::Levels => "levels of a unit",
            Self::Meeting => "meeting in the middle",
            Self::Bitsets => "subset sum on bitsets",
            Self::RowsOverWeights => "dense rows over weights",
            Self::RowsOverValues => "dense rows over values",
            Self::Hirschberg => "dense rows, divide and conquer",
            Self::Table => "dense table",
            Self::OneRow => "one dense row",
            Self::StepList => "a list of steps",
            Self::Choices => "expanding core over groups",
            Self::BranchAndBound => "branch and bound",
        }
    }

    pub fn uses_dense_rows(self) -> bool {
        use Method::{Hirschberg, OneRow, RowsOverValues, RowsOverWeights, Table};
        matches!(self, RowsOverWeights | RowsOverValues | Hirschberg | Table | OneRow)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
