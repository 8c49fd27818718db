//! An open device: its pipelines, and the edge at which its failures become errors.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use super::adapter::{self, OPENING};
use super::kernels::{Kernel, Params, Variants};
use super::tuning::Tuning;
use crate::watch::{Flow, lock};
use crate::{Adapter, AdapterKind, Error, Result};

/// Real cards allow about 2 GiB, but cell indices must stay well within an `i32`.
const MOST_SHARD_BYTES: u64 = 1 << 30;

pub(crate) struct Device {
    pub adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) layout: wgpu::BindGroupLayout,
    pipelines: Mutex<HashMap<Kernel, wgpu::ComputePipeline>>,
    /// The first thing that went wrong. A device that has failed is not used again.
    failure: Arc<OnceLock<String>>,
    pub(super) tuning: OnceLock<Tuning>,
    /// Bytes of traffic for each submission, adjusted so that each is short.
    pub(super) burst: AtomicU64,
    pub(super) most_shard_bytes: u64,
    /// Row buffers from the last solve.
    pub(super) kept: Mutex<Vec<wgpu::Buffer>>,
    #[cfg(test)]
    pub(super) rig: Mutex<super::faults::Rig>,
}

impl Device {
    pub fn open(wanted: Option<&str>, allow_software: bool) -> Result<Self> {
        let (adapter, handle) = adapter::select(wanted, allow_software)?;
        let _opening = lock(&OPENING);
        let unopened =
            |cause: String| Error::NoDevice(format!("{} would not open ({cause})", adapter.name));
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: handle.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = catch_unwind(AssertUnwindSafe(|| {
            pollster::block_on(handle.request_device(&descriptor))
        }))
        .map_err(|_| unopened("its driver failed".into()))?
        .map_err(|error| unopened(error.to_string()))?;

        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            drop(on_error.set(one_line(&error.to_string())))
        }));
        device.set_device_lost_callback(move |_, cause| {
            drop(on_loss.set(format!("the device was lost {cause}").trim().into()))
        });
        let is_software = adapter.kind == AdapterKind::Software;
        Ok(Self {
            layout: bind_group_layout(&device),
            most_shard_bytes: adapter.max_binding_bytes.min(MOST_SHARD_BYTES) / 256 * 256,
            burst: AtomicU64::new(if is_software { 4 << 20 } else { 256 << 20 }),
            adapter,
            device,
            queue,
            failure,
            pipelines: Mutex::default(),
            tuning: OnceLock::new(),
            kept: Mutex::default(),
            #[cfg(test)]
            rig: Mutex::default(),
        })
    }

    /// Whether its buffers come out of the host's memory.
    pub fn shares_memory(&self) -> bool {
        matches!(self.adapter.kind, AdapterKind::Software | AdapterKind::Integrated)
    }

    /// The most bytes in one shard of a dense row.
    pub(super) fn shard_limit(&self) -> u64 {
        #[cfg(test)]
        if let Some(bytes) = lock(&self.rig).shard_bytes {
            return bytes;
        }
        self.most_shard_bytes
    }

    pub(super) fn variants(&self) -> Variants {
        #[cfg(test)]
        if let Some(variants) = lock(&self.rig).variants {
            return variants;
        }
        self.tuning.get().map_or_else(Variants::default, |tuning| tuning.variants)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(Error::DeviceFailed(cause.clone())))
    }

    /// Records a failure, and returns the first one.
    pub(super) fn fail(&self, cause: impl Into<String>) -> Error {
        Error::DeviceFailed(self.failure.get_or_init(|| cause.into()).clone())
    }

    /// Runs `work`, in which wgpu may panic if the device is lost.
    pub(super) fn guard<T>(&self, work: impl FnOnce() -> Flow<T>) -> Flow<T> {
        self.check()?;
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(self.fail(one_line(cause.unwrap_or("its driver panicked"))).into())
        });
        self.check()?;
        outcome
    }

    pub(super) fn pipeline(&self, kernel: Kernel) -> wgpu::ComputePipeline {
        let build = || {
            let source = wgpu::ShaderSource::Wgsl(kernel.source().into());
            let module = self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&self.layout)],
                immediate_size: 0,
            });
            self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&format!("{kernel:?}")),
                layout: Some(&layout),
                module: &module,
                entry_point: Some(kernel.entry_point()),
                compilation_options: wgpu::PipelineCompilationOptions {
                    // The light kernel fills its own tile, which Metal would clear with one lane.
                    zero_initialize_workgroup_memory: !matches!(kernel, Kernel::Light { .. }),
                    ..Default::default()
                },
                cache: None,
            })
        };
        lock(&self.pipelines).entry(kernel).or_insert_with(build).clone()
    }

    /// A zeroed buffer, or `None` if the device's memory is full.
    pub(super) fn try_buffer(&self, size: u64, usage: wgpu::BufferUsages) -> Option<wgpu::Buffer> {
        #[cfg(test)]
        if lock(&self.rig).refuses_allocation() {
            return None;
        }
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        pollster::block_on(scope.pop()).is_none().then_some(buffer)
    }

    pub(super) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        self.try_buffer(size, usage).ok_or_else(|| out_of_device_memory(size))
    }
}

/// What every buffer that a kernel binds may be used for.
pub(super) const STORAGE: wgpu::BufferUsages = wgpu::BufferUsages::STORAGE
    .union(wgpu::BufferUsages::COPY_SRC)
    .union(wgpu::BufferUsages::COPY_DST);

pub(super) fn out_of_device_memory(size: u64) -> Error {
    Error::DeviceFailed(format!(
        "it has no memory left for a buffer of {}",
        crate::memory::Bytes(size)
    ))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Binding 0 is the parameters, 1 to 3 are read, and 4 to 6 are written.
fn bind_group_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entry = |binding: u32| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: match binding {
                0 => wgpu::BufferBindingType::Uniform,
                _ => wgpu::BufferBindingType::Storage { read_only: binding <= 3 },
            },
            has_dynamic_offset: binding == 0,
            min_binding_size: wgpu::BufferSize::new(size_of::<Params>() as u64)
                .filter(|_| binding == 0),
        },
        count: None,
    };
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &[0, 1, 2, 3, 4, 5, 6].map(entry),
    })
}
