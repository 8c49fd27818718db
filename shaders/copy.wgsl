// Copies a buffer as fast as a kernel can, to measure the memory's bandwidth. A card's own copy
// command may go through a slower engine: an H200's reaches a fifth of this.

struct Job {
    vectors: u32,
}

@group(0) @binding(1) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(4) var<storage, read_write> destination: array<vec4<u32>>;

fn run(group: u32, lane: u32) {
    let first = group * GROUP * BATCH + lane;
    // Invocations past the end copy the last vector again, so that no load waits behind a branch.
    let last = params[slot].job.vectors - 1u;
    var loaded: array<vec4<u32>, BATCH>;
    for (var k = 0u; k < BATCH; k++) {
        loaded[k] = source[min(first + k * GROUP, last)];
    }
    for (var k = 0u; k < BATCH; k++) {
        destination[min(first + k * GROUP, last)] = loaded[k];
    }
}
