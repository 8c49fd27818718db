//! What a solver keeps from one solve to the next.

use std::sync::OnceLock;

use super::knobs::Knobs;
use super::options::Options;
use crate::dense::hirschberg::Cutoffs;
use crate::engines::cpu::Cpu;
use crate::platform::memory::most_threads;

pub(crate) struct Setup {
    pub options: Options,
    pub cpu: Cpu,
    pub knobs: Knobs,
    /// Dense cell updates a second: on all threads, and on one while another solve has the pool.
    pub host_rate: OnceLock<f64>,
    pub lone_host_rate: OnceLock<f64>,
    #[cfg(feature = "gpu")]
    pub gpu: crate::engines::gpu::Gpu,
    pub cutoffs: Cutoffs,
    #[cfg(test)]
    pub leaf_bytes: Option<u64>,
    #[cfg(all(test, feature = "gpu"))]
    pub trusts_software: bool,
}

impl Setup {
    pub fn new(options: Options) -> Self {
        // Counting cores reads the control group's files, which takes longer than a small solve.
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores =
            || *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
        let process_limit = options.memory_limit.filter(|_| options.count_process_memory);
        let most_threads = process_limit.map_or(usize::MAX, most_threads);
        Self {
            cpu: Cpu::new(options.threads.unwrap_or_else(cores).min(most_threads)),
            #[cfg(feature = "gpu")]
            gpu: crate::engines::gpu::Gpu::new(options.adapter.clone(), options.lent.clone()),
            options,
            knobs: Knobs::default(),
            host_rate: OnceLock::new(),
            lone_host_rate: OnceLock::new(),
            cutoffs: Cutoffs::default(),
            #[cfg(test)]
            leaf_bytes: None,
            #[cfg(all(test, feature = "gpu"))]
            trusts_software: false,
        }
    }

    /// Frees the rows that were kept for the next solve, which no lease counts.
    pub fn release_memory(&self) {
        self.cpu.drop_kept_rows();
        #[cfg(feature = "gpu")]
        self.gpu.release();
    }

    /// Whether `auto` considers any adapter for any work, as tests of its choices need.
    #[cfg(feature = "gpu")]
    pub fn trusts_software(&self) -> bool {
        #[cfg(test)]
        return self.trusts_software;
        #[cfg(not(test))]
        false
    }
}
