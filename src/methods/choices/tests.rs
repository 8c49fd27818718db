use rand::RngExt;

use super::hull::compare_products;
use super::{Choice, method};
use crate::proof::Proof;
use crate::run::Knobs;
use crate::testing::{Random, for_seeds, pick, with_run};

#[test]
fn long_products_compare_as_short_ones_do() {
    for_seeds(3000, |random| {
        let [a, b, c, d] = [(); 4].map(|()| random.random_range(-9..10i128));
        let [x, y] = [(); 2].map(|()| random.random_range(1..1i128 << 120));
        assert_eq!(compare_products([a * x, b * y], [c * y, d * x]), (a * b).cmp(&(c * d)));
        assert_eq!(compare_products([x + 1, x - 1], [x, x]), std::cmp::Ordering::Less);
    });
}

#[test]
fn choices_agree_with_a_dense_row() {
    for_seeds(60, |random| {
        let (count, noise) = (pick(random, &[5, 60, 200]), pick(random, &[0, 3, 400]));
        let group = |random: &mut Random| {
            Vec::from_iter((0..random.random_range(1..7)).map(|id| {
                let weight = random.random_range(0..200);
                Choice {
                    weight,
                    value: 7 * weight + 90 * i128::from(id) + random.random_range(-noise..=noise),
                    id,
                }
            }))
        };
        let groups = Vec::from_iter((0..count).map(|_| group(random)));
        let capacity = random.random_range(40 * count..130 * count);
        let mut row = vec![Some(0); capacity + 1];
        for choices in &groups {
            let after = |room: usize, choice: &Choice| {
                Some(row[room.checked_sub(choice.weight as usize)?]? + choice.value)
            };
            row = (0..=capacity)
                .map(|room| choices.iter().filter_map(|choice| after(room, choice)).max())
                .collect();
        }
        let mut proof = Proof::new((-1 << 40, 1 << 40), 1, 0.0);
        with_run(Knobs::default(), 1, |run| {
            // Short turns, so that the core is paused and resumed.
            let mut core = method(groups.clone(), capacity as i128, run).unwrap();
            while !proof.is_closed() {
                (core.run)(&mut proof, 50).unwrap();
            }
        });
        let totals = proof.best().map(|(_, ids)| {
            let chosen = groups.iter().zip(ids).map(|(choices, &id)| choices[id as usize]);
            chosen.fold((0, 0), |sum, choice| (sum.0 + choice.weight, sum.1 + choice.value))
        });
        assert_eq!(totals.map(|(_, value)| value), row[capacity]);
        assert!(totals.is_none_or(|it| it.0 <= capacity as i128 && it.1 == proof.bound()));
    });
}
