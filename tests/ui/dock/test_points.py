"""A label that the Label tab accepts is on the disk, whatever format the points came in."""

import pytest
from osgeo import gdal
from qgis.core import QgsVectorLayer
from support.toolbox import room_for

import uq_core


def points_in(path, project):
    from pixeluq.ui.dock.labelling.points import Points

    rows = "".join(f"{one},3.{one},4.{one},,{'n' * 99}\n" for one in range(1, 101))
    (text := path.with_name("given.csv")).write_text(f"point,x,y,reference,note\n{rows}")
    options = ["X_POSSIBLE_NAMES=x", "Y_POSSIBLE_NAMES=y"]
    source = gdal.OpenEx(str(text), open_options=options)
    driver = {"format": "LIBKML"} if path.suffix == ".kmz" else {}
    gdal.VectorTranslate(str(path), source, dstSRS="EPSG:4326", reproject=False, **driver)
    project.setPresetHomePath(str(path.parent))
    return Points(QgsVectorLayer(str(path), "my points"))


@pytest.mark.parametrize("suffix", ["gpkg", "sqlite", "geojson", "fgb", "shp", "kmz"])
def test_labels_survive_a_full_disk(suffix, project, tmp_path):
    from pixeluq.uq_core.errors import PixelUQError

    points = points_in(path := tmp_path / f"p.{suffix}", project)
    original = path.read_bytes()
    for index in range(5):
        points.write([index], "forest")
    with room_for(1000), pytest.raises(PixelUQError, match="cannot be saved"):
        points.write([5], "water")
    points.write([6], "crop")
    saved = uq_core.read_shapes(points.layer.source(), "reference").values
    assert [one or "" for one in saved] == [*["forest"] * 5, "", "crop", *[""] * 93]
    assert points.done == 6
    assert (path.read_bytes() == original) or suffix in ("gpkg", "sqlite")
    assert (tmp_path / "my_points.gpkg").exists() == (suffix not in ("gpkg", "sqlite"))


def test_a_copy_that_fails_leaves_the_layer_where_it_was(project, tmp_path):
    from pixeluq.uq_core.errors import PixelUQError

    points = points_in(tmp_path / "p.geojson", project)
    with room_for(1000), pytest.raises(PixelUQError, match="cannot be written"):
        points.write([0], "water")
    assert (points.done, points.layer.source()) == (0, str(tmp_path / "p.geojson"))
    assert not list(tmp_path.glob("*.gpkg"))


def test_the_measurements_of_a_quantity_are_no_classes(project, town):
    """As classes they would take the keys of the project's class maps, for good."""
    from pixeluq.ui.dock.labelling.points import Points, labels_in
    from support.toolbox import TEMPORARY, run

    for result, classes in ((town.height, set()), (town["CATEGORY"], {"2"})):
        layer = run("reviewpoints", RESULT=result, STRATEGY=2, COUNT=30, OUTPUT=TEMPORARY)["OUTPUT"]
        layer.startEditing()
        Points(layer).write([0], "2")
        assert labels_in(layer) == classes
