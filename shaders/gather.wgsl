// Picks out the cells that a sweep asked for, so that no others leave the device.

struct Job {
    // The entries of `wanted` that lie in this shard.
    first: u32,
    count: u32,
}

// Each entry comes as a place in the shard, and leaves as the value there.
@group(0) @binding(6) var<storage, read_write> wanted: array<vec2<u32>>;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = (group_id.x + params.first_group) * GROUP + lane;
    if index < params.job.count {
        let entry = params.job.first + index;
        wanted[entry] = widen(own[wanted[entry].x]);
    }
    settle(lane);
}
