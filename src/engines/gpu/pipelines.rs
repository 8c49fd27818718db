//! Compiles kernels as they are first needed.

use std::collections::HashMap;
use std::sync::Mutex;

use super::kernels::Kernel;
use super::params::{MOST_JOBS, PARAMS_BYTES};
use crate::platform::lock;

/// Storage buffers in the one layout that all kernels share, after the parameters at binding 0.
pub(super) const STORAGE_BINDINGS: usize = 6;
/// How many of those, from the first, are read-only.
pub(super) const READ_BINDINGS: usize = 3;

/// Every access keeps its bounds check. The counter that naga adds to each loop goes, since
/// it keeps drivers from unrolling the loops over registers: an H200 is 8 times slower with it.
pub(super) const RUNTIME_CHECKS: wgpu::ShaderRuntimeChecks = wgpu::ShaderRuntimeChecks {
    force_loop_bounding: false,
    ..wgpu::ShaderRuntimeChecks::checked()
};

pub(super) struct Pipelines {
    pub bindings: wgpu::BindGroupLayout,
    compiled: Mutex<HashMap<Kernel, wgpu::ComputePipeline>>,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device) -> Self {
        let entry = |binding: usize| wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match binding {
                    0 => wgpu::BufferBindingType::Uniform,
                    _ => wgpu::BufferBindingType::Storage { read_only: binding <= READ_BINDINGS },
                },
                has_dynamic_offset: binding == 0,
                min_binding_size: wgpu::BufferSize::new((MOST_JOBS * PARAMS_BYTES) as u64)
                    .filter(|_| binding == 0),
            },
            count: None,
        };
        let entries: Vec<_> = (0..=STORAGE_BINDINGS).map(entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
        Self { bindings: device.create_bind_group_layout(&descriptor), compiled: Mutex::default() }
    }

    pub fn get(&self, device: &wgpu::Device, kernel: Kernel) -> wgpu::ComputePipeline {
        lock(&self.compiled).entry(kernel).or_insert_with(|| self.compile(device, kernel)).clone()
    }

    fn compile(&self, device: &wgpu::Device, kernel: Kernel) -> wgpu::ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(kernel.source().into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
        #[allow(unsafe_code, reason = "wgpu has no safe way to drop the loop counters")]
        // SAFETY: the one check that is off requires that every loop end. Each loop in `shaders/`
        // counts to a constant or to a count in its job, or steps up to the end of a shard by a
        // stride (an item's weight, or a dispatch's invocations) of at least 1. Shards hold at most
        // 2^28 cells and strides are no longer, so those indices cannot wrap.
        let module = unsafe { device.create_shader_module_trusted(descriptor, RUNTIME_CHECKS) };
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&self.bindings)],
            immediate_size: 0,
        });
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&kernel.to_string()),
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: kernel.needs_zeroed_workgroup_memory(),
                ..Default::default()
            },
            cache: None,
        })
    }
}
