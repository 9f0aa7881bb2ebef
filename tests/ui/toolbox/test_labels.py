"""What a layer's properties say of its labels reaches the map."""

from dataclasses import replace

import pytest
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsEditorWidgetSetup,
    QgsFillSymbol,
    QgsPalettedRasterRenderer,
    QgsProcessingException,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor
from support import files
from support.toolbox import TEMPORARY, add_raster, legend_of, run, scratch_layer
from support.vectors import write_layers

pytestmark = pytest.mark.usefixtures("project")


def trained_legend(town, **parameters):
    found = run(
        "supervisedclassify",
        INPUT=town.photo,
        DRAWS=2,
        SAMPLE_SIZE=150,
        NEIGHBOURS=0,
        CATEGORY=TEMPORARY,
        **parameters,
    )
    return legend_of(QgsRasterLayer(found["CATEGORY"]))


def categorise(layer, *categories):
    shown = [
        QgsRendererCategory(value, QgsFillSymbol.createSimple({"color": colour}), label)
        for value, label, colour in categories
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer('"label"', shown))


def test_a_value_map_and_categories_give_names_and_colours(town):
    layer = scratch_layer(town.training(("1", "2", "3")))
    value_map = {"map": [{"pond": "1"}, {"lawn": "2"}]}
    layer.setEditorWidgetSetup(0, QgsEditorWidgetSetup("ValueMap", value_map))
    categorise(layer, ("1", "1", "#101010"), ("2", "park", "#202020"), ("3", "3", "#303030"))
    assert trained_legend(town, TRAINING=layer, FIELD="label") == [
        (1, "pond", "#101010"),
        (2, "park", "#202020"),
        (3, "Class 3", "#303030"),
    ]


def test_a_file_given_by_name_brings_its_domain_and_its_saved_style(town, tmp_path):
    domain = {"1": "pond", "2": "lawn", "3": "house"}
    path = write_layers(tmp_path / "v.gpkg", {"v": town.training((1, 2, 3))}, domain=domain)
    layer = QgsVectorLayer(path)
    categorise(layer, (1, "1", "#101010"))
    layer.saveStyleToDatabase("v", "", True, "")
    legend = trained_legend(town, TRAINING=path, FIELD="label")
    assert [name for _, name, _ in legend] == ["pond", "lawn", "house"]
    assert legend[0][2] == "#101010"


def test_a_rasters_legend_is_taken_as_it_is_now_or_as_it_was_saved(town, tmp_path):
    layer = add_raster(files.write(tmp_path / "l.tif", town.classes.astype("u1") + 1), "labels")
    legend = [(1, "pond", "#101010"), (2, "lawn", "#202020"), (3, "house", "#303030")]
    classes = [QgsPalettedRasterRenderer.Class(code, QColor(c), name) for code, name, c in legend]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    assert trained_legend(town, TRAINING_RASTER=layer) == legend
    layer.saveNamedStyle(str(tmp_path / "copy.qml"))
    copy = files.translate(tmp_path / "copy.tif", layer.source())
    assert trained_legend(town, TRAINING_RASTER=copy) == legend


def test_a_container_given_by_name_is_used_whole_or_refused(town, tmp_path):
    shapes = town.training()
    layers = {
        name: replace(shapes, geometries=shapes.geometries[part], values=shapes.values[part])
        for name, part in (("monday", slice(6)), ("tuesday", slice(6, None)))
    }
    kml, package = (write_layers(tmp_path / name, layers, "Name") for name in ("v.kml", "v.gpkg"))
    assert len(trained_legend(town, TRAINING=kml, FIELD="Name")) == 3
    assert len(trained_legend(town, TRAINING=f"{package}|layername=monday", FIELD="Name")) == 2
    with pytest.raises(QgsProcessingException, match="several layers: “monday”, “tuesday”"):
        trained_legend(town, TRAINING=package, FIELD="Name")


def test_review_points_in_a_table_teach_their_reference_and_not_the_maps_answer(town, tmp_path):
    path = write_layers(tmp_path / "v.gpkg", {"v": town.training()}, "name")
    rows = "".join(
        f"{n},{files.WEST + 5 + 10 * n},{files.NORTH - 5},reed,1,sand\n" for n in range(12)
    )
    (tmp_path / "p.csv").write_text("point,x,y,reference,category,name\n" + rows)
    for more in (str(tmp_path / "p.csv"), QgsVectorLayer(str(tmp_path / "p.csv"), "points")):
        legend = trained_legend(town, TRAINING=path, FIELD="name", MORE_TRAINING=[more])
        assert [name for _, name, _ in legend] == ["grass", "roof", "water", "reed"]


def test_a_field_without_its_layer_is_refused(town):
    with pytest.raises(QgsProcessingException, match="FIELD has no effect without TRAINING"):
        trained_legend(town, TRAINING_RASTER=town.height, FIELD="label")
