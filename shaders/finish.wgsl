// Reduces the running bests of split.wgsl into one frame's result, and clears them for the next.

struct Job {
    result: u32,
}

@compute @workgroup_size(GROUP)
fn main(@builtin(local_invocation_index) lane: u32) {
    var candidate = Candidate();
    for (var index = lane; index < PARTIALS; index += GROUP) {
        candidate = better(candidate, ledger.candidates[index]);
        ledger.candidates[index] = Candidate();
    }
    reduce(lane, candidate);
    if lane == 0u {
        ledger.candidates[PARTIALS + params.job.result] = bests[0];
    }
    settle(lane);
}
