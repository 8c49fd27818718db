//! Which cards `CUDA_VISIBLE_DEVICES` gives this job. Schedulers share a server out with that
//! variable, and Vulkan ignores it.

use super::machine::{Machine, NvidiaCard};

const NVIDIA: u32 = 0x10de;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Access {
    /// The job may use it. Holds its CUDA device number within the job.
    Given(usize),
    /// Excluded by the variable, so never used.
    Withheld(String),
    /// The variable cannot be matched to it, so it is used only if the user names it.
    Unknown(String),
}

pub(super) fn access(machine: &Machine, adapters: &[wgpu::AdapterInfo]) -> Vec<Access> {
    let Some(list) = machine.variable("CUDA_VISIBLE_DEVICES") else {
        return vec![Access::Given(0); adapters.len()];
    };
    let is_hardware = |adapter: &&wgpu::AdapterInfo| adapter.device_type != wgpu::DeviceType::Cpu;
    let is_alone = adapters.iter().filter(is_hardware).count() == 1;
    let cards = cards(machine, adapters);
    let given = resolve(list, &cards, machine.variable("CUDA_DEVICE_ORDER") == Some("PCI_BUS_ID"));
    let unknown = |why: &str| Access::Unknown(format!("CUDA_VISIBLE_DEVICES is {list:?}, {why}"));
    let access = |adapter: &wgpu::AdapterInfo| {
        if !is_hardware(&adapter) {
            return Access::Given(0);
        }
        if adapter.vendor != NVIDIA {
            // AMD's runtime obeys the variable too, by a numbering that we cannot see.
            return match is_alone && cards.is_empty() && list.split(',').next() == Some("0") {
                true => Access::Given(0),
                false => unknown("which names only CUDA's cards"),
            };
        }
        let place = cards.iter().position(|card| card.bus == adapter.device_pci_bus_id);
        let has_twin =
            cards.iter().filter(|card| card.bus == adapter.device_pci_bus_id).count() > 1;
        let place = place.filter(|_| !has_twin);
        let number = |given: &[usize]| given.iter().position(|&card| Some(card) == place);
        match (&given, place) {
            (Err(why), _) => unknown(why),
            (Ok(given), _) if given.len() == cards.len() || number(given).is_some() => {
                Access::Given(number(given).unwrap_or(0))
            }
            (Ok(given), None) if !given.is_empty() => unknown("and this card tells no PCI address"),
            _ => Access::Withheld(format!("CUDA_VISIBLE_DEVICES is {list:?}, which leaves it out")),
        }
    };
    adapters.iter().map(access).collect()
}

/// The cards that CUDA counts, in PCI order. Vulkan may list fewer, as it does beside one that is
/// cut into MIG slices, so the kernel driver's list comes first.
fn cards(machine: &Machine, adapters: &[wgpu::AdapterInfo]) -> Vec<NvidiaCard> {
    let mut cards = machine.nvidia_cards();
    if cards.is_empty() {
        cards.extend(adapters.iter().filter(|adapter| adapter.vendor == NVIDIA).map(|adapter| {
            let (bus, model) = (adapter.device_pci_bus_id.clone(), adapter.name.clone());
            NvidiaCard { bus, model, uuid: None }
        }));
        cards.sort_by(|a, b| a.bus.cmp(&b.bus));
    }
    cards
}

