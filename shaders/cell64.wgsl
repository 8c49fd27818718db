// 64-bit cells as two words, low first, since not every adapter has SHADER_INT64.

alias Cell = vec2<u32>;

fn to_cell(value: vec2<u32>) -> Cell { return value; }
fn widen(cell: Cell) -> vec2<u32> { return cell; }
fn add(a: Cell, b: Cell) -> Cell { return add64(a, b); }
fn difference(a: Cell, b: Cell) -> u32 { return a.x - b.x; }
fn greater(a: Cell, b: Cell) -> bool { return greater64(a, b); }
fn best(a: Cell, b: Cell) -> Cell { return select(b, a, greater64(a, b)); }
fn word_of(cell: Cell) -> u32 { return cell.x + cell.y * 0x9e3779b1u; }
