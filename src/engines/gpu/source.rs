//! Where a solver's device comes from, and how it is kept between solves.

use std::sync::{Arc, Mutex, OnceLock};

use super::adapter;
use super::card::Card;
use super::device::Device;
use crate::platform::lock;
use crate::{Adapter, Result};

/// An application's own device.
#[derive(Clone, Debug)]
pub(crate) struct Lent {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

pub(crate) struct Gpu {
    /// The index of the adapter to open, or part of its name.
    wanted: Option<String>,
    lent: Option<Lent>,
    chosen: OnceLock<Adapter>,
    card: Mutex<Option<Arc<Card>>>,
}

impl Gpu {
    pub fn new(wanted: Option<String>, lent: Option<Lent>) -> Self {
        Self { wanted, lent, chosen: OnceLock::new(), card: Mutex::default() }
    }

    /// The adapter that [`Self::card`] would open.
    pub fn adapter(&self) -> Result<&Adapter> {
        if let Some(adapter) = self.chosen.get() {
            return Ok(adapter);
        }
        let adapter = match &self.lent {
            Some(Lent { device, .. }) => adapter::describe(device.adapter_info(), &device.limits()),
            None => adapter::select(self.wanted.as_deref())?.0,
        };
        Ok(self.chosen.get_or_init(|| adapter))
    }

    /// The open card, or a new one if there is none or it has failed.
    pub fn card(&self) -> Result<Arc<Card>> {
        adapter::claim_drivers()?;
        let mut slot = lock(&self.card);
        let card = match slot.take().filter(|card| card.device.check().is_ok()) {
            Some(card) => card,
            None => Arc::new(Card::new(self.open()?)),
        };
        Ok(slot.insert(card).clone())
    }

    fn open(&self) -> Result<Device> {
        if let Some(Lent { device, queue }) = self.lent.clone() {
            return Device::new(self.adapter()?.clone(), device, queue, true);
        }
        let (adapter, handle) = adapter::select(self.wanted.as_deref())?;
        Device::open(adapter, &handle)
    }

    /// Whether the user neither named an adapter nor lent a device.
    pub fn is_left_to_choose(&self) -> bool {
        self.lent.is_none() && self.wanted.is_none()
    }

    pub fn is_open(&self) -> bool {
        self.card.try_lock().is_ok_and(|slot| slot.is_some())
    }

    pub fn release(&self) {
        // A forked child must not touch the driver, or a lock that a thread of its parent held.
        let card = if self.is_inherited() { None } else { lock(&self.card).clone() };
        card.inspect(|card| card.release());
    }

    pub fn is_loaded(&self) -> bool {
        self.lent.is_some() || adapter::are_drivers_loaded()
    }

    pub fn is_inherited(&self) -> bool {
        adapter::is_forked()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // Closing an inherited device would wait for the parent's driver threads.
        if adapter::is_forked() {
            std::mem::forget(self.card.get_mut().ok().and_then(Option::take));
            std::mem::forget(self.lent.take());
        }
    }
}
