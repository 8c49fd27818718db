//! A frame's dispatches as plain data, so that they can be counted and tested with no device.

use std::ops::Range;

use super::kernels::{GROUP, Kernel, MOST_ITEMS, PARTIALS, Params, ROW_CELLS, Variants};
use crate::dense::{Frame, Stage, Width, stages};

/// Fewer light items than this move less memory as a walk.
const LEAST_LIGHT: usize = 3;
/// Keeps a split's dispatch short, and its loop far below lavapipe's silent limit of 65,535 turns.
const MOST_SPLIT_CELLS: u64 = 1 << 23;

/// One shard of one version of a row. It is written once, so it can live wherever there is room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Page {
    row: u32,
    shard: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Dispatch {
    pub kernel: Kernel,
    pub params: Params,
    pub groups: u32,
    /// `own`, `upper` and `lower`. `None` where no cell that matters is read.
    pub reads: [Option<Page>; 3],
    pub writes: Option<Page>,
    /// Updates of cells inside the band.
    pub cells: u64,
    /// Device memory read and written, counting no cache.
    pub bytes: u64,
}

/// A version of a row: which cells are stored, which of those matter, and what lies above them.
#[derive(Clone, Debug, Default)]
struct Row {
    id: u32,
    stored: Range<u64>,
    low: u64,
    plateau: u64,
}

pub(super) struct Recorder {
    pub shard_bytes: u64,
    pub variants: Variants,
    /// How many updates a shard gets before the next has its turn. More than one lets a row that
    /// is streamed through the device do more for each trip.
    pub depth: usize,
    rows: u32,
}

/// Where one stage's decisions for one shard are.
pub(super) struct DecisionSpan {
    pub stage: usize,
    pub cells: Range<u64>,
    pub first_word: usize,
}

impl DecisionSpan {
    pub fn took(&self, words: &[u32], x: u64) -> bool {
        let (index, group) = ((x - self.cells.start) as usize, GROUP as usize);
        let word = index / (group * ROW_CELLS as usize) * group + index % group;
        words[self.first_word + word] >> (index / group % ROW_CELLS as usize) & 1 == 1
    }
}

impl Recorder {
    pub fn new(shard_bytes: u64, variants: Variants, depth: usize) -> Self {
        Self { shard_bytes, variants, depth, rows: 0 }
    }

    /// Both halves' rows and their reduction, into result `slot`.
    pub fn split(&mut self, frame: &Frame, slot: u32) -> Vec<Dispatch> {
        let mut list = Vec::new();
        let [left, right] = frame
            .half_stages()
            .map(|stages| self.row(&Vec::from_iter(stages), frame.width(), false, &mut list));
        self.reduce(&left, Some(&right), frame, slot, &mut list);
        list
    }

    /// One row over the frame's table order with its decisions, and its last cell into result 0.
    /// The spans are in the order of the stages and then of their cells.
    pub fn table(&mut self, frame: &Frame) -> (Vec<Dispatch>, Vec<DecisionSpan>) {
        let stages: Vec<Stage> = stages(&frame.table_order(), &[], frame.capacity).collect();
        let (mut list, first_row) = (Vec::new(), self.rows + 1);
        let row = self.row(&stages, frame.width(), true, &mut list);
        let (shard, mut words) = (self.shard_cells(frame.width()), 0);
        let span = |dispatch: &Dispatch| {
            let page = dispatch.writes?;
            let [begin, end] =
                [dispatch.params.begin, dispatch.params.end].map(|x| page.shard * shard + x as u64);
            let first_word = words;
            words += (dispatch.groups * GROUP) as usize;
            Some(DecisionSpan {
                stage: (page.row - first_row) as usize,
                cells: begin..end,
                first_word,
            })
        };
        let mut spans: Vec<DecisionSpan> = list.iter().filter_map(span).collect();
        spans.sort_unstable_by_key(|span| (span.stage, span.cells.start));
        self.reduce(&row, None, frame, 0, &mut list);
        (list, spans)
    }

    fn shard_cells(&self, width: Width) -> u64 {
        self.shard_bytes / width.bytes()
    }

