"""A run's log of measurements, kept as lines of JSON and for TensorBoard if it is there."""

import contextlib
import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

_METRICS = "metrics.jsonl"


def log_entry(folder: Path, entry: dict[str, Any]) -> None:
    """Append one line to the log. Every entry names its "stage"."""
    with (folder / _METRICS).open("ab+") as file:
        file.seek(max(0, file.tell() - 1))
        # A full disk may have left half a line.
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + json.dumps(entry).encode() + b"\n")


def log_metrics(folder: Path, stage: str, positions: int, metrics: dict[str, float]) -> None:
    """Log measurements that were taken after the stage had learned so many positions."""
    rounded = {name: round(value, 4) for name, value in metrics.items()}
    log_entry(folder, {"stage": stage, "positions": positions} | rounded)
    if (writer := _tensorboard(folder)) is None:
        return
    for name, value in metrics.items():
        writer.add_scalar(f"{stage}/{name}", value, positions)
    writer.flush()


@functools.lru_cache(maxsize=1)
def _tensorboard(folder: Path) -> Any:
    if not importlib.util.find_spec("tensorboard"):
        return None
    from torch.utils import tensorboard  # It is slow to import.

    return tensorboard.SummaryWriter(str(folder / "tensorboard"))


def read_entries(folder: Path) -> list[dict[str, Any]]:
    """Return the log's entries in order, without any damaged lines."""
    entries = []
    with contextlib.suppress(FileNotFoundError):
        for line in (folder / _METRICS).read_bytes().splitlines():
            with contextlib.suppress(ValueError):
                entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict) and "stage" in entry]
