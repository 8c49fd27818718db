//! Reads problems from files as people save them. `docs/formats.md` describes each format.
//!
//! ```
//! use haversack::formats::Reader;
//! let text = "Name;Value;Weight\ntent;60;1,5\nstove;100;2\nrope;120;3\n";
//! let instances = Reader::new().read_from("gear.csv", text.as_bytes())?;
//! let solution = haversack::solve(&instances[0].problem(Some("4.5".parse()?))?)?;
//! assert_eq!(solution.selected(), [0, 2]);
//! assert_eq!(instances[0].item_name(2), Some("rope"));
//! # Ok::<(), haversack::Error>(())
//! ```
//!
//! A file becomes [`Table`]s of named [`Column`]s with units. An [`Instance`] is the model that a
//! table and some [`Rules`] state, with a list of all that was not used.

// How a file is read:
// 1. `reader` has `load` decode it, and `sources` makes `rows` of cells from any format.
// 2. `header` finds the `headings`, which gives a `table`.
// 3. `roles` and `rules` pick columns, and `body` reads each into a `column`.
// 4. `labels` finds numbers outside the items, and `limits` the column that each one bounds.
// 5. `stating` makes rules of what was `gathered`, `assembly` an `instance` of all that,
//    and `unused` lists what is left.
// `numbers`, `units` and `measure` say what a cell's text means.
mod annotated;
mod assembly;
mod body;
mod capacity;
mod column;
mod fault;
mod gathered;
mod header;
mod headings;
mod instance;
mod labels;
mod limits;
mod load;
mod measure;
mod numbers;
mod reader;
mod roles;
mod rows;
mod rules;
mod samples;
mod settings;
mod sources;
mod stated;
mod stating;
mod table;
mod units;
mod unused;
mod vocabulary;

pub(crate) use annotated::{BIN, CHOSEN, EditedPlan, RowRole, SLOT, Shown};
pub use capacity::Capacity;
pub use column::Column;
pub(crate) use fault::quoted;
pub use instance::Instance;
pub use measure::{Converted, Measure};
pub use reader::Reader;
pub(crate) use rows::{FieldKind, MOST_CELL_BYTES};
pub(crate) use settings::{Advisor, Setting};
pub use settings::{Blanks, DecimalMark, Format, Hidden, Sections, Totals};
// Not part of the library's promise: it is public only for the Python package.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use sources::DataFrame;
pub(crate) use sources::json_elements;
pub use stated::Rules;
pub use table::Table;
