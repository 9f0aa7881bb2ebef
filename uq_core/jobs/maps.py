"""Writes a model's rasters for a scene, each with its style, its model and its locator."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

from ..codec import digest
from ..model import MODEL_FORMAT, Model
from ..progress import Progress
from ..raster.fingerprint import Fingerprint
from ..raster.links import Link
from ..raster.locator import LOCATOR_FORMAT, Locator
from ..raster.scene import Scene
from ..raster.writer import RasterWriter
from ..staging import Staging
from ..stats.predictor import by_source
from ..styles import QML_SIGNATURE, Style, to_qml
from ..workers import Workers
from .outputs import Layer, Outcome, Output, outputs_of
from .runner import Mapped, measuring, run_windows
from .tally import Tally

FILES = ("MODEL",)


def write_maps(
    model: Model,
    scene: Scene,
    staging: Staging,
    workers: Workers,
    progress: Progress,
    novelty: bool = False,
) -> Outcome:
    """Write and commit every output that the staging names."""
    offered = outputs_of(model)
    for name in staging.targets.keys() - offered.keys() - set(FILES):
        progress.warn(f"{name} is skipped: it does not apply to this model.")
    outputs = [offered[name] for name in staging.targets if name in offered]
    tally = Tally(model, novelty)
    needed = [*tally.measures, *(name for output in outputs for name in output.measures)]
    mapping, finishing = progress.split(30, 1)
    task = measuring(model.predictor, needed)

    with ResultWriter(model, scene, outputs, staging) as writer:
        for mapped in run_windows(scene, model.predictor, task, workers, mapping.begin("Mapping")):
            writer.add(mapped)
            tally.add(mapped.measures)
        layers = writer.finish(finishing)
    for line in tally.findings():
        progress.info(line)
    finishing.advance(1)
    return Outcome({**staging.commit(), **tally.numbers()}, model, layers)


class ResultWriter(ExitStack):
    """Rasters that carry their model and can find their sources again."""

    def __init__(self, model: Model, scene: Scene, outputs: list[Output], staging: Staging) -> None:
        super().__init__()
        self._model, self._scene, self._staging = model, scene, staging
        self._fingerprint = Fingerprint.blank(scene.bounds, len(model.sources))
        self._writers: list[tuple[Output, RasterWriter]] = []
        with ExitStack() as opened:
            for output in outputs:
                target = staging.targets[output.name]
                bands, style = output.bands(model), output.style(model)
                writer = RasterWriter(staging.draft(target), target.name, scene.grid, bands, style)
                self._writers.append((output, opened.enter_context(writer)))
            self.push(opened.pop_all())

    def add(self, mapped: Mapped) -> None:
        block, features, measures = mapped
        counts = [scaling.features for scaling in self._model.predictor.scalings]
        for source, part in enumerate(by_source(counts, features)):
            self._fingerprint.record(source, block, part)
        for output, writer in self._writers:
            writer.write(block.window, block.image(*output.values(self._model, measures)))

    def finish(self, progress: Progress) -> dict[str, Layer]:
        model, staging = self._model, self._staging
        text = MODEL_FORMAT.dumps(model)
        if "MODEL" in staging.targets:
            staging.write_text(staging.targets["MODEL"], text)
        model_digest = digest(text)
        run = digest(model_digest.encode() + self._fingerprint.sums.tobytes())[:16]
        layers = {}
        for done, (output, writer) in enumerate(self._writers):
            progress.advance(done / len(self._writers))
            target = staging.targets[output.name]
            links = tuple(
                tuple(Link.to(part, target.parent) for part in reader.parts)
                for reader in self._scene.readers
            )
            locator = Locator(run, output.name, links, self._fingerprint, model_digest)
            writer.finish({"LOCATOR": LOCATOR_FORMAT.dumps(locator), "MODEL": text})
            qml = stage_style(staging, target, output.style(model), progress)
            layers[output.name] = Layer(f"{output.titled(model)} · {model.sources[0].name}", qml)
        return layers


def stage_style(staging: Staging, raster: Path, style: Style, progress: Progress) -> str:
    """Put the style beside the raster, where QGIS looks for it on opening the file."""
    qml, target = to_qml(style), raster.with_suffix(".qml")
    is_foreign = target.is_file() and QML_SIGNATURE.encode() not in target.read_bytes()
    # With no earlier result here it styles something else, such as scene.jp2 beside scene.tif.
    if is_foreign and not raster.exists():
        progress.warn(f"“{target.name}” is another layer's style, and is left as it is.")
    else:
        staging.write_text(target, qml)
    return qml
