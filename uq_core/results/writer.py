"""Maps a scene and writes the rasters, each with its style, its model and its locator."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from ..arrays import Array
from ..errors import require
from ..mapping.outputs import Output, outputs_of
from ..mapping.report_data import ReportData, RunPreview
from ..mapping.runner import Mapped, part_of, run_windows
from ..mapping.shortcut import with_shortcut
from ..mapping.softening import with_softening
from ..mapping.summary import RunSummary
from ..mapping.totals import Checksum, MapTotals
from ..model.model import Model
from ..model.styles import QML_SIGNATURE, Style, to_qml
from ..model.subject import Legend
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.scene import Scene
from ..raster.usage import Usage, report_usage
from ..raster.windows import Window
from ..raster.writer import NAMES_SIDECAR, RasterWriter, category_names
from ..runtime.progress import Progress
from ..runtime.staging import MODEL_SIDECAR, Staging
from ..stats.predictor import features_by_source
from .codec import digest
from .finding import source_of
from .links import Link
from .locator import LOCATOR_FORMAT, Fingerprint, Locator
from .model_format import MODEL_FORMAT
from .outcome import Layer, Outcome
from .remembered import remember
from .seen_labels import remember_map
from .workspace import Job

#: Each window with its values.
Parts = Iterable[tuple[Window, Array]]

FILES = ("MODEL", "REPORT")

_MAP, _WITHOUT_ADDED = "category", "base_category"


def write_maps(
    job: Job,
    model: Model,
    scene: Scene,
    progress: Progress,
    report: Callable[[ReportData], str],
    exact: bool,
    novelty: bool = False,
    is_new: bool = False,
) -> Outcome:
    """Map a scene, and write every output that the job was asked for.

    Args:
        report: renders the REPORT, if one is wanted.
        novelty: whether to count the novel pixels.
        is_new: whether the scene was not fitted on, so that the log has yet to count its pixels.
    """
    is_uncovered = bool(model.predictor.sensors and not model.coverage)
    covering, probing, progress = progress.split(4 if is_uncovered else 0, 1, 20)
    if is_uncovered:
        model = replace(model, coverage=scene.coverage(covering))
    probing, softening = probing.split(3, 1)
    model = with_shortcut(model, source_of(scene, model.predictor), exact, probing)
    model = with_softening(model, scene, is_new, softening)
    targets, offered = job.staging.targets, outputs_of(model)
    for name in sorted(targets.keys() - offered.keys() - set(FILES)):
        progress.info(f"{name} is skipped: it does not apply to this model.")
    outputs = [offered[name] for name in targets if name in offered]
    preview = RunPreview(model, scene.grid) if "REPORT" in targets else None
    areas = PixelAreas(scene.grid)
    summary = RunSummary(model, areas.unit, novelty or preview is not None)
    needed = [*summary.measures, *(name for output in outputs for name in output.measures)]
    needed += preview.measures if preview else ()
    mapping, reporting, finishing = progress.split(30, 8 if preview else 0, 1)

    source, usage = source_of(scene, model.predictor), Usage()
    with ResultWriter(model, scene, outputs, job.staging) as writer:
        needed += writer.measures
        for mapped in run_windows(source, needed, mapping.begin("Mapping")):
            writer.add(mapped, area := areas.of_block(mapped.block))
            summary.add(mapped.measures, area)
            if is_new:
                usage.add(mapped.block)
            if preview:
                preview.add_mapped(mapped)
        names = ", ".join(f"“{one.name}”" for one in model.sources)
        require(summary.valid, f"No valid pixel is left of {names} in the area to analyse.")
        if is_new:
            report_usage(model.sources, usage, progress)
        if preview:
            reporting = reporting.begin("Reporting")
            data = ReportData(preview, summary, source, scene.fill_notes, reporting)
            job.staging.write_text(targets["REPORT"], report(data))
        layers = writer.finish(finishing)
    progress.info(*summary.lines(), *summary.caveats())
    if model.caveat:
        (progress.warn if model.is_applied else progress.info)(model.caveat)
    finishing.advance(1)
    paths = job.staging.commit()
    if model.label_sets and "CATEGORY" in layers:
        remember_map(model, targets["CATEGORY"])
    return Outcome({**paths, **summary.numbers()}, model, layers)


class ResultWriter(ExitStack):
    """Rasters that carry their model and can find their sources again."""

    def __init__(self, model: Model, scene: Scene, outputs: list[Output], staging: Staging) -> None:
        super().__init__()
        self._model, self._scene, self._staging = model, scene, staging
        # In a fusion, the map without the added sensors lacks the pixels that the first one lacks.
        self._fingerprints = {
            name: Fingerprint.blank(scene.bounds, len(model.sources))
            for name in {_MAP, *(map(_map_of, outputs) if model.coverage else ())}
        }
        self._writers: list[tuple[Output, RasterWriter]] = []
        self._checksums = {one.name: Checksum() for one in outputs if one.is_class_map}
        # One for each map that the outputs stand for: with the added sources, and without.
        self._totals = {_map_of(one): MapTotals(model.subject, one) for one in outputs}
        #: What `add` needs besides the outputs' own measures.
        self.measures = [name for one in self._totals.values() for name in one.measures]
        with ExitStack() as opened:
            for output in outputs:
                target = staging.targets[output.name]
                bands, style = output.bands(model), output.style(model)
                writer = RasterWriter(
                    staging.draft(target), target.name, scene.grid, bands, style.encoding
                )
                self._writers.append((output, opened.enter_context(closing(writer))))
            self.push(opened.pop_all())

    def add(self, mapped: Mapped, area: Array) -> None:
        """`area` is (n,) that of each valid pixel."""
        parts, areas = dict.fromkeys(self._fingerprints, mapped), dict.fromkeys(self._totals, area)
        if _WITHOUT_ADDED in parts:
            kept = mapped.block.has(self._model.predictor.base_sources)
            parts[_WITHOUT_ADDED], areas[_WITHOUT_ADDED] = part_of(mapped, kept), area[kept]
        scalings = self._model.predictor.scalings
        for name, part in parts.items():
            for source, features in enumerate(features_by_source(scalings, part.features)):
                self._fingerprints[name].record(source, part.block, features)
        for name, totals in self._totals.items():
            totals.count(parts.get(name, mapped).measures, areas[name])
        for output, writer in self._writers:
            block, _, measures, _ = parts.get(_map_of(output), mapped)
            values, nodata = output.values(self._model, measures)
            writer.write(block.window, block.image(values, nodata))
            if output.name in self._checksums:
                self._checksums[output.name].add(block, values[0])

    def finish(self, progress: Progress, run: str = "", filed_as: str = "") -> dict[str, Layer]:
        """Stores the model. With `run` the rasters join that run, as the output `filed_as`."""
        model, staging = self._model, self._staging
        text = MODEL_FORMAT.dumps(model)
        if "MODEL" in staging.targets:
            staging.write_text(staging.targets["MODEL"], text)
        embed = not (model.reveals_labels or model.predictor.ensemble.holds_training_data)
        if not embed:
            progress.warn(
                "This model holds its training data, or enough to find where the labels lie. So "
                f"each raster has it in a “{MODEL_SIDECAR}” file beside it, and not inside. Keep "
                "the two together, and share that file only if you may share the labels."
            )
        model_digest = digest(text)
        run = run or digest(model_digest.encode() + self._fingerprints[_MAP].sums.tobytes())[:16]
        remember(run, self._scene.readers)
        dates = " → ".join(one.name for one in model.sources[: 2 if model.compares_dates else 1])
        layers = {}
        for done, (output, writer) in enumerate(self._writers):
            progress.advance(done / len(self._writers))
            target = staging.targets[output.name]
            links = tuple(
                tuple(Link.to(part, target.parent) for part in reader.parts)
                for reader in self._scene.readers
            )
            locator = Locator(
                run,
                filed_as or output.name,
                links,
                self._fingerprints.get(_map_of(output), self._fingerprints[_MAP]),
                model_digest,
                str(self._checksums.get(output.name, "")),
                self._totals[_map_of(output)].census,
            )
            metadata = {"LOCATOR": LOCATOR_FORMAT.dumps(locator)}
            writer.finish(metadata | {"MODEL": text} if embed else metadata)
            if not embed:
                staging.write_text(target, text, MODEL_SIDECAR)
            qml = _stage_style(staging, target, output.style(model), progress)
            layers[output.name] = Layer(f"{output.titled(model)} · {dates}", qml)
        return layers


def _map_of(output: Output) -> str:
    return output.measure_of(_MAP)


def write_plain(job: Job, grid: Grid, style: Style, bands: Sequence[str], parts: Parts) -> str:
    """OUTPUT as a raster with no model, such as a map with only its names. Gives its style."""
    staging, target = job.staging, job.staging.targets["OUTPUT"]
    writer = RasterWriter(staging.draft(target), target.name, grid, bands, style.encoding)
    with closing(writer):
        for window, values in parts:
            writer.write(window, values)
        writer.finish()
    if isinstance(style, Legend):
        staging.write_text(target, category_names(style.codes, style.names), NAMES_SIDECAR)
    return _stage_style(staging, target, style, job.progress)


def _stage_style(staging: Staging, raster: Path, style: Style, progress: Progress) -> str:
    """Put the style beside the raster, where QGIS looks for it on opening the file."""
    qml, target = to_qml(style), raster.with_suffix(".qml")
    is_foreign = target.is_file() and QML_SIGNATURE.encode() not in target.read_bytes()
    # With no earlier result here it styles something else, such as scene.jp2 beside scene.tif.
    if is_foreign and not raster.exists():
        progress.warn(f"“{target.name}” is another layer's style, and is left as it is.")
    else:
        staging.write_text(target, qml)
    return qml
