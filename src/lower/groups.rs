//! States the rules on groups and on slots: as the program's groups, or as rows.

use crate::Result;
use crate::assign::Seating;
use crate::model::{Demand, Labels, Model};
use crate::platform::memory::Lease;
use crate::program::{Program, Range, Row, UNGROUPED};

/// The most of Hall's conditions that become rows. Past that, rows cost the simplex method more than
/// they prune, and a matching tests each selection.
const MOST_CONDITIONS: usize = 48;

/// The limits on each group of one column.
struct Grouping<'m> {
    column: &'m str,
    labels: &'m Labels,
    limits: Vec<Range>,
}

pub(super) fn narrow(range: &mut Range, least: u64, most: u64) {
    *range = Range { least: range.least.max(least), most: range.most.min(most) };
}

/// The limits that the rules put on each column's groups.
fn groupings(model: &Model) -> Vec<Grouping<'_>> {
    let mut all = Vec::<Grouping<'_>>::new();
    for rule in model.rules() {
        let Demand::Per { column, group, least, most } = rule.demand() else { continue };
        let (labels, at) = (model.labels(column), all.iter().position(|it| it.column == column));
        let limits = || vec![Range { least: 0, most: u64::MAX }; labels.groups.len()];
        let at = at.unwrap_or(all.len());
        all.extend((at == all.len()).then(|| Grouping { column, labels, limits: limits() }));
        let each = labels.groups.iter().zip(&mut all[at].limits);
        let ruled = each.filter(|it| group.as_ref().is_none_or(|group| group == it.0));
        ruled.for_each(|it| narrow(it.1, *least, *most));
    }
    all
}

impl Grouping<'_> {
    /// Holds each item to its groups' most, and returns the groups that some selection would break.
    fn binding_groups(&self, ranges: &mut [Range]) -> Vec<u32> {
        let mut spans = vec![Range::only(0); self.limits.len()];
        for (item, range) in ranges.iter_mut().enumerate() {
            let groups = self.labels.of(item).iter().map(|&group| group as usize);
            groups.clone().for_each(|group| narrow(range, 0, self.limits[group].most));
            for group in groups {
                let Range { least, most } = spans[group];
                spans[group] =
                    Range { least: least + range.least, most: most.saturating_add(range.most) };
            }
        }
        let binds =
            |(span, limits): (&Range, &Range)| span.least < limits.least || span.most > limits.most;
        (0..).zip(spans.iter().zip(&self.limits)).filter(|it| binds(it.1)).map(|it| it.0).collect()
    }
}

/// Of the column with the most binding groups, those that share no item become the program's groups,
/// which cost next to nothing. All others become rows.
pub(super) fn add_groups(
    program: &mut Program,
    model: &Model,
    lease: &mut Lease<'_>,
) -> Result<()> {
    let groupings = groupings(model);
    let mut binding =
        Vec::from_iter(groupings.iter().map(|it| (it, it.binding_groups(&mut program.ranges))));
    binding.sort_by_key(|(_, groups)| groups.len());
    let items = 0..program.len();
    if let Some((grouping, groups)) = binding.last_mut() {
        let (mut place, mut is_shared) =
            (vec![UNGROUPED; grouping.limits.len()], vec![false; grouping.limits.len()]);
        for own in items.clone().map(|item| grouping.labels.of(item)).filter(|own| own.len() > 1) {
            let mut binding = own.iter().filter(|group| groups.binary_search(group).is_ok());
            _ = binding.find(|&&group| !is_shared[group as usize]);
            binding.for_each(|&group| is_shared[group as usize] = true);
        }
        for group in groups.extract_if(.., |group| !is_shared[*group as usize]) {
            place[group as usize] = program.groups.len() as u32;
            program.groups.push(grouping.limits[group as usize]);
        }
        let place_of = |item| {
            grouping.labels.of(item).iter().map(|&it| place[it as usize]).min().unwrap_or(UNGROUPED)
        };
        program.group_of =
            items.clone().filter(|_| !program.groups.is_empty()).map(place_of).collect();
    }
    for (grouping, groups) in binding {
        lease.grow((groups.len() * program.len() * size_of::<i128>()) as u64)?;
        for group in groups {
            let is_member = items.clone().map(|item| grouping.labels.of(item).contains(&group));
            program.rows.push(Row::counting(is_member, grouping.limits[group as usize]));
        }
    }
    Ok(())
}

/// No item is copied for the slots that it could fill, so runners-up are different sets of items.
pub(super) fn add_slots(
    program: &mut Program,
    seating: Seating,
    lease: &mut Lease<'_>,
) -> Result<()> {
    let (conditions, are_all) = seating.conditions(MOST_CONDITIONS);
    lease.grow(((conditions.len() + 1) * program.len() * size_of::<i128>()) as u64)?;
    for (classes, most) in conditions.into_iter().filter(|it| it.1 < seating.slots) {
        let is_counted = seating.class_of.iter().map(|&class| classes[class as usize]);
        program.rows.push(Row::counting(is_counted, Range { least: 0, most: most as u64 }));
    }
    let slots = Some(seating.slots as i128);
    program.rows.push(Row { coefficients: vec![1; program.len()], least: slots, most: slots });
    program.seatings.extend((!are_all).then_some(seating));
    Ok(())
}

/// Beside other rules, a limit on the number of items is cheaper as a group of them all.
pub(super) fn count_as_group(program: &mut Program) {
    let is_count = |row: &Row| row.coefficients.iter().all(|&each| each == 1);
    let may = program.groups.is_empty() && (program.rows.len() > 1 || !program.is_linear());
    if let Some(at) = program.rows.iter().position(|row| may && is_count(row)) {
        let Row { least, most, .. } = program.rows.remove(at);
        let copies = |limit: i128| limit.clamp(0, u64::MAX.into()) as u64;
        program.groups =
            vec![Range { least: least.map_or(0, copies), most: most.map_or(u64::MAX, copies) }];
        program.group_of = vec![0; program.len()];
    }
}
