// Reads and writes cells that may lie at an edge: of the row, of what is stored, or of a shard.
//
// Every caller passes a literal for `at_edge`, so each loop is compiled with the tests or without.

struct Window {
    // The cells of the output shard to write.
    begin: i32,
    end: i32,
    // Where the row's cell 0 is, counted from the start of `upper`. Another row may lie below it.
    origin: i32,
    // The last stored cell of `own` and of `upper`. Cells above hold `plateau`.
    own_top: i32,
    upper_top: i32,
    // The lowest written cell that will be read again, and so counts toward the checksum.
    kept_from: i32,
    plateau: vec2<u32>,
    // The cells in `lower`, or 1 where it holds none that matter.
    @size(16) lower_cells: i32,
}

// The cell at `x`, counted from the start of `upper`. Below the row's start the result is garbage.
// It loads from both shards and then selects, since loads behind branches cannot overlap.
fn read_shifted(x: i32) -> Cell {
    let window = params[slot].job.window;
    let below = lower[clamp(x + window.lower_cells, 0, window.lower_cells - 1)];
    let stored = select(upper[max(min(x, window.upper_top), 0)], below, x < 0);
    return select(stored, to_cell(window.plateau), x > window.upper_top);
}

// The cell at `x` plus `value`, or zero, which never wins, if `x` is below the row's start.
fn offer(cell: Cell, x: i32, value: vec2<u32>, at_edge: bool) -> Cell {
    return select(add(cell, to_cell(value)), Cell(), at_edge && x < params[slot].job.window.origin);
}

// Writes `cell` in the place of `old`, and returns what that adds to the ledger's balance.
fn replace(x: i32, old: Cell, cell: Cell, at_edge: bool) -> u32 {
    let window = params[slot].job.window;
    if at_edge && x >= window.end {
        return 0u;
    }
    next[x] = cell;
    let written = select(word_of(cell), 0u, at_edge && x < window.kept_from);
    let read = select(word_of(old), 0u, at_edge && x > window.own_top);
    return digest(written - read, x);
}
