"""Sampling, assessing and trusting through the toolbox."""

import numpy as np
import pytest
from qgis.core import QgsPalettedRasterRenderer, QgsRenderContext, QgsVectorLayer
from support import files
from support.samples import label_layer, labelled
from support.toolbox import TEMPORARY, add_raster, run, run_and_load

import harness
import uq_core

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "xlsx", "csv"])
def test_points_keep_their_design_through_a_file(suffix, town, tmp_path):
    path, truth = str(tmp_path / f"points.{suffix}"), town.classes + 1
    run("reviewpoints", RESULT=town["CATEGORY"], COUNT=120, STRATEGY=2, OUTPUT=path)
    label_layer(QgsVectorLayer(path), truth)
    found = run("assess", MAP=town["BASE_CATEGORY"], SAMPLE=path, TABLE=TEMPORARY, MATRIX=TEMPORARY)
    sample = labelled(uq_core.review_points(town["CATEGORY"], 120, 2)["OUTPUT"], truth)
    expected = uq_core.assess(town["BASE_CATEGORY"], sample)
    assert found["OVERALL_ACCURACY"] == pytest.approx(expected["OVERALL_ACCURACY"])
    assert found["OVERALL_ACCURACY"] < 0.97
    for name in ("TABLE", "MATRIX"):
        for feature, row in zip(found[name].getFeatures(), expected[name].rows):
            assert feature.attributes() == pytest.approx(list(row))


def test_a_sample_arrives_without_the_maps_answer(town):
    values = {"RESULT": town["CATEGORY"], "COUNT": 30, "STRATEGY": 2, "OUTPUT": TEMPORARY}
    [layer] = run_and_load("reviewpoints", **values).values()
    shown = {one.name for one in layer.attributeTableConfig().columns() if not one.hidden}
    in_form = {one.name() for one in layer.fields() if one.editorWidgetSetup().type() != "Hidden"}
    assert shown == in_form
    assert {name for name in shown if not name.startswith("band_")} == {
        "point",
        "x",
        "y",
        "reference",
        "design",
    }
    assert layer.renderer().usedAttributes(QgsRenderContext()) == {"reference"}
    assert layer.displayField() == "point"


def test_names_come_from_the_layers_current_legend(town, tmp_path):
    codes = files.read(town["CATEGORY"])
    layer = add_raster(files.write(tmp_path / "copy.tif", codes, nodata=0), "copy")
    classes = QgsPalettedRasterRenderer.classDataFromString("1 0 0 255 255 sea\n2 0 255 0 255 lawn")
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    rows = run("areas", RESULT=layer, TABLE=TEMPORARY)["TABLE"].getFeatures()
    assert [(row["name"], row["pixels"]) for row in rows] == list(
        zip(["sea", "lawn", "Class 3"], np.bincount(codes.ravel())[1:])
    )


def test_qgis_process_assesses_and_the_sample_sets_a_threshold(town, tmp_path):
    sample = labelled(uq_core.review_points(town["CATEGORY"], 200, 2)["OUTPUT"], town.classes + 1)
    (tmp_path / "s.csv").write_text(sample.to_csv(), "utf-8")
    arguments = [f"MAP={town['CATEGORY']}", f"SAMPLE={tmp_path}/s.csv", f"TABLE={tmp_path}/t.csv"]
    done = harness.qgis_process(tmp_path / "profile", "run", "pixeluq:assess", "--", *arguments)
    assert "OVERALL_ACCURACY:\t0.9" in done.stdout, done.stderr
    trusted = run(
        "trustedmap", RESULT=town["CATEGORY"], SAMPLE=f"{tmp_path}/s.csv", OUTPUT=TEMPORARY
    )
    assert trusted["THRESHOLD"] == 0
    assert trusted["TRUSTED_SHARE"] > 0.97


def test_a_sample_is_enlarged_in_its_own_strata(town, tmp_path):
    path = str(tmp_path / "first.shp")
    run("reviewpoints", RESULT=town["CATEGORY"], COUNT=120, STRATEGY=2, OUTPUT=path)
    more = run("reviewpoints", RESULT=town["CATEGORY"], COUNT=40, ADD_TO=path, OUTPUT=TEMPORARY)
    first, more = (list(one.getFeatures()) for one in (QgsVectorLayer(path), more["OUTPUT"]))
    sizes = {one["stratum"]: one["stratum_px"] for one in first}
    assert [one["point"] for one in more] == list(range(121, 161))
    assert all(one["stratum_px"] == sizes[one["stratum"]] for one in more)
    assert len({(one["x"], one["y"]) for one in first + more}) == 160
