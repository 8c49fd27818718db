// The rows, and the ledger that shows whether they were left alone.
//
// Each cell that matters is written once and then read once at its own place. Writes add its
// digest to the checksum and reads take it off, so a sound run ends at zero, and a corrupted,
// stale or skipped row does not.

struct Candidate {
    left: vec2<u32>,
    right: vec2<u32>,
    at: vec2<u32>,
}

struct Ledger {
    checksum: atomic<u32>,
    groups: atomic<u32>,
    // The best split that each workgroup of each frame has seen.
    candidates: array<Candidate>,
}

// `own` is the source shard at the output's position. Reads shifted by a weight fall in `upper` or
// in `lower`, the shard below it. `next` is the output.
@group(0) @binding(1) var<storage, read> own: array<Cell>;
@group(0) @binding(2) var<storage, read> upper: array<Cell>;
@group(0) @binding(3) var<storage, read> lower: array<Cell>;
@group(0) @binding(4) var<storage, read_write> next: array<Cell>;
@group(0) @binding(5) var<storage, read_write> ledger: Ledger;

var<private> balance: u32;
var<workgroup> group_balance: atomic<u32>;

fn digest(word: u32, x: i32) -> u32 {
    return word * u32(2 * x + 1);
}

// Adds the workgroup's balance to the checksum and counts the group. Every invocation calls it.
fn settle(lane: u32) {
    atomicAdd(&group_balance, balance);
    workgroupBarrier();
    if lane == 0u {
        atomicAdd(&ledger.checksum, atomicLoad(&group_balance));
        atomicAdd(&ledger.groups, 1u);
    }
}

fn add64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

fn greater64(a: vec2<u32>, b: vec2<u32>) -> bool {
    return a.y > b.y || (a.y == b.y && a.x > b.x);
}
