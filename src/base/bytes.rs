//! Sizes in messages.

use std::fmt;

pub(crate) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let step = self.0.checked_ilog(1024).unwrap_or(0);
        let amount = self.0 as f64 / 1024f64.powi(step as i32);
        let decimals = if step == 0 { 0 } else { 1 + usize::from(amount < 10.0) };
        f.pad(&format!("{amount:.decimals$} {}", UNITS[step as usize]))
    }
}