/// The indices in `cards` that `list` names, or why they cannot be determined.
///
/// As in CUDA, an entry is an index or the start of a UUID, and the first bad one ends the list.
fn resolve(list: &str, cards: &[NvidiaCard], by_bus: bool) -> Result<Vec<usize>, &'static str> {
    let mut given = Vec::new();
    let mut is_order_needed = false;
    for entry in list.split(',').map(str::trim) {
        let place = if entry.starts_with("MIG-") {
            return Err("which is a slice of a card, where Vulkan takes a whole one");
        } else if entry.starts_with("GPU-") {
            let uuids: Option<Vec<&str>> = cards.iter().map(|card| card.uuid.as_deref()).collect();
            let uuids = uuids.ok_or("and the driver does not tell its cards' UUIDs")?;
            let mut matching = (0..cards.len()).filter(|&place| uuids[place].starts_with(entry));
            matching.next().filter(|_| matching.next().is_none())
        } else {
            let index = entry.parse().ok().filter(|&index| index < cards.len());
            is_order_needed |= index.is_some();
            index
        };
        match place {
            Some(place) if !given.contains(&place) => given.push(place),
            _ => break,
        }
    }
    // By default CUDA orders cards fastest first, which is PCI order only if all are one model.
    let is_order_known = by_bus || cards.iter().all(|card| card.model == cards[0].model);
    if is_order_needed && !is_order_known && given.len() < cards.len() {
        return Err(
            "and CUDA's order of unlike cards is its own; set CUDA_DEVICE_ORDER=PCI_BUS_ID",
        );
    }
    Ok(given)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapter(name: &str, bus: &str) -> wgpu::AdapterInfo {
        let (vendor, kind) = match name {
            "llvmpipe" => (0x10005, wgpu::DeviceType::Cpu),
            "Radeon" => (0x1002, wgpu::DeviceType::DiscreteGpu),
            _ => (NVIDIA, wgpu::DeviceType::DiscreteGpu),
        };
        let (name, device_pci_bus_id) = (name.into(), bus.into());
        let blank = wgpu::AdapterInfo::new(kind, wgpu::Backend::Vulkan);
        wgpu::AdapterInfo { name, vendor, device_pci_bus_id, ..blank }
    }

    /// `+` for each adapter that is given, `-` for withheld and `?` for unknown.
    fn signs(files: &[(&str, &str)], variables: &str, adapters: &[(&str, &str)]) -> String {
        let (machine, _folder) = Machine::mock(files, &Vec::from_iter(variables.split(' ')));
        let adapters: Vec<_> = adapters.iter().map(|(name, bus)| adapter(name, bus)).collect();
        let sign = |access: Access| match access {
            Access::Given(_) => '+',
            Access::Withheld(_) => '-',
            Access::Unknown(_) => '?',
        };
        access(&machine, &adapters).into_iter().map(sign).collect()
    }

    #[test]
    fn indices_count_in_pci_order_where_that_is_known() {
        let alike = [("H100", "0000:9b:00.0"), ("H100", "0000:1a:00.0"), ("llvmpipe", "")];
        let unlike = [("T4", "0000:1a:00.0"), ("H100", "0000:9b:00.0")];
        for (list, adapters, expected) in [
            ("0", &alike[..], "-++"),
            ("1", &alike, "+-+"),
            ("1,0", &alike, "+++"),
            ("1,7,0", &alike, "+-+"),
            ("1,1", &alike, "+-+"),
            ("", &alike, "--+"),
            ("-1", &alike, "--+"),
            ("NoDevFiles", &alike, "--+"),
            ("GPU-1f", &alike, "??+"),
            ("MIG-1f", &alike, "??+"),
            ("0", &unlike, "??"),
            ("0,1", &unlike, "++"),
            ("", &unlike, "--"),
            ("0 CUDA_DEVICE_ORDER=PCI_BUS_ID", &unlike, "+-"),
            ("0", &[("H100", "")], "+"),
            ("0", &[("H100", ""), ("H100", "")], "??"),
            ("0", &[("Radeon", "0000:03:00.0")], "+"),
            ("", &[("Radeon", "0000:03:00.0")], "?"),
            ("0", &[("Radeon", "0000:03:00.0"), ("T4", "0000:1a:00.0")], "?+"),
        ] {
            let found = signs(&[], &format!("CUDA_VISIBLE_DEVICES={list}"), adapters);
            assert_eq!(found, expected, "{list:?} on {adapters:?}");
        }
        assert_eq!(signs(&[], "", &unlike), "++");
    }

    #[test]
    fn the_kernel_drivers_list_gives_uuids_and_the_cards_that_vulkan_misses() {
        let files = [
            (
                "/proc/driver/nvidia/gpus/0000:1a:00.0/information",
                "Model: \t\t H100\nGPU UUID: \t GPU-1f00\nDevice Minor: \t 1\n",
            ),
            (
                "/proc/driver/nvidia/gpus/0000:9b:00.0/information",
                "Model: \t\t H100\nGPU UUID: \t GPU-1f77\nDevice Minor: \t 0\n",
            ),
            ("/dev/nvidia0", ""),
            ("/dev/nvidia1", ""),
        ];
        let both = [("H100", "0000:1a:00.0"), ("H100", "0000:9b:00.0")];
        assert_eq!(signs(&files, "CUDA_VISIBLE_DEVICES=GPU-1f7", &both), "-+");
        assert_eq!(signs(&files, "CUDA_VISIBLE_DEVICES=GPU-1f", &both), "--");
        assert_eq!(signs(&files, "CUDA_VISIBLE_DEVICES=0", &both[1..]), "-");
        // A control group hides the first card from CUDA too, so the second is its card 0.
        assert_eq!(signs(&files[..3], "CUDA_VISIBLE_DEVICES=0", &both[1..]), "+");
    }
}
