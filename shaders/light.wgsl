// Many light items in workgroup memory, for one read and one write of each cell.
//
// A workgroup loads its part of the row and, below it, a halo as long as the items' total weight.
// Each item invalidates as many more halo cells as it weighs, so the part itself stays correct.

struct Job {
    window: Window,
    items: array<Step, MOST_LIGHT>,
    count: u32,
    halo: i32,
}

const TILE = i32(GROUP) * PER_THREAD;

// Stored in lines of GROUP cells, so that one bounds check covers all of an invocation's cells.
var<workgroup> tile: array<array<Cell, GROUP>, PER_THREAD>;
var<private> cells: array<Cell, PER_THREAD>;

// Tile cells below `first` lie before the row's start.
fn take_item(item: Step, lane: i32, first: i32, at_edge: bool) {
    // GROUP is a power of two, so these are the floor and the remainder of a negative number too.
    let line = (lane - item.shift) >> countTrailingZeros(GROUP);
    let column = u32(lane - item.shift) % GROUP;
    var offers: array<Cell, PER_THREAD>;
    for (var k = 0; k < PER_THREAD; k++) {
        // Only the halo reads below the tile, and any cell will do for that.
        offers[k] = tile[min(u32(line + k), PER_THREAD - 1)][column];
    }
    for (var k = 0; k < PER_THREAD; k++) {
        let is_outside = at_edge && lane - item.shift + k * i32(GROUP) < first;
        cells[k] = best(cells[k], select(add(offers[k], to_cell(item.value)), Cell(), is_outside));
    }
}

fn take_items(lane: i32, first: i32, at_edge: bool) {
    for (var index = 0u; index < params[slot].job.count; index++) {
        for (var k = 0; k < PER_THREAD; k++) {
            tile[k][lane] = cells[k];
        }
        workgroupBarrier();
        take_item(params[slot].job.items[index], lane, first, at_edge);
        workgroupBarrier();
    }
}

fn run(group: u32, lane: u32) {
    let window = params[slot].job.window;
    let halo = params[slot].job.halo;
    let start = window.begin + i32(group) * (TILE - halo) - halo;

    // This kernel's workgroup memory is not zeroed for it.
    if lane == 0u {
        atomicStore(&group_balance, 0u);
    }

    var old: array<Cell, PER_THREAD>;
    for (var k = 0; k < PER_THREAD; k++) {
        old[k] = read_shifted(start + k * i32(GROUP) + i32(lane));
    }
    cells = old;
    if start < window.origin {
        take_items(i32(lane), window.origin - start, true);
    } else {
        take_items(i32(lane), 0, false);
    }
    for (var k = 0; k < PER_THREAD; k++) {
        let i = k * i32(GROUP) + i32(lane);
        if i >= halo {
            balance += replace(start + i, old[k], cells[k], true);
        }
    }
    settle(lane);
}
