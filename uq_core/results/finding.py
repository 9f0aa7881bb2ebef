"""Finds the files that a result was made from."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import PixelUQError
from ..raster.given import Raster, RasterLike, as_raster
from ..raster.scene import Scene
from ..raster.sources import Part, SourceReader
from ..raster.windows import Window
from .links import Link, split_path
from .result import Result
from .sources import ResultScene, SourceLost

_MOST_COMBINATIONS = 64
_PROBED_CELLS = 3


@dataclass(frozen=True)
class Whereabouts:
    """Where to look for a result's sources, besides the relative paths that it holds.

    Attributes:
        located: rasters that the user says are its sources, under any name.
        layers: other rasters at hand, which are tried if their id or file name fits.
    """

    located: Sequence[RasterLike] = ()
    layers: Sequence[Raster] = ()


def open_sources(
    result: Result, whereabouts: Whereabouts, near: Window | None = None
) -> ResultScene:
    """Files are recognised by their values in a few cells, or in those around `near`."""
    scene, fingerprint = ResultScene(result), result.locator.fingerprint
    cells = (
        [fingerprint.cells_around(near)] if near else fingerprint.occupied_cells(0, _PROBED_CELLS)
    )
    try:
        for index in range(len(result.locator.sources)):
            scene.readers.append(_find_source(scene, index, whereabouts, cells))
    except BaseException:
        scene.close()
        raise
    return scene


def _find_source(
    scene: ResultScene, index: int, whereabouts: Whereabouts, cells: list[Window]
) -> SourceReader:
    """The first combination of files that still holds the values that the run saw."""
    result = scene.result
    links = result.locator.sources[index]
    folder = Path(os.path.abspath(result.raster.path)).parent
    located = [as_raster(raster) for raster in whereabouts.located]
    named = [
        list(_parts(scene, link, _namesakes(link, folder, located, whereabouts.layers)))
        for link in links
    ]
    # Band files under new names are most likely given in their old order.
    strangers = [
        list(_parts(scene, link, map(link.read_as_before, located[start:] + located[:start])))
        for start, link in enumerate(links)
    ]
    choices = [own + others for own, others in zip(named, strangers)]
    combinations = itertools.chain(zip(*strangers), zip(*named), itertools.product(*choices))
    for parts in itertools.islice(combinations, _MOST_COMBINATIONS + len(located)):
        try:
            reader = SourceReader(parts, scene.model.sources[index], scene.grid)
            if scene.reads_as_before(index, reader, cells):
                return reader
        except PixelUQError:
            continue
    for link, own in zip(links, named):
        if not own:
            tried = ", and no file given holds the same values" if located else ""
            raise SourceLost(
                f"“{link.name}”, a source of “{result.label}”, cannot be found{tried}. "
                "Add it to the project, or say where it is.",
                link.name,
            )
    raise scene.changed(index)


def _namesakes(
    link: Link, folder: Path, located: Sequence[Raster], layers: Sequence[Raster]
) -> Iterator[Raster]:
    yield from link.candidates(folder, [*located, *layers])
    # Whoever locates one band file has located its siblings.
    for raster in located:
        _, file, _ = split_path(raster.path)
        if file:
            yield from link.candidates(Path(file).parent, ())


def _parts(scene: Scene, link: Link, rasters: Iterator[Raster]) -> Iterator[Part]:
    """Those rasters that open and have the link's bands, each file once."""
    seen = set()
    for raster in rasters:
        if raster.path in seen:
            continue
        seen.add(raster.path)
        try:
            file = scene.open(raster)
            file.require_measurements(link.bands)
        except PixelUQError:
            continue
        yield Part(file, link.bands, tuple(band for band in link.alpha if band <= file.count))
