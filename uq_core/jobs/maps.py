"""Writes a model's rasters for a scene, each with its style, its model and its locator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from ..codec import digest
from ..errors import require
from ..model import MODEL_FORMAT, Model
from ..progress import Progress
from ..raster.fingerprint import Fingerprint
from ..raster.links import Link
from ..raster.locator import LOCATOR_FORMAT, Locator
from ..raster.scene import Scene
from ..raster.writer import RasterWriter
from ..staging import MODEL_SIDECAR, Staging
from ..stats.predictor import features_by_source
from ..styles import QML_SIGNATURE, Style, to_qml
from .job import Job
from .outputs import Layer, Outcome, Output, outputs_of
from .report.survey import Survey
from .runner import Mapped, measuring, run_windows
from .tally import Tally

FILES = ("MODEL", "REPORT")


def write_maps(
    job: Job,
    model: Model,
    scene: Scene,
    progress: Progress,
    novelty: bool = False,
    validation: Callable[[Survey], Sequence[str]] = lambda _survey: (),
) -> Outcome:
    """Write and commit every output that the job was asked for.

    Args:
        novelty: whether to count the novel pixels.
        validation: gives further sections for the report.
    """
    targets, offered = job.staging.targets, outputs_of(model)
    for name in sorted(targets.keys() - offered.keys() - set(FILES)):
        progress.info(f"{name} is skipped: it does not apply to this model.")
    outputs = [offered[name] for name in targets if name in offered]
    survey = Survey(model, scene.bounds, scene.grid.is_south_up) if "REPORT" in targets else None
    tally = Tally(model, novelty or survey is not None)
    needed = [*tally.measures, *(name for output in outputs for name in output.measures)]
    task = measuring(model.predictor, [*needed, *(survey.measures if survey else ())])
    mapping, reporting, finishing = progress.split(30, 8 if survey else 0, 1)

    with ResultWriter(model, scene, outputs, job.staging) as writer:
        windows = run_windows(scene, model.predictor, task, job.workers, mapping.begin("Mapping"))
        for mapped in windows:
            writer.add(mapped)
            tally.add(mapped.measures)
            if survey:
                survey.add(mapped)
        require_pixels(tally.valid, model)
        if survey:
            from .report.compose import compose  # matplotlib is slow to import

            page = compose(
                survey, tally, scene, validation, job.workers, reporting.begin("Reporting")
            )
            job.staging.write_text(targets["REPORT"], page)
        layers = writer.finish(finishing)
    for line in (*tally.findings(), *tally.caveats()):
        progress.info(line)
    finishing.advance(1)
    return Outcome({**job.staging.commit(), **tally.numbers()}, model, layers)


def require_pixels(valid: int, model: Model) -> None:
    names = ", ".join(f"“{source.name}”" for source in model.sources)
    require(valid, f"No valid pixel is left of {names} in the area to analyse.")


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
        for source, part in enumerate(features_by_source(self._model.predictor.scalings, features)):
            self._fingerprint.record(source, block, part)
        for output, writer in self._writers:
            writer.write(block.window, block.image(*output.values(self._model, measures)))

    def finish(self, progress: Progress, run: str = "") -> dict[str, Layer]:
        """`run` makes the rasters part of an earlier run."""
        model, staging = self._model, self._staging
        text = MODEL_FORMAT.dumps(model)
        if "MODEL" in staging.targets:
            staging.write_text(staging.targets["MODEL"], text)
        embed = not model.predictor.ensemble.holds_training_data
        if not embed:
            progress.warn(
                "This model holds its training data, so it is kept out of the rasters: each has "
                f"it in a “{MODEL_SIDECAR}” file beside it. Share that only if you may share the "
                "data."
            )
        model_digest = digest(text)
        run = run or digest(model_digest.encode() + self._fingerprint.sums.tobytes())[:16]
        layers = {}
        for done, (output, writer) in enumerate(self._writers):
            progress.advance(done / len(self._writers))
            target = staging.targets[output.name]
            links = tuple(
                tuple(Link.to(part, target.parent) for part in reader.parts)
                for reader in self._scene.readers
            )
            locator = Locator(run, output.name, links, self._fingerprint, model_digest)
            metadata = {"LOCATOR": LOCATOR_FORMAT.dumps(locator)}
            writer.finish(metadata | {"MODEL": text} if embed else metadata)
            if not embed:
                staging.write_text(target, text, MODEL_SIDECAR)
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
