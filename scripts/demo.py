"""make demo: the main job through QGIS, on a synthetic scene or on $INPUT and $ADDED.

The synthetic scene's truth is known, so there it goes on to a named and assessed map, and to the
hectares that changed by a later date.
"""

from __future__ import annotations

import csv
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from harness import ROOT, start_headless
from harness.synthetic import (
    CLASSES,
    TRANSFORM,
    make_later_photo,
    make_place,
    pixel_under,
    write_later_photo,
    write_place,
)

from .demo_picture import save_picture

_LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL", "BASE_CATEGORY")
#: Of reviewpoints' STRATEGY.
_STRATIFIED, _FOR_ACCURACY = 1, 2
_POINTS = 300
#: Of the synthetic scene: enough for violins, and quicker than the default.
_REPLICATES = 60
_TITLE = "Land cover of a synthetic street"


def run_demo(
    folder: Path, image: str = "", added: str = "", categories: str = ""
) -> dict[str, Any]:
    """Classify into the current project, and give its layers by parameter name."""
    from qgis.core import QgsProject, QgsRasterLayer

    folder.mkdir(exist_ok=True)
    # The synthetic scene's report is that of its named map.
    options = {"REPORT": str(folder / "report.html")} if image else {"REPLICATES": _REPLICATES}
    if not image:
        image, added = map(str, write_place(folder))
        categories = categories or str(len(CLASSES))
    sources = {
        name: os.path.abspath(path) for name, path in (("INPUT", image), ("ADDED", added)) if path
    }
    layers = {name: QgsRasterLayer(path, Path(path).stem) for name, path in sources.items()}
    project = QgsProject.instance()
    project.addMapLayers([layer for layer in layers.values() if layer.isValid()])
    outputs = {name: str(folder / f"{name.lower()}.tif") for name in _LAYERS[: 5 if added else 4]}
    results = _run("classify", **sources, **outputs, **options, CATEGORIES=categories or 5)
    for name in reversed(outputs):
        layer = layers[name] = QgsRasterLayer(results[name])
        layer.setName(layer.dataProvider().generateBandName(1).split(": ", 1)[-1])
        _add(layer, is_shown=name == "CATEGORY")
    project.setCrs(layers["INPUT"].crs())
    return layers


def name_and_assess(folder: Path, categories: Any) -> Any:
    """Name the synthetic scene's categories from one sample, and test the map on another."""
    from qgis.core import QgsProject, QgsRasterLayer

    truth = np.array(CLASSES)[make_place().classes]
    reference = _labelled_points(folder / "reference.gpkg", categories, truth, _STRATIFIED, seed=1)
    named = _run(
        "nameclasses",
        RESULT=categories,
        REFERENCE=reference,
        FIELD="reference",
        CATEGORY=str(folder / "classes.tif"),
        REPORT=str(folder / "report.html"),
        TITLE=_TITLE,
    )
    classes = QgsRasterLayer(named["CATEGORY"], "Classes")
    sample = _labelled_points(folder / "sample.gpkg", classes, truth, _FOR_ACCURACY, seed=2)
    assessed = _run(
        "assess",
        MAP=classes,
        SAMPLE=sample,
        FIELD="reference",
        TABLE=str(folder / "areas.csv"),
        REPORT=str(folder / "assessment.html"),
        TITLE=f"{_TITLE}: accuracy and areas",
    )
    classes.setName(f"Classes, assessed as {assessed['OVERALL_ACCURACY']:.0%} right")
    QgsProject.instance().layerTreeRoot().findLayer(categories).setItemVisibilityChecked(False)
    for layer in (classes, reference, sample):
        _add(layer, is_shown=layer is classes)
    return classes


