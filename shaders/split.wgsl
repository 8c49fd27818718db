// The best split, as a reduction: only each workgroup's best ever leaves the device.
//
// It pairs cell x of the left row (`own`) with cell `mirror - x` of the right (`upper`).

struct Job {
    // The cells of the left row's shard to pair.
    begin: i32,
    end: i32,
    // Negative where there is no right row, which then counts as zeros.
    mirror: i32,
    // Where this frame's candidates start in the ledger.
    first_candidate: u32,
    // The capacity that cell 0 of `own` stands for.
    base: vec2<u32>,
}

// Pairs whose loads are issued together.
const BATCH = 4;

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

fn run(group: u32, lane: u32) {
    let job = params[slot].job;
    let invocations = i32(params[slot].groups * GROUP);
    var best_left = Cell();
    var best_right = Cell();
    var best_x = job.begin;
    for (var first = job.begin + i32(group * GROUP + lane); first < job.end; first += BATCH * invocations) {
        var lefts: array<Cell, BATCH>;
        var rights: array<Cell, BATCH>;
        for (var k = 0; k < BATCH; k++) {
            let x = min(first + k * invocations, job.end - 1);
            lefts[k] = own[x];
            rights[k] = select(upper[max(job.mirror - x, 0)], Cell(), job.mirror < 0);
        }
        for (var k = 0; k < BATCH; k++) {
            let x = first + k * invocations;
            if x < job.end {
                balance -= digest(word_of(lefts[k]), x) + digest(word_of(rights[k]), job.mirror - x);
                // A sum is the value of a selection, so it fits a cell.
                if greater(add(lefts[k], rights[k]), add(best_left, best_right)) {
                    best_left = lefts[k];
                    best_right = rights[k];
                    best_x = x;
                }
            }
        }
    }
    bests[lane] = Candidate(widen(best_left), widen(best_right), add64(job.base, vec2(u32(best_x), 0u)));
    for (var span = GROUP / 2u; span > 0u; span /= 2u) {
        workgroupBarrier();
        if lane < span {
            bests[lane] = better(bests[lane], bests[lane + span]);
        }
    }
    if lane == 0u {
        let entry = job.first_candidate + group;
        ledger.candidates[entry] = better(ledger.candidates[entry], bests[0]);
    }
    settle(lane);
}
