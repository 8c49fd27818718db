//! The files and variables that say which cards a process has, and whether Vulkan can reach them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The dynamic linker's default search path.
const LIBRARY_FOLDERS: [&str; 4] =
    ["/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"];

/// One of NVIDIA's cards, as its kernel driver lists it.
#[derive(Clone, Debug)]
pub(super) struct NvidiaCard {
    /// Its PCI address, such as `0000:3b:00.0`.
    pub bus: String,
    pub model: String,
    pub uuid: Option<String>,
}

/// This machine or, in tests, a folder that stands for one.
pub(super) struct Machine {
    root: PathBuf,
    variables: HashMap<String, String>,
}

impl Machine {
    pub fn this() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Self { root: "/".into(), variables: variables.collect() }
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        // Joining an absolute path would replace the root.
        path.as_ref().strip_prefix("/").map_or(path.as_ref().into(), |rest| self.root.join(rest))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// Whether the process may use a device node. Control groups and permissions both refuse here.
    pub fn opens(&self, path: &str) -> bool {
        std::fs::File::open(self.path(path)).is_ok()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    pub fn has_library(&self, name: &str) -> bool {
        let cache = std::fs::read(self.path("/etc/ld.so.cache")).unwrap_or_default();
        let chosen = self.variable("LD_LIBRARY_PATH").unwrap_or("").split(':');
        let ending = format!("/{name}");
        cache.split(|&byte| byte == 0).any(|entry| entry.ends_with(ending.as_bytes()))
            || chosen.chain(LIBRARY_FOLDERS).any(|folder| self.has(&format!("{folder}/{name}")))
    }

    pub fn is_container(&self) -> bool {
        self.has("/.dockerenv")
            || self.has("/run/.containerenv")
            || ["KUBERNETES_SERVICE_HOST", "NVIDIA_VISIBLE_DEVICES", "APPTAINER_CONTAINER"]
                .into_iter()
                .any(|name| self.variable(name).is_some())
    }

    /// The cards that this process may open, in PCI order. Empty except on Linux.
    pub fn nvidia_cards(&self) -> Vec<NvidiaCard> {
        const FOLDER: &str = "/proc/driver/nvidia/gpus";
        let card = |bus: String| {
            let text =
                std::fs::read_to_string(self.path(format!("{FOLDER}/{bus}/information"))).ok()?;
            let field = |key| Some(text.lines().find_map(|line| line.strip_prefix(key))?.trim());
            let (model, uuid) = (field("Model:")?.into(), field("GPU UUID:").map(Into::into));
            self.opens(&format!("/dev/nvidia{}", field("Device Minor:")?)).then_some(NvidiaCard {
                bus,
                model,
                uuid,
            })
        };
        self.list(FOLDER).into_iter().filter_map(card).collect()
    }

    /// A machine with only these files and `NAME=value` variables, valid while the folder lives.
    #[cfg(test)]
    pub fn mock(files: &[(&str, &str)], variables: &[&str]) -> (Self, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let pairs = variables.iter().filter_map(|variable| variable.split_once('='));
        let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let machine = Self { root: folder.path().into(), variables };
        for (path, text) in files {
            std::fs::create_dir_all(machine.path(path).parent().unwrap()).unwrap();
            std::fs::write(machine.path(path), text).unwrap();
        }
        (machine, folder)
    }
}
