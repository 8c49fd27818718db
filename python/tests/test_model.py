import itertools
import math
import pickle
import random
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import haversack
from haversack import Model, solve_model

pytestmark = pytest.mark.filterwarnings("error")

LAYERS = {
    "name": ["a4", "a8", "b4", "b8"],
    "layer": [0, 0, 1, 1],
    "Size (MB)": [400, 800, 400, 800],
    "loss": [0.9, 0.1, 0.5, 0.2],
    "keep": [False, False, True, False],
    "note": [None, "x", None, None],
}


@pytest.mark.parametrize(
    "convert",
    [
        dict,
        lambda table: {heading: np.array(cells) for heading, cells in table.items()},
        pd.DataFrame,
        lambda table: pd.DataFrame(table).set_index(["name", "layer"]).astype({"loss": "float32"}),
        lambda table: (
            pd.DataFrame(table, index=table["name"]).drop(columns="name").convert_dtypes()
        ),
        lambda table: pd.DataFrame(table).astype({"layer": "category"}),
        pl.DataFrame,
        lambda table: pl.DataFrame(table).cast({"loss": pl.Float32, "name": pl.Categorical}),
    ],
)
def test_any_table_goes_straight_in(convert):
    rules = {"at_most": {"size": "1.2GB"}, "per": {"layer": 1}, "require_column": "keep"}
    outcome = solve_model(Model(convert(LAYERS), minimize="loss", **rules), top=5)
    assert [(it.names, it.value) for it in outcome.selections] == [
        (["a8", "b4"], 0.6),
        (["a4", "b4"], 1.4),
    ]
    assert outcome.optimal and outcome.no_more and outcome.bound == 0.6
    assert outcome.best.totals == {"loss": 0.6, "Size (MB)": 1200, "count": 2}
    assert outcome.selections[1].rules[0].slack == 400


def test_lists_agree_with_enumeration():
    rng = random.Random(3)
    for _ in range(100):
        value, cost, team = ([rng.randint(low, 4) for _ in range(8)] for low in (-3, -2, 2))
        table = {"value": value, "cost": cost, "team": team}
        model = Model(
            table, at_most={"cost": 5}, at_least={"count": 2}, per={"team": range(3)}, forbid=0
        )
        subsets = (it for size in range(2, 8) for it in itertools.combinations(range(1, 8), size))
        allowed = [it for it in subsets if model.evaluate(it).feasible]
        assert all(sum(cost[i] for i in it) <= 5 for it in allowed)
        expected = sorted((sum(value[i] for i in it) for it in allowed), reverse=True)[:9]
        assert [it.value for it in solve_model(model, top=9).selections] == expected


def test_rules_that_cannot_be_kept_are_explained():
    bills = {"amount": [Decimal("140.00"), Decimal("62.50"), Decimal("-22.50")]}
    outcome = solve_model(Model(bills, exactly={"amount": 181}, at_most={"count": 3}))
    assert (outcome.status, outcome.best, outcome.conflict) == (
        "infeasible",
        None,
        ["amount exactly 181"],
    )
    assert outcome.nearest == haversack.Nearest("amount", 180, Decimal("202.5"), proved=True)
    assert type(outcome.nearest.above) is Decimal


def test_a_limit_before_any_selection_is_not_called_infeasible():
    model = Model(LAYERS, exactly={"count": 2, "size": 1200}, at_most={"loss": 1})
    outcome = solve_model(model, time_limit=0)
    assert (outcome.status, outcome.stopped_by) == ("unknown", "time_limit")


def test_quantities_and_pickles():
    coins = Model(
        {"cents": [1, 15, 25], "qty": [math.inf, 2, "unlimited"]},
        minimize="count",
        exactly={"cents": 80},
        quantity_column="qty",
    )
    outcome = solve_model(pickle.loads(pickle.dumps(coins)))
    assert (outcome.best.selected, outcome.best.counts) == ([1, 2], [2, 2])
    assert pickle.loads(pickle.dumps(outcome)) == outcome and b"_outcome" not in pickle.dumps(
        outcome
    )


