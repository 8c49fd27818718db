//! What a method is called in a solve's statistics.

/// The kind of method that ended a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MethodKind {
    /// The greedy selection, or reductions that fixed every item.
    Presolve,
    /// Dynamic programming on lists of the states that can still matter.
    Lists,
    /// Dynamic programming on every cell of a row. Only this kind uses a GPU.
    DenseRows,
    /// A method for subset sums, and for problems that are nearly such.
    Sums,
    /// A search tree.
    BranchAndBound,
}

/// A method's name, for people to read, and its kind.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Label(pub &'static str, pub MethodKind);

impl Label {
    pub const PRESOLVE: Self = Self("presolve", MethodKind::Presolve);
}
