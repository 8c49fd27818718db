//! Finds adapters.

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use crate::watch::lock;
use crate::{Adapter, AdapterKind, Error, Result};

/// Some drivers crash or hang when devices are opened from several threads at once.
pub(super) static OPENING: Mutex<()> = Mutex::new(());
/// The process that loaded the drivers. A forked child would hang in them.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(super) fn is_forked() -> bool {
    ![0, std::process::id()].contains(&OWNER.load(Ordering::Relaxed))
}

/// Every adapter, best first.
pub(super) fn enumerate() -> Result<Vec<(Adapter, wgpu::Adapter)>> {
    // Never dropped: unloading a driver as the process exits can crash it.
    static INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();
    if is_forked() {
        let cause = "this process was forked after its parent used the GPU; spawn it instead";
        return Err(Error::NoDevice(cause.into()));
    }
    OWNER.store(std::process::id(), Ordering::Relaxed);
    let _opening = lock(&OPENING);
    let found = catch_unwind(|| {
        let instance = INSTANCE.get_or_init(|| {
            let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
            // Where the driver tells its budget, refuse a buffer beyond it rather than swap.
            descriptor.memory_budget_thresholds.for_resource_creation = Some(90);
            descriptor.flags = wgpu::InstanceFlags::empty();
            wgpu::Instance::new(descriptor.with_env())
        });
        pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY))
    });
    let found =
        found.map_err(|_| Error::NoDevice("the driver failed while listing adapters".into()))?;
    let mut adapters: Vec<_> =
        found.into_iter().map(|adapter| (describe(&adapter), adapter)).collect();
    adapters.sort_by_key(|(adapter, _)| adapter.kind as u8);
    adapters.iter_mut().enumerate().for_each(|(index, (adapter, _))| adapter.index = index);
    Ok(adapters)
}

fn describe(adapter: &wgpu::Adapter) -> Adapter {
    let (info, limits) = (adapter.get_info(), adapter.limits());
    Adapter {
        index: 0,
        name: info.name,
        kind: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Other,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
        },
        api: info.backend.to_string(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        max_binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
    }
}

/// The adapter with this index or with this in its name, or else the best.
pub(super) fn select(
    wanted: Option<&str>,
    allow_software: bool,
) -> Result<(Adapter, wgpu::Adapter)> {
    let adapters = enumerate()?;
    let names: Vec<String> = adapters
        .iter()
        .map(|(adapter, _)| format!("{}: {}", adapter.index, adapter.name))
        .collect();
    let is_wanted = |adapter: &Adapter| match wanted.map(|wanted| (wanted, wanted.parse::<usize>()))
    {
        Some((_, Ok(index))) if index < names.len() => adapter.index == index,
        Some((digit, Ok(_))) if digit.len() < 3 => false,
        Some((name, _)) => adapter.name.to_lowercase().contains(&name.to_lowercase()),
        None => true,
    };
    let usable = |adapter: &Adapter| {
        is_wanted(adapter) && (allow_software || adapter.kind != AdapterKind::Software)
    };
    adapters.into_iter().find(|(adapter, _)| usable(adapter)).ok_or_else(|| {
        Error::NoDevice(match wanted {
            _ if names.is_empty() => {
                "no Vulkan, Metal or DX12 adapter was found; install your card's driver".into()
            }
            Some(wanted) if allow_software => {
                format!("no adapter matches {wanted:?} (there are {})", names.join(", "))
            }
            _ => {
                "no hardware adapter matches, and a software one is slower than the CPU path".into()
            }
        })
    })
}
