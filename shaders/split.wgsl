// The best split, as a reduction: only its few bytes ever leave the device.
//
// It pairs cell x of the left row (`own`) with cell `mirror - x` of the right (`upper`), and
// keeps a running best for each workgroup.

struct Job {
    // The cells of the left row's shard to pair.
    begin: i32,
    end: i32,
    mirror: i32,
    invocations: i32,
    // The capacity that cell 0 of `own` stands for.
    base: vec2<u32>,
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group_id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let job = params.job;
    var candidate = Candidate();
    for (var x = job.begin + i32(group_id.x * GROUP + lane); x < job.end; x += job.invocations) {
        let left = own[x];
        // With no right row, `upper` is a short buffer of zeros.
        let right = upper[min(u32(job.mirror - x), arrayLength(&upper) - 1u)];
        balance -= digest(word_of(left), x) + digest(word_of(right), job.mirror - x);
        let at = add64(job.base, vec2(u32(x), 0u));
        candidate = better(candidate, Candidate(widen(left), widen(right), at));
    }
    reduce(lane, candidate);
    if lane == 0u {
        ledger.candidates[group_id.x] = better(ledger.candidates[group_id.x], bests[0]);
    }
    settle(lane);
}
