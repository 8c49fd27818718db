"""The problems that rules.py times: seeded sets, and readers for two public ones."""

import csv
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Case:
    """Maximise the column "value", if there is one."""

    numbers: dict[str, list[int]]
    at_most: dict[str, int] = field(default_factory=dict)
    at_least: dict[str, int] = field(default_factory=dict)
    exactly: dict[str, int] = field(default_factory=dict)
    groups: list[int] = field(default_factory=list)
    per: dict[int, tuple[int, int]] = field(default_factory=dict)
    at_most_per_group: dict[str, int] = field(default_factory=dict)
    quantities: list[int] = field(default_factory=list)
    needs: list[tuple[int, int]] = field(default_factory=list)
    excludes: list[tuple[int, int]] = field(default_factory=list)
    bins: list[int] = field(default_factory=list)
    """Their sizes, in the column "weight"."""
    slots: list[str] = field(default_factory=list)
    positions: list[str] = field(default_factory=list)
    top: int = 1
    differ: int = 0

    def __len__(self) -> int:
        return len(next(iter(self.numbers.values())))

    def column(self, name: str) -> list[int]:
        return self.numbers.get(name, [int(name == "count")] * len(self))


def with_limits(values: list[int], weights: list[list[int]], capacities: list[int]) -> Case:
    columns = {f"w{limit}": row for limit, row in enumerate(weights)}
    return Case({"value": values, **columns}, dict(zip(columns, capacities, strict=True)))


def or_library(path: Path) -> Iterator[Case]:
    words = iter(path.read_text().split())

    def take(count: int) -> list[int]:
        return [int(next(words)) for _ in range(count)]

    for _ in range(*take(1)):
        items, count, _ = take(3)
        yield with_limits(take(items), [take(items) for _ in range(count)], take(count))


def conflicts(folder: Path) -> Iterator[Case]:
    """Tables under a line with the capacity, whose column "excludes" lists other items' names."""
    for path in sorted(folder.glob("*-*.csv")):
        capacity, *lines = path.read_text().splitlines()
        rows = list(csv.DictReader(lines))
        index = {row["name"]: at for at, row in enumerate(rows)}
        others = [filter(None, row["excludes"].split(";")) for row in rows]
        yield Case(
            {name: [int(row[name]) for row in rows] for name in ("value", "weight")},
            {"weight": int(capacity.split()[-1])},
            excludes=[(at, index[name]) for at, names in enumerate(others) for name in names],
        )


