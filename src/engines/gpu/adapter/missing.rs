//! Diagnoses why Vulkan lists no card. On a cloud machine the cause is seldom the kernel driver.

use super::machine::Machine;

/// Where the loader, and NVIDIA's container runtime, keep the files that name drivers.
const ICD_FOLDERS: [&str; 4] = [
    "/usr/share/vulkan/icd.d",
    "/etc/vulkan/icd.d",
    "/usr/local/share/vulkan/icd.d",
    "/usr/local/etc/vulkan/icd.d",
];
/// Where some hosts mount NVIDIA's file, and the loader does not look.
const MOUNTED_ICD_FOLDERS: [&str; 2] =
    ["/usr/local/nvidia/share/vulkan/icd.d", "/usr/local/nvidia/vulkan/icd.d"];

const NVIDIA_NODE: &str = "/dev/nvidiactl";

fn render_nodes(machine: &Machine) -> Vec<String> {
    machine.list("/dev/dri").into_iter().filter(|node| node.starts_with("renderD")).collect()
}

pub(super) fn has_card(machine: &Machine) -> bool {
    machine.has(NVIDIA_NODE) || !render_nodes(machine).is_empty()
}

/// Every reason why Vulkan cannot reach a Linux machine's card, each with its fix.
pub(super) fn explain(machine: &Machine) -> String {
    let (is_nvidia, nodes) = (machine.has(NVIDIA_NODE), render_nodes(machine));
    let mut missing = Vec::new();

    if !has_card(machine) {
        missing.push(match machine.is_container() {
            true => "this container was given no card; start it with `--gpus all -e \
                     NVIDIA_DRIVER_CAPABILITIES=all` for NVIDIA's, or `--device /dev/dri` for others"
                .into(),
            false => "this machine has no card, or its kernel driver is not loaded".into(),
        });
    } else if !is_nvidia && !nodes.iter().any(|node| machine.opens(&format!("/dev/dri/{node}"))) {
        missing.push(format!("this user may not open /dev/dri/{}; join its group", nodes[0]));
    }
    if !machine.has_library("libvulkan.so.1") {
        missing.push("the Vulkan loader is missing; install libvulkan1".into());
    }
    let chosen = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]
        .into_iter()
        .find_map(|name| Some((name, machine.variable(name).filter(|files| !files.is_empty())?)));
    if let Some((name, files)) = chosen {
        missing
            .push(format!("{name} limits the Vulkan drivers to {files}; unset it for the others"));
    }
    if is_nvidia {
        missing.extend(missing_for_nvidia(machine, chosen.is_some()));
    } else if !nodes.is_empty() && ICD_FOLDERS.iter().all(|folder| machine.list(folder).is_empty())
    {
        missing.push("no Vulkan driver is installed; install mesa-vulkan-drivers".into());
    }
    if missing.is_empty() {
        return "the card's Vulkan driver did not start; run with VK_LOADER_DEBUG=error for why"
            .into();
    }
    missing.join(". Also, ")
}

fn missing_for_nvidia(machine: &Machine, is_icd_chosen: bool) -> Vec<String> {
    if !machine.has_library("libGLX_nvidia.so.0") {
        return vec![match machine.is_container() {
            true => "this container has only the compute half of NVIDIA's driver; start it with \
                     `-e NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics`"
                .into(),
            false => "NVIDIA's driver is installed without its Vulkan library; install \
                      libnvidia-gl of the driver's version"
                .into(),
        }];
    }
    let mut missing = Vec::new();
    for (library, package) in [("libEGL.so.1", "libegl1"), ("libXext.so.6", "libxext6")] {
        if !machine.has_library(library) {
            missing.push(format!("NVIDIA's Vulkan driver needs {library}; install {package}"));
        }
    }
    let icd_in = |folder: &&str| {
        let name = machine.list(folder).into_iter().find(|name| name.contains("nvidia"))?;
        Some(format!("{folder}/{name}"))
    };
    if !is_icd_chosen && ICD_FOLDERS.iter().find_map(icd_in).is_none() {
        missing.push(match MOUNTED_ICD_FOLDERS.iter().find_map(icd_in) {
            Some(file) => format!("the loader does not see NVIDIA's ICD file; set VK_DRIVER_FILES={file}"),
            None => r#"NVIDIA's ICD file is missing; write {"file_format_version":"1.0.0","ICD":{"library_path":"libGLX_nvidia.so.0","api_version":"1.3.0"}} to /etc/vulkan/icd.d/nvidia_icd.json"#.into(),
        });
    }
    missing
}

#[cfg(test)]
mod tests {
    use super::*;

    fn explained(files: &[&str], variables: &[&str]) -> String {
        let files: Vec<_> = files.iter().map(|&file| (file, "")).collect();
        let (machine, _folder) = Machine::mock(&files, variables);
        explain(&machine)
    }

    #[test]
    fn each_missing_part_is_named_and_no_other() {
        let parts = [
            ("/dev/nvidiactl", "given no card"),
            ("/usr/lib/libvulkan.so.1", "libvulkan1"),
            ("/usr/lib64/libGLX_nvidia.so.0", "compute,utility,graphics"),
            ("/opt/gl/libEGL.so.1", "libegl1"),
            ("/usr/lib/libXext.so.6", "libxext6"),
            ("/etc/vulkan/icd.d/nvidia_icd.json", "ICD file is missing"),
        ];
        for (gone, _) in parts {
            let files = parts.iter().map(|part| part.0).filter(|&file| file != gone);
            let files: Vec<_> = files.chain(["/.dockerenv"]).collect();
            let text = explained(&files, &["LD_LIBRARY_PATH=/opt/gl"]);
            for (file, advice) in parts {
                assert_eq!(text.contains(advice), file == gone, "without {gone}: {text}");
            }
        }
    }

    #[test]
    fn other_machines_get_their_own_advice() {
        let (loader, nvidia) = ("/usr/lib/libvulkan.so.1", "/dev/nvidiactl");
        let mounted = "/usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json";
        for (files, variables, advice) in [
            (&[loader][..], &[][..], "has no card"),
            (&[loader, nvidia], &[], "libnvidia-gl"),
            (&[loader, nvidia, "/usr/lib/libGLX_nvidia.so.0", mounted], &[], mounted),
            (&[loader, "/dev/dri/renderD128"], &[], "mesa-vulkan-drivers"),
            (&[loader, nvidia], &["VK_ICD_FILENAMES=/none"], "VK_ICD_FILENAMES limits"),
        ] {
            assert!(explained(files, variables).contains(advice), "{advice}");
        }
    }
}
