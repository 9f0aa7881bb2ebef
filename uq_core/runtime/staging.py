"""Output files appear together and whole, or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Union

from ..errors import PixelUQError, require

Destinations = Mapping[str, Union[str, "os.PathLike[str]", None]]

_FOLDER_PREFIX, _FOLDER_SUFFIX = ".pixeluq-", ".partial"
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600
#: Ends the name of a model that must not travel inside its raster.
MODEL_SIDECAR = ".model.json"
_GEOTIFF = (".tif", ".tiff")
# An earlier file's statistics, overviews or journal would pass for the new one's.
_SIDECARS = {
    **dict.fromkeys(_GEOTIFF, (".aux.xml", ".ovr", ".msk", MODEL_SIDECAR)),
    **dict.fromkeys((".gpkg", ".sqlite"), ("-wal", "-shm")),
}
_SHAPEFILE_EXTRAS = (".prj", ".qix", ".sbn", ".sbx")


class Staging:
    """Files are written in a hidden folder beside their targets, and moved in by `commit`.

    Args:
        destinations: output name -> path. An empty path skips the output.
        rasters: the names of the outputs that are GeoTIFFs.
        others: the names of the other outputs that the job offers.
    """

    def __init__(
        self, destinations: Destinations, rasters: Iterable[str], others: Iterable[str] = ()
    ) -> None:
        self.targets = {
            name: Path(os.path.abspath(path)) for name, path in destinations.items() if path
        }
        # QGIS knows an output by its own spelling of the path, which on Windows is not Python's.
        self._spellings = {
            name: os.fspath(path) if os.path.isabs(path) else os.path.abspath(path)
            for name, path in destinations.items()
            if path
        }
        self._folders: dict[Path, Path] = {}
        self._drafts: dict[Path, Path] = {}
        self._outdated: set[Path] = set()
        rasters = list(rasters)
        offered = list(dict.fromkeys([*rasters, *others]))
        seen: dict[str, str] = {}
        for name, target in self.targets.items():
            require(
                name in offered, f"There is no output {name}. Choose from {', '.join(offered)}."
            )
            require(
                name not in rasters or target.suffix.lower() in _GEOTIFF,
                f"{name} must be a GeoTIFF: end “{target.name}” with .tif.",
            )
            require(
                name in rasters or target.suffix.lower() not in _GEOTIFF,
                f"{name} is not a raster: do not end “{target.name}” with {target.suffix}.",
            )
            other = seen.setdefault(_identity(target), name)
            require(other == name, f"{other} and {name} both name “{target.name}”. Rename one.")

    def __enter__(self) -> Staging:
        try:
            for target in self.targets.values():
                self.draft(target)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error: Any) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)

    def protect(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        """Refuse to replace any of these files, which the job reads."""
        read = {_identity(Path(path)) for path in paths if path}
        for name, target in self.targets.items():
            require(
                _identity(target) not in read,
                f"{name} would overwrite “{target.name}”, which is an input. Choose another name.",
            )

    def draft(self, target: Path) -> Path:
        """Where to write what will become the target."""
        if target not in self._drafts:
            with writing(target):
                _require_replaceable(target)
                if target.parent not in self._folders:
                    self._folders[target.parent] = _make_folder(target.parent)
            self._drafts[target] = self._folders[target.parent] / f"{len(self._drafts)}.partial"
        return self._drafts[target]

    @contextmanager
    def named_draft(self, target: Path) -> Iterator[Path]:
        """A draft under the target's own name, for a writer that goes by it and adds files."""
        with writing(target):
            folder = Path(tempfile.mkdtemp(dir=self.draft(target).parent))
        yield folder / target.name
        if target.suffix.lower() == ".shp":
            for extra in map(target.with_suffix, _SHAPEFILE_EXTRAS):
                self.draft(extra)
                self._outdated.add(extra)
        for file in folder.iterdir():
            file.rename(self.draft(target.with_name(file.name)))

    def write_text(self, target: Path, text: str, sidecar: str = "") -> None:
        self.write_bytes(target, text.encode(errors="replace"), sidecar)

    def write_bytes(self, target: Path, content: bytes, sidecar: str = "") -> None:
        with writing(target):
            Path(f"{self.draft(target)}{sidecar}").write_bytes(content)

    def commit(self) -> dict[str, str]:
        """Move in every draft that was written, and name the outputs that now exist."""
        moves: list[tuple[Path, Path]] = []
        for target, draft in self._drafts.items():
            if draft.exists():
                suffixes = _SIDECARS.get(target.suffix.lower(), ())
                moves += [
                    (Path(f"{draft}{end}"), Path(f"{target}{end}")) for end in (*suffixes, "")
                ]
            elif target in self._outdated:
                moves.append((draft, target))
            if draft.is_file():
                with writing(target), open(draft, "r+b") as file:
                    os.fsync(file.fileno())
        written = {target for _, target in moves}
        _move_all(moves)
        return {name: self._spellings[name] for name in self.targets if self.targets[name] in written}


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Turn the system's reason for a failed write into a user error."""
    try:
        yield
    except OSError as error:
        raise PixelUQError(
            f"“{target.name}” cannot be written in “{target.parent}”: {error.strerror or error}. "
            "Choose another place, or close the file and make room there."
        ) from None


def _identity(path: Path) -> str:
    with suppress(OSError, ValueError):
        status = path.stat()
        if status.st_ino:
            return f"{status.st_dev}:{status.st_ino}"
    return os.path.normcase(os.path.realpath(path))


def _require_replaceable(target: Path) -> None:
    require(not str(target).startswith("/vsi"), f"“{target.name}” must be a file on a disk.")
    if target.exists():
        require(target.is_file(), f"“{target}” is a folder or a device, not a file.")
        require(os.access(target, os.W_OK), f"“{target}” is read-only. Choose another name.")
        # Fails on Windows while a program holds the file: better now than after the work.
        os.rename(target, target)


def _make_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for left_by_crash in parent.glob(f"{_FOLDER_PREFIX}*{_FOLDER_SUFFIX}"):
        with suppress(OSError):
            if time.time() - left_by_crash.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left_by_crash)
    return Path(tempfile.mkdtemp(_FOLDER_SUFFIX, _FOLDER_PREFIX, parent))


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Each target becomes its draft, or goes if it has none. A failure restores them all."""
    undo: list[tuple[Path, Path]] = []
    try:
        for draft, target in moves:
            earlier = Path(f"{draft}.earlier")
            with writing(target):
                if target.exists():
                    try:
                        # A second link keeps the earlier file in place until the new one lands.
                        os.link(target, earlier)
                    except OSError:
                        os.replace(target, earlier)
                undo.append((earlier, target))
                if draft.exists():
                    os.replace(draft, target)
                else:
                    target.unlink(missing_ok=True)
    except BaseException:
        for earlier, target in reversed(undo):
            with suppress(OSError):
                if earlier.exists():
                    os.replace(earlier, target)
                else:
                    target.unlink()
        raise
