// What every kernel is told. `Params` in src/gpu/kernels.rs mirrors it, and a test compares them.
// The host puts the constants GROUP, FUSED, PER_THREAD, RECORD and PARTIALS in front of a kernel.

struct Params {
    // The cells of the output shard to write.
    begin: i32,
    end: i32,
    // Where the row's cell 0 is, counted from the start of `upper`.
    origin: i32,
    shard: i32,
    // The last stored cell of `own` and of `upper`. Cells above hold `plateau`.
    own_top: i32,
    upper_top: i32,
    // The lowest cells that count toward the checksum, when read and when written.
    read_from: i32,
    kept_from: i32,
    // A large dispatch is cut into several, each starting at a later workgroup.
    first_group: u32,
    count: u32,
    lines: u32,
    slot: u32,
    plateau: vec2<u32>,
    // The capacity that cell 0 of `own` stands for.
    base: vec2<u32>,
    // For each item: its shift in cells, a spare word, and its value, low word first.
    items: array<vec4<u32>, 28>,
}

@group(0) @binding(0) var<uniform> params: Params;
