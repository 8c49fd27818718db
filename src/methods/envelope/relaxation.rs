//! Dantzig's bound for the undecided items, as a piecewise linear function of the remaining capacity.

use crate::base::{Item, product};

/// One linear piece: from capacity `room` up, the denser items give `base` and the next is the break item.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub room: u64,
    pub base: u64,
    pub value: u64,
    pub weight: u64,
    /// The break item's node in [`FractionalRest`].
    pub node: u32,
}

impl Segment {
    /// Whether the fraction of the break item that fits in `room` is worth at least `need`.
    #[inline]
    pub fn covers(&self, room: u64, need: u64) -> bool {
        product(room - self.room, self.value) >= product(need, self.weight)
    }

    pub fn bound(&self, room: u64) -> u64 {
        self.base + (product(room - self.room, self.value) / u128::from(self.weight)) as u64
    }
}

/// Finds the segment for each of a series of nearby rooms.
pub(super) struct Cursor<'a> {
    segments: &'a [Segment],
    index: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(segments: &'a [Segment], room: u64) -> Self {
        Self {
            segments,
            index: segments.partition_point(|segment| segment.room <= room).saturating_sub(1),
        }
    }

    /// The segment for a room no larger than the last.
    #[inline]
    pub fn down_to(&mut self, room: u64) -> &'a Segment {
        while self.segments[self.index].room > room {
            self.index -= 1;
        }
        &self.segments[self.index]
    }

    #[inline]
    pub fn at(&mut self, room: u64) -> &'a Segment {
        while self.segments.get(self.index + 1).is_some_and(|next| next.room <= room) {
            self.index += 1;
        }
        self.down_to(room)
    }
}

#[derive(Clone, Copy)]
struct Node {
    item: Item,
    before: u32,
    after: u32,
}

/// The undecided items as a linked list, densest first. `room` and `base` are the totals of the items
/// before `mark`, so removing an item and finding segments near the last ones take constant time.
pub(super) struct FractionalRest {
    /// Node 0 is the head, and the last an item of no value that never fits.
    nodes: Vec<Node>,
    /// The node of each item id, or 0.
    node_of: Vec<u32>,
    mark: u32,
    room: u64,
    base: u64,
    pub segments: Vec<Segment>,
}

impl FractionalRest {
    /// `items` are densest first, with ids below `id_count`.
    pub fn new(items: &[Item], id_count: usize) -> Self {
        let end = Item::new(0, 1, 0);
        let link = |(node, &item): (usize, &Item)| Node {
            item,
            before: (node as u32).wrapping_sub(1),
            after: node as u32 + 1,
        };
        let nodes = [end].iter().chain(items).chain([&end]).enumerate().map(link).collect();
        let mut node_of = vec![0; id_count];
        for (index, item) in items.iter().enumerate() {
            node_of[item.id as usize] = index as u32 + 1;
        }
        Self { nodes, node_of, mark: 1, room: 0, base: 0, segments: Vec::new() }
    }

    pub fn remove(&mut self, id: u32) {
        let node = std::mem::take(&mut self.node_of[id as usize]);
        if node == 0 {
            return;
        }
        let Node { item, before, after } = self.nodes[node as usize];
        self.nodes[before as usize].after = after;
        self.nodes[after as usize].before = before;
        if node < self.mark {
            self.room -= item.weight;
            self.base -= item.value;
        } else if node == self.mark {
            self.mark = after;
        }
    }

    /// Sets `segments` to those that cover rooms from `least` to `most`, ascending.
    pub fn cover(&mut self, least: u64, most: u64) {
        while self.room > least {
            self.mark = self.nodes[self.mark as usize].before;
            self.room -= self.nodes[self.mark as usize].item.weight;
            self.base -= self.nodes[self.mark as usize].item.value;
        }
        self.segments.clear();
        let (mut node, mut room, mut base) = (self.mark, self.room, self.base);
        loop {
            let Node { item: Item { value, weight, .. }, after, .. } = self.nodes[node as usize];
            if room <= least {
                (self.mark, self.room, self.base) = (node, room, base);
                self.segments.clear();
            }
            self.segments.push(Segment { room, base, value, weight, node });
            if value == 0 || weight > most - room {
                return;
            }
            (node, room, base) = (after, room + weight, base + value);
        }
    }

    /// The ids of the items that make up a segment's base.
    pub fn whole_before(&self, segment: &Segment) -> impl Iterator<Item = u32> + '_ {
        let end = segment.node;
        let nodes = std::iter::successors(Some(self.nodes[0].after), |&node| {
            self.nodes.get(node as usize).map(|node| node.after)
        });
        nodes.take_while(move |&node| node != end).map(|node| self.nodes[node as usize].item.id)
    }
}