@pytest.mark.parametrize(
    ("table", "rules", "message"),
    [
        (pd.DataFrame({"a": [1, None]}), {"maximize": "a"}, "index 1: .* is blank"),
        ({"a": [1, math.inf]}, {"maximize": "a"}, "index 1: expected a number"),
        ({"a": [1], "b": [1, 2]}, {}, '"b" has 2'),
        (LAYERS, {"at_most": {"bytes": 1}}, 'not the column "bytes"'),
        (LAYERS, {"at_most": {"size": "2kg"}}, "cannot be converted"),
        (LAYERS, {"per": {"layer": (2, 1)}}, "not a number of items"),
        (LAYERS, {"require": "c4"}, 'no item is called "c4"'),
        (LAYERS, {"maximize": "loss", "minimize": "loss"}, "only one objective"),
    ],
)
def test_a_fault_names_its_cause(table, rules, message):
    with pytest.raises(ValueError, match=message):
        Model(table, **rules)


def test_the_worked_example_runs(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (root / "docs/rules.md").read_text(), re.S)[1], names)
    assert len(names["outcome"].selections) == 3 and names["outcome"].optimal


def test_numbers_as_headings_are_not_places():
    frame = pd.DataFrame([[5, 4], [6, 3], [1, 2]])
    assert solve_model(Model(frame, maximize=0, at_most={1: 5})).best.value == 7
    with pytest.raises(ValueError, match='not the column "2"'):
        Model(frame, maximize=0, at_most={2: 5})


def test_a_column_of_capacities_is_not_dropped_in_silence():
    with pytest.warns(RuntimeWarning, match='not used: "capacity"'):
        Model({"value": [5, 6], "cost": [4, 3], "capacity": [5, 5]}, at_most={"count": 2})


def test_links_slots_and_bins_take_lists_and_give_places():
    table = {
        "name": ["a", "b", "c", "d"],
        "value": [9, 1, 7, 4],
        "size": [4, 3, 5, 2],
        "role": [["x", "y"], ["y"], ["x"], ("y",)],
        "after": [["b"], [], None, ["b", "c"]],
    }
    seated = haversack.Model(table, slots={"role": ["x", "y"]}, needs_column="after", ignore="size")
    outcome = haversack.solve_model(seated, why="all")
    assert [(it.name, it.names) for it in outcome.best.slots] == [("x", ["a"]), ("y", ["b"])]
    assert [it.loss for it in outcome.why] == [2, None, 2, None]
    assert outcome.why[0].changes == {0: -1, 2: 1} and outcome.why[3].conflict
    assert pickle.loads(pickle.dumps(outcome)) == outcome

    del table["after"]
    packed = haversack.Model(table, bins={"size": [5, 5]}, excludes={"a": ["c"]})
    listed = haversack.solve_model(pickle.loads(pickle.dumps(packed)), top=2, differ=2).selections
    assert [it.names for it in listed] == [["a", "b", "d"]]
    assert sorted(it.load for it in listed[0].bins) == [4, 5]
    ranged = haversack.Model(table, exactly={"size": (6, 7)}, needs=[("c", "b")])
    assert haversack.solve_model(ranged).best.value == 13


def test_a_curve_and_a_plan_under_rules():
    table = {"layer": list("aabb"), "bytes": [4, 8, 4, 8], "loss": [9, 1, 5, 2]}
    model = haversack.Model(table, minimize="loss", per={"layer": 1})
    curve = haversack.sweep_model(model, "bytes", points="all")
    assert (curve.bounds, curve.values) == ([8, 12, 16], [14, 6, 3])
    assert haversack.sweep_model(model, "bytes", budgets=[7, "50%"]).values == [None, 6]
    limited = haversack.Model(table, minimize="loss", per={"layer": 1}, at_most={"bytes": 12})
    assert haversack.Solver(algorithm="hirschberg").plan(limited).cells > 0


def test_a_column_of_links_is_not_dropped_in_silence():
    table = {"name": ["a", "b"], "value": [5, 1], "size": [4, 4], "needs": [["b"], []]}
    with pytest.warns(RuntimeWarning, match="needs_column"):
        haversack.Model(table, at_most={"size": 7})