def limits(items: int, count: int) -> Callable[[random.Random], Case]:
    """Chu and Beasley's class, at its tightest."""

    def case(rng: random.Random) -> Case:
        weights = [[rng.randint(1, 1000) for _ in range(items)] for _ in range(count)]
        values = [sum(item) // count + rng.randint(0, 500) for item in zip(*weights, strict=True)]
        return with_limits(values, weights, [sum(row) // 4 for row in weights])

    return case


def choices(count: int, size: int, shape: str) -> Callable[[random.Random], Case]:
    """One item from each group, in Pisinger's classes or as a layer's bit-widths."""

    def group(rng: random.Random) -> list[tuple[int, int]]:
        weights = sorted(rng.randint(1, 10_000) for _ in range(size))
        if shape == "bits":
            scale, bits = rng.lognormvariate(0, 1.5) * 1e6, range(2, size + 2)
            return [
                (-round(scale / 2.5**bit * rng.uniform(0.8, 1.2)), weights[0] * bit) for bit in bits
            ]
        if shape == "weakly":
            return [(max(1, weight + rng.randint(-1000, 1000)), weight) for weight in weights]
        values = sorted(rng.randint(1, 10_000) for _ in range(size))
        return list(
            zip(values if shape == "rising" else rng.sample(values, size), weights, strict=True)
        )

    def case(rng: random.Random) -> Case:
        groups = [group(rng) for _ in range(count)]
        values, weights = zip(*(item for items in groups for item in items), strict=True)
        capacity = sum(3 * items[0][1] + 2 * items[-1][1] for items in groups) // 5
        return Case(
            {"value": list(values), "weight": list(weights)},
            {"weight": capacity},
            groups=[item // size for item in range(count * size)],
            per=dict.fromkeys(range(count), (1, 1)),
        )

    return case


def teams(rng: random.Random) -> Case:
    salaries = [100 * rng.randint(30, 95) for _ in range(500)]
    points = [round(salary / 3 * rng.uniform(0.6, 1.2)) for salary in salaries]
    return Case(
        {"value": points, "salary": salaries},
        {"salary": 50_000},
        groups=[rng.randrange(5) for _ in salaries],
        per={0: (1, 1), 1: (2, 2), 2: (3, 3), 3: (1, 1), 4: (1, 1)},
        top=150,
    )


def invoices(rng: random.Random) -> Case:
    cents = [rng.randint(1_000, 2_000_000) * (-1 if rng.random() < 0.1 else 1) for _ in range(300)]
    return Case({"amount": cents}, exactly={"amount": sum(rng.sample(cents, 12))}, top=10)


def needs(rng: random.Random) -> Case:
    """A third of the items need one or two of the 30 before them."""
    numbers = {name: [rng.randint(1, 1000) for _ in range(5000)] for name in ("value", "weight")}
    links = [
        (item, other)
        for item in range(30, 5000)
        if rng.random() < 1 / 3
        for other in rng.sample(range(item - 30, item), rng.randint(1, 2))
    ]
    return Case(numbers, {"weight": sum(numbers["weight"]) * 2 // 5}, needs=links)


def bins(items: int, count: int) -> Callable[[random.Random], Case]:
    """Weakly correlated items, and bins of unlike sizes that hold half of them."""

    def case(rng: random.Random) -> Case:
        weights = [rng.randint(10, 1000) for _ in range(items)]
        values = [max(1, weight + rng.randint(-100, 100)) for weight in weights]
        sizes = [round(sum(weights) / count * rng.uniform(0.4, 0.6)) for _ in range(count)]
        return Case({"value": values, "weight": weights}, bins=sizes)

    return case


def districts(rng: random.Random) -> Case:
    """A budget for each of 20 districts, and one for all that is a tenth less than their sum."""
    numbers = {name: [rng.randint(1, 1000) for _ in range(200)] for name in ("value", "cost")}
    groups = [item % 20 for item in range(200)]
    return Case(numbers, {"cost": 36_000}, groups=groups, at_most_per_group={"cost": 2000})


def lineups(rng: random.Random) -> Case:
    """Half of the players have two positions."""
    kinds, case = ["PG", "SG", "SF", "PF", "C"], teams(rng)
    firsts = [
        (rng.randrange(4), 2) if rng.random() < 0.5 else (rng.randrange(5), 1) for _ in range(500)
    ]
    return Case(
        case.numbers,
        case.at_most,
        slots=[*kinds, "PG/SG", "SF/PF", "any"],
        positions=["/".join(kinds[first : first + count]) for first, count in firsts],
        top=150,
        differ=3,
    )


def two_totals(items: int) -> Callable[[random.Random], Case]:
    def case(rng: random.Random) -> Case:
        numbers = {
            name: [rng.randint(1, 1000) for _ in range(items)] for name in ("value", "a", "b")
        }
        some = rng.sample(range(items), items * 2 // 5)
        return Case(numbers, exactly={name: sum(numbers[name][at] for at in some) for name in "ab"})

    return case


def groups_and_total(rng: random.Random) -> Case:
    numbers = {name: [rng.randint(1, 10**6) for _ in range(1000)] for name in ("value", "weight")}
    total = sum(numbers["weight"][5 * group + rng.randrange(5)] for group in range(200))
    groups, per = [item // 5 for item in range(1000)], dict.fromkeys(range(200), (1, 1))
    return Case(numbers, exactly={"weight": total}, groups=groups, per=per)


COLUMNS: list[Callable[[random.Random], int]] = [
    lambda rng: rng.randint(1, 9),
    lambda rng: rng.randint(1, 100),
    lambda rng: rng.randint(1, 1000),
    lambda rng: rng.choice([6, 12, 24, 48]) if rng.random() < 0.9 else rng.randint(1, 50),
    lambda rng: 50 * rng.randint(1, 20) + (0 if rng.random() < 0.9 else rng.randint(-10, 10)),
    lambda rng: 50 * rng.randint(1, 20) + rng.randint(-2, 2),
    lambda rng: 100 * rng.randint(1, 50) - 1,
]


def table(rng: random.Random) -> Case:
    """An ordinary table: two to four bounds near one selection's totals, often groups or copies."""
    items = rng.choice([30, 60, 100, 200, 400, 1000])
    kinds = {name: rng.choice(COLUMNS) for name in ("value", "a", "b", "c")}
    case = Case({name: [kind(rng) for _ in range(items)] for name, kind in kinds.items()})
    if rng.random() < 0.4:
        noise, markup = rng.choice([0, 0, 1, 10, 100]), rng.choice([0, 0, 10, 100])
        case.numbers["value"] = [it + markup + rng.randint(0, noise) for it in case.numbers["a"]]
    if rng.random() < 0.4:
        case.numbers["value"] = [-it for it in case.numbers["value"]]
    if rng.random() < 0.25:
        case.quantities = [rng.randint(1, most) for most in [rng.choice([3, 5, 20])] * items]
    share = rng.choice([0.05, 0.15, 0.3, 0.5])
    some = [
        rng.randint(1, most) * (rng.random() < share) for most in case.quantities or [1] * items
    ]
    if rng.random() < 0.4:
        count = rng.choice([4, 8, items // 5])
        case.groups = [item % count for item in range(items)]
        taken = [sum(some[group::count]) for group in range(count)]
        case.per = dict.fromkeys(range(count), (rng.choice([0, min(taken)]), max(1, *taken)))
    for name in ["a", *rng.sample(["b", "c", "count"], rng.randint(1, 3) - bool(case.groups))]:
        total = sum(map(int.__mul__, case.column(name), some))
        # Such a total is not known to be reachable.
        total = round(total * rng.uniform(0.9, 1.1)) if rng.random() < 0.4 else total
        kind = rng.choice(["at_most", "at_most", "at_least", "range", "exactly"])
        if kind == "exactly":
            case.exactly[name] = total
        if kind in ("at_most", "range"):
            case.at_most[name] = round(total * rng.uniform(1, 1.03))
        if kind in ("at_least", "range"):
            case.at_least[name] = round(total * rng.uniform(0.97, 1))
    return case


SETS = {
    "groups-200": choices(200, 4, "rising"),
    "groups-200-bits": choices(200, 4, "bits"),
    "groups-10000": choices(10_000, 10, "rising"),
    "groups-10000-uncorrelated": choices(10_000, 10, "uncorrelated"),
    "groups-10000-weakly": choices(10_000, 10, "weakly"),
    "groups-10000-bits": choices(10_000, 10, "bits"),
    "teams": teams,
    "invoices": invoices,
    "many-limits": limits(500, 30),
    "many-items": limits(5000, 3),
    "needs": needs,
    "districts": districts,
    "bins-100": bins(100, 5),
    "bins-40": bins(40, 10),
    "lineups": lineups,
    "two-totals-100": two_totals(100),
    "two-totals-1000": two_totals(1000),
    "groups-and-total": groups_and_total,
    "tables": table,
}
