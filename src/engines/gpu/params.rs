//! Each kernel's parameters. They mirror the `Job` structs in `shaders/`, which say what each
//! field means, and a test compares the layouts.

use bytemuck::{Pod, Zeroable, bytes_of};

/// The most items in a job of the light kernel: about as many as fit in [`PARAMS_BYTES`].
pub(super) const MOST_LIGHT: usize = 24;
/// The subsets of a walk's tapped items, of which there are at most three.
pub(super) const MOST_TAPS: usize = 8;
/// The room for one job's parameters: a multiple of every adapter's alignment.
pub(super) const PARAMS_BYTES: usize = 512;
/// The offset of the job in those bytes, after its range of workgroups.
pub(super) const JOB_OFFSET: usize = 16;
/// Jobs in one dispatch: as many as the smallest uniform binding holds.
pub(super) const MOST_JOBS: usize = (16 << 10) / PARAMS_BYTES;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Step {
    /// The shader reads its low word.
    pub shift: u64,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tap {
    /// The shader reads its low word.
    pub offset: i64,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Window {
    pub begin: i32,
    pub end: i32,
    pub origin: i32,
    pub own_top: i32,
    pub upper_top: i32,
    pub kept_from: i32,
    pub plateau: u64,
    pub lower_cells: i32,
    pub padding: [i32; 3],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct WalkJob {
    pub window: Window,
    pub stride: Step,
    pub skew: Step,
    pub taps: [Tap; MOST_TAPS],
    pub bands: i32,
    pub lines: i32,
    pub walks: i32,
    pub padding: i32,
    pub lower_interior: [i32; 2],
    pub own_interior: [i32; 2],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LightJob {
    pub window: Window,
    pub items: [Step; MOST_LIGHT],
    pub count: u32,
    pub halo: i32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, packed(4))]
pub(super) struct RowJob {
    pub window: Window,
    pub item: Step,
    pub first_word: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GroupJob {
    pub old_begin: i32,
    pub old_end: i32,
    pub begin: i32,
    pub end: i32,
    pub line: u32,
    pub first_tap: u32,
    pub end_tap: u32,
    pub is_checked: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct SplitJob {
    pub begin: i32,
    pub end: i32,
    pub mirror: i32,
    pub first_candidate: u32,
    pub base: u64,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RisesJob {
    pub begin: i32,
    pub end: i32,
    pub first_run: u32,
    pub first_word: u32,
    pub run_words: u32,
    pub shift: u32,
    pub buffer: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GatherJob {
    pub first: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct CopyJob {
    pub vectors: u32,
}

#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box for each dispatch would cost more")]
pub(super) enum Job {
    Walk(WalkJob),
    Light(LightJob),
    Row(RowJob),
    Group(GroupJob),
    Split(SplitJob),
    Rises(RisesJob),
    Gather(GatherJob),
    Copy(CopyJob),
}

impl Job {
    /// The parameters for its workgroups from `first_group` up to `groups`.
    pub fn params(&self, first_group: u32, groups: u32) -> [u8; PARAMS_BYTES] {
        let job = match self {
            Self::Walk(job) => bytes_of(job),
            Self::Light(job) => bytes_of(job),
            Self::Row(job) => bytes_of(job),
            Self::Group(job) => bytes_of(job),
            Self::Split(job) => bytes_of(job),
            Self::Rises(job) => bytes_of(job),
            Self::Gather(job) => bytes_of(job),
            Self::Copy(job) => bytes_of(job),
        };
        let mut params = [0; PARAMS_BYTES];
        params[..8].copy_from_slice(bytes_of(&[first_group, groups]));
        params[JOB_OFFSET..][..job.len()].copy_from_slice(job);
        params
    }
}
