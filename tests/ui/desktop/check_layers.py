"""How runs arrive, Keep…, the Results Viewer and the menu."""

import os
import shutil
import time
from pathlib import Path

from qgis.core import (
    QgsLayoutItemLegend,
    QgsPrintLayout,
    QgsProcessingUtils,
    QgsProject,
)
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction, QDockWidget
from qgis.utils import iface
from support import files
from support.toolbox import (
    FAST,
    FOUR,
    TEMPORARY,
    add_raster,
    legend_of,
    run,
    run_and_load,
    scratch_layer,
)

import uq_core
from harness.desktop import answer_file_dialog


def groups():
    return QgsProject.instance().layerTreeRoot().findGroups()


def showing(group):
    return [node.name().split(" · ")[0] for node in group.findLayers() if node.isVisible()]


def test_each_run_is_one_group_with_its_map_alone_showing(desktop, town):
    photo = add_raster(town.photo, "photo")
    for _ in range(2):
        run_and_load("classify", INPUT=photo, **FAST, **FOUR)
    second, first = groups()
    assert (second.name(), first.name()) == (
        "Run 2: photo, 3 categories",
        "Run 1: photo, 3 categories",
    )
    assert QgsProject.instance().layerTreeRoot().children()[-1].layer() is photo
    assert showing(second) == ["Category"]
    assert [node.isExpanded() for node in second.children()] == [True, False, False, False]
    assert (second.isExpanded(), first.isExpanded()) == (True, False)
    selector = desktop.open_inspector().selector
    assert (selector.count(), selector.currentText()) == (2, second.name())
    run_and_load("trustedmap", RESULT=first.children()[0].layer(), OUTPUT=TEMPORARY)
    assert (len(groups()), showing(first)) == (2, ["Trusted category"])


def test_the_faded_maps_legend_lists_the_classes_in_a_layout_and_after_reopening(
    desktop, own_town, tmp_path
):
    project = QgsProject.instance()
    category = add_raster(own_town["CATEGORY"], "map")
    expected = [*(label for _, label, _ in legend_of(category)), "Paler: more uncertain"]
    run_and_load(
        "overlay",
        CATEGORY=category,
        UNCERTAINTY=own_town["ENTROPY"],
        OUTPUT=str(tmp_path / "f.tif"),
    )
    project.write(str(tmp_path / "p.qgz"))
    project.clear()
    project.read(str(tmp_path / "p.qgz"))
    [faded] = [one for one in project.mapLayers().values() if one.name().startswith("Faded by")]
    layout = QgsPrintLayout(project)
    legend = QgsLayoutItemLegend(layout)
    layout.addLayoutItem(legend)
    for model in (legend.model(), iface.layerTreeView().layerTreeModel()):
        rows = model.layerLegendNodes(model.rootGroup().findLayer(faded.id()))
        assert [row.data(0) for row in rows] == expected


def test_keep_saves_a_temporary_run_and_its_temporary_source(desktop, town, tmp_path):
    clip = shutil.copy(town.photo, QgsProcessingUtils.generateTempFilename("OUTPUT.tif"))
    photo = add_raster(clip, "clipped")
    layers = run_and_load(
        "classify", INPUT=photo, ADDED=[town.height], **FAST, **FOUR, REPORT=TEMPORARY
    )
    category = layers["Category · clipped"]
    inspector = desktop.open_tab("Categories")
    desktop.click(inspector.categories.cards[0].name)
    desktop.type_text("lake\n")
    styled, before = legend_of(category), [one.source() for one in (photo, *layers.values())]
    draws = uq_core.inspect(category.source(), 9, 9, uq_core.Whereabouts([clip, town.height])).draws
    answer_file_dialog(tmp_path)
    desktop.click(inspector.keep)
    desktop.wait_for(lambda: not inspector.keep.isVisible(), 20)
    for path in before:
        os.remove(path)
    assert {Path(one.source()).parent for one in (photo, *layers.values())} == {tmp_path}
    assert (legend_of(category), styled[0][1]) == (styled, "lake")
    assert (tmp_path / "run_1_report.html").is_file()
    assert inspector.report.isVisible()
    kept = uq_core.inspect(
        tmp_path / "run_1_category.tif", 9, 9, uq_core.Whereabouts([town.height])
    )
    assert (kept.draws == draws).all()


