"""The Categories tab."""

import shutil

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsProject, QgsSingleBandGrayRenderer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QColorDialog
from qgis.utils import iface
from support import files
from support.toolbox import add_raster, legend_of, run_and_load

from harness.desktop import answer_dialog, answer_file_dialog


def middle(chip):
    return chip.image.pixelColor(chip.image.rect().center()) if not chip.image.isNull() else None


@pytest.fixture
def opened(desktop, own_town):
    photo, layer = add_raster(own_town.photo, "photo"), add_raster(own_town["CATEGORY"], "map")
    tab = desktop.open_tab("Categories").categories
    desktop.wait_for(lambda: tab.cards and middle(tab.cards[-1].chips[0]), 20)
    return tab, layer, photo


def test_it_pictures_each_category_as_the_image_is_styled(opened, desktop, own_town):
    tab, layer, photo = opened
    mapped = files.read(own_town["CATEGORY"])
    shares = np.bincount(mapped[mapped > 0].astype(int))[1:] / np.count_nonzero(mapped > 0)
    assert [card.share.text() for card in tab.cards] == [f"{share:.0%}" for share in shares]
    water = tab.cards[0].chips[0]
    assert middle(water).blue() > middle(water).red() + 20
    photo.setRenderer(QgsSingleBandGrayRenderer(photo.dataProvider(), 1))
    desktop.wait_for(lambda: middle(water).blue() == middle(water).red(), 10)
    desktop.click(water)
    assert layer.dataProvider().sample(iface.mapCanvas().center(), 1)[0] == 1


def test_a_season_whose_first_dates_are_empty_has_pictures(desktop, own_town, tmp_path):
    season = gdal.Translate(
        str(tmp_path / "season.tif"), str(own_town.photo), bandList=[1, 1, 1, 2, 3], noData=0
    )
    season.GetRasterBand(2).Fill(0)
    del season
    given = {"INPUT": str(tmp_path / "season.tif"), "CATEGORIES": 2, "REPLICATES": 5}
    run_and_load("classify", **given, CATEGORY="TEMPORARY_OUTPUT")
    tab = desktop.open_tab("Categories").categories
    desktop.wait_for(lambda: tab.cards and middle(tab.cards[0].chips[0]), 20)
    assert middle(tab.cards[0].chips[0]).alpha() == 255


def test_typed_names_and_a_picked_colour_make_a_merged_run(opened, desktop):
    tab, layer, _ = opened
    desktop.click(tab.cards[0].name)
    desktop.type_text("water\nland, <b>dry\nLand, <b>dry\n")
    answer_dialog(QColorDialog, lambda dialog: dialog.setCurrentColor(QColor("#123456")))
    desktop.click(tab.cards[2].colour)
    desktop.wait_for(lambda: legend_of(layer)[1][2] == "#123456", 10)
    water, land, same = (entry[1:] for entry in legend_of(layer))
    assert land == same == ("land, <b>dry", "#123456")
    assert QColor(water[1]).blue() > QColor(water[1]).red() + 100
    assert tab.summary.text() == "3 will merge into 2 classes."
    desktop.click(tab.apply)
    desktop.wait_for(lambda: len(tab.cards) == 2)
    assert [entry[1:] for entry in legend_of(iface.activeLayer())] == [water, land]
    assert not QgsProject.instance().layerTreeRoot().findLayer(layer).isVisible()


def test_only_shows_one_category_until_the_tab_is_left(opened, desktop):
    tab, layer, photo = opened
    canvas = iface.mapCanvas()

    def drawn():
        """Whether the canvas shows each stripe of the town."""
        spots = (desktop.pixel_centre(layer, column, 40) for column in (10, 30, 50))
        points = (canvas.getCoordinateTransform().transform(one).toQPointF() for one in spots)
        image = canvas.viewport().grab().toImage()
        return [image.pixelColor(one.toPoint()) != canvas.canvasColor() for one in points]

    QgsProject.instance().layerTreeRoot().findLayer(photo).setItemVisibilityChecked(False)
    classes = layer.renderer().classes()
    classes[2].color.setAlpha(90)
    layer.setRenderer(type(layer.renderer())(layer.dataProvider(), 1, classes))
    layer.renderer().setOpacity(0.7)
    layer.setCustomProperty("mine", {"a": ["b"]})
    desktop.zoom_to(layer)
    desktop.click(tab.cards[1].only)
    desktop.wait_for(lambda: drawn() == [False, True, False], 10)
    assert [entry.color.alpha() for entry in layer.renderer().classes()] == [255, 255, 90]
    desktop.click_pixel(layer, 3, 20)
    assert tab.cards[0].name.hasFocus()
    desktop.open_tab("Pixel")
    desktop.wait_for(lambda: all(drawn()), 10)
    assert [entry.color.alpha() for entry in layer.renderer().classes()] == [255, 255, 90]
    assert (layer.renderer().opacity(), layer.customProperty("mine")) == (0.7, {"a": ["b"]})


def test_without_its_source_it_still_names_and_follows_symbology(desktop, own_town, tmp_path):
    moved = shutil.move(own_town.photo, tmp_path / "elsewhere.tif")
    layer = add_raster(own_town["CATEGORY"], "map")
    tab = desktop.open_tab("Categories").categories
    desktop.wait_for(tab.locate.isVisible, 10)
    classes = layer.renderer().classes()
    classes[0].label = "lake"
    layer.setRenderer(type(layer.renderer())(layer.dataProvider(), 1, classes))
    desktop.wait_for(lambda: tab.cards[0].name.text() == "lake" and tab.locate.isVisible(), 10)
    answer_file_dialog(moved)
    desktop.click(tab.locate)
    desktop.wait_for(lambda: middle(tab.cards[0].chips[0]), 10)
    QgsProject.instance().removeMapLayer(layer)
    desktop.wait_for(lambda: not tab.cards, 5)
