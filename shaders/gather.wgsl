// Picks out the cells that a sweep asked for, so that no others leave the device.

struct Job {
    // The entries of `wanted` that lie in this shard.
    first: u32,
    count: u32,
}

// On entry, each element is a cell's index in the shard. On exit, it is that cell's value.
@group(0) @binding(6) var<storage, read_write> wanted: array<vec2<u32>>;

fn run(group: u32, lane: u32) {
    let index = group * GROUP + lane;
    if index < params[slot].job.count {
        let entry = params[slot].job.first + index;
        wanted[entry] = widen(own[wanted[entry].x]);
    }
    settle(lane);
}
