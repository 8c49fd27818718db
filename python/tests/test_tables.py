import pickle
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import torch

import haversack
from haversack import Model, solve_model

pytestmark = pytest.mark.filterwarnings("error")

TABLE = (
    "name,value,cost,crew\nroof,9,5,3\nwalls,7,4,3\nSite total,17,10,6\ndoor,3,1,1\nBudget,,9,5\n"
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "plan.csv").write_text(TABLE)
    return tmp_path / "plan.csv"


def test_a_file_is_read_as_the_command_reads_it(path):
    model = haversack.read(path)
    assert model.rules == ["cost at most 9", "crew at most 5"]
    assert model.names[0] == "roof" and "header on line 1" in model.read_as
    best = solve_model(pickle.loads(pickle.dumps(model))).best
    assert list(pd.read_csv(path)[best.mask]["name"]) == best.names == ["roof", "door"]


def test_a_doubt_is_refused_where_it_matters(path):
    loose = {"capacity": 10, "at_most": {"crew": 6}}
    with pytest.raises(ValueError, match=r'plan.csv:4: "Site total".*totals="skip"'):
        solve_model(haversack.read(path, **loose))
    best = solve_model(haversack.read(path, totals="skip", forbid="walls", **loose)).best
    assert (best.selected, best.rows) == ([0, 2], [0, 3])


def test_what_is_wrong_with_a_call_is_named(path):
    with pytest.raises(TypeError, match="total is neither"):
        haversack.read(path, total="skip")
    with pytest.raises(ValueError, match="skip"):
        haversack.read(path, totals="drop")
    with pytest.raises(ValueError, match="no instance 2"):
        haversack.read(path, instance=2)
    path.write_text("value,cost,crew\n1,2,3\n")
    with pytest.raises(ValueError, match='ignore="crew"'):
        haversack.read(path, capacity=5, strict=True)
    assert haversack.read(path, capacity=5, strict=True, ignore="crew").ignored == ["crew"]


def test_a_mask_skips_the_rows_that_were_left_out():
    frame = pl.DataFrame({"value": [None, 5, 4], "cost": [1, 2, None]})
    with pytest.raises(ValueError, match=r'index 0.*blanks="zero"'):
        Model(frame, at_most={"cost": 1})
    assert solve_model(Model(frame, at_most={"cost": 1}, blanks="skip")).best.mask == [0, 0, 1]


def test_series_are_matched_by_label():
    value, cost = pd.Series([8, 3], index=["p", "q"]), pd.Series([7, 1], index=["q", "p"])
    assert solve_model(Model({"value": value, "cost": cost}, at_most={"cost": 1})).best.names == [
        "p"
    ]
    problem = haversack.Problem(value, cost, 1)
    assert list(value[haversack.Solver().solve(problem).mask]) == [8]
    assert haversack.Solver().solve(problem.with_values(cost)).value == 1
    with pytest.raises(ValueError, match="only some of them have"):
        haversack.solve(value, cost.rename({"q": "r"}), 1)


@pytest.mark.parametrize(
    "short",
    [
        torch.tensor,
        lambda numbers: pl.Series(numbers, dtype=pl.Float32),
        lambda numbers: pd.Series(numbers, dtype="float32"),
        lambda numbers: pd.Series(numbers, dtype="Float32"),
    ],
)
def test_a_float32_is_its_shortest_decimal(short):
    assert haversack.solve([1, 1], short([0.3, 0.6]), 0.9).value == 2
    model = Model({"value": [1, 1], "w": short([0.3, 0.6])}, at_most={"w": torch.tensor(0.9)})
    assert solve_model(model).best.value == 2


def test_numbers_mean_what_their_text_does():
    rows = range(120)
    table = {
        "value": [Decimal(it * 7 % 23 - 3) / 10 for it in rows],
        "size": [(it % 5 + 1) / 8 for it in rows],
        "year": [2020 + it % 3 for it in rows],
        "quantity": [1 + it % 2 for it in rows],
    }
    rules = {"at_most": {"size": 4, "year": 30_000, "quantity": 25}, "per": {"year": (1, 5)}}
    as_text = {heading: [str(it) for it in cells] for heading, cells in table.items()}
    ours, theirs = (solve_model(Model(it, **rules)).best for it in (table, as_text))
    assert ours.value == Decimal(str(theirs.value)) > 20
    assert (ours.selected, ours.counts) == (theirs.selected, theirs.counts)


def test_pickles_of_release_2_load():
    # Today this model would be refused for its percentage, and for a cell of two groups.
    model, outcome = pickle.loads((Path(__file__).parent / "release_2.pickle").read_bytes())
    assert solve_model(model, top=2) == outcome
    with pytest.raises(ValueError, match="use selected"):
        _ = outcome.best.mask
