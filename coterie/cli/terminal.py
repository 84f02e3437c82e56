"""Plain text for the terminal. Users' text is shown, never interpreted."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
METRIC_TITLES = {
    "nmi": "NMI",
    "ari": "ARI",
    "acc": "ACC",
    "macro_f1": "macro-F1",
    "best_match_f1": "best-match F1",
}
METRIC_TITLES |= {"fmi": "FMI", "dbi": "DBI"}


def _printable(text: str) -> str:
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(*lines: str) -> None:
    print(*map(_printable, lines), sep="\n", flush=True)


def warn(line: str) -> None:
    print(_printable(line), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], indent: str = "") -> list[str]:
    """Lines of aligned columns, with numbers to the right."""

    def text(cell: Any) -> str:
        if isinstance(cell, int | float):
            return f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}"
        return "" if cell is None else _printable(str(cell)).replace("\n", "\\n")

    rows = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(header))]
    texts = [list(header), *([text(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    pads = [str.rjust if right else str.ljust for right in numeric]
    return [
        indent
        + "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)).rstrip()
        for row in texts
    ]


def metric_lines(metrics: dict[str, int | float]) -> list[str]:
    def listed(*names: str) -> str:
        return ", ".join(
            f"{METRIC_TITLES.get(name, name)} {metrics[name]:.3f}" for name in names if name in metrics
        )

    lines = (
        [f"  quality  {listed('modularity', 'conductance', 'silhouette', 'dbi')}"]
        if "modularity" in metrics
        else []
    )
    if "nmi" in metrics:
        scores = listed("ari", "acc", "macro_f1", "best_match_f1", "fmi")
        lines.append(f"  truth    {listed('nmi')} (chance {metrics['nmi_chance']:.3f}), {scores}")
    return lines
