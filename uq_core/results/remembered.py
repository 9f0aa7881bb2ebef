"""Where each run's sources lay, kept on this user's machine because a result must not tell.

A run has a small file of its own, so programs that run side by side need no lock. It is a
convenience: whatever goes wrong here, the job goes on.
"""

from __future__ import annotations

import json
import os
import re
import secrets
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import without_secrets
from ..raster.opening import split_path
from ..raster.sources import SourceReader
from ..raster.spec import Raster
from .codec import digest
from .locator import Locator

#: The GDAL names of each source's files, as one run found them.
Paths = list[list[str]]

MOST_RUNS = 2000
MOST_BYTES = 8 * 2**20
# The same job on a copy of its sources is the same run.
_MOST_COPIES = 4
# Not a database's connection or a service's XML, which hide a password in many ways.
_ADDRESS = re.compile(r'/vsi\w+/|https?://|\w+:"')

# Sources that need a credential are never written down, and so last as long as this process.
_unwritten: deque[tuple[str, list[list[Raster]]]] = deque(maxlen=100)


def remember(run: str, readers: Sequence[SourceReader]) -> None:
    rasters = [[part.file.raster for part in reader.parts] for reader in readers]
    paths = [[_lasting_name(raster) for raster in source] for source in rasters]
    if not all(map(all, paths)) and (run, rasters) not in _unwritten:
        _unwritten.appendleft((run, rasters))
    if paths in (earlier := _read(run)):
        with suppress(OSError):
            state_file("sources", run, ".json").touch()
    elif any(map(any, paths)):
        write_state("sources", run, ".json", json.dumps([paths, *earlier][:_MOST_COPIES]).encode())


def recall(locator: Locator, source: int) -> list[list[Raster]]:
    """The sets of files that have served as this source, latest first. Some may be gone."""
    links = locator.sources[source]
    found: list[list[Raster]] = []
    with suppress(IndexError):  # a damaged entry
        found += [rasters[source] for run, rasters in list(_unwritten) if run == locator.run]
        found += [
            [Raster(path, link.name, link.options) for link, path in zip(links, copy[source])]
            for copy in _read(locator.run)
        ]
    return [rasters for rasters in found if len(rasters) == len(links)]


def _lasting_name(raster: Raster) -> str:
    """A name that opens from any folder, or nothing if it would hold a credential."""
    if local := "".join(split_path(raster.path)):
        return local
    if os.path.isdir(raster.path):
        return os.path.abspath(raster.path)
    is_public = _ADDRESS.match(raster.path) and without_secrets(raster.path) == raster.path
    return raster.path if is_public else ""


def state_file(kind: str, key: str, suffix: str) -> Path:
    """Where the user's own folder keeps one entry."""
    variables = os.environ
    base = variables.get("XDG_STATE_HOME") or variables.get("LOCALAPPDATA")
    folder = variables.get("PIXELUQ_STATE") or Path(base or Path.home() / ".local/state", "pixeluq")
    return Path(folder, kind, digest(key)[:32] + suffix)


def _read(run: str) -> list[Paths]:
    try:
        copies = json.loads(state_file("sources", run, ".json").read_bytes())
        return [[list(map(str, paths)) for paths in copy] for copy in copies]
    except (OSError, RuntimeError, ValueError, TypeError):
        return []


def write_state(kind: str, key: str, suffix: str, content: bytes) -> None:
    """Atomically, if at all. The least used entries of its kind make room for it."""
    with suppress(OSError, RuntimeError):  # no room, no permission, no home folder
        file = state_file(kind, key, suffix)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft, size = file.with_suffix(f".{secrets.token_hex(4)}"), 0
        draft.write_bytes(content)
        draft.replace(file)
        entries = sorted(os.scandir(file.parent), key=lambda entry: -entry.stat().st_mtime_ns)
        for count, entry in enumerate(entries, 1):
            size += entry.stat().st_size
            if count > MOST_RUNS or size > MOST_BYTES:
                os.remove(entry)
