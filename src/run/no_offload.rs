//! What `offload.rs` decides in a build without the `gpu` feature: everything stays on the host.

use super::Run;
use crate::dense::Frame;
use crate::dense::hirschberg::{Offload, Recursion};
use crate::plan::DensePlan;
use crate::tile::TileEngine;
use crate::watch::Flow;
use crate::{Backend, Calibration, Error, Result, Solver};

pub(super) struct Accelerator;

impl Accelerator {
    pub fn new(solver: &Solver) -> Result<Self> {
        match solver.options.backend {
            Backend::Gpu => {
                Err(Error::NoDevice("haversack was built without its `gpu` feature".into()))
            }
            _ => Ok(Self),
        }
    }

    pub fn name(&self) -> Option<String> {
        None
    }
}

impl Run<'_> {
    pub(super) fn abandon_device(&self, _: &Error) -> bool {
        false
    }

    pub(super) fn offload(
        &self,
        _: &Frame,
        _: Recursion,
        _: &mut DensePlan,
    ) -> Flow<Option<Offload<'_>>> {
        Ok(None)
    }

    pub(super) fn device_tiles(&self, _: usize) -> Flow<Option<Box<dyn TileEngine + '_>>> {
        Ok(None)
    }

    pub(super) fn forecast_device(
        &self,
        _: &Frame,
        _: Recursion,
        _: &DensePlan,
    ) -> Flow<Option<(String, u64, DensePlan, f64)>> {
        Ok(None)
    }

    pub(super) fn calibrate_device(&self) -> Flow<Option<Calibration>> {
        Ok(None)
    }
}
