//! The flags that several commands share.

use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::base::Round;
use crate::formats::{Capacity, Measure};
use crate::{Algorithm, Backend, Error, Solver, SolverBuilder};

/// Parses one of the library's named choices, and lists them in help and completions.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = Error>
        + strum::VariantArray
        + ToString
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string))
        .try_map(|name| name.parse::<T>())
}

/// A whole amount such as `8GiB` or `1e7`.
pub fn parse_amount(text: &str) -> Result<u64, String> {
    match text.parse().map_err(|error: Error| error.to_string())? {
        Capacity::Amount(amount) => amount
            .units(0, Round::Down)
            .and_then(|units| units.try_into().ok())
            .ok_or("that is beyond 2^64 - 1".into()),
        Capacity::Percent(_) => Err("give an amount such as 1e7 or 8GiB, not a share".into()),
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds, such as 0.5".into())
}

pub fn parse_gap(text: &str) -> Result<f64, String> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    number
        .parse::<f64>()
        .map(|gap| gap / scale)
        .map_err(|_| "give a share such as 0.01 or 1%".into())
}

#[derive(Args)]
#[command(next_help_heading = "Solving")]
pub struct SolverArgs {
    /// How to solve [default: auto]
    #[arg(long, value_parser = one_of::<Algorithm>())]
    algorithm: Option<Algorithm>,
    /// Where to run the dynamic programme [default: auto]
    #[arg(long, value_parser = one_of::<Backend>())]
    backend: Option<Backend>,
    /// The GPU adapter, as `haversack devices` lists it
    #[arg(long, value_name = "NAME|INDEX")]
    adapter: Option<String>,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The most memory for the whole process, such as 8GiB [default: what is available]
    #[arg(long, value_name = "BYTES", value_parser = parse_amount)]
    pub memory_limit: Option<u64>,
    /// The most GPU memory for the dynamic programme; what does not fit is kept in host memory
    #[arg(long, value_name = "BYTES", value_parser = parse_amount)]
    device_memory_limit: Option<u64>,
    /// Stop after this long, with the best selection found and a proved bound on the optimum
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub time_limit: Option<Duration>,
    /// Say what the solver chooses and why, and give its method, device and cost
    #[arg(short, long)]
    pub verbose: bool,
}

impl SolverArgs {
    /// Whether to print the method, device and cost: with `--verbose`, or if a flag chose one.
    pub fn is_curious(&self) -> bool {
        self.verbose || self.algorithm.is_some() || self.backend.is_some() || self.adapter.is_some()
    }

    pub fn builder(&self) -> SolverBuilder {
        let mut builder = Solver::builder()
            .algorithm(self.algorithm.unwrap_or_default())
            .backend(self.backend.unwrap_or_default())
            .count_process_memory(true);
        builder = self.adapter.iter().fold(builder, SolverBuilder::adapter);
        builder = self.threads.into_iter().fold(builder, SolverBuilder::threads);
        builder = self.memory_limit.into_iter().fold(builder, SolverBuilder::memory_limit);
        builder =
            self.device_memory_limit.into_iter().fold(builder, SolverBuilder::device_memory_limit);
        self.time_limit.into_iter().fold(builder, SolverBuilder::time_limit)
    }
}

#[derive(Args)]
pub struct CapacityArg {
    /// The weight limit, such as 1000, 1.5e9, 8GiB, 20kg or 40% of the total [default: the file's]
    #[arg(short, long, allow_hyphen_values = true)]
    pub capacity: Option<Measure>,
}
