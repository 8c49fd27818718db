//! What the host lends to an engine for one solve.

use crate::memory::Budget;
use crate::watch::Watch;
use crate::workers::Workers;

#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub budget: &'a Budget,
    pub watch: &'a Watch<'a>,
    pub workers: &'a Workers,
}
