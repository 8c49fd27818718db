//! The closure of greatest profit in a directed graph, by Dinic's maximum flow (after Picard, 1976).
//!
//! Nothing here is trusted: the flows only propose multipliers.

pub(super) struct Network {
    /// Arc `a` ends at `heads[a]`, and `a ^ 1` is its reverse. Even arcs are the graph's own.
    heads: Vec<u32>,
    leaving: Vec<Vec<u32>>,
    /// The flow along each of the graph's arcs, which have no limit.
    pub flows: Vec<f64>,
    /// Each node's profit, less what it has sent on. That is also the room on its arc to the sink.
    excess: Vec<f64>,
    levels: Vec<u32>,
}

const UNREACHED: u32 = u32::MAX;

impl Network {
    pub fn new(nodes: usize, arcs: impl Iterator<Item = [u32; 2]>) -> Self {
        let (mut heads, mut leaving) = (Vec::new(), vec![Vec::new(); nodes]);
        for [tail, head] in arcs {
            leaving[tail as usize].push(heads.len() as u32);
            leaving[head as usize].push(heads.len() as u32 + 1);
            heads.extend([head, tail]);
        }
        Self {
            flows: vec![0.0; heads.len() / 2],
            heads,
            leaving,
            excess: Vec::new(),
            levels: Vec::new(),
        }
    }

    /// Whether a node is in the last closure that was found.
    pub fn holds(&self, node: usize) -> bool {
        self.levels[node] != UNREACHED
    }

    /// Sends profit along the arcs to the nodes that cost something. Returns the work.
    pub fn close(&mut self, profits: Vec<f64>) -> u64 {
        let least = 1e-12 * profits.iter().fold(0f64, |most, it| most.max(it.abs()));
        self.excess = profits;
        self.flows.fill(0.0);
        let mut work = 0;
        while self.label(least) {
            let mut next = vec![0; self.leaving.len()];
            (0..self.leaving.len()).for_each(|node| work += self.drain(node, least, &mut next));
            work += self.heads.len() as u64;
        }
        work + self.excess.len() as u64
    }

    fn room(&self, arc: u32) -> f64 {
        if arc.is_multiple_of(2) { f64::INFINITY } else { self.flows[arc as usize / 2] }
    }

    /// Finds each node's distance from any with an excess. True if one with a deficit is reached.
    fn label(&mut self, least: f64) -> bool {
        self.levels =
            self.excess.iter().map(|&it| if it > least { 0 } else { UNREACHED }).collect();
        let (mut queue, mut at) =
            (Vec::from_iter((0..self.levels.len()).filter(|&node| self.holds(node))), 0);
        while let Some(&node) = queue.get(at) {
            for &arc in &self.leaving[node] {
                let head = self.heads[arc as usize] as usize;
                if !self.holds(head) && self.room(arc) > least {
                    self.levels[head] = self.levels[node] + 1;
                    queue.push(head);
                }
            }
            at += 1;
        }
        queue.iter().any(|&node| self.excess[node] < -least)
    }

    /// Sends a node's excess along shortest paths. `next` holds each node's first arc that may be of use.
    fn drain(&mut self, source: usize, least: f64, next: &mut [usize]) -> u64 {
        let (mut path, mut work) = (Vec::<u32>::new(), 0);
        while self.excess[source] > least {
            let node = path.last().map_or(source, |&arc| self.heads[arc as usize] as usize);
            work += 1;
            if self.excess[node] < -least {
                let most = self.excess[source].min(-self.excess[node]);
                let sent = path.iter().fold(most, |most, &arc| most.min(self.room(arc)));
                (self.excess[source], self.excess[node]) =
                    (self.excess[source] - sent, self.excess[node] + sent);
                for arc in path.drain(..) {
                    self.flows[arc as usize / 2] +=
                        if arc.is_multiple_of(2) { sent } else { -sent };
                }
            } else if let Some(&arc) = self.leaving[node].get(next[node]) {
                let is_onward =
                    self.levels[self.heads[arc as usize] as usize] == self.levels[node] + 1;
                if is_onward && self.room(arc) > least { path.push(arc) } else { next[node] += 1 }
            } else if let Some(arc) = path.pop() {
                next[self.heads[arc as usize ^ 1] as usize] += 1;
            } else {
                break;
            }
        }
        work
    }
}
