//! Finds adapters, and picks the one that a solve may use.

mod given;
mod machine;
mod missing;

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use given::Access;
use machine::Machine;

use crate::platform::lock;
use crate::{Adapter, AdapterKind, Error, Result};

/// wgpu refuses buffers beyond this share of the driver's memory budget, so that none is swapped.
const MOST_PERCENT_OF_BUDGET: u8 = 90;

/// Some drivers crash or hang when devices are opened from several threads at once.
pub(super) static OPENING: Mutex<()> = Mutex::new(());
/// The process that loaded the drivers. A forked child would hang in them.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(super) fn are_drivers_loaded() -> bool {
    OWNER.load(Ordering::Relaxed) != 0
}

pub(crate) fn is_forked() -> bool {
    ![0, std::process::id()].contains(&OWNER.load(Ordering::Relaxed))
}

/// Notes that this process has a driver loaded, unless it inherited one.
pub(super) fn claim_drivers() -> Result<()> {
    if is_forked() {
        let cause = "this process was forked after its parent used the GPU; spawn it instead";
        return Err(Error::NoDevice(cause.into()));
    }
    OWNER.store(std::process::id(), Ordering::Relaxed);
    Ok(())
}

fn instance_descriptor() -> wgpu::InstanceDescriptor {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    // Left to itself, wgpu falls back on FXC, which is slow on unrolled loops and refuses some.
    descriptor.backend_options.dx12.shader_compiler = wgpu::Dx12Compiler::default_dynamic_dxc();
    // `with_env` resets the thresholds, so it must come first.
    let mut descriptor = descriptor.with_env();
    descriptor.memory_budget_thresholds.for_resource_creation = Some(MOST_PERCENT_OF_BUDGET);
    descriptor
}

struct Listed<Handle> {
    adapter: Adapter,
    access: Access,
    handle: Handle,
}

fn enumerate() -> Result<Vec<Listed<wgpu::Adapter>>> {
    // Never dropped: unloading a driver as the process exits can crash it.
    static INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();
    claim_drivers()?;
    let _opening = lock(&OPENING);
    let found = catch_unwind(|| {
        let instance = INSTANCE.get_or_init(|| wgpu::Instance::new(instance_descriptor()));
        pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY))
    });
    let found =
        found.map_err(|_| Error::NoDevice("the driver failed while listing adapters".into()))?;
    let found = found.into_iter().map(|handle| (handle.get_info(), handle.limits(), handle));
    Ok(list(&Machine::this(), found.collect()))
}

/// Each card once, best first.
fn list<Handle>(
    machine: &Machine,
    mut found: Vec<(wgpu::AdapterInfo, wgpu::Limits, Handle)>,
) -> Vec<Listed<Handle>> {
    // Windows offers each card through Vulkan and again through DX12.
    let on_vulkan = found.iter().filter(|(info, ..)| info.backend == wgpu::Backend::Vulkan);
    let models: Vec<_> = on_vulkan.map(|(info, ..)| (info.vendor, info.device)).collect();
    found.retain(|(info, ..)| {
        info.backend == wgpu::Backend::Vulkan || !models.contains(&(info.vendor, info.device))
    });
    found.sort_by_key(|(info, ..)| kind_of(info) as u8);
    let infos: Vec<_> = found.iter().map(|(info, ..)| info.clone()).collect();
    let listed = |(index, ((info, limits, handle), access))| {
        let restriction = match &access {
            Access::Given(_) => None,
            Access::Withheld(why) | Access::Unknown(why) => Some(why.clone()),
        };
        Listed {
            adapter: Adapter { index, restriction, ..describe(info, &limits) },
            access,
            handle,
        }
    };
    found.into_iter().zip(given::access(machine, &infos)).enumerate().map(listed).collect()
}

fn kind_of(info: &wgpu::AdapterInfo) -> AdapterKind {
    match info.device_type {
        wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
        wgpu::DeviceType::IntegratedGpu => AdapterKind::Integrated,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => AdapterKind::Other,
        wgpu::DeviceType::Cpu => AdapterKind::Software,
    }
}