def test_the_violins_stay_in_view_when_a_report_opens_the_results_viewer(desktop, town):
    from processing.core.ProcessingResults import resultsList

    layer = add_raster(town["CATEGORY"], "map")
    plot = desktop.open_inspector().pixel.plot
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 41, 30)
    whole = plot.visibleRegion().boundingRect()
    assert whole == plot.rect()
    for _ in range(2):
        resultsList.addResult(QIcon(), "Report", time.localtime(), town["REPORT"])
        desktop.pause(0.3)
        assert plot.visibleRegion().boundingRect() == plot.rect()
        assert plot.height() > 0.8 * whole.height()
    viewer = iface.mainWindow().findChild(QDockWidget, "ResultsViewer")
    viewer.hide()
    iface.mainWindow().findChild(QAction, "resultsViewer").trigger()
    desktop.pause(0.3)
    assert not viewer.visibleRegion().isEmpty()


def test_the_raster_menu_lists_the_algorithms_in_the_providers_order(desktop):
    from pixeluq.ui.toolbox.provider import ALGORITHMS

    [menu] = [one.menu() for one in iface.rasterMenu().actions() if "PixelUQ" in one.text()]
    entries = [one.text() for one in menu.actions() if not one.isSeparator()]
    assert entries == ["Inspect Pixel Uncertainty", *(f"{one.TITLE}…" for one in ALGORITHMS)]


def test_a_batchs_tiles_are_one_group_and_join_into_one_map_with_parcels(desktop, town, tmp_path):
    model = run("classify", INPUT=town.photo, **FAST, CATEGORY=str(tmp_path / "c.tif"))["CATEGORY"]
    named = run("nameclasses", RESULT=model, NAMES="a, b, c", CATEGORY=str(tmp_path / "n.tif"))
    for left in (0, 20, 40):
        image = files.translate(tmp_path / f"{left}.tif", town.photo, srcWin=[left, 0, 20, 48])
        run_and_load(
            "apply", MODEL=named["CATEGORY"], INPUT=image, CATEGORY=str(tmp_path / f"c{left}.tif")
        )
    [tiles] = groups()
    assert (tiles.name(), showing(tiles)) == ("Tiles of one model", ["Class"] * 3)
    inspector = desktop.open_inspector()
    answer_file_dialog(tmp_path / "all.vrt")
    desktop.click(inspector.join)
    mosaic = desktop.wait_for(lambda: QgsProject.instance().mapLayersByName("all"))[0]
    assert [label for _, label, _ in legend_of(mosaic)] == ["a", "b", "c"]
    assert not tiles.isVisible()
    desktop.zoom_to(mosaic)
    desktop.click_pixel(mosaic, 50, 30)
    assert inspector.pixel.shown.values == tuple(town.colours[:, 30, 50])
    desktop.open_tab("Categories")
    assert desktop.wait_for(lambda: inspector.categories.profiles).by_code[1].places

    fields = files.shapes([files.box(15, 5, 10, 10), files.box(70, 5, 9, 9)], ["Home", "Far"])
    arrived = run_and_load(
        "areas", RESULT=mosaic, ZONES=scratch_layer(fields), TABLE=TEMPORARY, PARCELS=TEMPORARY
    )
    parcels = arrived["Parcels · all"]
    home, far = parcels.getFeatures()
    assert (home["mapped_share"], far["note"]) == (1, "off the map")
    rules = parcels.renderer().rootRule().children()
    assert [rule.label() for rule in rules] == [home["name"], "Not mapped: see its note"]