    fn row(
        &mut self,
        mut stages: &[Stage],
        width: Width,
        record: bool,
        list: &mut Vec<Dispatch>,
    ) -> Row {
        let shard = self.shard_cells(width);
        let mut source = Row::default();
        while !stages.is_empty() {
            let mut updates = Vec::new();
            while updates.len() < self.depth && !stages.is_empty() {
                let (kernel, count) = self.choose(stages, width, record);
                let items;
                (items, stages) = stages.split_at(count);
                let last = items[count - 1];
                self.rows += 1;
                // Starting at the source's low, not this row's, lets the checksum see all of it.
                let stored = source.low..last.high + 1;
                let row = Row {
                    id: self.rows,
                    stored,
                    low: last.low,
                    plateau: last.plateau + last.value,
                };
                updates.push((kernel, items, std::mem::replace(&mut source, row.clone()), row));
            }
            for index in updates[0].3.stored.start / shard..=(source.stored.end - 1) / shard {
                let stored_here =
                    updates.iter().filter(|update| update.3.page(index, shard).is_some());
                list.extend(stored_here.map(|(kernel, items, from, to)| {
                    self.update(*kernel, items, from, to, index, width)
                }));
            }
        }
        source
    }

    /// The kernel for the next few stages, and how many it takes.
    fn choose(&self, stages: &[Stage], width: Width, record: bool) -> (Kernel, usize) {
        let Variants { fused, group, vectors, light_bytes, .. } = self.variants;
        // Fused items read only from the output's shard and the one below.
        let within = |most: usize, weight: u64| {
            let mut room = weight.min(self.shard_cells(width));
            let fits =
                |stage: &&Stage| room.checked_sub(stage.weight).map(|left| room = left).is_some();
            stages.iter().take(most).take_while(fits).count()
        };
        let per_thread = light_bytes / width.bytes() as u32;
        let (light, walked) =
            (within(MOST_ITEMS, (GROUP * per_thread / 2).into()), within(fused as usize, u64::MAX));
        if record || walked == 0 {
            (Kernel::Row { width, record }, 1)
        } else if light >= LEAST_LIGHT {
            (Kernel::Light { width, per_thread }, light)
        } else {
            let aligned = stages[..walked].iter().any(|stage| stage.weight.is_multiple_of(4));
            let vectors = vectors && aligned && width == Width::Narrow;
            (Kernel::Walk { width, fused: walked as u32, group, vectors }, walked)
        }
    }

    /// The dispatch that makes shard `index` of row `to`.
    fn update(
        &self,
        kernel: Kernel,
        items: &[Stage],
        from: &Row,
        to: &Row,
        index: u64,
        width: Width,
    ) -> Dispatch {
        let shard = self.shard_cells(width);
        let start = index * shard;
        // Only the plain kernel can shift by whole shards.
        let shards_down =
            if matches!(kernel, Kernel::Row { .. }) { items[0].weight / shard } else { 0 };
        let upper = index.checked_sub(shards_down);
        // A cell's place from the start of a shard, clamped to where no kernel can tell the difference.
        let place = |cell: i128, of: i128| {
            (cell - of * i128::from(shard)).clamp(-1 - i128::from(shard), shard.into()) as i32
        };
        let (own_at, upper_at) = (i128::from(index), i128::from(index) - i128::from(shards_down));
        let top = i128::from(from.stored.end) - 1;
        let mut params = Params {
            begin: place(to.stored.start.into(), own_at).max(0),
            end: place(to.stored.end.into(), own_at),
            origin: place(0, upper_at).max(-(shard as i32)),
            shard: shard as i32,
            own_top: place(top, own_at),
            upper_top: place(top, upper_at),
            read_from: place(from.low.into(), own_at),
            kept_from: place(to.low.into(), own_at),
            count: items.len() as u32,
            plateau: from.plateau,
            ..Params::default()
        };
        for (slot, stage) in params.items.iter_mut().zip(items) {
            *slot = [stage.weight - shards_down * shard, stage.value];
        }
        let (groups, accesses) = self.shape(kernel, &mut params);
        let in_band = |stage: &Stage| {
            (stage.high + 1).min(start + shard).saturating_sub(stage.first().max(start))
        };
        let page = |index: Option<u64>| from.page(index?, shard);
        Dispatch {
            kernel,
            params,
            groups: groups as u32,
            reads: [Some(index), upper, upper.and_then(|upper| upper.checked_sub(1))].map(page),
            writes: to.page(index, shard),
            cells: items.iter().map(in_band).sum(),
            bytes: accesses * width.bytes(),
        }
    }

