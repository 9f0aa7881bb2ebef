"""What is particular to the two supervised algorithms, in real QGIS."""

import numpy as np
import pytest
from qgis.core import QgsApplication, QgsProcessingException
from support import files
from support.samples import label_layer
from support.scenes import CLASSES
from support.toolbox import TEMPORARY, Log, run, scratch_layer

import uq_core

pytestmark = pytest.mark.usefixtures("project")


def test_new_points_join_old_polygons_and_the_accuracy_is_returned(town):
    old = scratch_layer(town.training(("water", "grass", None)))
    roofs = [files.point(column, row) for column in (45, 50, 55) for row in range(2, 46, 4)]
    new, log = scratch_layer(files.shapes(roofs, ["roof"] * len(roofs)), "Point"), Log()
    results = run(
        "supervisedclassify",
        log,
        INPUT=town.photo,
        MORE_BANDS=[town.height],
        TRAINING=old,
        FIELD="label",
        MORE_TRAINING=[new],
        CATEGORY=TEMPORARY,
        MODEL=TEMPORARY,
    )
    legend = uq_core.load_model(results["MODEL"]).legend
    codes = np.array([legend.codes[legend.names.index(name)] for name in CLASSES])
    assert np.mean(files.read(results["CATEGORY"]) == codes[town.classes]) > 0.97
    assert results["HELD_OUT_ACCURACY"] > 0.97
    assert f"Held-out accuracy: {results['HELD_OUT_ACCURACY']:.1%}" in "\n".join(log.lines)


def test_a_kernel_without_the_gaussian_process_is_refused(town):
    training = scratch_layer(town.training())
    with pytest.raises(QgsProcessingException, match="KERNEL has no effect unless METHOD is Gauss"):
        run(
            "supervisedclassify",
            INPUT=town.photo,
            TRAINING=training,
            FIELD="label",
            KERNEL=0,
            CATEGORY=TEMPORARY,
        )


def test_only_classes_have_neighbours():
    algorithm = QgsApplication.processingRegistry().algorithmById
    assert (
        algorithm("pixeluq:supervisedclassify").parameterDefinition("NEIGHBOURS").defaultValue()
        == 3
    )
    assert algorithm("pixeluq:regress").parameterDefinition("NEIGHBOURS") is None


def test_a_quantity_goes_from_plots_to_bounds_and_a_total(town):
    height = np.nan_to_num(files.read(town.height))
    rows, columns = (np.random.default_rng(0).random((80, 2)) * height.shape).astype(int).T
    points = files.shapes(list(map(files.point, columns, rows)), height[rows, columns].tolist())
    plots = scratch_layer(points, "Point")
    given = {"INPUT": town.photo, "TRAINING": plots, "FIELD": "label", "MEAN": TEMPORARY}
    with pytest.raises(QgsProcessingException, match="ABOVE needs ABOVE_VALUE"):
        run("regress", **given, ABOVE=TEMPORARY)
    fitted = run("regress", **given, CONTEXT=0, UNIT="m", HIGH=TEMPORARY, INTERVAL=0.5)
    assert 0 < fitted["HELD_OUT_RMSE"] < height.std()
    wanted = {"HIGH": TEMPORARY, "ABOVE": TEMPORARY, "ABOVE_VALUE": 0}
    applied = run("apply", RESULT=fitted["MEAN"], INPUT=town.photo, **wanted)
    assert files.read(applied["HIGH"]).mean() > files.read(fitted["HIGH"]).mean()
    assert files.read(applied["ABOVE"])[height > 3].mean() > 0.9
    sample = run("reviewpoints", RESULT=fitted["MEAN"], STRATEGY=2, OUTPUT=TEMPORARY)["OUTPUT"]
    label_layer(sample, height)
    tables = {"TABLE": TEMPORARY, "MATRIX": TEMPORARY, "REPORT": TEMPORARY}
    assessed = run("assess", MAP=fitted["MEAN"], SAMPLE=sample, BAND=1, **tables)
    [whole] = assessed["TABLE"].getFeatures()
    assert whole["mapped_mean"] == pytest.approx(np.nanmean(files.read(fitted["MEAN"])), rel=1e-4)
    assert whole["mapped_mean"] - assessed["BIAS"] == pytest.approx(whole["estimated_mean"])
