// A dispatch's parameters. Each kernel defines its own `Job`. src/engines/gpu/params.rs mirrors the
// structs, and a test compares them.
//
// wgpu runs no two dispatches at once, so one dispatch carries the jobs of several short rows. A
// workgroup's y picks its job, and its x is its number within that job.

struct Params {
    // A large job is cut into several dispatches, each starting at a later workgroup.
    first_group: u32,
    // The job's workgroups. A dispatch is as wide as its largest job.
    groups: u32,
    @align(16) @size(JOB_BYTES) job: Job,
}

// An item: `shift` is its weight in cells, and `value` has its low word first.
struct Step {
    shift: i32,
    value: vec2<u32>,
}

@group(0) @binding(0) var<uniform> params: array<Params, MOST_JOBS>;

// The index of this invocation's job in `params`.
var<private> slot: u32;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    slot = id.y;
    let group = id.x + params[id.y].first_group;
    if group < params[id.y].groups {
        run(group, lane);
    }
}
