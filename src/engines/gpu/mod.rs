//! The GPU back end. No other module names wgpu, apart from the setting that lends a device.
//!
//! Each module imports only those that come after it here.
//!
//! | modules | job |
//! |---|---|
//! | `source`, `card` | which device a solver has, and what a solve may ask of it |
//! | `tuning` | self-tests and timings |
//! | `engine`, `groups` | the answers to the host's questions |
//! | `ledger`, `pages` | checksums, and memory for rows |
//! | `stream`, `bindings`, `staging`, `stopwatch` | submissions and transfers |
//! | `buffers` | one solve's buffers |
//! | `device`, `pool`, `pipelines`, `adapter` | wgpu's objects and their failures |
//! | `paging`, `recording`, `sharding`, `update`, `kernels`, `rises`, `params` | plain data, with no device |

mod adapter;
mod bindings;
mod buffers;
mod card;
mod device;
mod engine;
#[cfg(test)]
mod faults;
mod groups;
mod kernels;
mod ledger;
mod pages;
mod paging;
mod params;
mod pipelines;
mod pool;
mod recording;
mod rises;
mod sharding;
mod source;
mod staging;
mod stopwatch;
mod stream;
#[cfg(test)]
mod tests;
mod tuning;
mod update;

pub(crate) use adapter::{adapters, why_card_is_unreached, why_no_card};
pub(crate) use card::{Card, CardSettings, Hold};
pub(crate) use groups::GROUP_ROWS;
pub(crate) use sharding::Sharding;
pub(crate) use source::{Gpu, Lent};
