import csv
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import qgis.utils
from qgis.core import QgsApplication, QgsCoordinateReferenceSystem, QgsProject
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QApplication, QDockWidget
from qgis.utils import iface
from support import files
from support.scenes import quick
from support.toolbox import FAST, FOUR, TEMPORARY, add_raster, run_and_load

from harness.desktop import answer_file_dialog
from harness.synthetic import write_season


def place(inspector):
    return inspector.pixel.shown and (inspector.pixel.shown.column, inspector.pixel.shown.row)


@pytest.fixture
def shown(desktop, own_town):
    """The inspector, after a click on the town's map."""
    layer = add_raster(own_town["CATEGORY"], "map")
    inspector = desktop.open_inspector()
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 41, 30)
    assert place(inspector) == (41, 30), inspector.pixel.message.text()
    return inspector, layer


def test_with_no_result_it_offers_the_algorithm(desktop):
    dock = desktop.open_inspector()
    tab = dock.pixel
    assert dock.objectName() == "PixelUQInspector"
    assert "no PixelUQ result" in tab.message.text()
    opened = []

    def close():
        dialogs = [
            one
            for one in QApplication.topLevelWidgets()
            if one.isVisible() and "bootstrap GMM" in one.windowTitle()
        ]
        opened.extend(dialog.close() for dialog in dialogs)

    timer = QTimer(timeout=close)
    timer.start(200)
    desktop.click(tab.classify)
    desktop.wait_for(lambda: opened)


def test_a_click_plots_the_stored_pixel_and_keys_step(shown, desktop, own_town):
    inspector, _ = shown
    np.testing.assert_allclose(
        inspector.pixel.shown.draws.mean(axis=1),
        files.read(own_town["PROBABILITIES"])[:, 30, 41],
        atol=1e-6,
    )
    assert inspector.pixel.plot.isVisible()
    assert inspector.pixel.message.text() == inspector.pixel.shown.verdict()
    for fact in (
        "500415.00, 4999695.00",
        f">{own_town.colours[1, 30, 41]}<",
        f"{files.read(own_town['KL'])[30, 41]:.3f}",
    ):
        assert fact in inspector.pixel.facts.text()
    extent = iface.mapCanvas().extent()
    desktop.xdotool("key", "Right", "Up", "Up")
    desktop.wait_for(lambda: place(inspector) == (42, 28), 5)
    assert iface.mapCanvas().extent() == extent


def test_a_pinned_pixel_stays_for_comparison(shown, desktop):
    inspector, layer = shown
    alone = len(inspector.pixel.plot.figure.axes[0].collections)
    desktop.click(inspector.pixel.pin)
    desktop.click_pixel(layer, 10, 10)
    assert place(inspector) == (10, 10)
    assert "pinned" in inspector.pixel.facts.text()
    assert len(inspector.pixel.plot.figure.axes[0].collections) == alone + 1


def test_the_figure_and_the_draws_are_saved(shown, tmp_path):
    inspector, _ = shown
    for suffix, start in (("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")):
        answer_file_dialog(tmp_path / f"a.{suffix}")
        inspector.pixel.save.defaultAction().trigger()
        assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)
    answer_file_dialog(tmp_path / "draws")
    inspector.pixel.save.menu().actions()[1].trigger()
    header, *rows = csv.reader((tmp_path / "draws.csv").read_text("utf-8-sig").splitlines())
    assert header[1::3] == ["Category 1", "Category 1 without height.tif"]
    np.testing.assert_allclose(np.array(rows, float)[:, 1:4].T, inspector.pixel.shown.draws)


def test_nodata_outside_and_removal_get_plain_messages(shown, desktop):
    inspector, layer = shown
    for spot, message in (((5, 7), "no data here"), ((-3, 7), "outside")):
        desktop.click_pixel(layer, *spot)
        assert message in inspector.pixel.message.text()
        assert not inspector.pixel.plot.isVisible()
    QgsProject.instance().removeMapLayer(layer)
    desktop.pause()
    assert "has been removed" in inspector.pixel.message.text()


