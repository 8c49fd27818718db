//! Counts and plans for rows far longer than a test could compute.

use std::collections::HashMap;

use crate::base::Item;
use crate::dense::{Frame, Split, Task};
use crate::engines::gpu::engine::record_splits;
use crate::engines::gpu::kernels::{Variants, WALKS};
use crate::engines::gpu::paging::{Direction, Paging};
use crate::engines::gpu::params::{Job, SplitJob};
use crate::engines::gpu::recording::Dispatch;
use crate::engines::gpu::sharding::Sharding;
use crate::engines::gpu::update::Launch;
use crate::testing::{Case, for_seeds, pick};

/// Sizes spread over a factor of 100 that add up to twice the capacity.
fn spread_frame(count: usize, capacity: u64) -> Frame {
    let size = |index: usize| 100f64.powf(index as f64 / count as f64);
    let scale = 2.0 * capacity as f64 / (0..count).map(size).sum::<f64>();
    let item = |index| Item::new(1, (size(index) * scale) as u64 + 1, index);
    Frame::new(&Vec::from_iter((0..count).map(item)), capacity, count as u64)
}

fn record(frame: &Frame, variants: Variants, limit: Option<u64>) -> (Vec<Dispatch>, Sharding) {
    let sharding = Sharding::for_any_card(frame, Task::Hirschberg, limit);
    (record_level(std::slice::from_ref(frame), sharding, variants), sharding)
}

fn record_level(frames: &[Frame], sharding: Sharding, variants: Variants) -> Vec<Dispatch> {
    record_splits(frames, &vec![0..1024; frames.len()], sharding, variants).flatten().collect()
}

fn launches(recording: &[Dispatch]) -> impl Iterator<Item = &Launch> {
    recording.iter().flat_map(|dispatch| &dispatch.launches)
}

fn total(recording: &[Dispatch], count: impl Fn(&Dispatch) -> u64) -> u64 {
    recording.iter().map(count).sum()
}

#[test]
fn the_default_kernels_move_few_bytes_for_each_update() {
    for capacity in [1_000_000, 200_000_000, 3_000_000_000] {
        let frame = spread_frame(2000, capacity);
        let (recording, _) = record(&frame, Variants::default(), None);
        let cells = total(&recording, |dispatch| dispatch.cells);
        assert_eq!(cells, frame.split_cells());
        let [bytes, least_bytes] = [|it: &Launch| it.bytes, |it: &Launch| it.least_bytes]
            .map(|count| launches(&recording).map(count).sum::<u64>() as f64 / cells as f64);
        assert!(bytes <= 11.0 && least_bytes <= 2.2, "{bytes} and {least_bytes} at {capacity}");
    }
}

#[test]
fn the_frames_of_a_level_share_their_dispatches() {
    let root = spread_frame(2000, 2_000_000);
    let sharding = Sharding::for_any_card(&root, Task::Hirschberg, None);
    let (mut level, mut dispatches, mut jobs) = (vec![root], 0, 0);
    while level[0].items().len() > 20 {
        let recording = record_level(&level, sharding, Variants::default());
        assert_eq!(
            total(&recording, |it| it.cells),
            level.iter().map(Frame::split_cells).sum::<u64>()
        );
        (dispatches, jobs) = (dispatches + recording.len(), jobs + launches(&recording).count());
        let halve = |frame: &Frame| {
            frame.children(Split {
                left_capacity: frame.capacity / 2,
                left_value: 1,
                right_value: 1,
            })
        };
        level = level.iter().flat_map(halve).collect();
    }
    assert!(dispatches < 600 && jobs > 5 * dispatches, "{jobs} jobs in {dispatches} dispatches");
}

#[test]
fn the_papers_largest_case_fits_a_card_of_sixteen_gigabytes() {
    let sizes = spread_frame(2000, 3_000_000_000);
    let items = Vec::from_iter(sizes.items().iter().map(|&item| Item { value: 510_000, ..item }));
    let frame = Frame::new(&items, sizes.capacity, 900_000_000);
    for limit in [None, Some(15 << 30)] {
        let (recording, sharding) = record(&frame, Variants::default(), limit);
        assert!(sharding.device_bytes() <= 14_000_000_000 && sharding.parked_bytes() == 0);
        assert!(sharding.shard_bytes > 900_000_000, "{sharding:?}");
        assert_eq!(rehearse(&recording, sharding).iter().sum::<usize>(), 0);
    }
}

#[test]
fn nine_updates_in_ten_take_no_edge_test() {
    let untested = |dispatch: &Dispatch| match dispatch.launches[0].job {
        Job::Light(_) => dispatch.cells,
        Job::Walk(job) => {
            let (begin, end) = (job.window.begin, job.window.end);
            let interior = (job.own_interior[1] - job.own_interior[0].max(begin)).max(0);
            dispatch.cells * interior as u64 / (end - begin) as u64
        }
        _ => 0,
    };
    for (capacity, walk) in
        WALKS.into_iter().flat_map(|walk| [(200_000_000, walk), (3_000_000_000, walk)])
    {
        let frame = spread_frame(2000, capacity);
        let (recording, _) = record(&frame, Variants { walk, ..Variants::default() }, None);
        let share = total(&recording, untested) as f64 / frame.split_cells() as f64;
        assert!(share >= 0.9, "{share} of the updates at {capacity} with {walk}");
    }
}

