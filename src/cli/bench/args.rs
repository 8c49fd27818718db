//! The flags of `haversack bench`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::suite::Suite;
use crate::cli::args::{one_of, parse_amount, parse_seconds};
use crate::{Algorithm, Backend};

#[derive(Args)]
#[command(after_help = "Examples:
  haversack bench
  haversack bench --items 2000 --capacity 2e8,3e9 --time-limit 60
  haversack bench --suite pisinger --peer 'mine=python3 my_solver.py {}'
  haversack bench instances/*.txt --time-limit 60 --memory-limit 8GiB --peer other=./solver

A peer is started with {} replaced by the instance's file, and {common} by a copy in the common
layout; with neither, the file is its last argument. Its last line of output is its value, or a JSON
object with \"value\" and, to leave its start-up out of the time, \"seconds\".")]
pub struct BenchArgs {
    /// Instances to run, in place of a suite
    #[arg(conflicts_with = "suite")]
    pub files: Vec<PathBuf>,
    /// Generated instances to run
    #[arg(long, default_value = "scaling")]
    pub suite: Suite,
    /// The scaling suite's numbers of items, separated by commas
    #[arg(short = 'n', long, value_name = "N", value_delimiter = ',', value_parser = parse_amount, conflicts_with = "files")]
    pub items: Vec<u64>,
    /// The scaling suite's capacities, separated by commas [default: from 1e5 until memory is full]
    #[arg(short, long, value_name = "W", value_delimiter = ',', value_parser = parse_amount, conflicts_with = "files")]
    pub capacity: Vec<u64>,
    /// Haversack's algorithms, separated by commas [default: the suite's; auto for files]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Algorithm>())]
    pub algorithm: Vec<Algorithm>,
    /// Haversack's back ends, separated by commas [default: cpu, and for scaling every adapter]
    #[arg(long, value_delimiter = ',', value_parser = one_of::<Backend>())]
    pub backend: Vec<Backend>,
    /// Only this GPU adapter
    #[arg(long, value_name = "NAME|INDEX")]
    pub adapter: Option<String>,
    /// CPU threads, separated by commas to compare several [default: one for each core]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    pub threads: Vec<usize>,
    /// Another solver to time and check on the same files
    #[arg(long, value_name = "NAME=COMMAND")]
    pub peer: Vec<String>,
    /// The cap on each run's time
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    pub time_limit: Duration,
    /// The cap on all runs together [default: 300 for scaling without --capacity; otherwise none]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub total_time: Option<Duration>,
    /// The cap on each run's resident memory [default: half of what is available]
    #[arg(long, value_name = "BYTES", value_parser = parse_amount)]
    pub memory_limit: Option<u64>,
    /// Take the median of this many runs, where a run is shorter than a second
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
    /// The folder for bench.json and the charts
    #[arg(short, long, value_name = "FOLDER", default_value = "haversack-bench")]
    pub output: PathBuf,
    /// Print the JSON in place of the tables
    #[arg(long)]
    pub json: bool,
}

impl BenchArgs {
    pub fn is_scaling(&self) -> bool {
        self.files.is_empty() && self.suite == Suite::Scaling
    }
}
