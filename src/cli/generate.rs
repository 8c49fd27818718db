//! `haversack generate`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::args::{one_of, parse_amount};
use super::failure::Fallible;
use super::output::Destination;
use crate::base::Round;
use crate::formats::Capacity;
use crate::generate::{Class, Generator};
use crate::{Decimal, Error, Number, Problem};

#[derive(Args)]
#[command(after_help = "Examples:
  haversack generate activations -n 2000 --capacity 3e9 --output paper.txt
  haversack generate strongly -n 10000 --range 1e6 --capacity 25% --seed 7
  haversack generate jooken -n 1000 --capacity 1e10 --groups 14 --epsilon 0.01")]
pub struct GenerateArgs {
    /// The family of instances
    #[arg(value_parser = one_of::<Class>())]
    class: Class,
    /// The number of items
    #[arg(short = 'n', long, default_value = "100", value_parser = parse_amount)]
    items: u64,
    /// The capacity, or a share such as 25% [default: activations 1e6, jooken 1e8, others 50%]
    #[arg(short, long)]
    capacity: Option<Capacity>,
    /// The same seed gives the same instance
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The weights' range R, or Jooken's s [default: 1000, or 100]
    #[arg(long, value_parser = parse_amount)]
    range: Option<u64>,
    /// Jooken's g: the number of groups
    #[arg(long, default_value_t = 10)]
    groups: u32,
    /// Jooken's f: the share of items that are small
    #[arg(long, default_value_t = 0.1)]
    small_share: f64,
    /// Jooken's epsilon: the share of the capacity added to each large item
    #[arg(long, default_value_t = 0.0001)]
    epsilon: f64,
    /// Write to a file, in the common layout
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
}

pub fn write_common<N: Number>(problem: &Problem<N>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{} {}", problem.len(), problem.capacity())?;
    (0..problem.len())
        .try_for_each(|index| writeln!(out, "{} {}", problem.value(index), problem.weight(index)))
}

/// Generates the instance under an amount, or under a share of its own total weight.
pub fn generate(
    generator: Generator,
    class: Class,
    capacity: Option<Capacity>,
) -> crate::Result<Problem> {
    let whole = |amount: Decimal| {
        let units = amount.units(0, Round::Down).and_then(|units| u64::try_from(units).ok());
        units.ok_or_else(|| {
            Error::InvalidArgument(format!("the capacity {amount} is beyond 2^64 - 1"))
        })
    };
    match capacity {
        None => generator.generate(),
        Some(Capacity::Amount(amount)) => generator.capacity(whole(amount)?).generate(),
        Some(_) if matches!(class, Class::Activations | Class::Jooken) => {
            Err(Error::InvalidArgument(format!(
                "{class} sizes its items by the capacity, so give an amount, not a share"
            )))
        }
        Some(share) => {
            let problem = generator.generate()?;
            let total = problem.evaluate((0..problem.len()).map(|index| (index, 1)))?.1;
            problem.with_capacity(whole(share.of(total))? | u64::from(class == Class::EvenOdd))
        }
    }
}

pub fn run(args: &GenerateArgs) -> Fallible {
    let destination = Destination::new(&args.output, None)?;
    let generator = Generator::new(args.class, usize::try_from(args.items).unwrap_or(usize::MAX))
        .seed(args.seed)
        .groups(args.groups)
        .small_share(args.small_share)
        .epsilon(args.epsilon);
    let generator = args.range.into_iter().fold(generator, Generator::range);
    let problem = generate(generator, args.class, args.capacity)?;
    destination.write(|out| write_common(&problem, out))
}
