"""Phrases that the terminal and the report share."""

import shlex


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def suggestion(store: str | None, *words: str) -> str:
    """A command that can be pasted into a shell as it is."""
    return shlex.join(["coterie", *words, *(["--store", store] if store else [])])
