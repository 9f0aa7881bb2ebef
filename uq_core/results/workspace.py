"""What every job on files begins with: staged outputs, workers, and inputs that close again."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from ..errors import require_package, require_type
from ..labels.layers import Labels, open_labels
from ..raster.files import RasterFile
from ..raster.inputs import Inputs
from ..raster.opening import files_behind
from ..raster.scene import Arrange, Scene, open_scene
from ..raster.spec import Raster, RasterLike, Shapes, as_raster
from ..runtime.progress import Progress
from ..runtime.staging import Destinations, FileHolder, Staging
from ..runtime.workers import Runtime
from .finding import ResultSource, Whereabouts, open_sources
from .result import Result


@dataclass(frozen=True)
class Job:
    """Opening an input through the job keeps every output from replacing it."""

    staging: Staging
    progress: Progress
    _closing: ExitStack

    def open_scene(self, inputs: Inputs, arrange: Arrange | None = None) -> Scene:
        scene = self._closing.enter_context(open_scene(inputs, self.progress, arrange))
        self.staging.protect([*scene.file_paths, inputs.mask.path if inputs.mask else ""])
        return scene

    def open_file(self, raster: Raster) -> RasterFile:
        file = self._closing.enter_context(closing(RasterFile(raster)))
        self.staging.protect(file.paths())
        return file

    def open_result(self, raster: Result | RasterLike, whereabouts: Whereabouts) -> ResultSource:
        result = raster if isinstance(raster, Result) else Result(as_raster(raster))
        scene = self._closing.enter_context(open_sources(result, whereabouts))
        self.staging.protect(scene.file_paths)
        return ResultSource(scene)

    def open_labels(
        self, scene: Scene, *layers: Shapes | RasterLike, continuous: bool = False
    ) -> Labels:
        sources = [one if isinstance(one, Shapes) else as_raster(one) for one in layers]
        labels = open_labels(sources, scene, continuous, self.progress)
        self.staging.protect([*(one.path for one in sources), *scene.file_paths])
        return labels


@contextmanager
def running(
    runtime: Runtime, outputs: Destinations, rasters: Iterable[str] = (), others: Iterable[str] = ()
) -> Iterator[Job]:
    """Outputs that cannot be written are refused here, before any computing."""
    require_type("runtime", runtime, Runtime, "Runtime(…)")
    require_type("outputs", outputs, Mapping, "a dict from each output's name to its path")
    for name, path in outputs.items():
        require_type(f"outputs[{name!r}]", path, (str, os.PathLike, type(None)), "a path or None")
    require_package("scipy", "PixelUQ")
    if outputs.get("REPORT"):
        require_package("matplotlib", "REPORT")
    with ExitStack() as opened:
        holder = runtime.feedback if isinstance(runtime.feedback, FileHolder) else None
        staging = opened.enter_context(Staging(outputs, rasters, others, holder, files_behind))
        yield Job(staging, opened.enter_context(runtime.start()), opened)
