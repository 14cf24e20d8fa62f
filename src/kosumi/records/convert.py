"""Converting records of any format and charset into one file of standard SGF."""

from collections.abc import Iterable
from pathlib import Path

from kosumi.base.errors import RecordError
from kosumi.base.files import creating
from kosumi.base.progress import Progress, say
from kosumi.records.formats import Entry
from kosumi.records.interpret import standardise
from kosumi.records.sgf import Node, write_tree
from kosumi.records.sources import read_entries

# The standard allows these properties only one value. Servers such as Fox repeat some of them.
_SINGLE_VALUED = (
    *("AN", "BR", "BT", "C", "CP", "DT", "EV", "FF", "GC", "GM", "GN", "HA", "KM", "N", "ON"),
    *("OT", "PB", "PC", "PW", "RE", "RO", "RU", "SO", "SZ", "TM", "US", "WR", "WT"),
)
_COMMENTS = ("C", "GC")
_NEVER_EMPTY = ("AB", "AE", "AW", "BL", "CR", "HA", "KM", "LB", "MA", "SQ", "SZ", "TM", "TR", "WL")


def convert_records(paths: Iterable[Path], target: Path) -> int:
    """Write all the games under `paths` into the new file `target`, and return their number.

    If a game cannot be read, this raises RecordError and writes nothing.
    """
    count = 0
    with creating(target) as file, Progress("Converting") as progress:
        for count, entry in enumerate(read_entries(paths), 1):
            if isinstance(entry, RecordError):
                raise entry
            entry.warn()
            file.write(standard_sgf(entry))
            progress.update(f"{count:,} games")
        if not count:
            raise RecordError("found no game record to convert")
    return count


def standard_sgf(entry: Entry) -> bytes:
    """Rewrite the entry's tree in the form of the FF[4] standard, and return it as text."""
    try:
        entry.record()
    except RecordError as error:
        say(f"Warning: {error}. The game is copied as it is.")
        return write_tree(entry.tree)
    standardise(entry.tree)
    # Our own name tells readers, ourselves included, not to apply Fox's habits a second time.
    entry.tree.sequence[0] |= {"FF": [b"4"], "GM": [b"1"], "AP": [b"kosumi"]}
    waiting = [entry.tree]
    while waiting:
        variation = waiting.pop()
        waiting += variation.children
        for node in variation.sequence:
            _tidy(node)
    return write_tree(entry.tree)


def _tidy(node: Node) -> None:
    """Remove the empty and repeated values that the standard forbids."""
    for key, values in list(node.items()):
        if len(values) > 1 or key in _NEVER_EMPTY:
            distinct = list(dict.fromkeys(filter(bytes.strip, values)))
            if key in _SINGLE_VALUED:
                node[key] = [b"\n".join(values)] if key in _COMMENTS else distinct[:1]
            elif key in _NEVER_EMPTY:
                node[key] = distinct
            if not node[key]:
                del node[key]
