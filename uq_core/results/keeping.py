"""Copies a run's files into a folder, so that they still find their sources from there."""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from osgeo import gdal

from ..raster.errors import attempt
from ..raster.opening import split_path
from ..raster.sources import Part
from ..raster.spec import Raster
from ..raster.writer import store_metadata
from ..runtime.staging import MODEL_SIDECAR, Staging, writing
from .finding import SourceLost, Whereabouts, open_sources
from .links import Link
from .locator import LOCATOR_FORMAT
from .result import NotAResult, Result

_SIDECARS = (MODEL_SIDECAR, ".aux.xml", ".ovr")
_COPY_OPTIONS = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "BIGTIFF=IF_SAFER"]
_LONGEST_STEM = 60
_NO_ROOM = "The copy cannot be written. Check that the disk has room."


def keep_run(
    files: Mapping[str, str],
    folder: Path,
    whereabouts: Whereabouts = Whereabouts(),
    is_temporary: Callable[[str], bool] = lambda _path: False,
) -> dict[str, str]:
    """Copy results and any other files, all or none, and replace nothing. Gives the new paths.

    Args:
        files: what to call each file, without a suffix, by its path.
        is_temporary: tells the sources that will not last, which are copied too.
    """
    results = {}
    for path in (one for one in files if one.lower().endswith((".tif", ".tiff"))):
        with suppress(NotAResult):
            results[path] = Result(Raster(path))
    targets: dict[str, Path] = {}
    for path, name in files.items():
        targets[path] = free_path(folder, name, Path(path).suffix, targets.values())
    with Staging({}, ()) as staging:

        def link_to(part: Part) -> Link:
            raster, link = part.file.raster, Link.to(part, folder)
            if not ((file := split_path(raster.path)[1]) and is_temporary(file)):
                return link
            if raster.path not in targets:
                targets[raster.path] = free_path(folder, raster.label, ".tif", targets.values())
                _translate(part.file.dataset, targets[raster.path], staging)
            name = targets[raster.path].name
            return replace(link, name=name, path=name, before="", after="", options=())

        for path in files:
            _copy(Path(path), targets[path], staging)
            if result := results.get(path):
                links = result.locator.sources
                # Without its sources, a map is still worth keeping.
                with suppress(SourceLost), open_sources(result, whereabouts) as scene:
                    links = tuple(tuple(map(link_to, reader.parts)) for reader in scene.readers)
                locator = LOCATOR_FORMAT.dumps(replace(result.locator, sources=links))
                store_metadata(staging.draft(targets[path]), {"LOCATOR": locator}, _NO_ROOM)
        staging.commit()
    return {path: str(target) for path, target in targets.items()}


def free_path(folder: Path, name: str, suffix: str, taken: Iterable[Path] = ()) -> Path:
    """A file name that any system takes, and that neither a file nor its style has yet."""
    stem = re.sub(r"\W+", "_", name).strip("_").lower()[:_LONGEST_STEM] or "pixeluq"
    stems = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    used = {path.stem for path in taken}
    return next(
        folder / f"{one}{suffix}"
        for one in stems
        if one not in used
        and not any(os.path.lexists(folder / f"{one}{end}") for end in (suffix, ".qml"))
    )


def _translate(dataset: gdal.Dataset, target: Path, staging: Staging) -> None:
    """Copies a source as a GeoTIFF, since it may be a VRT of other temporary files."""
    copy, draft = gdal.GetDriverByName("GTiff").CreateCopy, str(staging.draft(target))
    attempt(_NO_ROOM, lambda: copy(draft, dataset, options=_COPY_OPTIONS), opening=True)


def _copy(file: Path, target: Path, staging: Staging) -> None:
    draft = staging.draft(target)
    with writing(target):
        shutil.copyfile(file, draft)
        for end in _SIDECARS:
            if os.path.isfile(f"{file}{end}"):
                shutil.copyfile(f"{file}{end}", f"{draft}{end}")
        if file.with_suffix(".qml").is_file():
            shutil.copyfile(file.with_suffix(".qml"), staging.draft(target.with_suffix(".qml")))
