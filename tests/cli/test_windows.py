from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

import coterie
from coterie.pipeline.periods import Calendar, list_periods
from tests.graphs import age

ROWS = [
    ("a", "b", "2015-01-10T00:00:00Z"),
    ("b", "c", "2015-01-31T23:59:59Z"),
    ("c", "d", "2015-02-01T00:00:00Z"),
    ("d", "e", "2015-03-01T00:30:00+01:00"),
    ("e", "f", "2015-03-15T00:00:00Z"),
    ("f", "g", "2015-04-02T00:00:00Z"),
]


def write(rows, unix=False):
    lines = [
        f"{one},{other},{int(datetime.fromisoformat(time).timestamp()) if unix else time}"
        for one, other, time in rows
    ]
    Path("log.csv").write_text("\n".join(["source,target,time", *lines, ""]))
    age("log.csv")
    return "log.csv"


def nodes(period):
    return "".join(coterie.Store().labels("log", period)["node"])


@pytest.mark.parametrize("unix", [False, True])
def test_periods_are_utc_and_half_open_and_only_new_ones_are_added(cli, unix):
    windows = ("--window", "2mo", "--every", "1mo", "--json")
    first = cli("run", write(ROWS[:5], unix), *windows)
    assert (first["versions"], first["period"]) == ([1, 2], "2015-02")
    assert "2015-03 is not finished" in first["notices"][-1]
    assert not cli("run", "log.csv", *windows)["published"]
    assert cli("run", write(ROWS, unix), *windows)["versions"] == [3]
    assert [nodes(period) for period in ("2015-01", "2015-02", "2015-03")] == ["abc", "abcde", "cdef"]
    assert cli("run", "log.csv", "--until", "2015-05", *windows)["period"] == "2015-04"
    assert not cli("run", "log.csv", *windows)["published"]
    assert all(each["exact"] for each in cli("verify", "log", "--replay", "--all", "--json")["replays"])


def test_late_rows_never_rewrite_a_published_period_unasked(cli):
    cli("run", write(ROWS), "--every", "1mo")
    late = cli("run", write([*ROWS, ("x", "y", "2015-03-20T00:00:00Z")]), "--every", "1mo", "--json")
    assert not late["published"]
    assert "have changed since it was published" in late["notices"][0]
    cli("run", "log.csv", "--every", "1mo", "--force")
    assert nodes("2015-03") == "efxy"


def test_windows_need_times_and_a_finished_period(cli):
    assert "no finished period" in cli("run", write(ROWS[:2]), "--every", "1mo", status=1)
    Path("plain.csv").write_text("source,target\na,b\n")
    assert "no time column" in cli("run", "plain.csv", "--every", "1mo", status=1)


@pytest.mark.parametrize(
    ("window", "every", "since", "expected"),
    [
        (None, "1w", "2015-02-20", ["2015-02-23", "2015-03-09"]),
        ("all", "1mo", None, ["2015-01", "2015-02", "2015-03"]),
        ("3mo", None, None, ["2015-01"]),
        (None, "12h", "2015-03", ["2015-03-15T00"]),
    ],
)
def test_periods_follow_the_calendar_and_skip_empty_windows(window, every, since, expected):
    times = [datetime.fromisoformat(time).astimezone(UTC) for *_, time in ROWS] + [
        datetime(2999, 1, 1, tzinfo=UTC)
    ]
    periods, _ = list_periods(pl.DataFrame({"time": times}), Calendar.parse(window, every, since, None), None)
    assert [period.name for period in periods] == expected