def test_a_missing_source_is_located_and_a_changed_one_reported(shown, desktop, own_town, tmp_path):
    inspector, layer = shown
    moved = shutil.move(own_town.height, tmp_path / "elsewhere.tif")
    desktop.click_pixel(layer, 20, 20)
    assert "“height.tif”, a source of “map”, cannot be found" in inspector.pixel.message.text()
    answer_file_dialog(moved)
    desktop.click(inspector.pixel.locate)
    desktop.wait_for(lambda: place(inspector) == (20, 20), 5)
    files.write(own_town.photo, own_town.colours[::-1])
    desktop.click_pixel(layer, 22, 22)
    desktop.wait_for(lambda: "“photo.tif” has changed" in inspector.pixel.message.text(), 5)
    assert not inspector.pixel.plot.isVisible()


def test_temporary_outputs_on_a_canvas_in_another_crs_and_one_click_to_fade(desktop, town):
    layers = run_and_load("classify", INPUT=town.photo, **FAST, **FOUR)
    category = next(layer for name, layer in layers.items() if name.startswith("Category"))
    inspector = desktop.open_inspector()
    QgsProject.instance().setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    desktop.zoom_to(category)
    desktop.click_pixel(category, 50, 8)
    assert place(inspector) == (50, 8), inspector.pixel.message.text()
    assert inspector.selector.count() == 1
    desktop.click(inspector.pixel.fade)
    [faded] = desktop.wait_for(
        lambda: QgsProject.instance().mapLayersByName("Faded by entropy · photo"), 20
    )
    assert faded.renderer().alphaBand() == 4


def test_it_takes_the_active_result_else_the_topmost_or_the_selected(
    shown, desktop, own_town, tmp_path
):
    inspector, layer = shown
    quick(own_town.photo, tmp_path)
    other, photo = (
        add_raster(tmp_path / "out_entropy.tif", "other"),
        add_raster(own_town.photo, "photo"),
    )
    topmost = next(
        one for one in QgsProject.instance().layerTreeRoot().layerOrder() if one is not photo
    )
    for active, expected in ((other, other), (layer, layer), (photo, topmost)):
        iface.setActiveLayer(active)
        desktop.pause()
        assert inspector.selector.currentText() == expected.name()
        assert inspector.pixel.shown.draws.shape[1] == (40 if expected is layer else 6)
    inspector.selector.setFocus()
    desktop.xdotool("key", "Down")
    assert inspector.pixel.shown.draws.shape[1] == (6 if topmost is layer else 40)


def test_a_project_reopens_after_its_folder_has_moved(shown, desktop, own_town, tmp_path):
    inspector, _ = shown
    project, draws = QgsProject.instance(), inspector.pixel.shown.draws
    project.write(str(own_town.folder / "p.qgz"))
    project.clear()
    os.rename(own_town.folder, tmp_path / "moved")
    project.read(str(tmp_path / "moved" / "p.qgz"))
    [layer] = project.mapLayersByName("map")
    desktop.open_inspector()
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 41, 30)
    np.testing.assert_array_equal(inspector.pixel.shown.draws, draws)


def test_the_plot_follows_the_maps_colours_and_a_dark_theme(shown, desktop):
    inspector, layer = shown
    classes = layer.renderer().classes()
    classes[0].color, classes[0].label = QColor("#123456"), "<b>$lake"
    layer.setRenderer(type(layer.renderer())(layer.dataProvider(), 1, classes))
    QgsApplication.setUITheme("Night Mapping")
    try:
        desktop.click_pixel(layer, 3, 20)
        assert max(inspector.pixel.plot.figure.get_facecolor()[:3]) < 0.4
    finally:
        QgsApplication.setUITheme("default")
    assert inspector.pixel.shown.legend.colours[0] == "#123456"
    assert "&lt;b&gt;$lake" in inspector.pixel.facts.text()


def test_a_regression_shows_its_distribution_and_its_draws(desktop, town):
    [layer] = run_and_load("regress", INPUT=town.photo, TARGET=town.height, MEAN=TEMPORARY).values()
    inspector = desktop.open_inspector()
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 50, 8)
    assert place(inspector) == (50, 8), inspector.pixel.message.text()
    inspector.pixel.plot.repaint()
    labels = [text.get_text() for text in inspector.pixel.plot.figure.axes[0].texts]
    assert labels[-2:] == ["prediction (darker: 90%)", "epistemic: each draw's mean"]
    assert "High (90%)" in inspector.pixel.facts.text()


