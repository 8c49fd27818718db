"""`Model`, a table of items with an objective and rules, and `read`, which loads one."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Number as AnyNumber
from pathlib import Path
from typing import Any, Literal, TypeAlias

import narwhals as nw

from . import _native
from ._outcome import Evaluation, evaluation_fields
from ._problem import Number, aligned, as_list

Bounds: TypeAlias = Mapping[str, Number | str]
Totals: TypeAlias = Mapping[str, Number | str | tuple[Number | str, Number | str]]
Columns: TypeAlias = str | Iterable[str]
Copies: TypeAlias = int | str | range | tuple[int, int | None]
Items: TypeAlias = str | int | Iterable[str | int]
Links: TypeAlias = Mapping[Any, Items] | Iterable[tuple[str | int, str | int]]
Lists: TypeAlias = Mapping[str, str | Iterable[Number | str]]
_Rule: TypeAlias = tuple[str, str, str]


def _cells(column: Any) -> list[Any]:
    """A column as plain Python values, with None for what is missing."""
    series = nw.from_native(column, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return as_list(column)
    cells = as_list(series)
    return [None if gone else it for it, gone in zip(cells, series.is_null(), strict=True)]


def _listed(cells: list[Any]) -> list[Any]:
    """Turns each cell that holds several names or tags into a list, which the reader knows."""

    def listed(cell: Any) -> Any:
        is_several = isinstance(cell, (tuple, set, frozenset)) or getattr(cell, "ndim", 0) == 1
        return [str(it) for it in cell] if is_several else cell

    return cells if set(map(type, cells)) <= {int, float, str} else [listed(it) for it in cells]


def _columns(table: Any) -> list[tuple[str, list[Any]]]:
    if hasattr(table, "items"):
        headings, columns = [str(heading) for heading in table], [it for _, it in table.items()]
    elif isinstance(frame := nw.from_native(table, pass_through=True), nw.DataFrame):
        headings, columns = frame.columns, [it.to_native() for it in frame.iter_columns()]
    else:
        raise TypeError(f"expected a dict of columns or a data frame, not a {type(table).__name__}")
    columns = aligned(columns)
    # pandas keeps names, or whatever the rows were grouped by, outside the columns.
    index: Any = next((it.index for it in columns if hasattr(it, "reindex")), None)
    for at in range(0 if index is None else index.nlevels):
        level = index.get_level_values(at)
        heading = "name" if level.name is None and level.inferred_type == "string" else level.name
        if heading is not None and str(heading) not in headings:
            headings, columns = [*headings, str(heading)], [*columns, level.to_series()]
    return [(name, _listed(_cells(it))) for name, it in zip(headings, columns, strict=True)]


def _copies(copies: Copies) -> str:
    if isinstance(copies, range) and copies.step == 1:
        return f"{copies.start}..{copies.stop - 1}"
    if isinstance(copies, (tuple, list)) and len(copies) == 2:
        return f"{copies[0]}..{'' if copies[1] in (None, math.inf) else copies[1]}"
    return str(copies)


def amount_text(amount: Any) -> str:
    """An amount as text. A tensor or an array must hold exactly one number."""
    if isinstance(amount, (tuple, list)) and len(amount) == 2:
        return "..".join("" if end is None else amount_text(end) for end in amount)
    is_plain = isinstance(amount, (str, AnyNumber)) or not hasattr(amount, "reshape")
    return str(amount if is_plain else as_list(amount.reshape(1))[0])


def _pairs(keyword: str, bounds: Mapping[Any, Any] | None) -> Iterable[tuple[Any, Any]]:
    if bounds is not None and not hasattr(bounds, "items"):
        raise TypeError(f"{keyword} takes a dict from columns to numbers, such as {{'cost': 100}}")
    return () if bounds is None else bounds.items()


def _per(per: Mapping[str, Any] | None) -> Iterator[_Rule]:
    for column, copies in _pairs("per", per):
        if isinstance(copies, Mapping):
            yield from (
                (
                    "per",
                    f"{column}:{int(group) if isinstance(group, bool) else group}",
                    _copies(each),
                )
                for group, each in copies.items()
            )
        else:
            yield "per", str(column), _copies(copies)


def _several(subjects: Any) -> Iterable[Any]:
    is_several = isinstance(subjects, Iterable) and not isinstance(subjects, str)
    return subjects if is_several else [] if subjects is None else [subjects]


def _each(keyword: str, subjects: Any) -> Iterator[_Rule]:
    return ((keyword, str(subject), "") for subject in _several(subjects))


def _links(keyword: str, links: Any) -> Iterator[_Rule]:
    for link in links.items() if hasattr(links, "items") else _several(links):
        if isinstance(link, str) or not hasattr(link, "__len__") or len(link) != 2:
            raise TypeError(f"{keyword} takes pairs or a dict, such as {{'roof': ['walls']}}")
        yield from ((keyword, str(link[0]), str(other)) for other in _several(link[1]))


def _rules(
    maximize: str | None = None,
    minimize: str | None = None,
    per: Mapping[str, Any] | None = None,
    no_objective: bool = False,
    **others: Any,
) -> list[_Rule]:
    if (maximize is not None) + (minimize is not None) + no_objective > 1:
        raise ValueError("there can be only one objective; give maximize, minimize or no_objective")
    rules = [*_each("maximize", maximize), *_each("minimize", minimize)]
    rules += [("no_objective", "", "")] if no_objective else []
    for keyword in ("at_most", "at_least", "exactly"):
        bounds = _pairs(keyword, others.pop(keyword, None))
        rules += [(keyword, str(column), amount_text(it)) for column, it in bounds]
    rules += _per(per)
    for keyword in ("require", "forbid", "require_column", "tags"):
        rules += _each(keyword, others.pop(keyword, None))
    for keyword in ("needs", "excludes"):
        rules += _links(keyword, others.pop(keyword, None))
        rules += _each(f"{keyword}_column", others.pop(f"{keyword}_column", None))
    rules += _each("together", others.pop("together", None))
    for keyword in ("slots", "bins"):
        for column, entries in _pairs(keyword, others.pop(keyword, None)):
            rules.append((keyword, str(column), ";".join(map(amount_text, _several(entries)))))
    if others:
        raise TypeError(f"{next(iter(others))} is neither a rule nor a setting of the reader")
    return rules


def _settings(**settings: Any) -> list[tuple[str, str]]:
    return [it[:2] for keyword, words in settings.items() for it in _each(keyword, words)]


class Model:
    """A table, an objective and rules, checked once, to be solved here or in another process.

    `table` is a dict of columns, or a pandas, Polars or PyArrow frame. Series are matched by label.
    Headings and cells are read as in a file, but every row is an item and none states a limit. The
    keywords are the command's flags:

    - `maximize` or `minimize` names the objective. By default it is the value column, if any,
      unless `no_objective` is true.
    - `at_most`, `at_least` and `exactly` bound totals, as in `{"size": "4GiB", "count": 9}` or
      `{"cost per district": 5000}`. `exactly` takes a range too, as in `{"amount": (1840, 1841)}`.
    - `per` says how many items to take from each group, as in `{"layer": 1}` or `{"team": (0, 2)}`
      with both ends included, or from some, as in `{"position": {"QB": 1, "RB": (2, None)}}`.
    - `require` and `forbid` take names or, where there are none, positions from 0.
    - `needs` and `excludes` take pairs of those, or a dict such as `{"roof": ["walls", "beams"]}`.
      `needs_column` and `excludes_column` name a column whose cells list them.
    - `together` names a column whose groups are taken whole or not at all.
    - `slots` and `bins` take a list for a column, as in `{"position": ["QB", "RB/WR", "any"]}` or
      `{"size": ["4.7GB", "700MB"]}`. A selection has its `slots` and `bins`.
    - `name_column` and `quantity_column` take a heading, or "none".
    - `tags`, `blanks`, `decimal` and `ignore` settle what a refusal or a warning names.

    Raises ValueError, with the row's index, for a cell or a rule that cannot be read.
    """

    __slots__ = ("_arguments", "_native")

    def __init__(
        self,
        table: Any,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        no_objective: bool = False,
        at_most: Bounds | None = None,
        at_least: Bounds | None = None,
        exactly: Totals | None = None,
        per: Mapping[str, Copies | Mapping[Any, Copies]] | None = None,
        require: Items | None = None,
        forbid: Items | None = None,
        require_column: Columns | None = None,
        needs: Links | None = None,
        needs_column: Columns | None = None,
        excludes: Links | None = None,
        excludes_column: Columns | None = None,
        together: Columns | None = None,
        slots: Lists | None = None,
        bins: Lists | None = None,
        name_column: str | None = None,
        quantity_column: str | None = None,
        tags: Columns | None = None,
        blanks: Literal["zero", "skip"] | None = None,
        decimal: Literal["point", "comma"] | None = None,
        ignore: Columns | None = None,
    ) -> None:
        bounds = {"at_most": at_most, "at_least": at_least, "exactly": exactly}
        items = {"require": require, "forbid": forbid, "require_column": require_column}
        links = {"needs": needs, "excludes": excludes, "slots": slots, "bins": bins}
        columns = {"needs_column": needs_column, "excludes_column": excludes_column}
        columns |= {"together": together, "tags": tags}
        rules = _rules(maximize, minimize, per, no_objective, **bounds, **items, **links, **columns)
        settings = _settings(blanks=blanks, decimal=decimal, ignore=ignore)
        self._load((_columns(table), rules, name_column, quantity_column, settings))
        self._warn()

    def _load(self, arguments: tuple[Any, ...], *, is_stored: bool = False) -> None:
        """Builds the native model from a pickle's `arguments`, whose fifth part is optional."""
        source, rules, name_column, quantity_column = arguments[:4]
        settings = arguments[4] if len(arguments) > 4 else []
        settings = settings + _settings(name_column=name_column, quantity_column=quantity_column)
        self._arguments = arguments
        if isinstance(source, list):
            self._native = _native.Model(source, rules, settings, is_stored)
        else:
            name, contents, instance = source
            found = _native.Model.read(name, contents, rules, settings, is_stored)
            self._native = _picked(found, name, instance)

    def _warn(self) -> None:
        for message in self._native.describe()[2]:
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _over(self, column: str) -> _native.Model:
        """The native model, read again with this column for a sweep."""
        source, rules, *rest = self._arguments
        swept = object.__new__(Model)
        swept._load((source, [*rules, ("over", column, "")], *rest))
        return swept._native

    def _items(self, names: Items | None) -> list[int]:
        if isinstance(names, str) and names == "all" and names not in (self.names or ()):
            return list(range(len(self)))
        return [self._native.item_called(str(name)) for name in _several(names)]

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments

    def __setstate__(self, arguments: tuple[Any, ...]) -> None:
        self._load(arguments, is_stored=True)

    @property
    def names(self) -> list[str] | None:
        """Each item's name, if the table gives them."""
        return self._native.account()[0] or None

    @property
    def read_as(self) -> str:
        """How the table was read: its format, its columns, and each row that is no item."""
        return self._native.account()[1]

    @property
    def ignored(self) -> list[str]:
        """The headings, labels and keys in the table that the model does not use."""
        return self._native.account()[2]

    @property
    def rules(self) -> list[str]:
        """Each rule in words, as conflicts and tallies name it."""
        return self._native.describe()[1]

    def evaluate(self, selected: Iterable[int], counts: Iterable[int] | None = None) -> Evaluation:
        """The totals of a selection from any source, which may break rules."""
        indices = list(selected)
        if min(indices, default=0) < 0:
            raise ValueError(f"{min(indices)} is not an index from 0")
        picks = zip(indices, [1] * len(indices) if counts is None else counts, strict=True)
        return Evaluation(**evaluation_fields(self._native.evaluate(list(picks))))

    def __len__(self) -> int:
        return self._native.describe()[0]

    def __repr__(self) -> str:
        return f"<haversack.Model of {len(self)} items and {len(self.rules)} rules>"


