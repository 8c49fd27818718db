// Many light items in workgroup memory, for one read and one write of each cell.
//
// A workgroup loads its part of the row and, below it, a halo as long as the items' total weight.
// Each item spoils that much more of the halo, and none of the part.

const TILE = GROUP * PER_THREAD;

var<workgroup> tile: array<Cell, TILE>;

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let halo = params.lines;
    let start = params.begin + i32((group_id.x + params.first_group) * (TILE - halo)) - i32(halo);
    // Tile cells below this lie before the row's start.
    let first = max(params.origin - start, 0);

    // This kernel's workgroup memory starts with any contents.
    if lane == 0u {
        atomicStore(&group_balance, 0u);
    }

    var cells: array<Cell, PER_THREAD>;
    for (var k = 0u; k < PER_THREAD; k++) {
        let i = k * GROUP + lane;
        let x = start + i32(i);
        if i < halo {
            if x < params.end {
                cells[k] = tap(x, Cell());
            }
        } else if x < params.end {
            cells[k] = read_own(x);
        }
    }
    for (var item = 0u; item < params.count; item++) {
        for (var k = 0u; k < PER_THREAD; k++) {
            tile[k * GROUP + lane] = cells[k];
        }
        workgroupBarrier();
        for (var k = 0u; k < PER_THREAD; k++) {
            let source = i32(k * GROUP + lane) - shift_of(item);
            if source >= first {
                cells[k] = best(cells[k], add(tile[source], value_of(item)));
            }
        }
        workgroupBarrier();
    }
    for (var k = 0u; k < PER_THREAD; k++) {
        let i = k * GROUP + lane;
        if i >= halo && start + i32(i) < params.end {
            write_next(start + i32(i), cells[k]);
        }
    }
    settle(lane);
}
