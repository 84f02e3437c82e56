"""Which columns of an edge list are the source, the target, the weight and the time."""

import re
from itertools import combinations

import polars as pl

from coterie.errors import InputError
from coterie.readers.heading import below_titles, is_index, plain, tops_numbers
from coterie.readers.table import Table, as_text

ROLES = ("source", "target", "weight", "time")
SKIPS = ("", "-", "_", "skip", "ignore")
NOUN = (
    "(?:node|vertex|id|name|label|user|person|member|account|actor|author|character|protein|gene|page|item|"
    "entity|address|email|station|airport|city|country|word|paper|team|player)*"
)
ENDS = (
    ("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("src", "trg"),
    ("source", "destination"), ("source", "dest"), ("origin", "destination"), ("origin", "dest"),
    ("sender", "receiver"), ("sender", "recipient"), ("start", "end"), ("ego", "alter"), ("head", "tail"),
    ("parent", "child"), ("follower", "followee"), ("follower", "followed"), ("caller", "callee"),
    ("citing", "cited"), ("quelle", "ziel"), ("von", "nach"),
)  # fmt: skip
NAMES = {
    "weight": ("weight", "weights", "edgeweight", "w", "wt", "gewicht", "poids", "peso", "strength", "count",
               "frequency", "freq", "value", "score", "combinedscore", "rating", "amount", "n"),
    "time": ("time", "timestamp", "datetime", "date", "ts", "unixts", "unixtime", "createdat", "timecreated", "t"),
}  # fmt: skip


def named_ends(names: list[str]) -> tuple[int, int] | None:
    """The places of two names that are well known as an edge's ends."""
    words = [plain(name) for name in names]
    for pair in ENDS:
        found = [
            [at for at, word in enumerate(words) if re.fullmatch(NOUN + end + NOUN, word)] for end in pair
        ]
        if all(found):
            source, target = (
                min(places, key=lambda at: (words[at] not in pair, "id" not in words[at])) for places in found
            )
            return source, target
    return None


def numbered_ends(names: list[str], stem: str = ".+") -> tuple[int, int] | None:
    """The places of two names such as id_1 and id_2, which could also be ids."""
    words = [plain(name) for name in names[:20]]
    for first, second in combinations(range(len(words)), 2):
        pair = f"{words[first]} {words[second]}"
        if re.fullmatch(rf"({stem})(?:1({NOUN}) \1[2]\2|a \1b|x \1y|i \1j|u \1v)|u v|i j", pair):
            return first, second
    return None


def find_header(rows: list[list[str]], columns: str | None) -> int | None:
    asked = {name.lower() for name in _requests(columns).values() if isinstance(name, str)}
    for at, cells in enumerate(rows[:20]):
        if asked and asked <= {cell.lower() for cell in cells}:
            return at
        # Rows of data above it would make it an edge between two oddly named nodes.
        data_above = sum(len(row) == len(cells) and all(row) for row in rows[:at]) > (
            2 if len(cells) == 2 else 0
        )
        if not data_above and named_ends(cells) and (at == 0 or not _recurs(rows[at:])):
            return at
    at = below_titles(rows)
    top, below = rows[at], rows[at + 1 :]
    if not top[0] and all(top[1:]) and len(top) > 2:
        return at
    if top == list(map(str, range(len(top)))) and below and not any(row[0].isdigit() for row in below):
        return at  # pandas' default names
    if _recurs(rows[at:]):
        return at if tops_numbers([row[2:] for row in rows[at:]]) else None
    stem = f"(?:v|x|var|col|column|{NOUN}(?<=...))"
    return at if tops_numbers(rows[at:]) or numbered_ends(top, stem) else None


def _recurs(rows: list[list[str]]) -> bool:
    """Whether either end of the first row is in another row, which no column's name would be."""
    return any(cell in row[:2] for row in rows[1:] if row != rows[0] for cell in rows[0][:2] if cell)


def _requests(columns: str | None) -> dict[str, str | int]:
    """For each role in --columns, a column's name or its place."""
    if columns is None:
        return {}
    words = [word.strip() for word in columns.split(",")]
    requests: list[tuple[str, str | int]]
    if all(word.lower() in ROLES + SKIPS for word in words):
        requests = [(word.lower(), at) for at, word in enumerate(words) if word.lower() in ROLES]
    else:
        requests = []
        for at, word in enumerate(words):
            role, _, name = word.partition("=")
            if not (name and role in ROLES):
                role, name = word if word in ROLES else ROLES[at] if at < len(ROLES) else "", word
            if word not in SKIPS:
                requests.append((role, name))
    found = dict(requests)
    if len(found) < len(requests) or not {"source", "target"} <= set(found) <= set(ROLES):
        raise InputError(
            f"--columns {columns}: name one source and one target, and at most one weight and one time, as in "
            "source,target,-,time (by place) or source=from,target=to,time=sent (by name)."
        )
    return found


def assign_roles(table: Table, columns: str | None) -> tuple[dict[str, str], list[str]]:
    """Each role's column, and what was assumed."""
    names = table.frame.columns
    if len(names) < 2:
        raise table.fault(
            0, "an edge needs two fields. Separate them with commas, semicolons, tabs or spaces."
        )
    if columns is not None:
        return _requested_roles(table, _requests(columns)), []
    roles = _named_roles(table) if table.named else _unnamed_roles(table)
    notices = [
        f"{'The unnamed ' if not table.named else 'Column '}{name!r} was read as the {role}.".replace(
            "'" * (not table.named), ""
        )
        for role, name in roles.items()
        if role in NAMES and plain(name) != role
    ]
    if unused := [name for name in names if name not in roles.values()]:
        notices.append(
            f"Not used: column {', '.join(map(repr, unused[:10]))}. --columns can name a weight or a time."
        )
    return roles, notices


def _requested_roles(table: Table, requests: dict[str, str | int]) -> dict[str, str]:
    names = table.frame.columns
    by_name = table.named and set(requests) <= {name.lower() for name in names}
    roles = {}
    for role, request in requests.items():
        if isinstance(request, str) or by_name:
            roles[role] = table.find(request if isinstance(request, str) else role, "--columns")
        elif request < len(names):
            roles[role] = names[request]
        else:
            raise InputError(
                f"{table.where}: --columns puts the {role} in column {request + 1} of {len(names)}."
            )
    return roles


def _named_roles(table: Table) -> dict[str, str]:
    names, roles = table.frame.columns, {}
    ends = named_ends(names) or numbered_ends(names)
    others = [name for at, name in enumerate(names) if at not in ends] if ends else names[2:]
    for role, known in NAMES.items():
        if found := [name for word in known for name in others if plain(name) == word]:
            roles[role] = found[0]
    if ends:
        return {"source": names[ends[0]], "target": names[ends[1]], **roles}
    rest = [name for name in names if name not in roles.values()]
    rest = rest[1:] if len(rest) > 2 and is_index(rest[0]) else rest
    if rest[:3] == ["0", "1", "2"] and len(rest) == 3 and len(names) > 3:
        return _unnamed_roles(Table(table.where, table.frame[rest], table.lines))
    overlap = (
        as_text(table.frame[rest[0]].head(10_000))
        .is_in(as_text(table.frame[rest[1]].head(10_000)).implode())
        .any()
    )
    if len(rest) > 2 and (
        not overlap
        or is_index(names[0])
        or table.frame[rest[0]].is_unique().all()
        or len(table.frame) == len(rest)
    ):
        raise InputError(
            f"{table.where}: it is unclear which of the columns {', '.join(names[:10])} are an edge's two ends. "
            f"Name them, as in --columns {rest[0]},{rest[1]}."
        )
    return {"source": rest[0], "target": rest[1], **roles}


def _unnamed_roles(table: Table) -> dict[str, str]:
    names = table.frame.columns
    roles = dict(zip(ROLES, names, strict=False))
    fix = "Say what the columns are, as in --columns source,target,weight,time, with - for one to skip."
    if len(names) > 4 or (len(names) == 4 and not _looks_like_time(table, names[3])):
        raise table.fault(0, f"there are {len(names)} columns and no header. {fix}")
    if len(names) > 2 and _looks_like_time(table, names[2]):
        raise table.fault(
            0,
            "the third column looks like a timestamp, not a weight. Say which it is, with "
            "--columns source,target,time or --columns source,target,weight.",
        )
    if len(names) > 2 and table.numbers(names[2]).is_null().all():
        raise table.fault(0, f"the third column has no name and is not a weight. {fix}")
    if len(names) == 3 and len(table.frame) > 4 and _counts_rows(table.frame[names[0]]):
        ends = [table.frame[name].cast(pl.String) for name in names[1:]]
        if (
            ends[0].is_in(ends[1].implode()).mean() > 0.3
            and ends[1].n_unique() > 2
            and not ends[0].is_unique().all()
        ):  # type: ignore[operator]
            raise table.fault(0, f"the first column only counts the rows, so it may not be the source. {fix}")
    return roles


def _counts_rows(column: pl.Series) -> bool:
    return column.dtype.is_integer() and column[0] in (0, 1) and bool((column.diff() == 1).all())


def _looks_like_time(table: Table, name: str) -> bool:
    """Dates, or mostly numbers as large as Unix time since 1973."""
    sample = Table(table.where, table.frame[[name]].gather_every(len(table.frame) // 1000 + 1))
    if sample.frame[name].dtype.is_temporal():
        return True
    numbers = as_text(sample.frame[name]).str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    if numbers.is_empty():
        return bool(as_text(sample.frame[name]).str.contains(r"^[0-9]+[-/.][0-9]+[-/.][0-9]+").any())
    return 2 * (numbers >= 1e8).sum() > len(numbers) or bool(numbers.is_between(19000101, 22001231).all())
