// Reads and writes a row a cell at a time.

const LANES = 1;

fn read_own(x: i32) -> Cell {
    if x > params.own_top {
        return to_cell(params.plateau);
    }
    let cell = own[x];
    if x >= params.read_from {
        balance -= digest(cell, x);
    }
    return cell;
}

// The cell at `x`, counted from the start of `upper`, plus `gain`. Zero below the row's start.
fn tap(x: i32, gain: Cell) -> Cell {
    if x < params.origin {
        return Cell();
    }
    if x > params.upper_top {
        return add(to_cell(params.plateau), gain);
    }
    if x < 0 {
        return add(lower[x + params.shard], gain);
    }
    return add(upper[x], gain);
}

fn write_next(x: i32, cell: Cell) {
    next[x] = cell;
    if x >= params.kept_from {
        balance += digest(cell, x);
    }
}
