"""Times haversack beside HiGHS and CP-SAT on problems with rules, one after another.

    python benches/rules.py --or-library mknapcb1.txt limits groups-200 teams

Only the solve is timed, inside each solver's own process. It needs scipy and ortools.
"""

import argparse
import csv
import json
import math
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from rule_cases import SETS, Case, conflicts, or_library

Row = tuple[dict[int, int], int | None, int | None]
Answer = tuple[list[int] | None, bool, float | None, float]


@dataclass
class Result:
    seconds: float
    values: list[int]
    proved: bool
    bound: float | None = None


@dataclass
class Program:
    """A case for a general solver. The items come first among its variables."""

    values: list[int]
    most: list[int]
    rows: list[Row]

    def assign(
        self, items: int, places: int, fits: Callable[[int, int], bool]
    ) -> list[dict[int, int]]:
        """Adds a variable for each item in each place. Returns each place's, with their items."""
        members: list[dict[int, int]] = [{} for _ in range(places)]
        for item in range(items):
            row = {item: -1}
            for place in (place for place in range(places) if fits(item, place)):
                row[len(self.values)], members[place][len(self.values)] = 1, item
                self.values.append(0)
                self.most.append(1)
            self.rows.append((row, 0, 0))
        return members


def program(case: Case) -> Program:
    def total(name: str) -> dict[int, int]:
        return dict(enumerate(case.column(name)))

    rows: list[Row] = [(total(name), None, most) for name, most in case.at_most.items()]
    rows += [(total(name), least, None) for name, least in case.at_least.items()]
    rows += [(total(name), exact, exact) for name, exact in case.exactly.items()]
    members: dict[int, dict[int, int]] = {group: {} for group in (*case.per, *case.groups)}
    for item, group in enumerate(case.groups):
        members[group][item] = 1
    rows += [(members[group], *copies) for group, copies in case.per.items()]
    for name, most in case.at_most_per_group.items():
        column = case.column(name)
        rows += [({item: column[item] for item in own}, None, most) for own in members.values()]
    rows += [({item: 1, other: -1}, None, 0) for item, other in case.needs]
    rows += [({item: 1, other: 1}, None, 1) for item, other in case.excludes]
    stated = Program([*case.column("value")], [*case.quantities] or [1] * len(case), rows)

    def accepts(item: int, slot: int) -> bool:
        return bool({"any", *case.positions[item].split("/")} & {*case.slots[slot].split("/")})

    if case.slots:
        slots = stated.assign(len(case), len(case.slots), accepts)
        rows += [(dict.fromkeys(slot, 1), 1, 1) for slot in slots]
    if case.bins:
        bins, weights = stated.assign(len(case), len(case.bins), lambda *_: True), total("weight")
        for held, size in zip(bins, case.bins, strict=True):
            rows.append(({at: weights[item] for at, item in held.items()}, None, size))
    return stated


def command_line(case: Case, path: str) -> list[str]:
    """Writes the case's table, and returns the arguments that solve it."""
    columns: dict[str, list[int] | list[str]] = {"name": [f"i{at}" for at in range(len(case))]}
    columns |= case.numbers
    flags = ["--top", str(case.top), "--totals", "keep"]
    flags += ["--maximize", "value"] if "value" in columns else []
    flags += [f"--at-most={name}={most}" for name, most in case.at_most.items()]
    flags += [f"--at-least={name}={least}" for name, least in case.at_least.items()]
    flags += [f"--exactly={name}={total}" for name, total in case.exactly.items()]
    flags += [f"--at-most={name} per group={it}" for name, it in case.at_most_per_group.items()]
    per = {f":{group}": copies for group, copies in case.per.items()}
    if len(set(per.values())) == 1:
        per = {"": per[":0"]}
    flags += [f"--per=group{group}={least}..{most}" for group, (least, most) in per.items()]
    for kind, links in (("needs", case.needs), ("excludes", case.excludes)):
        cells = [""] * len(case)
        for item, other in links:
            cells[item] += f"i{other};"
        columns |= {kind: cells} if links else {}
        flags += [f"--{kind}-column={kind}"] if links else []
    flags += ["--bins=weight=" + ";".join(map(str, case.bins))] if case.bins else []
    flags += ["--slots=position=" + ",".join(case.slots)] if case.slots else []
    flags += [f"--differ={case.differ}"] if case.differ else []
    others: dict[str, list[int] | list[str]]
    others = {"group": case.groups, "quantity": case.quantities, "position": case.positions}
    columns |= {name: cells for name, cells in others.items() if cells}
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return ["solve", path, "--json", *flags]


def haversack(case: Case, seconds: float) -> Result:
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        command = [os.environ.get("HAVERSACK", "haversack"), *command_line(case, file.name)]
        run = subprocess.run([*command, f"--time-limit={seconds}"], capture_output=True, text=True)
    answers = [json.loads(line) for line in run.stdout.splitlines()]
    if not answers:
        raise RuntimeError(run.stderr)
    values = [answer["value"] or 0 for answer in answers if answer["selected"] is not None]
    is_proved = answers[-1]["status"] in ("optimal", "infeasible")
    return Result(answers[0]["seconds"], values, is_proved, answers[0]["bound"])


