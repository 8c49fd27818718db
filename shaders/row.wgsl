// The plain row update: one item of any weight, two reads and a write for each cell.
// With RECORD, an invocation also packs its 32 decisions into one word.

@group(0) @binding(6) var<storage, read_write> decisions: array<u32>;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let group = group_id.x + params.first_group;
    var taken = 0u;
    for (var bit = 0u; bit < 32u; bit++) {
        let x = params.begin + i32((group * 32u + bit) * GROUP + lane);
        if x >= params.end {
            break;
        }
        let without = read_own(x);
        let with_item = tap(x - shift_of(0u), value_of(0u));
        taken |= u32(greater(with_item, without)) << bit;
        write_next(x, best(without, with_item));
    }
    if RECORD {
        decisions[params.slot + group * GROUP + lane] = taken;
    }
    settle(lane);
}
