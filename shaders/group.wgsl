// One group's update of a row: each cell takes the best of the group's alternatives.
//
// `upper` holds the alternatives, as three cells each: the shift, the least column, and the value.

struct Job {
    // The cells that the last group wrote. The others of `own` count as 0.
    old_begin: i32,
    old_end: i32,
    // The cells to write.
    begin: i32,
    end: i32,
    // The cells in a line of the row.
    line: u32,
    // This group's alternatives. The host repeats one to make their number a multiple of TAPS.
    first_tap: u32,
    end_tap: u32,
    // 0 for the first group, whose one old cell came from the host and is not in the checksum.
    is_checked: u32,
}

fn run(group: u32, lane: u32) {
    let job = params[slot].job;
    let first = job.old_begin + i32(group * CELLS * GROUP + lane);
    var columns: array<u32, CELLS>;
    var bests: array<Cell, CELLS>;
    for (var k = 0u; k < CELLS; k++) {
        columns[k] = u32(first + i32(k * GROUP)) % job.line;
    }
    for (var tap = job.first_tap; tap < job.end_tap; tap += TAPS) {
        var loaded: array<Cell, CELLS * TAPS>;
        for (var t = 0u; t < TAPS; t++) {
            let shift = i32(widen(upper[3u * (tap + t)]).x);
            for (var k = 0u; k < CELLS; k++) {
                // WGSL makes a read out of bounds harmless, and its value is not used below.
                loaded[t * CELLS + k] = own[u32(first + i32(k * GROUP) - shift)];
            }
        }
        for (var t = 0u; t < TAPS; t++) {
            let shift = i32(widen(upper[3u * (tap + t)]).x);
            let column = widen(upper[3u * (tap + t) + 1u]).x;
            let value = upper[3u * (tap + t) + 2u];
            for (var k = 0u; k < CELLS; k++) {
                // A cell of the band reads none between 0 and `old_begin`, and a negative index wraps.
                let applies = (u32(first + i32(k * GROUP) - shift) < u32(job.old_end)) & (columns[k] >= column);
                bests[k] = best(bests[k], select(Cell(), add(loaded[t * CELLS + k], value), applies));
            }
        }
    }
    for (var k = 0u; k < CELLS; k++) {
        let x = first + i32(k * GROUP);
        if x < job.old_end {
            balance -= job.is_checked * digest(word_of(own[x]), x);
        }
        if x >= job.begin && x < job.end {
            next[x] = bests[k];
            balance += digest(word_of(bests[k]), x);
        }
    }
    settle(lane);
}
