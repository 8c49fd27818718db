//! The bind groups of one stream's dispatches.

use std::collections::HashMap;

use super::buffers::Buffers;
use super::device::{Device, STORAGE};
use super::params::{MOST_JOBS, PARAMS_BYTES};
use super::pipelines::{READ_BINDINGS, STORAGE_BINDINGS};
use crate::Result;

/// The cache of bind groups is emptied at this size, so that a long solve's stays bounded.
const MOST_CACHED: usize = 1024;
const STAND_IN_BYTES: u64 = 256;

/// A dispatch's storage buffers: `own`, `upper`, `lower`, `next`, the ledger and any extra output.
pub(super) type Bindings = [Option<wgpu::Buffer>; STORAGE_BINDINGS];

pub(super) struct BindGroups {
    pub params: wgpu::Buffer,
    /// Dummy buffers for unused bindings. The read-only bindings share one. WebGPU forbids binding
    /// a writable buffer twice, so the others have one each.
    stand_ins: Vec<wgpu::Buffer>,
    cached: HashMap<Bindings, wgpu::BindGroup>,
}

impl BindGroups {
    pub fn new(buffers: &mut Buffers<'_>, jobs: usize) -> Result<Self> {
        let uniform = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        // The last dispatch binds a whole table, however few jobs it has.
        let params = buffers.hold((PARAMS_BYTES * (jobs + MOST_JOBS)) as u64, uniform)?;
        let mut stand_ins = vec![buffers.hold(STAND_IN_BYTES, STORAGE)?; READ_BINDINGS];
        for _ in READ_BINDINGS..STORAGE_BINDINGS {
            stand_ins.push(buffers.hold(STAND_IN_BYTES, STORAGE)?);
        }
        Ok(Self { params, stand_ins, cached: HashMap::new() })
    }

    pub fn get(&mut self, device: &Device, bindings: Bindings) -> wgpu::BindGroup {
        if let Some(group) = self.cached.get(&bindings) {
            return group.clone();
        }
        if self.cached.len() == MOST_CACHED {
            self.cached.clear();
        }
        let storage: Vec<_> = bindings
            .iter()
            .zip(&self.stand_ins)
            .map(|(own, spare)| own.as_ref().unwrap_or(spare))
            .collect();
        debug_assert!(
            (READ_BINDINGS..STORAGE_BINDINGS)
                .all(|written| !storage[..written].contains(&storage[written])),
            "a writable buffer is bound twice"
        );
        let size = wgpu::BufferSize::new((MOST_JOBS * PARAMS_BYTES) as u64);
        let params = wgpu::BufferBinding { buffer: &self.params, offset: 0, size };
        let resources = storage.into_iter().map(wgpu::Buffer::as_entire_binding);
        let entries: Vec<_> = (0..)
            .zip([wgpu::BindingResource::Buffer(params)].into_iter().chain(resources))
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        let layout = &device.pipelines.bindings;
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        let group = device.device.create_bind_group(&descriptor);
        self.cached.insert(bindings, group.clone());
        group
    }
}
