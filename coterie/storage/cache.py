"""The disposable index from a stage's key to its outputs, and the checkpoints of stages that are under way."""

import time
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from coterie.storage.files import Files
from coterie.storage.records import StageRecord, is_sealed, seal

SECONDS_BETWEEN_CHECKPOINTS = 20.0


def look_up(files: Files, key: str) -> StageRecord | None:
    content = files.read(f"cache/{key}.json")
    return StageRecord.model_validate_json(content) if content and is_sealed(content) else None


def remember(files: Files, record: StageRecord) -> None:
    files.write(f"cache/{record.key}.json", seal(record), durable=False)


class StoredCheckpoint:
    """Implements `methods.stage.Checkpoint`. The file carries its own digest, as the tensor `digest`."""

    def __init__(self, files: Files, key: str) -> None:
        self.files, self.path, self.saved_at = files, f"checkpoints/{key}.safetensors", time.monotonic()

    def load(self) -> dict[str, Any] | None:
        from safetensors import SafetensorError
        from safetensors.numpy import load, save

        try:
            state = load(self.files.read(self.path) or b"")
            return state if state.pop("digest").tobytes() == sha256(save(state)).digest() else None
        except (SafetensorError, KeyError):
            return None

    def offer(self, state: Callable[[], dict[str, Any]]) -> None:
        if time.monotonic() - self.saved_at < SECONDS_BETWEEN_CHECKPOINTS:
            return
        import numpy as np
        from safetensors.numpy import save

        arrays = {name: np.asarray(array, order="C") for name, array in state().items()}
        arrays["digest"] = np.frombuffer(sha256(save(arrays)).digest(), np.uint8)
        self.files.write(self.path, save(arrays), durable=False)
        self.saved_at = time.monotonic()

    def discard(self) -> None:
        self.files.delete(self.path)
