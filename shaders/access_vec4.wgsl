// Reads and writes a row of 32-bit cells four at a time, in place of cell32.wgsl and access.wgsl.
// Only `tap` takes a place that is not a multiple of four.

alias Cell = vec4<u32>;

const LANES = 4;

fn to_cell(value: vec2<u32>) -> Cell { return vec4(value.x); }
fn add(a: Cell, b: Cell) -> Cell { return a + b; }
fn best(a: Cell, b: Cell) -> Cell { return max(a, b); }

fn places(x: i32) -> vec4<i32> {
    return x + vec4(0, 1, 2, 3);
}

fn digest_within(cells: Cell, x: i32, first: i32, last: i32) -> u32 {
    let at = places(x);
    let counted = select(Cell(), cells, clamp(at, vec4(first), vec4(max(first, last))) == at);
    return select(0u, dot(counted, vec4<u32>(2 * at + 1)), first <= last);
}

fn read_own(x: i32) -> Cell {
    if x > params.own_top {
        return to_cell(params.plateau);
    }
    let cells = own[x >> 2u];
    balance -= digest_within(cells, x, params.read_from, params.own_top);
    return select(cells, to_cell(params.plateau), places(x) > vec4(params.own_top));
}

fn stored(quad: i32) -> Cell {
    if 4 * quad < params.origin || 4 * quad > params.upper_top {
        return Cell();
    }
    if quad < 0 {
        return lower[quad + (params.shard >> 2u)];
    }
    return upper[quad];
}

fn tap(x: i32, gain: Cell) -> Cell {
    var cells = stored(x >> 2u);
    // The same for a whole dispatch, so this does not diverge.
    let skew = x & 3;
    if skew != 0 {
        let above = stored((x >> 2u) + 1);
        if skew == 1 {
            cells = vec4(cells.yzw, above.x);
        } else if skew == 2 {
            cells = vec4(cells.zw, above.xy);
        } else {
            cells = vec4(cells.w, above.xyz);
        }
    }
    cells = select(cells, to_cell(params.plateau), places(x) > vec4(params.upper_top));
    return select(cells + gain, Cell(), places(x) < vec4(params.origin));
}

fn write_next(x: i32, cells: Cell) {
    next[x >> 2u] = cells;
    balance += digest_within(cells, x, params.kept_from, params.end - 1);
}