#[test]
fn cells_past_two_to_the_32_are_addressed_by_shard() {
    let (capacity, shard) = (20_000_000_000, 1 << 28);
    let frame = spread_frame(8, capacity);
    let (recording, sharding) = record(&frame, Variants::default(), None);
    assert_eq!(sharding.shard_bytes, 4 * shard);
    let mut next = None;
    for dispatch in recording {
        let Job::Split(SplitJob { begin, end, base, mirror, .. }) = dispatch.launches[0].job else {
            continue;
        };
        assert_eq!(next.unwrap_or(base + begin as u64), base + begin as u64);
        assert_eq!((base + mirror as u64) % shard, capacity % shard);
        assert!(dispatch.pages[0].is_some() && dispatch.pages[1].is_some() && end <= shard as i32);
        next = Some(base + end as u64);
    }
    assert_eq!(next, Some(capacity + 1));
}

/// Plays the paging on labels in place of cells. Returns the pieces moved before each dispatch.
fn rehearse(recording: &[Dispatch], sharding: Sharding) -> Vec<usize> {
    let pieces = sharding.shard_bytes.div_ceil(sharding.piece_bytes());
    let mut paging = Paging::new(recording, sharding.buffers() as usize, pieces);
    let mut buffers = vec![vec![None; pieces as usize]; sharding.buffers() as usize];
    let (mut parked, mut moved) = (HashMap::new(), Vec::new());
    for (index, dispatch) in recording.iter().enumerate() {
        let transfers = paging.transfers_before(index);
        for transfer in &transfers {
            let (held, key) = (
                &mut buffers[transfer.buffer][transfer.piece as usize],
                (transfer.page, transfer.piece),
            );
            match transfer.direction {
                Direction::Park => assert!(parked.insert(key, *held).is_none()),
                Direction::Fetch => *held = parked.remove(&key).unwrap(),
            }
            let planned = (sharding.parked_bytes() / sharding.shard_bytes + 1) * pieces;
            assert!(parked.len() as u64 <= planned, "more is parked than was planned");
        }
        for (binding, (page, buffer)) in
            dispatch.pages.iter().zip(paging.bindings[index]).enumerate()
        {
            match buffer {
                Some(buffer) if binding == 3 => buffers[buffer].fill(*page),
                Some(buffer) => assert!(buffers[buffer].iter().all(|held| held == page)),
                None => assert!(page.is_none()),
            }
        }
        moved.push(transfers.len());
    }
    assert!(parked.is_empty());
    moved
}

#[test]
fn transfers_are_spread_among_the_dispatches() {
    // Values this large keep a row from being packed. The two take 24 GB: the first limit parks
    // one, and the others stream both.
    let sizes = spread_frame(2000, 1_500_000_000);
    let items = Vec::from_iter(sizes.items().iter().map(|&item| Item { value: 1 << 40, ..item }));
    let frame = Frame::new(&items, sizes.capacity, 1 << 51);
    for limit in [16 << 30, 8 << 30, 3 << 30] {
        let (recording, sharding) = record(&frame, Variants::default(), Some(limit));
        let moved = rehearse(&recording, sharding);
        // A page that moves all at once leaves the device idle while the host copies it.
        let page = (sharding.shard_bytes / sharding.piece_bytes()) as usize;
        let stalled: usize = moved.iter().filter(|&&pieces| pieces >= page).sum();
        let all: usize = moved.iter().sum();
        assert!(all > 0 && stalled <= all / 4, "{stalled} of {all} pieces within {limit}");
    }
}

#[test]
fn any_rows_stay_within_the_memory_that_was_planned_for_them() {
    for_seeds(300, |random| {
        let range = pick(random, &[1 << 20, 1 << 28]);
        let case = Case::random(random, 60, range);
        let frame = Frame::new(&case.items(), case.capacity, 1);
        if !frame.is_trivial() {
            let limit = (case.capacity * pick(random, &[1, 3, 5, 9])).max(1 << 16);
            let (recording, sharding) = record(&frame, Variants::default(), Some(limit));
            rehearse(&recording, sharding);
        }
    });
}

#[test]
fn one_heavy_item_does_not_swell_a_streamed_plan() {
    let weight = |index| if index == 0 { 2_000_000_000 } else { 10_000_000 + index as u64 };
    let items = Vec::from_iter((0..400).map(|index| Item::new(1, weight(index), index)));
    let (recording, sharding) =
        record(&Frame::new(&items, 3_000_000_000, 400), Variants::default(), Some(4 << 30));
    rehearse(&recording, sharding);
    assert!(sharding.host_bytes() < 32 << 30);
}
