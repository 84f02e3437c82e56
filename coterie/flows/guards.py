"""The checks that keep an unattended run from publishing the wrong graph."""

from coterie.errors import InputError
from coterie.pipeline.changes import count_shared
from coterie.settings import Job
from coterie.storage.records import Manifest, Source
from coterie.tasks.runner import CachedRunner


def check_same_network(run: CachedRunner, job: Job, source: Source, head: Manifest) -> None:
    """Two folders may each hold an `edges.csv`."""
    if job.name is None and source.location != head.source.location:
        shared = run.ask(count_shared, source.ids, head.source.ids)
        if 2 * shared < source.nodes:
            raise InputError(
                f"{source.location} shares only {shared:,} of its {source.nodes:,} nodes with the network "
                f"{head.network!r}, which came from {head.source.location}. Give it a --name of its own, "
                f"or confirm with --name {head.network}."
            )


def check_not_shrunk(source: Source, head: Manifest) -> None:
    for what, now, before in (
        ("nodes", source.nodes, head.source.nodes),
        ("edges", source.edges, head.source.edges),
    ):
        if 2 * now < before:
            raise InputError(
                f"{source.location} has lost more than half of its {what} ({before:,} to {now:,}), which is most "
                f"likely a broken export. {head.title} stays current. If the loss is real, add --force."
            )
