"""Output files appear together and whole, or not at all."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Union

from ..errors import PixelUQError, require

Destinations = Mapping[str, Union[str, "os.PathLike[str]", None]]

_FOLDER = ".pixeluq-{}.partial"
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600
# A virus scanner or a sync client lets go soon. Before the work, there is less to lose.
_LOCK_SECONDS_BEFORE, _LOCK_SECONDS_AFTER = 3.0, 15.0
_SECONDS_BETWEEN_TRIES = 0.05
#: Ends the name of a model that must not travel inside its raster.
MODEL_SIDECAR = ".model.json"
_GEOTIFF = (".tif", ".tiff")
# An earlier file's statistics, overviews or journal would pass for the new one's.
_SIDECARS = {
    **dict.fromkeys(_GEOTIFF, (".aux.xml", ".ovr", ".msk", MODEL_SIDECAR)),
    **dict.fromkeys((".gpkg", ".sqlite"), ("-wal", "-shm")),
}
_TABLES = (".gpkg", ".sqlite", ".shp", ".dbf", ".geojson", ".fgb", ".kml", ".csv", ".xlsx", ".ods")
_NOT_ON_DISK = re.compile(r"[/\\]vsi\w+[/\\]|\w\w+://")
# An earlier shapefile's go, even if the new one has none.
_SHAPEFILE_EXTRAS = (".prj", ".qix", ".sbn", ".sbx")


class FileHolder:
    """A host that may itself have a job's outputs open, as QGIS has its layers."""

    #: The host's own outputs. If it has any, a job's files wait there, to land with them.
    staging: Staging | None = None

    def letting_go(self, files: Sequence[Path]) -> AbstractContextManager[None]:
        """Closes these files, and opens them again afterwards."""
        return nullcontext()


