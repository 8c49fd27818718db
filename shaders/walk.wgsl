// FUSED items in one trip through memory.
//
// Fold the row into lines as long as the lightest item's weight, the stride. That item then moves
// a cell one line up, and each of the others one line up and a few columns along. An invocation
// walks up its columns, and keeps in registers what each line offers to the lines above it. So all
// of a line's loads lie close together, where neighbouring invocations have them in the cache.
//
// The items after the first are "tapped": each subset of them costs one load for each cell. With
// COLUMNS above 1, an invocation's columns lie as far apart as a second item moves a cell along,
// and that item too passes from register to register, for the loads of one more column.

// A subset of the tapped items.
struct Tap {
    // From a cell to the one that it loads: one stride for each member, less their weight.
    offset: i32,
    value: vec2<u32>,
}

struct Job {
    window: Window,
    // The lightest item.
    stride: Step,
    // With COLUMNS above 1, the second item, less one stride.
    skew: Step,
    // By the bits of their members.
    taps: array<Tap, MOST_TAPS>,
    // The row is cut into `bands` of `lines` lines, and `walks` invocations share each band.
    bands: i32,
    lines: i32,
    walks: i32,
    // Cells from `interior_begin` to `interior_end` read only stored cells of `own`, and are kept.
    interior_begin: i32,
    interior_end: i32,
}

// The column to the left of an invocation's own, which only offers.
const HALO = i32(COLUMNS > 1);
const WIDTH = COLUMNS + HALO;
const TAPPED = FUSED - 1 - HALO;
const TAPS = 1 << u32(TAPPED);

alias Loads = array<array<Cell, TAPS>, WIDTH>;

// The best offers so far from tapped items, to the next line and to each one after it.
var<private> tapped_offers: array<array<Cell, TAPPED + 1>, WIDTH>;
var<private> skew_offers: array<Cell, WIDTH>;
var<private> stride_offers: array<Cell, WIDTH>;
// The invocation's columns that lie within the stride. Others belong to another invocation.
var<private> live_columns: i32;

fn place(x: i32, column: i32) -> i32 {
    return x + (column - HALO) * params.job.skew.shift;
}

fn load_line(x: i32, at_edge: bool) -> Loads {
    var loads: Loads;
    for (var column = 0; column < WIDTH; column++) {
        for (var tap = 0; tap < TAPS; tap++) {
            let source = place(x, column) + select(params.job.taps[tap].offset, 0, tap == 0);
            if at_edge {
                loads[column][tap] = read_shifted(source);
            } else {
                loads[column][tap] = own[source];
            }
        }
    }
    return loads;
}

// Takes up the offers to the line at `x`, writes it if `writes`, and makes its own offers.
fn pass_line(line: Loads, x: i32, at_edge: bool, writes: bool) {
    var loads = line;
    var from_left = Cell();
    for (var column = 0; column < WIDTH; column++) {
        let at = place(x, column);
        var cell = best(loads[column][0], tapped_offers[column][0]);
        for (var ahead = 0; ahead < TAPPED; ahead++) {
            tapped_offers[column][ahead] = tapped_offers[column][ahead + 1];
        }
        for (var tap = 1; tap < TAPS; tap++) {
            let subset = params.job.taps[tap];
            let ahead = countOneBits(tap) - 1;
            let offered = offer(loads[column][tap], at + subset.offset, subset.value, at_edge);
            tapped_offers[column][ahead] = select(best(tapped_offers[column][ahead], offered), offered, tap == TAPS - 1);
        }
        if COLUMNS > 1 {
            let offered = offer(cell, at, params.job.skew.value, at_edge);
            cell = best(cell, from_left);
            from_left = skew_offers[column];
            skew_offers[column] = offered;
        }
        let offered = offer(cell, at, params.job.stride.value, at_edge);
        cell = best(cell, stride_offers[column]);
        stride_offers[column] = offered;

        if writes && column >= HALO && (column == HALO || column - HALO < live_columns) {
            replace(at, loads[column][0], cell, at_edge);
        }
    }
}

// Walks from `start` up to `stop`.
fn walk(start: i32, stop: i32) {
    let stride = params.job.stride.shift;
    // No offer reaches further than one line for each item.
    for (var line = -FUSED; line < 0; line++) {
        pass_line(load_line(start + line * stride, true), start + line * stride, true, false);
    }
    var x = start;
    for (; x < min(stop, params.job.interior_begin); x += stride) {
        pass_line(load_line(x, true), x, true, true);
    }
    let interior_stop = min(stop, params.job.interior_end);
    // The main loop. It issues the loads of BATCH lines before it waits for any.
    while x < interior_stop - (BATCH - 1) * stride {
        var lines: array<Loads, BATCH>;
        for (var line = 0; line < BATCH; line++) {
            lines[line] = load_line(x + line * stride, false);
        }
        for (var line = 0; line < BATCH; line++) {
            pass_line(lines[line], x, false, true);
            x += stride;
        }
    }
    for (; BATCH > 1 && x < interior_stop; x += stride) {
        pass_line(load_line(x, false), x, false, true);
    }
    for (; x < stop; x += stride) {
        pass_line(load_line(x, true), x, true, true);
    }
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let index = (group_id.x + params.first_group) * GROUP + lane;
    let band = i32(index / u32(params.job.walks));
    let stride = params.job.stride.shift;
    var column = i32(index) - band * params.job.walks;
    if COLUMNS > 1 {
        // `skew` neighbouring invocations share a block of COLUMNS times as many columns.
        let skew = params.job.skew.shift;
        column += i32(u32(column) / u32(skew)) * skew * (COLUMNS - 1);
        live_columns = i32(u32(stride - column + skew - 1) / u32(skew));
    }
    if band < params.job.bands && column < stride {
        let height = params.job.lines * stride;
        let start = params.job.window.begin + band * height + column;
        walk(start, min(start + height, params.job.window.end));
    }
    settle(lane);
}
