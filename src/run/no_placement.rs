//! What `placement.rs` decides in a build without the `gpu` feature: everything stays on the host.

use super::dense_plan::DensePlan;
use super::job::{DenseJob, Effort, Needs};
use super::setup::Setup;
use crate::base::Flow;
use crate::dense::{Engine, GroupEngine, GroupFrame};
use crate::platform::{Host, Watch};
use crate::{Backend, Calibration, Error, Result};

pub(crate) struct Placement<'a>(&'a Setup);

impl<'a> Placement<'a> {
    pub fn new(setup: &'a Setup) -> Self {
        Self(setup)
    }

    pub fn check_settings(&self, _: &Watch<'_>) -> Result<()> {
        if self.0.options.backend == Backend::Gpu || self.0.options.adapter.is_some() {
            return Err(Error::NoDevice("haversack was built without its `gpu` feature".into()));
        }
        Ok(())
    }

    pub fn device_used(&self, _: &Watch<'_>) -> Option<String> {
        None
    }

    pub fn offload<T>(
        &self,
        _: Host<'_>,
        _: &DenseJob<'_>,
        _: impl FnMut(&mut dyn Engine, DensePlan) -> Flow<T>,
    ) -> Flow<Option<T>> {
        Ok(None)
    }

    pub fn offload_groups<T>(
        &self,
        _: Host<'_>,
        _: &GroupFrame<'_>,
        _: Effort,
        _: impl FnOnce(&mut dyn GroupEngine) -> Flow<T>,
    ) -> Flow<Option<T>> {
        Ok(None)
    }

    pub fn forecast_groups(
        &self,
        _: Host<'_>,
        _: &GroupFrame<'_>,
        _: Effort,
    ) -> Flow<Option<Needs>> {
        Ok(None)
    }

    pub fn warm_up(&self, _: Host<'_>) -> Flow<()> {
        Ok(())
    }

    pub fn share_of_host_time(&self, _: Host<'_>, _: &DenseJob<'_>) -> Flow<Option<f64>> {
        Ok(None)
    }

    pub fn wants_row(&self, _: u64) -> bool {
        false
    }

    pub fn forecast(&self, _: Host<'_>, _: &DenseJob<'_>) -> Flow<Option<Needs>> {
        Ok(None)
    }

    pub fn calibrate(&self, _: Host<'_>) -> Flow<Option<Calibration>> {
        Ok(None)
    }
}
