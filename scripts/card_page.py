"""A card's report as one page of bar charts, which needs no other file."""

import math
from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import Any

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = {
    "kernels": "#0072b2",
    "allocation": "#d55e00",
    "transfers": "#009e73",
    "waiting": "#999999",
}
STYLE = """
body { font: 14px sans-serif; margin: 2em }
th { text-align: left; font-weight: normal; color: #555 }
td, th { padding: 2px 12px 2px 0; white-space: nowrap }
span { display: inline-block; height: 12px; margin-right: 0 }
"""


def bar(pixels: float, colour: str = COLOURS["kernels"]) -> str:
    return f'<span style="width: {pixels:.1f}px; background: {colour}"></span>'


def seconds(time: float) -> str:
    return f"{time:.3g} s" if time >= 1 else f"{1000 * time:.3g} ms"


def updates(result: dict[str, Any]) -> int:
    """Those of the card, if it did any."""
    return int(result.get("device_cells") or result.get("cells", 0))


def cells(result: dict[str, Any], most_rate: float) -> Iterator[str]:
    yield escape(result["label"])
    yield result["verdict"]
    if "cause" in result:
        yield escape(result["cause"][-100:])
        return
    time, rate = result["seconds"], updates(result) / result["seconds"]
    yield f"{bar(20 * max(math.log10(time) + 5, 0.1))} {seconds(time)}"
    yield seconds(result["first_seconds"]) if "first_seconds" in result else ""
    yield f"{bar(160 * rate / most_rate)} {rate:.3g}" if rate else escape(result.get("note", ""))
    split = result.get("time_split") or {}
    yield "".join(bar(160 * split[part] / time, COLOURS[part]) for part in COLOURS if split)


def page(report: dict[str, Any]) -> str:
    title = escape(report["device"])
    if report["software"]:
        title += ": a software adapter, which says nothing of a GPU's speed"
    legend = " ".join(f"{bar(12, colour)} {part}" for part, colour in COLOURS.items())
    headings = ("", "", "time, on a log scale", "first solve", "cell updates a second", legend)
    rates = [updates(it) / it["seconds"] for it in report["results"] if it.get("cells")]
    rows = []
    for section, results in groupby(report["results"], lambda result: result["section"]):
        rows.append(f"<tr><td><h2>{escape(section)}</h2><tr><th>" + "<th>".join(headings))
        rows += ["<tr><td>" + "<td>".join(cells(it, max(rates, default=1))) for it in results]
    return (
        f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{STYLE}</style>'
        f"<h1>{title}</h1><p>{escape(report['version'])}, {report['items']} items, "
        f"{report['cores']} cores.<pre>{escape(report['devices'])}</pre>"
        f"<table>{''.join(rows)}</table>\n"
    )