def highs(stated: Program, seconds: float) -> Answer:
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array

    rows = stated.rows
    entries = [(at, *entry) for at, row in enumerate(rows) for entry in row[0].items()]
    places, variables, numbers = zip(*entries, strict=True)
    matrix = coo_array((numbers, (places, variables)), (len(rows), len(stated.values)), float)
    least = [-math.inf if row[1] is None else row[1] for row in rows]
    most = [math.inf if row[2] is None else row[2] for row in rows]
    rules = LinearConstraint(matrix.tocsc(), least, most)
    options = {"mip_rel_gap": 0, "time_limit": seconds}
    costs, started = [-value for value in stated.values], time.perf_counter()
    found = milp(costs, constraints=rules, integrality=1, bounds=(0, stated.most), options=options)
    elapsed = time.perf_counter() - started
    if found.x is None:
        return None, found.status == 2, None, elapsed
    return [round(taken) for taken in found.x], found.status == 0, -found.mip_dual_bound, elapsed


def cp_sat(stated: Program, seconds: float) -> Answer:
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    taken = [model.new_int_var(0, most, "") for most in stated.most]
    for row, least, most in stated.rows:
        total = cp_model.LinearExpr.weighted_sum([taken[item] for item in row], list(row.values()))
        least = cp_model.INT_MIN if least is None else least
        model.add_linear_constraint(total, least, cp_model.INT_MAX if most is None else most)
    model.maximize(cp_model.LinearExpr.weighted_sum(taken, stated.values))
    solver.parameters.max_time_in_seconds = seconds
    status = solver.solve(model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None, status == cp_model.INFEASIBLE, None, solver.wall_time
    chosen = [solver.value(item) for item in taken]
    return chosen, status == cp_model.OPTIMAL, solver.best_objective_bound, solver.wall_time


def ranked(best: Callable[[Program, float], Answer]) -> Callable[[Case, float], Result]:
    """A general solver lists runners-up by solving again without each selection so far."""

    def solve(case: Case, seconds: float) -> Result:
        stated, result = program(case), Result(0, [], proved=True)
        while len(result.values) < case.top and result.proved:
            chosen, result.proved, bound, elapsed = best(
                stated, max(seconds - result.seconds, 1e-3)
            )
            result.seconds += elapsed
            if chosen is None:
                break
            result.bound = result.bound or bound
            result.values.append(sum(map(int.__mul__, stated.values, chosen)))
            items = dict(enumerate(chosen[: len(case)]))
            new = {item: 1 - taken for item, taken in items.items()}
            changed = {item: 1 - 2 * taken for item, taken in items.items()}
            other = (changed, 1 - sum(items.values()), None)
            stated.rows.append((new, case.differ, None) if case.differ else other)
        return result

    return solve


SOLVERS = {"haversack": haversack, "highs": ranked(highs), "cp-sat": ranked(cp_sat)}


def summary(results: list[Result], ours: list[Result]) -> str:
    mean, our_mean = (geometric_mean(result.seconds for result in each) for each in (results, ours))
    line = f"{mean:10.5f} s, at most {max(result.seconds for result in results):9.5f} s"
    proved = sum(result.proved for result in results)
    line += f", {mean / our_mean:7.1f} times ours, {proved} of {len(results)} proved"
    gaps = [
        (it.bound - it.values[0]) / abs(it.values[0])
        for it in results
        if it.bound and it.values and it.values[0] and not it.proved
    ]
    line += f", gap up to {max(gaps):.3%}" if gaps else ""
    pairs = list(zip(results, ours, strict=True))
    counts = {
        "better": sum(not b.proved and a.values[:1] > b.values[:1] for a, b in pairs),
        "proved in 1 s that we did not": sum(
            a.proved and a.seconds < 1 and not b.proved for a, b in pairs
        ),
        "DIFFER": sum(a.proved and b.proved and a.values[:1] != b.values[:1] for a, b in pairs),
    }
    return line + "".join(f", {count} {what}" for what, count in counts.items() if count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["limits", "conflicts", *SETS])
    parser.add_argument("--or-library", type=Path, help='the file for the set "limits"')
    parser.add_argument("--conflicts", type=Path, help='the folder for the set "conflicts"')
    parser.add_argument("--peers", nargs="*", choices=list(SOLVERS)[1:], default=list(SOLVERS)[1:])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--time-limit", type=float, default=60)
    arguments = parser.parse_args()
    names = ["haversack", *arguments.peers]
    for name in arguments.sets:
        seeded = (SETS[name](random.Random(seed)) for seed in range(arguments.seeds))
        public = {
            "limits": or_library(arguments.or_library),
            "conflicts": conflicts(arguments.conflicts),
        }
        cases = public.get(name, seeded)
        rounds = [[SOLVERS[each](case, arguments.time_limit) for each in names] for case in cases]
        for each, results in zip(names, zip(*rounds, strict=True), strict=True):
            print(
                f"{name:26} {each:10}",
                summary(list(results), [row[0] for row in rounds]),
                flush=True,
            )


if __name__ == "__main__":
    main()