class Staging(ExitStack):
    """Files are written in a hidden folder beside their targets, and moved in by `commit`.

    Args:
        destinations: output name -> path. An empty path skips the output.
        rasters: the names of the outputs that are GeoTIFFs.
        others: the names of the other outputs that the job offers.
        holder: is asked to let go of a target that cannot be replaced. If it has a staging of its
            own, that one moves the files in.
        behind: gives all the files that are read along with those that are protected.
    """

    def __init__(
        self,
        destinations: Destinations,
        rasters: Iterable[str],
        others: Iterable[str] = (),
        holder: FileHolder | None = None,
        behind: Callable[[Iterable[str]], Iterable[str]] = list,
    ) -> None:
        super().__init__()
        given = {name: os.fspath(path) for name, path in destinations.items() if path}
        _require_fitting(given, list(rasters), list(others))
        # QGIS knows an output by its own spelling of the path, which on Windows is not Python's.
        self._spellings = {
            name: one if os.path.isabs(one) else os.path.abspath(one) for name, one in given.items()
        }
        self.targets = {name: Path(os.path.abspath(path)) for name, path in given.items()}
        self._holder, self._behind = holder or FileHolder(), behind
        self._protected, self._read = list[str](), set[str]()
        self._outer = outer = self._holder.staging
        self._folders: dict[Path, Path] = outer._folders if outer else {}
        self._drafts: dict[Path, Path] = outer._drafts if outer else {}

    def __enter__(self) -> Staging:
        try:
            for target in self.targets.values():
                self.draft(target)
        except BaseException:
            self.close()
            raise
        return self

    def protect(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        """Refuse to replace any of these files, which the job reads."""
        paths = [os.fspath(path) for path in paths if path]
        self._protected += paths
        if self._outer:
            self._outer.protect(paths)
        for name, target in self.targets.items():
            self._require_unread(name, target)

    def _require_unread(self, name: str, target: Path) -> None:
        # Inputs are followed only now, as most runs replace nothing.
        if os.path.exists(target):
            self._read.update(_identity(Path(path)) for path in self._behind(self._protected))
            self._protected = []
            require(
                _identity(target) not in self._read,
                f"{name} would overwrite “{target.name}”, which is an input. Choose another name.",
            )

    def draft(self, target: Path) -> Path:
        """Where to write what will become the target."""
        if target not in self._drafts:
            self._require_unread("An output", target)
            with writing(target), self._waiting(_LOCK_SECONDS_BEFORE) as patiently:
                require_writable_file(target)
                if target.exists():
                    # Fails on Windows while a program holds it: better now than after the work.
                    patiently(target, os.rename, target)
                if target.parent not in self._folders:
                    folder = self._folders[target.parent] = _make_folder(target.parent)
                    (self._outer or self).callback(shutil.rmtree, folder, ignore_errors=True)
            self._drafts[target] = self._folders[target.parent] / f"{len(self._drafts)}.partial"
        return self._drafts[target]

    @contextmanager
    def _waiting(self, seconds: float) -> Iterator[Callable[..., None]]:
        """Gives a function that tries `step(target, *more)` for as long as it meets a lock.

        On Windows a file cannot be replaced while any program has it open. The holder lets go at
        the first lock, if there is one, until the block ends.
        """
        unasked = [self._holder]

        def patiently(target: Path, step: Callable[..., object], *more: Path) -> None:
            deadline = time.monotonic() + seconds
            with writing(target):
                while time.monotonic() < deadline:
                    with suppress(PermissionError):
                        step(target, *more)
                        return
                    if unasked:
                        files = [*self.targets.values(), *self._drafts]
                        released.enter_context(unasked.pop().letting_go(files))
                    time.sleep(_SECONDS_BETWEEN_TRIES)
                step(target, *more)

        with ExitStack() as released:
            yield patiently

    @contextmanager
    def named_draft(self, target: Path) -> Iterator[Path]:
        """A draft under the target's own name, for a writer that goes by it and adds files."""
        folder = self.draft(target).with_suffix(".files")
        with writing(target):
            folder.mkdir()
        yield folder / target.name
        if target.suffix.lower() == ".shp":
            for extra in _SHAPEFILE_EXTRAS:
                self.draft(target.with_suffix(extra))
        with writing(target), self._waiting(_LOCK_SECONDS_AFTER) as patiently:
            for file in list(folder.iterdir()):
                patiently(file, os.replace, self.draft(target.with_name(file.name)))

    def write_text(self, target: Path, text: str, sidecar: str = "") -> None:
        self.write_bytes(target, text.encode(errors="replace"), sidecar)

    def write_bytes(self, target: Path, content: bytes, sidecar: str = "") -> None:
        with writing(target):
            Path(f"{self.draft(target)}{sidecar}").write_bytes(content)

    def commit(self, finish: Callable[[], None] = lambda: None) -> dict[str, str]:
        """Move in every draft that was written, and name the outputs that now exist.

        `finish` runs once the files are in place. If it fails, they are taken back.
        """
        written = [name for name, target in self.targets.items() if self.draft(target).exists()]
        if not self._outer:
            self._move_in(finish)
        return {name: self._spellings[name] for name in written}

    def _move_in(self, finish: Callable[[], None]) -> None:
        """Each target becomes its draft, or goes if it has none. A failure restores them all."""
        moves = {
            Path(f"{target}{end}"): Path(f"{draft}{end}")
            for target, draft in self._drafts.items()
            if draft.exists() or target.suffix in _SHAPEFILE_EXTRAS
            for end in (*_SIDECARS.get(target.suffix.lower(), ()), "")
        }
        kept: dict[Path, Path] = {}
        with self._waiting(_LOCK_SECONDS_AFTER) as patiently:
            try:
                for target, draft in moves.items():
                    patiently(target, _flush, draft)
                for target, draft in moves.items():
                    patiently(target, _keep, earlier := Path(f"{draft}.earlier"))
                    kept[target] = earlier
                    patiently(target, _become, draft)
                finish()
            except BaseException:
                for target, earlier in reversed(kept.items()):
                    if _identity(earlier) != _identity(target):
                        with suppress(PixelUQError):
                            patiently(target, _become, earlier)
                raise


def _require_fitting(given: dict[str, str], rasters: list[str], others: list[str]) -> None:
    offered, seen = dict.fromkeys(rasters + others), dict[str, str]()
    for name, path in given.items():
        file, suffix = Path(path).name, Path(path).suffix
        require(name in offered, f"There is no output {name}. Choose from {', '.join(offered)}.")
        is_geotiff = suffix.lower() in _GEOTIFF
        if name in rasters:
            require(is_geotiff, f"{name} must be a GeoTIFF: end “{file}” with .tif.")
        elif is_geotiff or (name in ("REPORT", "MODEL") and suffix.lower() in _TABLES):
            kind = "raster" if is_geotiff else "table"
            raise PixelUQError(f"{name} is not a {kind}: do not end “{file}” with {suffix}.")
        require(not _NOT_ON_DISK.match(path), f"{name} must be a file on a disk.")
        other = seen.setdefault(_identity(Path(path)), name)
        require(other == name, f"{other} and {name} both name “{file}”. Rename one.")


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Turn the system's reason for a failed write into a user error."""
    try:
        yield
    except OSError as error:
        way_out = (
            "Close it in any program that has it open, or choose a folder that you may write in."
            if isinstance(error, PermissionError)
            else "Check that the disk has room, or choose another place."
        )
        raise PixelUQError(
            f"“{target.name}” cannot be written in “{target.parent}”: {error.strerror or error}. "
            + way_out
        ) from None


def require_writable_file(target: Path) -> None:
    if target.exists():
        require(target.is_file(), f"“{target}” is a folder or a device, not a file.")
        require(os.access(target, os.W_OK), f"“{target}” is read-only. Choose another name.")


def _identity(path: Path) -> str:
    with suppress(OSError, ValueError):
        status = path.stat()
        if status.st_ino:
            return f"{status.st_dev}:{status.st_ino}"
    return os.path.normcase(os.path.realpath(path))


def _make_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for left_by_crash in parent.glob(_FOLDER.format("*")):
        with suppress(OSError):
            if time.time() - left_by_crash.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left_by_crash)
    # Not by mkdtemp: on Windows its folders, and files moved out of them, are their owner's alone,
    # and it tries for ever where it may not write.
    folder = parent / _FOLDER.format(secrets.token_hex(4))
    os.mkdir(folder)
    return folder


def _flush(_target: Path, draft: Path) -> None:
    if draft.is_file():
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())


def _keep(target: Path, earlier: Path) -> None:
    if target.exists():
        try:
            # A second link keeps the earlier file in place until the new one lands.
            os.link(target, earlier)
        except OSError:
            os.replace(target, earlier)


def _become(target: Path, draft: Path) -> None:
    if draft.exists():
        os.replace(draft, target)
    else:
        target.unlink(missing_ok=True)
