"""Time windows over timestamped edges. All times are UTC, and all spans half-open."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl

from coterie.errors import InputError
from coterie.methods.stage import Outputs
from coterie.pipeline.network import from_tables, to_tables
from coterie.readers.canonical import window
from coterie.storage.records import Period

MAX_PERIODS = 10_000
WINDOW_TABLES = ("nodes", "edges", "timeline", "features", "vocabulary", "attributes", "truth")
NAMES = {"y": "%Y", "mo": "%Y-%m", "w": "%Y-%m-%d", "d": "%Y-%m-%d", "h": "%Y-%m-%dT%H"}
DAWN = datetime(1, 1, 2, tzinfo=UTC)


def _time(flag: str, text: str) -> datetime:
    """An ISO date, a month or a year, which stands for its first moment."""
    try:
        moment = datetime.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError:
        raise InputError(f"--{flag} {text!r} is not a date. Write it like 2015-03 or 2015-03-31.") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _span(flag: str, text: str) -> str:
    if not re.fullmatch(r"[1-9]\d{0,3}(y|mo|w|d|h)", text):
        raise InputError(
            f"--{flag} {text!r} is not a span. Write a number and y, mo, w, d or h, such as 12mo."
        )
    return text


class Calendar(NamedTuple):
    window: str | None
    """None takes all rows up to the period's end."""
    every: str
    since: datetime | None
    until: datetime | None

    @classmethod
    def parse(
        cls, window: str | None, every: str | None, since: str | None, until: str | None
    ) -> "Calendar | None":
        if window is None and every is None:
            if since or until:
                raise InputError("--since and --until choose among periods. Add --window or --every.")
            return None
        step = _span("every", every) if every else _span("window", window or "")
        length = None if window == "all" else _span("window", window or step)
        return cls(
            length, step, _time("since", since) if since else None, _time("until", until) if until else None
        )


def list_periods(
    timeline: pl.DataFrame, calendar: Calendar, after: datetime | None
) -> tuple[list[Period], str]:
    """The finished periods that have rows and end at `after` or later, and the name of the unfinished one.

    A period is finished once the data goes past its end. The clock alone cannot tell: an export may be late.
    """
    times, every, now = timeline["time"], calendar.every, datetime.now(UTC)
    past = times.filter(times <= now)
    horizon = min(now, calendar.until or (past[-1] if len(past) else now))
    first = max(times[0], calendar.since or DAWN, after - timedelta(microseconds=1) if after else DAWN)
    bounds = pl.Series([first, horizon]).dt.truncate(every)
    name = NAMES[every.lstrip("0123456789")]
    edges = pl.datetime_range(bounds[0], max(bounds), every, eager=True)
    opens, ends = edges[:-1], edges[1:]
    starts = (
        ends.dt.offset_by(f"-{calendar.window}")
        if calendar.window
        else pl.Series([DAWN] * len(ends), dtype=ends.dtype)
    )
    table = pl.DataFrame({"name": opens.dt.strftime(name), "start": starts, "end": ends})
    table = table.filter(times.search_sorted(ends, "left") > times.search_sorted(starts, "left"))
    if len(table) > MAX_PERIODS:
        raise InputError(
            f"That makes {len(table):,} periods; the limit is {MAX_PERIODS:,}. Use --since or --every."
        )
    periods = [
        Period(name=name, start=start if calendar.window else None, end=end)
        for name, start, end in table.rows()
    ]
    return periods, bounds[1].strftime(name)


def cut_window(*tables: pl.DataFrame | None, start: str | None, end: str) -> Outputs:
    """The tables of one period's graph, from the input's WINDOW_TABLES."""
    graph = from_tables(
        **{name: table for name, table in zip(WINDOW_TABLES, tables, strict=True) if table is not None}
    )
    return to_tables(
        window(graph, datetime.fromisoformat(start) if start else DAWN, datetime.fromisoformat(end))
    )
