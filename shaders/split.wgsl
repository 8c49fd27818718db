// The best split, as a reduction: only its few bytes ever leave the device.
//
// `main` pairs cell x of the left row (`own`) with cell `origin - x` of the right (`upper`), and
// keeps a running best for each workgroup. `finish` reduces those into a frame's result.

var<workgroup> bests: array<Candidate, GROUP>;

// The greater sum, or at equal sums the lower split, so that every run agrees.
fn better(a: Candidate, b: Candidate) -> Candidate {
    let sum_a = add64(a.left, a.right);
    let sum_b = add64(b.left, b.right);
    if greater64(sum_b, sum_a) || (all(sum_a == sum_b) && greater64(a.at, b.at)) {
        return b;
    }
    return a;
}

// Leaves the workgroup's best in `bests[0]`, for lane 0.
fn reduce(lane: u32, candidate: Candidate) {
    bests[lane] = candidate;
    for (var span = GROUP / 2u; span > 0u; span /= 2u) {
        workgroupBarrier();
        if lane < span {
            bests[lane] = better(bests[lane], bests[lane + span]);
        }
    }
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    var candidate = Candidate();
    let step = i32(params.count * GROUP);
    for (var x = params.begin + i32(group_id.x * GROUP + lane); x < params.end; x += step) {
        let left = own[x];
        let right = upper[params.origin - x];
        balance -= digest(left, x) + digest(right, params.origin - x);
        let at = add64(params.base, vec2(u32(x), 0u));
        candidate = better(candidate, Candidate(widen(left), widen(right), at));
    }
    reduce(lane, candidate);
    if lane == 0u {
        ledger.candidates[group_id.x] = better(ledger.candidates[group_id.x], bests[0]);
    }
    settle(lane);
}

@compute @workgroup_size(GROUP)
fn finish(@builtin(local_invocation_index) lane: u32) {
    var candidate = Candidate();
    for (var index = lane; index < PARTIALS; index += GROUP) {
        candidate = better(candidate, ledger.candidates[index]);
        ledger.candidates[index] = Candidate();
    }
    reduce(lane, candidate);
    if lane == 0u {
        ledger.candidates[PARTIALS + params.slot] = bests[0];
    }
    settle(lane);
}
