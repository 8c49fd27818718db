// 32-bit cells.

alias Cell = u32;

fn to_cell(value: vec2<u32>) -> Cell { return value.x; }
fn widen(cell: Cell) -> vec2<u32> { return vec2(cell, 0u); }
fn add(a: Cell, b: Cell) -> Cell { return a + b; }
fn difference(a: Cell, b: Cell) -> u32 { return a - b; }
fn greater(a: Cell, b: Cell) -> bool { return a > b; }
fn best(a: Cell, b: Cell) -> Cell { return max(a, b); }
fn word_of(cell: Cell) -> u32 { return cell; }
