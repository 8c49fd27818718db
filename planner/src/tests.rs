//! The simulator against a plain replay, and the search against enumeration.

use std::collections::BTreeSet;

use crate::moves::Dice;
use crate::*;

fn add_op(
    graph: &mut Graph,
    is_forward: bool,
    mut inputs: Vec<u32>,
    sizes: &[u64],
    flops: u64,
    fusion: Fusion,
) -> u32 {
    let first = graph.tensors.len() as u32;
    graph.tensors.extend(sizes.iter().map(|&bytes| Tensor {
        bytes,
        policy: Policy::Free,
        is_result: false,
    }));
    inputs.sort_unstable();
    inputs.dedup();
    let op = Op {
        inputs,
        outputs: (first..graph.tensors.len() as u32).collect(),
        scratch: 0,
        flops,
        cost: flops,
        fusion,
    };
    if is_forward { &mut graph.forward } else { &mut graph.backward }.push(op);
    first
}

/// A chain with skips, and a backward operation for each forward one.
fn random_graph(dice: &mut Dice, ops: usize, fusions: &[Fusion]) -> Graph {
    let (mut graph, mut last) = (Graph::default(), None);
    for _ in 0..ops {
        let skip =
            last.filter(|_| dice.below(3) == 0).map(|_| dice.below(graph.tensors.len()) as u32);
        let sizes = Vec::from_iter((0..1 + dice.below(6) / 5).map(|_| 100 << dice.below(5)));
        let (flops, fusion) = (dice.below(4) as u64 * 5000, fusions[dice.below(fusions.len())]);
        last = Some(add_op(
            &mut graph,
            true,
            last.into_iter().chain(skip).collect(),
            &sizes,
            flops,
            fusion,
        ));
        graph.forward.last_mut().unwrap().scratch = 300 * (dice.below(5) / 4) as u64;
        graph.tensors.last_mut().unwrap().policy =
            *[Policy::Save, Policy::Recompute].get(dice.below(14)).unwrap_or(&Policy::Free);
    }
    graph.tensors[last.unwrap() as usize].is_result = true;
    let mut gradient = None;
    for op in graph.forward.clone().iter().rev() {
        let read = op
            .inputs
            .iter()
            .chain(&op.outputs)
            .copied()
            .filter(|_| dice.below(2) == 0)
            .chain(gradient)
            .collect();
        gradient =
            Some(add_op(&mut graph, false, read, &[100 << dice.below(3), 40], 0, fusions[0]));
        graph.tensors.last_mut().unwrap().is_result = true;
    }
    graph
}

/// The peak and the FLOPs of running the plan one operation at a time, with no fusion.
fn replay(graph: &Graph, saved: &[u32]) -> (u64, u64) {
    let maker = |tensor: u32| graph.forward.iter().position(|op| op.outputs.contains(&tensor));
    // A tensor that is recomputed is another one.
    let in_backward = |&tensor: &u32| (tensor, maker(tensor).is_some() && !saved.contains(&tensor));
    let named = |tensors: &[u32], is_again| {
        Vec::from_iter(tensors.iter().map(|&tensor| (tensor, is_again)))
    };
    let mut steps = Vec::from_iter(
        graph
            .forward
            .iter()
            .map(|op| (named(&op.inputs, false), named(&op.outputs, false), op.scratch)),
    );
    let (mut done, mut flops) = (BTreeSet::new(), 0);
    for op in &graph.backward {
        let (mut wanted, mut missing) = (op.inputs.clone(), BTreeSet::new());
        while let Some(tensor) = wanted.pop() {
            if let Some(at) =
                maker(tensor).filter(|&at| !saved.contains(&tensor) && done.insert(at))
            {
                missing.insert(at);
                wanted.extend(&graph.forward[at].inputs);
            }
        }
        for again in missing.into_iter().map(|at| &graph.forward[at]) {
            flops += again.flops;
            steps.push((
                again.inputs.iter().map(in_backward).collect(),
                named(&again.outputs, true),
                again.scratch,
            ));
        }
        steps.push((
            op.inputs.iter().map(in_backward).collect(),
            named(&op.outputs, false),
            op.scratch,
        ));
    }
    let held = |now: usize| {
        let is_alive = |&(made, tensor): &(usize, &(u32, bool))| {
            made == now
                || (graph.tensors[tensor.0 as usize].is_result && !tensor.1)
                || steps[now..].iter().any(|step| step.0.contains(tensor))
        };
        let made = steps[..=now]
            .iter()
            .enumerate()
            .flat_map(|(at, step)| step.1.iter().map(move |tensor| (at, tensor)));
        steps[now].2
            + made
                .filter(is_alive)
                .map(|(_, tensor)| graph.tensors[tensor.0 as usize].bytes)
                .sum::<u64>()
    };
    ((0..steps.len()).map(held).max().unwrap(), flops)
}

