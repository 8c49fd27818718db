// Delta-codes a finished row (a rise is the difference of neighbours), or without PACKS decodes it.
//
// Each invocation takes a run of RUN cells. The run's first value is stored whole, and each rise
// after it in an Elias gamma code: as many zeros as it has bits, a one, and its bits below the
// highest. src/engines/gpu/rises.rs shows why the runs' codes cannot overlap.
//
// Neither direction enters cells in the ledger. The split that reads the unpacked row does, so the
// checksum adds up only if every cell came back as it was first written.

struct Job {
    // The shard's cells.
    begin: i32,
    end: i32,
    // The index of the shard's first run within the packed buffer.
    first_run: u32,
    // A run's code starts at word `first_word + number * run_words + (first value >> shift)`.
    first_word: u32,
    run_words: u32,
    shift: u32,
    // Which of the packed row's buffers the host binds.
    buffer: u32,
}

// Two words for each run's first value, and then the codes.
@group(0) @binding(6) var<storage, read_write> words: array<u32>;

// A workgroup's runs are transposed through here, a few cells of each at a time, so that accesses
// to the row coalesce. The spare column avoids bank conflicts.
var<workgroup> tile: array<array<Cell, PART + 1>, GROUP>;

// The bit stream: the current word's index, the bits of it used, and that word and the next.
var<private> word: u32;
var<private> done: u32;
var<private> held: vec2<u32>;

// Appends up to 32 bits.
fn put(bits: u32, count: u32) {
    held.x |= bits << done;
    if done + count >= 32u {
        words[word] = held.x;
        word++;
        held.x = (bits >> 1u) >> (31u - done);
    }
    done = (done + count) % 32u;
}

// The next 32 bits.
fn peek() -> u32 {
    return (held.x >> done) | ((held.y << 1u) << (31u - done));
}

fn skip(count: u32) {
    if done + count >= 32u {
        word++;
        held = vec2(held.y, words[word + 1u]);
    }
    done = (done + count) % 32u;
}

fn write_rise(rise: u32) {
    let length = 32u - countLeadingZeros(rise);
    put(0u, length);
    put(extractBits((rise << 1u) | 1u, 0u, max(length, 1u)), max(length, 1u));
}

fn read_rise() -> u32 {
    let length = countTrailingZeros(peek());
    skip(length);
    let low = extractBits(peek(), 0u, length) >> 1u;
    skip(max(length, 1u));
    return select(low | (1u << (length - 1u)), 0u, length == 0u);
}

// Copies cells `part` to `part + PART` of the workgroup's runs between the row and the tile.
fn move_tile(first: i32, part: i32, lane: u32) {
    let end = params[slot].job.end;
    for (var k = 0u; k < PART; k++) {
        let index = k * GROUP + lane;
        let x = first + i32(index / PART) * RUN + part + i32(index % PART);
        if PACKS {
            // Past the end, the last cell repeats.
            tile[index / PART][index % PART] = own[min(x, end - 1)];
        } else if x < end {
            next[x] = tile[index / PART][index % PART];
        }
    }
}

fn run(group: u32, lane: u32) {
    let job = params[slot].job;
    let first = job.begin + i32(group * GROUP) * RUN;
    let is_live = first + i32(lane) * RUN < job.end;
    let number = job.first_run + group * GROUP + lane;
    var cell = Cell();
    if is_live {
        if PACKS {
            let value = widen(own[first + i32(lane) * RUN]);
            words[2u * number] = value.x;
            words[2u * number + 1u] = value.y;
        }
        let value = vec2(words[2u * number], words[2u * number + 1u]);
        cell = to_cell(value);
        word = job.first_word + number * job.run_words + ((value.x >> job.shift) | (value.y << (32u - job.shift)));
        if !PACKS {
            held = vec2(words[word], words[word + 1u]);
        }
    }
    for (var part = 0; part < RUN; part += i32(PART)) {
        if PACKS {
            move_tile(first, part, lane);
        }
        workgroupBarrier();
        for (var k = 0u; k < PART && is_live; k++) {
            if PACKS {
                write_rise(difference(tile[lane][k], cell));
                cell = tile[lane][k];
            } else {
                cell = add(cell, to_cell(vec2(read_rise(), 0u)));
                tile[lane][k] = cell;
            }
        }
        workgroupBarrier();
        if !PACKS {
            move_tile(first, part, lane);
        }
    }
    if PACKS && is_live && done > 0u {
        words[word] = held.x;
    }
    settle(lane);
}
