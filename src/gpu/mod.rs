//! The GPU back end. No other module names wgpu.

mod adapter;
mod device;
mod engine;
#[cfg(test)]
pub(crate) mod faults;
mod kernels;
mod pages;
mod recording;
mod sharding;
mod stream;
#[cfg(test)]
mod tests;
mod tiles;
mod tuning;

use std::sync::{Arc, Mutex};

pub(crate) use device::Device;
pub(crate) use engine::{GpuEngine, decision_bytes};
pub(crate) use sharding::Sharding;
pub(crate) use tiles::GpuTiles;

use crate::watch::lock;
use crate::{Adapter, Result};

pub(crate) fn adapters() -> Vec<Adapter> {
    adapter::enumerate().unwrap_or_default().into_iter().map(|(adapter, _)| adapter).collect()
}

/// What a solver keeps of the GPU between solves.
#[derive(Default)]
pub(crate) struct Gpu {
    device: Mutex<Option<Arc<Device>>>,
}

impl Gpu {
    /// The open device, or a new one if there is none or it has failed.
    pub fn device(&self, wanted: Option<&str>, allow_software: bool) -> Result<Arc<Device>> {
        if adapter::is_forked() {
            return Device::open(wanted, allow_software).map(Arc::new);
        }
        let mut slot = lock(&self.device);
        match slot.take().filter(|device| device.check().is_ok()) {
            Some(device) => Ok(slot.insert(device).clone()),
            None => Ok(slot.insert(Arc::new(Device::open(wanted, allow_software)?)).clone()),
        }
    }

    pub fn is_open(&self) -> bool {
        self.device.try_lock().is_ok_and(|slot| slot.is_some())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // Closing an inherited device would wait for the parent's driver threads.
        if let Some(device) =
            self.device.get_mut().ok().and_then(Option::take).filter(|_| adapter::is_forked())
        {
            std::mem::forget(device);
        }
    }
}