    /// Fills in what is particular to `kernel`. Returns its workgroups and its accesses to cells.
    fn shape(&self, kernel: Kernel, params: &mut Params) -> (u64, u64) {
        let items = &mut params.items[..params.count as usize];
        if matches!(kernel, Kernel::Walk { vectors: true, .. }) {
            params.begin &= !3;
        }
        let length = (params.end - params.begin) as u64;
        match kernel {
            Kernel::Walk { fused, group, vectors, .. } => {
                let lanes = if vectors { 4 } else { 1 };
                let walker =
                    items.iter().rposition(|item| item[0].is_multiple_of(lanes)).unwrap_or(0);
                items.swap(0, walker);
                let stride = items[0][0];
                let columns = stride.min(length.next_multiple_of(lanes));
                let lines = length.div_ceil(stride).min(self.variants.lines.into());
                (params.count, params.lines) = (columns as u32, lines as u32);
                let height = stride * lines;
                let walks = length / height * columns + (length % height).min(columns);
                // Walks that start less than a stride above cell 0 have nothing below to read.
                let grounded = (i64::from(params.origin) + stride as i64 - i64::from(params.begin))
                    .clamp(0, walks as i64);
                let reads = (length + walks - grounded as u64) << (fused - 1);
                (walks.div_ceil(lanes * u64::from(group)), reads + length)
            }
            Kernel::Light { per_thread, .. } => {
                let halo: u64 = items.iter().map(|item| item[0]).sum();
                params.lines = halo as u32;
                let groups = length.div_ceil(u64::from(GROUP * per_thread) - halo);
                (groups, 2 * length + groups * halo)
            }
            _ => (length.div_ceil((GROUP * ROW_CELLS).into()), 3 * length),
        }
    }

    /// Pairs each cell of `left`'s band with its complement in `right`, or with 0.
    fn reduce(
        &self,
        left: &Row,
        right: Option<&Row>,
        frame: &Frame,
        slot: u32,
        list: &mut Vec<Dispatch>,
    ) {
        let (width, shard) = (frame.width(), self.shard_cells(frame.width()));
        let mut x = left.low;
        while x < left.stored.end {
            let mirrored = if right.is_some() { frame.capacity - x } else { 0 };
            let length = (left.stored.end - x)
                .min(shard - x % shard)
                .min(mirrored % shard + 1)
                .min(MOST_SPLIT_CELLS);
            let groups = (length.div_ceil(16 * u64::from(GROUP)) as u32).min(PARTIALS);
            let begin = (x % shard) as i32;
            let params = Params {
                begin,
                end: begin + length as i32,
                origin: begin + (mirrored % shard) as i32,
                count: groups,
                base: x - x % shard,
                ..Params::default()
            };
            let reads = [
                left.page(x / shard, shard),
                right.and_then(|row| row.page(mirrored / shard, shard)),
                None,
            ];
            let bytes = 2 * length * width.bytes();
            list.push(Dispatch {
                kernel: Kernel::Split(width),
                params,
                groups,
                reads,
                writes: None,
                cells: 0,
                bytes,
            });
            x += length;
        }
        let params = Params { slot, ..Params::default() };
        list.push(Dispatch {
            kernel: Kernel::Finish,
            params,
            groups: 1,
            reads: [None; 3],
            writes: None,
            cells: 0,
            bytes: 0,
        });
    }
}

impl Row {
    fn page(&self, index: u64, shard: u64) -> Option<Page> {
        let is_stored = index * shard < self.stored.end && self.stored.start < (index + 1) * shard;
        is_stored.then_some(Page { row: self.id, shard: index })
    }
}
