// Applies FUSED items with one read and one write of each cell.
//
// View the row as a matrix whose lines are as long as the lightest item's weight, the stride. That
// item moves a cell one line up, and each other item one line up and a few columns along. An
// invocation walks up its columns, and keeps in registers the "offers" (a cell plus items' values)
// that each line makes to those above. So a line's loads lie close together, and hit the cache.
//
// The items after the first are "tapped": each subset of them costs one load for each cell. With
// COLUMNS above 1, an invocation's columns lie as far apart as a second item moves a cell along,
// and that item too passes from register to register, for the loads of one more column.
//
// The host repeats every statement that holds the word EACH, once for each column from the right.
// Drivers would not unroll loops of that size, and the offers would then leave their registers.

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
    // Indexed by the subset's bit mask.
    taps: array<Tap, MOST_TAPS>,
    // The row is cut into `bands` of `lines` lines, and `walks` invocations share each band.
    bands: i32,
    lines: i32,
    walks: i32,
    // Lines in these ranges read only stored cells of `lower`, or of `own`, so need no edge tests.
    lower_interior: vec2<i32>,
    own_interior: vec2<i32>,
}

// An extra column left of an invocation's own, which makes offers but is not written.
const HALO = i32(COLUMNS > 1);
const WIDTH = COLUMNS + HALO;
const TAPPED = FUSED - 1 - HALO;
const TAPS = 1 << u32(TAPPED);

// Where a line's cells are loaded from.
const OWN = 0;
const LOWER = 1;
const EDGE = 2;

alias Loads = array<Cell, TAPS>;

// The best offers so far from tapped items, to the next line and to each one after it.
var<private> tapped_offers: array<array<Cell, TAPPED + 1>, WIDTH>;
var<private> skew_offers: array<Cell, WIDTH>;
var<private> stride_offers: array<Cell, WIDTH>;
// The invocation's columns that lie within the stride. Others belong to another invocation.
var<private> live_columns: i32;

// The cell of `column` in the line at `x`. Columns past the live ones alias the last live one,
// which is processed after them and overwrites their stores. Skipping the store with a branch would
// cost more, since compilers move the loads behind that branch too.
fn place(x: i32, column: i32) -> i32 {
    let live = select(column - HALO, min(column - HALO, live_columns - 1), column > HALO);
    return x + live * params[slot].job.skew.shift;
}

fn load_column(x: i32, column: i32, source: i32) -> Loads {
    var loads: Loads;
    for (var tap = 0; tap < TAPS; tap++) {
        let at = place(x, column) + select(params[slot].job.taps[tap].offset, 0, tap == 0);
        if source == OWN {
            loads[tap] = own[at];
        } else if source == LOWER {
            loads[tap] = lower[at + params[slot].job.window.lower_cells];
        } else {
            loads[tap] = read_shifted(at);
        }
    }
    return loads;
}

// Updates one cell of the line at `x` from its offers, stores it if `writes`, and makes its own.
fn pass_column(loaded: Loads, x: i32, column: i32, at_edge: bool, writes: bool) {
    var loads = loaded;
    let at = place(x, column);
    var cell = best(loads[0], tapped_offers[column][0]);
    for (var ahead = 0; ahead < TAPPED; ahead++) {
        tapped_offers[column][ahead] = tapped_offers[column][ahead + 1];
    }
    for (var tap = 1; tap < TAPS; tap++) {
        let subset = params[slot].job.taps[tap];
        let ahead = countOneBits(tap) - 1;
        let offered = offer(loads[tap], at + subset.offset, subset.value, at_edge);
        tapped_offers[column][ahead] = select(best(tapped_offers[column][ahead], offered), offered, tap == TAPS - 1);
    }
    if COLUMNS > 1 {
        skew_offers[column] = offer(cell, at, params[slot].job.skew.value, at_edge);
        cell = best(cell, skew_offers[max(column - 1, 0)]);
    }
    if column >= HALO {
        let offered = offer(cell, at, params[slot].job.stride.value, at_edge);
        cell = best(cell, stride_offers[column]);
        stride_offers[column] = offered;
        if writes {
            let is_live = column == HALO || column - HALO < live_columns;
            balance += select(0u, replace(at, loads[0], cell, at_edge), is_live);
        }
    }
}

// Walks from `first` while whole batches of lines lie below `end`, and returns where it stopped. It
// issues a batch's loads before it waits for any.
fn walk_interior(first: i32, end: i32, source: i32, writes: bool) -> i32 {
    let stride = params[slot].job.stride.shift;
    let batch = select(1, BATCH, writes);
    var x = first;
    while x < end - (batch - 1) * stride {
        var lines: array<array<Loads, WIDTH>, BATCH>;
        for (var line = 0; line < batch; line++) {
            lines[line][EACH] = load_column(x + line * stride, EACH, source);
        }
        for (var line = 0; line < batch; line++) {
            pass_column(lines[line][EACH], x, EACH, false, writes);
            x += stride;
        }
    }
    return x;
}

// Writes the lines from `start` up to `stop`.
fn walk(start: i32, stop: i32) {
    let stride = params[slot].job.stride.shift;
    let lower_interior = params[slot].job.lower_interior;
    let own_interior = params[slot].job.own_interior;
    // No offer reaches further than one line for each item, and none comes from below the row.
    var x = start - FUSED * stride;
    // Skips lines below the row. The trip count is fixed, as SwiftShader miscompiles an early exit.
    for (var line = 0; line < FUSED; line++) {
        x += select(0, stride, place(x, WIDTH - 1) < params[slot].job.window.origin);
    }
    if x >= lower_interior.x {
        x = walk_interior(x, lower_interior.y, LOWER, false);
    }
    loop {
        if x >= own_interior.x {
            x = walk_interior(x, min(start, own_interior.y), OWN, false);
            x = walk_interior(x, min(stop, own_interior.y), OWN, true);
        }
        if x >= stop {
            break;
        }
        // One column at a time, so that this rare path does not raise the kernel's register count.
        pass_column(load_column(x, EACH, EDGE), x, EACH, true, x >= start);
        x += stride;
    }
}

fn run(group: u32, lane: u32) {
    let index = group * GROUP + lane;
    let band = i32(index / u32(params[slot].job.walks));
    let stride = params[slot].job.stride.shift;
    var column = i32(index) - band * params[slot].job.walks;
    if COLUMNS > 1 {
        // `skew` neighbouring invocations share a block of COLUMNS times as many columns.
        let skew = params[slot].job.skew.shift;
        column += i32(u32(column) / u32(skew)) * skew * (COLUMNS - 1);
        live_columns = i32(u32(stride - column + skew - 1) / u32(skew));
    }
    if band < params[slot].job.bands && column < stride {
        let height = params[slot].job.lines * stride;
        let start = params[slot].job.window.begin + band * height + column;
        walk(start, min(start + height, params[slot].job.window.end));
    }
    settle(lane);
}
