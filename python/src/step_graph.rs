//! A training step for the activation planner, as plain tuples.

use haversack_planner::{Fusion, Graph, Op, Plan, Policy, Tensor};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type OpFields = (Vec<u32>, Vec<u32>, u64, u64, u64, String);
type PlanFields = (u64, u64, u64, Vec<u32>);

#[pyclass(frozen, module = "haversack._native")]
pub struct StepGraph(Graph);

fn tensor((bytes, policy, is_result): (u64, String, bool)) -> Tensor {
    let policy = match &*policy {
        "free" => Policy::Free,
        "recompute" => Policy::Recompute,
        _ => Policy::Save,
    };
    Tensor { bytes, policy, is_result }
}

fn op((inputs, outputs, scratch, flops, cost, fusion): OpFields) -> Op {
    let fusion = match &*fusion {
        "pointwise" => Fusion::Pointwise,
        "reduction" => Fusion::Reduction,
        _ => Fusion::Opaque,
    };
    Op { inputs, outputs, scratch, flops, cost, fusion }
}

fn fields(plan: Plan) -> PlanFields {
    (plan.peak, plan.flops, plan.cost, plan.saved)
}

#[pymethods]
impl StepGraph {
    #[new]
    fn new(
        tensors: Vec<(u64, String, bool)>,
        forward: Vec<OpFields>,
        backward: Vec<OpFields>,
    ) -> PyResult<Self> {
        let [forward, backward] = [forward, backward].map(|ops| ops.into_iter().map(op).collect());
        let graph = Graph { tensors: tensors.into_iter().map(tensor).collect(), forward, backward };
        match graph.is_well_formed() {
            true => Ok(Self(graph)),
            false => Err(PyValueError::new_err("a tensor of the step is read before it is made")),
        }
    }

    fn frontier(&self, py: Python<'_>) -> Vec<PlanFields> {
        py.detach(|| haversack_planner::frontier(&self.0).into_iter().map(fields).collect())
    }

    fn evaluate(&self, saved: Vec<u32>) -> PlanFields {
        fields(haversack_planner::evaluate(&self.0, &saved))
    }
}
