"""`coterie.toml`: many networks, each with the flags of `coterie run` and a schedule."""

import re
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

from cronsim import CronSim, CronSimError
from pydantic import Field

from coterie.errors import InputError
from coterie.settings import Job, Placement, parse_assignments, read_toml
from coterie.sources.fetching import is_remote
from coterie.storage.store import check_name

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class ConfigFile(Placement):
    networks: dict[str, dict[str, Any]] = Field(min_length=1)


class Entry(Job):
    schedule: str | None = None

    def interval(self) -> timedelta | None:
        """None if the schedule is a cron expression, or unset."""
        found = re.fullmatch(r"([1-9]\d{0,6}) ?([smhd])", self.schedule or "")
        return timedelta(seconds=int(found[1]) * SECONDS[found[2]]) if found else None


def _anchored(location: str, folder: Path) -> str:
    return location if is_remote(location) else str(folder / Path(location).expanduser())


def _as_flag(flag: str, value: Any) -> Any:
    """TOML has dates and lists where the command line has text."""
    if flag == "set" and isinstance(value, list):
        return parse_assignments(list(map(str, value)))
    if flag == "set" and isinstance(value, dict):
        return {key.replace("-", "_"): each for key, each in value.items()}
    if flag.endswith("columns") and isinstance(value, list):
        return ",".join(map(str, value))
    return value.isoformat() if isinstance(value, date) else value


def _check_schedule(entry: Entry, where: str) -> None:
    if entry.schedule is not None and entry.interval() is None:
        try:
            # With a sixth field, cron dialects disagree on which one holds the seconds.
            if len(entry.schedule.split()) != 5:
                raise CronSimError("Cron has five fields")
            CronSim(entry.schedule, datetime.now())
        except CronSimError as error:
            raise InputError(
                f"{where}: the schedule {entry.schedule!r} is neither cron ({error}) "
                "nor an interval such as '30s'."
            ) from None


def load_config(path: str | Path) -> dict[str, Entry]:
    """Each network's entry, by its key in the file, with paths made absolute."""
    content = read_toml(Path(path))
    config, folder, entries = ConfigFile.parse(content, str(path)), Path(path).absolute().parent, {}
    for key, table in config.networks.items():
        where = f"{path}, [networks.{key}]"
        values = config.model_dump(exclude={"networks"}) | {"name": key}
        values |= {flag.replace("-", "_"): _as_flag(flag, value) for flag, value in table.items()}
        entry = Entry.parse(values, where)
        check_name(entry.name or key)
        _check_schedule(entry, where)
        files = [flag for flag in ("input", "store", "features", "nodes") if getattr(entry, flag)]
        if entry.truth and (folder / Path(entry.truth).expanduser()).is_file():
            files.append("truth")
        entries[key] = entry.model_copy(
            update={flag: _anchored(getattr(entry, flag), folder) for flag in files}
        )
    if len({(entry.store, entry.name) for entry in entries.values()}) < len(entries):
        raise InputError(f"{path}: two networks have the same name. Give each its own.")
    return entries
