//! A quick selection from any node: its relaxation rounded, and then filled greedily.

use super::relaxation::Relaxation;
use super::simplex::Simplex;

#[derive(Default)]
pub(super) struct Rounding {
    /// Each variable's, slacks included.
    pub copies: Vec<i64>,
    /// The items that could gain, in order of reduced cost.
    order: Vec<(f64, usize)>,
}

impl Rounding {
    /// The scaled value of a selection that keeps the rules, if rounding each item towards less value
    /// gives one. That is so wherever all rules limit what the objective wants.
    pub fn find(&mut self, relaxation: &Relaxation, simplex: &Simplex) -> Option<i64> {
        self.copies.clear();
        self.copies.resize(relaxation.len(), 0);
        self.order.clear();
        let items = || relaxation.integers().filter(|&at| !relaxation.is_group_slack(at));
        for at in items() {
            let (gain, least, most) =
                (relaxation.values[at].signum(), relaxation.least[at], relaxation.most[at]);
            // Copies are not negative, so the cast rounds down.
            let copies = ((simplex.copies[at] + if gain < 0 { 1.0 - 1e-6 } else { 1e-6 }) as i64)
                .clamp(least, most);
            if copies != 0 {
                self.step(relaxation, at, copies);
            }
            if gain != 0 && copies != if gain > 0 { most } else { least } {
                self.order.push((-simplex.reduced[at] * gain as f64, at));
            }
        }
        let slacks = relaxation.starts[1..relaxation.groups()].iter().map(|&at| at as usize);
        if !relaxation.row_slacks().chain(slacks).all(|at| self.allows(relaxation, at, 0)) {
            return None;
        }
        let mut order = std::mem::take(&mut self.order);
        order.retain(|&(_, at)| self.can_gain(relaxation, at));
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for &(_, at) in &order {
            if self.can_gain(relaxation, at) {
                self.step(relaxation, at, relaxation.values[at].signum());
            }
        }
        self.order = order;
        Some(
            relaxation.constant
                + items().map(|at| relaxation.values[at] * self.copies[at]).sum::<i64>(),
        )
    }

    fn allows(&self, relaxation: &Relaxation, slack: usize, change: i64) -> bool {
        (relaxation.least[slack]..=relaxation.most[slack]).contains(&(self.copies[slack] + change))
    }

    fn can_gain(&self, relaxation: &Relaxation, at: usize) -> bool {
        let (gain, group) = (relaxation.values[at].signum(), relaxation.group_of[at] as usize);
        relaxation
            .row_slacks()
            .zip(relaxation.column(at))
            .all(|(slack, each)| self.allows(relaxation, slack, each * gain))
            && (group == 0 || self.allows(relaxation, relaxation.starts[group] as usize, -gain))
    }

    fn step(&mut self, relaxation: &Relaxation, at: usize, copies: i64) {
        self.copies[at] += copies;
        self.copies[relaxation.starts[relaxation.group_of[at] as usize] as usize] -= copies;
        self.copies[1..]
            .iter_mut()
            .zip(relaxation.column(at))
            .for_each(|(sum, each)| *sum += each * copies);
    }
}
