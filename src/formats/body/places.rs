//! Where each item stands in its file.

use crate::Result;
use crate::platform::memory::Lease;

/// The first item, row and line of each run of consecutive items. An ordinary table is one run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places(Vec<[u32; 3]>);

impl Places {
    /// Notes the next item's row, counted from 0 under the header, and its line or 0.
    #[inline]
    pub fn push(
        &mut self,
        item: usize,
        row: usize,
        line: u64,
        lease: &mut Lease<'_>,
    ) -> Result<()> {
        if self.0.last().is_none_or(|&run| Self::within(run, item) != (row, line)) {
            lease.reserve(&mut self.0, 1)?;
            self.0.push([item as u32, row as u32, line as u32]);
        }
        Ok(())
    }

    #[inline]
    fn within([first, row, line]: [u32; 3], item: usize) -> (usize, u64) {
        let further = item - first as usize;
        (row as usize + further, if line == 0 { 0 } else { u64::from(line) + further as u64 })
    }

    /// An item's row and its line.
    pub fn of(&self, item: usize) -> (usize, u64) {
        Self::within(self.0[self.0.partition_point(|run| run[0] as usize <= item) - 1], item)
    }
}