fn every_plan(graph: &Graph) -> impl Iterator<Item = Plan> {
    let count: u32 = graph.forward.iter().map(|op| op.outputs.len() as u32).sum();
    (0..1u32 << count).map(move |bits| {
        evaluate(graph, &Vec::from_iter((0..count).filter(|tensor| bits >> tensor & 1 == 1)))
    })
}

#[test]
fn the_simulation_is_what_running_the_plan_holds() {
    let mut dice = Dice::default();
    for _ in 0..60 {
        let graph = random_graph(&mut dice, 6, &[Fusion::Opaque]);
        assert!(graph.is_well_formed());
        for plan in every_plan(&graph) {
            assert_eq!((plan.peak, plan.flops), replay(&graph, &plan.saved), "{graph:?} {plan:?}");
            assert!(
                plan.saved
                    .iter()
                    .all(|&tensor| graph.tensors[tensor as usize].policy != Policy::Recompute)
            );
        }
    }
}

#[test]
fn a_fused_chain_holds_only_its_ends() {
    let peak = |fusion| {
        let mut graph = Graph::default();
        let source = add_op(&mut graph, true, vec![], &[100], 9, Fusion::Opaque);
        let wide = add_op(&mut graph, true, vec![source], &[900], 0, fusion);
        let sum = add_op(&mut graph, true, vec![wide], &[4], 0, Fusion::Reduction);
        let gradient = add_op(&mut graph, false, vec![wide], &[8], 0, Fusion::Reduction);
        [sum, gradient]
            .into_iter()
            .for_each(|tensor| graph.tensors[tensor as usize].is_result = true);
        [source, wide].map(|saved| evaluate(&graph, &[saved]).peak)
    };
    assert_eq!((peak(Fusion::Pointwise), peak(Fusion::Opaque)), ([112, 1004], [1004, 1000]));
}

#[test]
fn the_frontier_is_that_of_all_plans() {
    let (mut dice, mut points) = (Dice::default(), 0);
    for _ in 0..120 {
        let graph = random_graph(
            &mut dice,
            10,
            &[Fusion::Opaque, Fusion::Opaque, Fusion::Pointwise, Fusion::Reduction],
        );
        let found = frontier(&graph);
        assert!(
            found.windows(2).all(|pair| pair[0].peak < pair[1].peak && pair[0].cost > pair[1].cost)
        );
        assert!(found.iter().all(|plan| evaluate(&graph, &plan.saved) == *plan));
        for other in every_plan(&graph) {
            assert!(
                found.iter().any(|plan| plan.peak <= other.peak && plan.cost <= other.cost),
                "{graph:?} {other:?}"
            );
        }
        points += found.len();
    }
    assert!(points > 300, "{points}");
}

#[test]
fn many_layers_are_planned_as_well_as_by_giving_all_the_same_pattern() {
    const PARTS: [(u64, u64); 6] = [(300, 9), (100, 1), (400, 2), (400, 7), (200, 0), (100, 8)];
    let (mut graph, layers) = (Graph::default(), 150);
    let mut last = None;
    for (bytes, flops) in (0..layers).flat_map(|_| PARTS) {
        let inputs = Vec::from_iter(last);
        last = Some(add_op(&mut graph, true, inputs, &[bytes], 10_000 * flops, Fusion::Opaque));
    }
    let count = graph.tensors.len() as u32;
    for tensor in (0..count).rev() {
        let inputs = last.into_iter().chain([tensor]).collect();
        last = Some(add_op(&mut graph, false, inputs, &[100], 0, Fusion::Opaque));
    }
    graph.tensors.last_mut().unwrap().is_result = true;
    let found = frontier(&graph);
    for pattern in 0..1 << PARTS.len() {
        let saved = (0..count).filter(|tensor| pattern >> (tensor % PARTS.len() as u32) & 1 == 1);
        let other = evaluate(&graph, &Vec::from_iter(saved));
        let is_near = |plan: &Plan| 100 * plan.peak <= 102 * other.peak && plan.cost <= other.cost;
        assert!(found.iter().any(is_near), "{pattern:06b}");
    }
}

#[test]
fn a_graph_that_reads_ahead_is_not_well_formed() {
    let mut graph = random_graph(&mut Dice::default(), 4, &[Fusion::Opaque]);
    graph.forward.swap(0, 1);
    assert!(!graph.is_well_formed());
}
