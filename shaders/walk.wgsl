// FUSED items (1 to 3) in one trip through memory.
//
// An invocation walks up the row in strides of item 0's weight, so what that item reads is what
// the invocation held one stride ago, in a register. Two items then cost two reads and one write
// for each cell, where two plain updates cost four and two.

// The row after items 1 and 2, at `x`, given the source row's cell there.
fn with_others(x: i32, source: Cell) -> Cell {
    var cell = source;
    if FUSED > 1u {
        cell = best(cell, tap(x - shift_of(1u), value_of(1u)));
    }
    if FUSED > 2u {
        cell = best(cell, tap(x - shift_of(2u), value_of(2u)));
        cell = best(cell, tap(x - shift_of(1u) - shift_of(2u), add(value_of(1u), value_of(2u))));
    }
    return cell;
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let stride = shift_of(0u);
    let column = i32((group_id.x + params.first_group) * GROUP + lane) * LANES;
    // `count` columns make a line: the stride, or less if the range is shorter than that.
    let columns = i32(params.count);
    let band = column / columns;
    let height = stride * i32(params.lines);

    if band <= (params.end - params.begin) / height {
        var x = params.begin + band * height + column % columns;
        var carried = Cell();
        if x < params.end && x - stride >= params.origin {
            carried = add(with_others(x - stride, tap(x - stride, Cell())), value_of(0u));
        }
        for (var line = 0u; line < params.lines && x < params.end; line++) {
            let without = with_others(x, read_own(x));
            write_next(x, best(without, carried));
            carried = add(without, value_of(0u));
            x += stride;
        }
    }
    settle(lane);
}
