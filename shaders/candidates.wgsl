// The best of a workgroup's splits.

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
