"""What a run tells whoever is watching. This base class tells nobody."""


class Progress:
    def stage(self, network: str, name: str) -> None:
        """A stage has begun."""

    def download(self, network: str, file: str, done: int, total: int | None) -> None:
        """More bytes of a remote file have arrived."""

    def period(self, network: str, name: str, done: int, total: int) -> None:
        """Work on a time window has begun."""

    def finished(self, network: str) -> None:
        """The network's run has ended, well or badly."""