def map_change(folder: Path, before: Any) -> dict[str, Any]:
    """From the synthetic scene's two dates to hectares of change. Gives the layers to picture."""
    from qgis.core import QgsRasterLayer

    after = QgsRasterLayer(str(write_later_photo(folder)), "synthetic_later")
    found = _run(
        "change",
        INPUT=before,
        AFTER=after,
        CATEGORY=str(folder / "change.tif"),
        MAGNITUDE=str(folder / "magnitude.tif"),
        REPORT=str(folder / "change.html"),
    )
    change = QgsRasterLayer(found["CATEGORY"], "Change")
    magnitude = QgsRasterLayer(found["MAGNITUDE"], "Magnitude of change")
    changed = make_later_photo()[1]
    truth = np.where(changed, "Change", "No change")
    sample = _labelled_points(folder / "change_sample.gpkg", change, truth, _FOR_ACCURACY, seed=3)
    table = folder / "change_areas.csv"
    _run("assess", MAP=change, SAMPLE=sample, FIELD="reference", TABLE=str(table))
    row = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))[-1]
    estimate, low, high = (float(row[f"{name}_ha"]) for name in ("estimated", "low", "high"))
    true = changed.sum() * TRANSFORM[1] ** 2 / 10_000
    print(f"  Changed: {estimate:.3f} ha, from {low:.3f} to {high:.3f}. The truth is {true:.3f}.")
    for layer in (after, magnitude, change, sample):
        _add(layer, is_shown=False)
    return {"INPUT": before, "AFTER": after, "MAGNITUDE": magnitude, "CHANGE": change}


def _labelled_points(path: Path, result: Any, truth: Any, strategy: int, seed: int) -> Any:
    """The truth stands in for the analyst, who would label them in the dock."""
    from qgis.core import QgsVectorLayer

    # An earlier demo's points hold labels, which the algorithm would refuse to replace.
    path.unlink(missing_ok=True)
    options = {"STRATEGY": strategy, "COUNT": _POINTS, "SEED": seed, "OUTPUT": str(path)}
    picked = _run("reviewpoints", RESULT=result, **options)["OUTPUT"]
    points = QgsVectorLayer(picked, f"{path.stem}, model-labelled from the synthetic truth")
    field = points.fields().indexOf("reference")
    points.dataProvider().changeAttributeValues(
        {
            point.id(): {field: str(truth[pixel_under(point["x"], point["y"])])}
            for point in points.getFeatures()
        }
    )
    return points


def _run(algorithm: str, **parameters: Any) -> dict[str, Any]:
    import processing
    from qgis.core import QgsProcessingFeedback

    class Printed(QgsProcessingFeedback):
        def pushInfo(self, text: str) -> None:  # noqa: N802
            if not text.startswith("Results: "):
                print(f"  {text}")

        pushWarning = pushInfo  # noqa: N815

        def reportError(self, _text: str, _fatal: bool = False) -> None:  # noqa: N802
            """It is raised too."""

    print(f"pixeluq:{algorithm}")
    return dict(processing.run(f"pixeluq:{algorithm}", parameters, feedback=Printed()))


def _add(layer: Any, is_shown: bool) -> None:
    from qgis.core import QgsProject

    QgsProject.instance().addMapLayer(layer, False)
    node = QgsProject.instance().layerTreeRoot().insertLayer(0, layer)
    node.setItemVisibilityChecked(is_shown)
    node.setExpanded(is_shown)


def main() -> int:
    folder = ROOT / "demo"
    image, added, categories = (
        os.path.expanduser(os.environ.get(name, "")) for name in ("INPUT", "ADDED", "CATEGORIES")
    )
    if added and not image:
        print("ADDED needs INPUT: make demo INPUT=image.tif ADDED=height.tif", file=sys.stderr)
        return 2
    from qgis.core import QgsProcessingException, QgsProject, QgsReferencedRectangle, QgsSettings

    # The labels would be left in a journal beside their GeoPackage.
    QgsSettings().setValue("qgis/walForSqlite3", False)
    try:
        layers = run_demo(folder, image, added, categories)
        if not image:
            layers["CLASSES"] = name_and_assess(folder, layers["CATEGORY"])
            save_picture(map_change(folder, layers["INPUT"]), folder / "change.png")
    except QgsProcessingException as error:
        print(error, file=sys.stderr)
        return 1
    save_picture(layers, folder / "layers.png")
    project, first = QgsProject.instance(), layers["INPUT"]
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(first.extent(), first.crs()))
    project.write(str(folder / "demo.qgz"))
    print("\nIn demo/: layers.png, report.html, the rasters, and demo.qgz to open in QGIS.")
    if not image:
        print("The scene is synthetic, and its points are model-labelled from its known truth.")
        print("assessment.html has the accuracy of its named map, and the corrected areas.")
        print("change.png and change.html show what changed by a later date.")
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as profile:
        alive = start_headless(Path(profile))
        status = main()
    sys.stdout.flush()
    os._exit(status)  # QGIS can crash while Python takes it apart