pub(super) fn describe(info: wgpu::AdapterInfo, limits: &wgpu::Limits) -> Adapter {
    Adapter {
        index: 0,
        kind: kind_of(&info),
        api: info.backend.to_string(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        name: info.name,
        max_binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        restriction: None,
    }
}

pub(crate) fn adapters() -> Vec<Adapter> {
    enumerate().unwrap_or_default().into_iter().map(|listed| listed.adapter).collect()
}

/// Why there is no hardware adapter, given that there is none.
pub(crate) fn why_no_card() -> String {
    if crate::platform::IS_LINUX {
        missing::explain(&Machine::this())
    } else {
        "no Vulkan, Metal or DX12 adapter is a card; install your card's driver. DX12 also needs \
         dxcompiler.dll beside the program or on the PATH"
            .into()
    }
}

/// As [`why_no_card`], but `None` unless the system has a GPU's device node.
pub(crate) fn why_card_is_unreached() -> Option<String> {
    let machine = Machine::this();
    missing::has_card(&machine).then(|| missing::explain(&machine))
}

/// The adapter whose index or name matches `wanted`, or else the best that this job may use.
pub(super) fn select(wanted: Option<&str>) -> Result<(Adapter, wgpu::Adapter)> {
    let mut adapters = enumerate()?;
    let index = choose(&adapters, wanted).map_err(Error::NoDevice)?;
    let Listed { adapter, handle, .. } = adapters.swap_remove(index);
    Ok((adapter, handle))
}

fn choose<Handle>(adapters: &[Listed<Handle>], wanted: Option<&str>) -> Result<usize, String> {
    let is_wanted = |Listed { adapter, .. }: &&Listed<Handle>| {
        match wanted.map(|wanted| (wanted, wanted.parse::<usize>())) {
            Some((_, Ok(index))) if index < adapters.len() => adapter.index == index,
            // A longer number is part of a name, as in "4090".
            Some((digits, Ok(_))) if digits.len() < 3 => false,
            Some((name, _)) => adapter.name.to_lowercase().contains(&name.to_lowercase()),
            // Never fall back silently to software when a card exists but is not this job's.
            None => {
                adapter.kind != AdapterKind::Software
                    || adapters[0].adapter.kind == AdapterKind::Software
            }
        }
    };
    let rank = |listed: &&Listed<Handle>| match listed.access {
        Access::Given(number) => (0, listed.adapter.kind as u8, number),
        Access::Unknown(_) => (1, 0, 0),
        Access::Withheld(_) => (2, 0, 0),
    };
    match (adapters.iter().filter(is_wanted).min_by_key(rank), wanted) {
        (Some(Listed { adapter, access, .. }), _) => match access {
            Access::Withheld(why) => Err(format!("{} is not this job's: {why}", adapter.name)),
            Access::Unknown(why) if wanted.is_none() => Err(format!(
                "{} may not be this job's: {why}. To take it all the same, name it as the adapter",
                adapter.name
            )),
            _ => Ok(adapter.index),
        },
        (None, Some(wanted)) if adapters.is_empty() => {
            Err(format!("no adapter matches {wanted:?}, as there is none: {}", why_no_card()))
        }
        (None, Some(wanted)) => {
            let name = |Listed { adapter, .. }: &Listed<Handle>| {
                format!("{} for {}", adapter.index, adapter.name)
            };
            let names: Vec<String> = adapters.iter().map(name).collect();
            Err(format!(
                "no adapter matches {wanted:?}; name none, or give {}",
                names.join(", or ")
            ))
        }
        (None, None) => Err(format!("no driver has an adapter: {}", why_no_card())),
    }
}

#[cfg(test)]
mod tests {
    use wgpu::Backend::{Dx12, Vulkan};
    use wgpu::DeviceType::{Cpu, DiscreteGpu};

    use super::*;

    /// Two of NVIDIA's cards as Windows lists them, after a software adapter.
    fn listed(variables: &[&str]) -> Vec<Listed<()>> {
        let info = |name: &str, kind, backend, bus: &str| wgpu::AdapterInfo {
            name: name.into(),
            vendor: if kind == Cpu { 0x1414 } else { 0x10de },
            device_pci_bus_id: bus.into(),
            ..wgpu::AdapterInfo::new(kind, backend)
        };
        let found = [
            info("Basic Render Driver", Cpu, Dx12, ""),
            info("RTX 4090", DiscreteGpu, Vulkan, "0000:01:00.0"),
            info("RTX 4090", DiscreteGpu, Vulkan, "0000:02:00.0"),
            info("RTX 4090", DiscreteGpu, Dx12, "0000:01:00.0"),
            info("RTX 4090", DiscreteGpu, Dx12, "0000:02:00.0"),
        ];
        let (machine, _folder) = Machine::mock(&[], variables);
        list(&machine, found.map(|info| (info, wgpu::Limits::default(), ())).into())
    }

    #[test]
    fn the_guard_on_device_memory_is_on() {
        let thresholds = instance_descriptor().memory_budget_thresholds;
        assert_eq!(thresholds.for_resource_creation, Some(MOST_PERCENT_OF_BUDGET));
    }

    #[test]
    fn each_card_is_listed_once() {
        let apis: Vec<String> = listed(&[]).into_iter().map(|listed| listed.adapter.api).collect();
        assert_eq!(apis, ["vulkan", "vulkan", "dx12"]);
    }

    #[test]
    fn a_card_that_was_not_given_is_never_chosen() {
        for (list, wanted, expected) in [
            ("1", None, Ok(1)),
            ("1,0", None, Ok(1)),
            ("0,1", None, Ok(0)),
            ("1,0", Some("4090"), Ok(1)),
            ("1", Some("4090"), Ok(1)),
            ("1", Some("0"), Err("is not this job's")),
            ("", None, Err("is not this job's")),
            ("", Some("basic"), Ok(2)),
            ("MIG-7", None, Err("may not be this job's")),
            ("MIG-7", Some("1"), Ok(1)),
            ("0,1", Some("40"), Err("no adapter matches")),
        ] {
            let chosen = choose(&listed(&[&format!("CUDA_VISIBLE_DEVICES={list}")]), wanted);
            match (chosen, expected) {
                (Ok(index), Ok(expected)) => assert_eq!(index, expected),
                (Err(why), Err(expected)) => assert!(why.contains(expected), "{why}"),
                (chosen, _) => panic!("{list:?} and {wanted:?} gave {chosen:?}"),
            }
        }
    }
}