def test_a_series_stays_in_view_on_a_small_screen_however_many_categories(desktop, tmp_path):
    season = str(write_season(tmp_path)[0])
    given = FAST | {"CATEGORIES": 12, "REPLICATES": 2}
    [layer] = run_and_load("classify", INPUT=season, **given, CATEGORY=TEMPORARY).values()
    desktop.arrange_window(1366, 700)
    tab = desktop.open_inspector().pixel
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 100, 100)
    desktop.wait_for(lambda: "usual range" in tab.series_key.text(), 20)
    assert iface.mainWindow().height() == 700
    assert tab.series.visibleRegion().boundingRect() == tab.series.rect()


def test_fading_again_replaces_the_temporary_picture(desktop, town):
    run_and_load("classify", INPUT=town.photo, **FAST, **FOUR)
    fades = desktop.open_inspector().pixel.fade.menu().actions()
    for action in (*fades, fades[0]):
        action.trigger()
        desktop.wait_for_tasks()
    names = [one.name() for one in QgsProject.instance().mapLayers().values()]
    assert sorted(name for name in names if name.startswith("Faded")) == [
        "Faded by entropy · photo",
        "Faded by standard deviation · photo",
    ]


def test_a_fade_that_is_cancelled_leaves_the_earlier_picture(desktop, town):
    layers = run_and_load("classify", INPUT=town.photo, **FAST, **FOUR)
    inspector, project = desktop.open_inspector(), QgsProject.instance()
    inspector.pixel.fade.click()
    desktop.wait_for_tasks()
    before = set(project.mapLayers())
    assert len(before) == len(layers) + 1
    inspector.pixel.fade.click()
    inspector.tasks.cancel.click()
    desktop.wait_for_tasks()
    assert set(project.mapLayers()) == before


def test_arrow_keys_move_no_pixel_while_the_dock_is_behind_another(shown, desktop):
    inspector, _ = shown
    other = QDockWidget("other")
    iface.addTabifiedDockWidget(iface.mainWindow().dockWidgetArea(inspector), other, [], True)
    iface.mainWindow().tabifyDockWidget(inspector, other)
    other.raise_()
    desktop.wait_for(lambda: not inspector.isUserVisible(), 5)
    iface.mapCanvas().setFocus()
    desktop.xdotool("key", "Right")
    iface.removeDockWidget(other)
    desktop.open_inspector()
    assert place(inspector) == (41, 30)


def test_unloading_in_the_middle_of_a_task_raises_nothing(desktop, town):
    parameters = {"INPUT": town.photo, "REPLICATES": 10_000, "CATEGORY": TEMPORARY}
    desktop.open_inspector().tasks.run("classify", parameters)
    desktop.pause(0.3)
    assert qgis.utils.unloadPlugin("pixeluq")
    desktop.wait_for(lambda: not QgsApplication.taskManager().countActiveTasks())
    desktop.pause()
    assert qgis.utils.loadPlugin("pixeluq")
    assert qgis.utils.startPlugin("pixeluq")


def test_unloading_leaves_nothing_behind_and_reloading_works(shown, desktop):
    inspector, layer = shown
    window, canvas = iface.mainWindow(), iface.mapCanvas()
    marked, tool = len(canvas.scene().items()), inspector.tool
    assert qgis.utils.unloadPlugin("pixeluq")
    desktop.pause()
    assert not [
        one for one in window.findChildren(QObject) if one.objectName().startswith("PixelUQ")
    ]
    assert sip.isdeleted(tool)
    assert not [one for one in iface.rasterMenu().actions() if "PixelUQ" in one.text()]
    assert len(canvas.scene().items()) == marked - 2
    assert QgsApplication.processingRegistry().providerById("pixeluq") is None
    assert not [
        path
        for path in Path("/dev/fd").iterdir()
        if path.resolve().name == "photo.tif"
        and path.resolve().parent == Path(layer.source()).parent
    ]
    assert qgis.utils.loadPlugin("pixeluq")
    assert qgis.utils.startPlugin("pixeluq")
    desktop.pause()
    inspector = desktop.open_inspector()
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 12, 13)
    assert place(inspector) == (12, 13)


def test_without_scipy_the_tabs_say_how_to_get_it(desktop, town, monkeypatch):
    add_raster(town["CATEGORY"], "map")
    monkeypatch.setitem(sys.modules, "scipy", None)
    inspector = desktop.open_inspector()
    assert "scipy" in inspector.pixel.message.text()
    desktop.open_tab("Categories")
    desktop.wait_for(lambda: "scipy" in inspector.categories.message.text(), 5)
