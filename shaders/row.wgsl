// The plain row update: one item of any weight, two reads and a write for each cell.
// With RECORD, an invocation also packs its 32 decisions into one word.

struct Job {
    window: Window,
    // The item, with its weight modulo the shard length. `upper` is offset by the whole shards.
    item: Step,
    // Where this dispatch's decisions start.
    first_word: u32,
}

// Cells whose loads are issued together.
const BATCH = 4;

@group(0) @binding(6) var<storage, read_write> decisions: array<u32>;

// Updates 32 cells, GROUP apart from `start` up, and returns their decision bits.
fn update(start: i32, at_edge: bool) -> u32 {
    let window = params[slot].job.window;
    let item = params[slot].job.item;
    var x = start;
    var taken = 0u;
    for (var bit = 0; bit < 32 && x < window.end; bit += BATCH) {
        var stored: array<Cell, BATCH>;
        var shifted: array<Cell, BATCH>;
        for (var k = 0; k < BATCH; k++) {
            let at = x + k * i32(GROUP);
            if at_edge {
                stored[k] = select(own[max(min(at, window.own_top), 0)], to_cell(window.plateau), at > window.own_top);
                shifted[k] = read_shifted(at - item.shift);
            } else {
                stored[k] = own[at];
                shifted[k] = upper[at - item.shift];
            }
        }
        for (var k = 0; k < BATCH; k++) {
            let with_item = offer(shifted[k], x - item.shift, item.value, at_edge);
            taken |= u32(greater(with_item, stored[k])) << u32(bit + k);
            balance += replace(x, stored[k], best(stored[k], with_item), at_edge);
            x += i32(GROUP);
        }
    }
    return taken;
}

fn run(group: u32, lane: u32) {
    let window = params[slot].job.window;
    let shift = params[slot].job.item.shift;
    let first = window.begin + i32(group * 32u * GROUP);
    let last = first + i32(32u * GROUP) - 1;
    var taken: u32;
    if first - shift >= max(window.origin, 0) && first >= window.kept_from
        && last < window.end && last <= window.own_top && last - shift <= window.upper_top {
        taken = update(first + i32(lane), false);
    } else {
        taken = update(first + i32(lane), true);
    }
    if RECORD {
        decisions[params[slot].job.first_word + group * GROUP + lane] = taken;
    }
    settle(lane);
}