def _picked(
    found: list[tuple[str | None, _native.Model]], file: str, wanted: str | int | None
) -> _native.Model:
    for number, (name, model) in enumerate(found, 1):
        if len(found) == 1 if wanted is None else wanted in (name, number):
            return model
    advice = f"give instance a name, or a number from 1 to {len(found)}"
    cause = f"holds {len(found)} instances" if wanted is None else f"has no instance {wanted!r}"
    raise ValueError(f"{file} {cause}; {advice}")


_SETTINGS = (
    *("format", "encoding", "decimal", "totals", "hidden", "blanks", "sections", "ignore"),
    *("value_column", "weight_column", "name_column", "quantity_column"),
)


def read(
    path: str | os.PathLike[str],
    *,
    capacity: Number | str | None = None,
    instance: str | int | None = None,
    strict: bool = False,
    **keywords: Any,
) -> Model:
    """The model that a file states, as the command reads it: CSV, a workbook, JSON or a layout.

    The keywords are the command's flags: the rules that `Model` takes, and `format`, `encoding`,
    `value_column`, `weight_column`, `name_column`, `quantity_column`, `decimal`, `totals`,
    `hidden`, `blanks`, `sections` and `ignore`. Every limit in the file is a rule.

    Raises ValueError where the command refuses the file, naming the keywords that would resolve it.
    A row that may not be an item, such as a total, raises only if a solve's answer takes it.
    """
    settings = _settings(**{keyword: keywords.pop(keyword, None) for keyword in _SETTINGS})
    rules = _rules(**keywords)
    rules += [] if capacity is None else [("capacity", amount_text(capacity), "")]
    model = object.__new__(Model)
    source = (os.fspath(path), Path(path).read_bytes(), instance)
    model._load((source, rules, None, None, settings))
    if strict and (messages := model._native.describe()[2]):
        raise ValueError("; ".join(messages))
    model._warn()
    return model
