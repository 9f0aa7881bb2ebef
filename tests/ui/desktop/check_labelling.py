"""The Label tab."""

import re
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsPalettedRasterRenderer,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QInputDialog
from qgis.utils import iface, plugins
from support import files
from support.scenes import CLASSES
from support.toolbox import FAST, TEMPORARY, add_raster, legend_of, run_and_load, scratch_layer

import uq_core
from harness.desktop import answer_file_dialog


def on_disk(layer):
    """As another program would read it, after a crash."""
    with closing(sqlite3.connect(layer.source())) as file:
        [[table]] = file.execute("select table_name from gpkg_contents")
        return [label for [label] in file.execute(f'select reference from "{table}" order by fid')]


def truth_at_centre(layer):
    """The town's class under the middle of the canvas, counted from 0."""
    canvas = iface.mapCanvas()
    x = canvas.mapSettings().mapToLayerCoordinates(layer, canvas.center()).x()
    return int(3 * (x - layer.extent().xMinimum()) / layer.extent().width())


def pick(desktop, button, count):
    inspector = desktop.open_tab("Label")
    tab = inspector.labelling
    tab.count.setValue(count)
    desktop.click(getattr(tab, button))
    desktop.wait_for(lambda: tab.points.all)
    desktop.wait_for_tasks()
    return tab


@pytest.fixture
def named(desktop, own_town):
    add_raster(own_town.photo, "photo")
    QgsProject.instance().write(str(own_town.folder / "p.qgz"))
    [layer] = run_and_load(
        "nameclasses",
        RESULT=own_town["CATEGORY"],
        NAMES=", ".join(CLASSES),
        CATEGORY=str(own_town.folder / "named.tif"),
    ).values()
    return layer


def test_a_sample_is_labelled_blind_with_one_key_each_and_assessed(named, desktop, own_town):
    QgsProject.instance().setCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    desktop.open_inspector()
    desktop.zoom_to(named)
    scale = iface.mapCanvas().scale()
    tab = pick(desktop, "sample", 18)
    assert [layer.name() for layer in iface.mapCanvas().layers()] == ["photo"]
    assert not any(name in tab.question.text() + tab.note.text() for name in CLASSES)
    truths = []
    while tab.points.index is not None:
        truths.append(truth_at_centre(named))
        desktop.xdotool("key", truths[-1] + 1)
        desktop.wait_for(lambda: tab.points.done == len(truths), 5)
        assert on_disk(tab.points.layer)[: len(truths)] == [CLASSES[one] for one in truths]
    assert tab.progress.text() == f"{len(truths)} of {len(truths)} labelled"
    desktop.wait_for(lambda: named in iface.mapCanvas().layers(), 5)
    assert iface.mapCanvas().scale() == pytest.approx(scale, rel=0.1)
    assert [one.text() for one in tab.uses.buttons if one.isVisible()][:2] == [
        "Assess the Map",
        "Correct the Map with These",
    ]
    desktop.click(tab.uses.title)
    desktop.type_text("Town <2027>")
    desktop.click(tab.uses.buttons[0])
    desktop.wait_for(tab.uses.findings.isVisible)
    report = Path(named.customProperty("pixeluq/recipe")["files"]["ASSESSMENT"])
    assert "<h1>Town &lt;2027&gt;</h1>" in report.read_text(encoding="utf-8")
    # Each stripe is 20 by 48 pixels of 100 m², and the map has the water right.
    figures = tab.uses.findings.text()
    assert float(re.search(r'>water</td><td align="right">([\d.]+)<', figures)[1]) in (9.6, 10)
    rows = re.findall(r'>(\w+)</td><td align="right">(.*?)</td><td align="right">(.*?)<', figures)
    assert [name for name, *_ in rows] == list(CLASSES)
    for name, value, interval in rows:
        assert f"{name}</span></td><td>{value}</td><td>{interval}</td>" in report.read_text("utf-8")
    assert tab.uses.report.isVisible()
    project = QgsProject.instance()
    project.write()
    project.clear()
    desktop.wait_for(tab.sample.isVisible, 5)
    project.read(str(own_town.folder / "p.qgz"))
    desktop.wait_for(
        lambda: tab.uses.findings.isVisible() and tab.uses.findings.text() == figures, 10
    )
    kept = own_town.folder / "kept"
    kept.mkdir()
    answer_file_dialog(kept)
    keep = desktop.open_tab("Pixel").keep
    desktop.click(keep)
    desktop.wait_for(lambda: not keep.isVisible(), 20)
    suffixes = sorted(path.suffix for path in kept.glob("*") if "-" not in path.suffix)
    assert suffixes == [".gpkg", ".gpkg", ".html", ".qml", ".tif"]


def test_skip_back_a_new_class_and_resuming_with_the_project(named, desktop, own_town):
    tab = pick(desktop, "sample", 18)
    desktop.xdotool("key", "1", "space", "plus")
    desktop.type_text("R&D 2\n")
    desktop.click(iface.mapCanvas().viewport())
    desktop.xdotool("key", "4", "2", "Left")
    desktop.wait_for(lambda: tab.points.index == 4 and tab.choices.buttons[1].isChecked(), 5)
    desktop.click(tab.choices.buttons[2])
    labels = on_disk(tab.points.layer)
    assert labels[:6] == ["water", None, "R&D 2", "R&D 2", "roof", None]
    project = QgsProject.instance()
    project.write()
    project.clear()
    desktop.pause()
    project.read(str(own_town.folder / "p.qgz"))
    desktop.wait_for(lambda: tab.points.index == 1, 5)
    assert [button.text().split(maxsplit=1)[1] for button in tab.choices.buttons] == [
        *CLASSES,
        "R&&D 2",
    ]
    desktop.open_tab("Pixel")
    desktop.wait_for(lambda: len(iface.mapCanvas().layers()) == 3, 5)


def test_labels_join_an_open_edit_session_and_never_end_it(named, desktop):
    tab = pick(desktop, "sample", 18)
    desktop.xdotool("key", "1")
    layer = tab.points.layer
    layer.startEditing()
    last = tab.points.all[-1].feature_id
    layer.changeAttributeValue(last, layer.fields().lookupField("reference"), "by the user")
    desktop.xdotool("key", "2")
    desktop.wait_for(lambda: tab.points.done == 3, 5)
    assert layer.isEditable()
    assert "when you save" in tab.storage.text()
    assert set(on_disk(layer)) == {"water", None}
    layer.undoStack().undo()
    desktop.wait_for(lambda: tab.points.done == 2, 5)
    layer.undoStack().redo()
    layer.commitChanges()
    assert set(on_disk(layer)) == {"water", "grass", "by the user", None}
    QgsProject.instance().removeMapLayer(layer)
    desktop.wait_for(tab.sample.isVisible, 5)
    desktop.wait_for(lambda: named in iface.mapCanvas().layers(), 5)


def test_uncertain_places_train_a_reopened_and_renamed_run_again(desktop, own_town, tmp_path):
    from pixeluq.ui.toolbox.recipes import Recipe

    project = QgsProject.instance()
    training = scratch_layer(own_town.training())
    [layer] = run_and_load(
        "supervisedclassify",
        INPUT=add_raster(own_town.photo, "photo"),
        ADDED=[own_town.height],
        TRAINING=training,
        FIELD="label",
        SEED=5,
        CATEGORY=TEMPORARY,
    ).values()
    project.write(str(tmp_path / "p.qgz"))
    reopened = QgsProject()
    reopened.read(str(tmp_path / "p.qgz"))
    assert Recipe.of_layer(reopened.mapLayer(layer.id())) == Recipe.of_layer(layer)
    names = [label for _, label, _ in legend_of(layer)]
    desktop.click(desktop.open_tab("Categories").categories.cards[names.index("roof")].name)
    desktop.type_text("house\n")
    tab = pick(desktop, "uncertain", 4)
    while tab.points.index is not None:
        desktop.click(tab.choices.buttons[names.index(CLASSES[truth_at_centre(layer)])])
    assert tab.uses.buttons[0].text() == "Train Again with These"
    desktop.click(tab.uses.buttons[0])
    desktop.wait_for(lambda: len(project.layerTreeRoot().findGroups()) == 2, 90)
    desktop.wait_for_tasks()
    again = iface.activeLayer()
    assert again in iface.mapCanvas().layers()
    assert legend_of(again) == legend_of(layer)
    assert Recipe.of_layer(again).inputs == {
        **Recipe.of_layer(layer).inputs,
        "MORE_TRAINING": [tab.points.layer_id],
    }


def test_a_sample_names_an_unsupervised_run(desktop, own_town):
    layer = add_raster(own_town["CATEGORY"], "map")
    tab = pick(desktop, "sample", 18)
    assert [one.source() for one in iface.mapCanvas().layers()] == [own_town.photo]
    assert not tab.choices.buttons
    while tab.points.index is not None:
        desktop.type_text("+" + CLASSES[truth_at_centre(layer)] + "\n")
    assert {button.text().split()[1] for button in tab.choices.buttons} == set(CLASSES)
    desktop.click(tab.uses.buttons[0])
    keys = [button.text() for button in tab.choices.buttons]
    desktop.wait_for(QgsProject.instance().layerTreeRoot().findGroups)
    assert {label for _, label, _ in legend_of(iface.activeLayer())} == set(CLASSES)
    desktop.wait_for(tab.sample.isVisible, 5)
    pick(desktop, "sample", 18)
    assert [button.text() for button in tab.choices.buttons] == keys


def test_a_class_that_is_renamed_midway_keeps_one_key_and_one_spelling(named, desktop):
    tab = pick(desktop, "sample", 18)
    desktop.click(tab.choices.buttons[0])
    desktop.click(desktop.open_tab("Categories").categories.cards[0].name)
    desktop.type_text("lake\n")
    desktop.open_tab("Label")
    assert [button.text().split()[1] for button in tab.choices.buttons] == ["lake", *CLASSES[1:]]
    desktop.click(tab.choices.buttons[0])
    assert on_disk(tab.points.layer)[:2] == ["water", "water"]


def test_the_tutorial_s_runs_and_labels_are_all_kept(desktop, own_town, tmp_path):
    project, kept = QgsProject.instance(), tmp_path / "kept"
    photo = add_raster(own_town.photo, "photo")
    [first] = run_and_load("classify", INPUT=photo, **FAST, CATEGORY=TEMPORARY).values()
    [second] = run_and_load(
        "nameclasses", RESULT=first, NAMES="a, b, c", CATEGORY=TEMPORARY
    ).values()
    tab = pick(desktop, "sample", 18)
    while tab.points.index is not None:
        desktop.click(tab.choices.buttons[truth_at_centre(photo)])
    for _ in range(2):
        desktop.click(tab.uses.buttons[0])
        desktop.wait_for_tasks()
    assert tab.uses.findings.isVisible() and len(project.mapLayersByName("Error matrix")) == 1
    kept.mkdir()
    answer_file_dialog(kept)
    inspector = desktop.open_tab("Label")
    desktop.click(inspector.keep)
    desktop.wait_for(lambda: not inspector.keep.isVisible(), 20)
    others = [one for one in project.mapLayers().values() if one is not photo]
    assert (len(others), {Path(one.source()).parent for one in others}) == (5, {kept})
    assert all(on_disk(tab.points.layer))
    iface.setActiveLayer(first)
    desktop.wait_for(lambda: not tab.uses.findings.isVisible(), 5)
    iface.setActiveLayer(second)
    desktop.wait_for(tab.uses.findings.isVisible, 5)


def test_another_tools_map_is_hidden_and_lends_its_classes(desktop, own_town):
    path = files.write(own_town.folder / "other.tif", own_town.classes.astype("u1") + 1)
    add_raster(own_town.photo, "photo")
    other = add_raster(path, "other")
    classes = [
        QgsPalettedRasterRenderer.Class(code, QColor("red"), f"c{code}") for code in (1, 2, 3)
    ]
    other.setRenderer(QgsPalettedRasterRenderer(other.dataProvider(), 1, classes))
    run_and_load("reviewpoints", RESULT=other, STRATEGY=2, COUNT=18, OUTPUT=TEMPORARY)
    inspector = desktop.open_tab("Label")
    assert [layer.name() for layer in iface.mapCanvas().layers()] == ["photo"]
    desktop.xdotool("key", "3")
    assert on_disk(inspector.labelling.points.layer)[:2] == ["c3", None]


def test_a_map_that_was_sent_without_its_model_is_hidden_and_lends_its_classes(desktop, own_town):
    path = own_town.folder / "sent.tif"
    training = files.shapes([files.point(x, 3) for x in (5, 25, 45)], list(CLASSES))
    uq_core.name_classes(own_town["CATEGORY"], {"CATEGORY": path}, reference=training)
    path.with_suffix(".tif.model.json").unlink()
    add_raster(own_town.photo, "photo")
    sent = add_raster(path, "sent")
    run_and_load("reviewpoints", RESULT=sent, STRATEGY=2, COUNT=18, OUTPUT=TEMPORARY)
    inspector = desktop.open_tab("Label")
    assert [layer.name() for layer in iface.mapCanvas().layers()] == ["photo"]
    desktop.xdotool("key", "1")
    assert on_disk(inspector.labelling.points.layer)[0] in CLASSES


def test_imported_probabilities_are_hidden_like_a_map(desktop, own_town):
    add_raster(own_town.photo, "photo")
    chances = (0.1 + 0.7 * np.eye(3)[:, own_town.classes]).astype("f4")
    source = add_raster(files.write(own_town.folder / "chances.tif", chances), "chances")
    run_and_load("importprobabilities", INPUT=source, CATEGORY=TEMPORARY)
    categories = desktop.open_tab("Categories").categories
    desktop.wait_for(lambda: categories.imagery.currentText() == "photo", 10)
    pick(desktop, "sample", 18)
    assert [layer.name() for layer in iface.mapCanvas().layers()] == ["photo"]


def test_a_point_cannot_be_told_and_a_mistyped_class_is_mended(named, desktop):
    tab = pick(desktop, "sample", 18)
    desktop.type_text("?+grsas\n4+sadn\n")
    desktop.wait_for(lambda: tab.points.done == 4, 10)
    assert on_disk(tab.points.layer)[:4] == ["cannot tell", "grsas", "grsas", "sadn"]

    def choose(name):
        menu = QApplication.activePopupWidget()
        menu.setActiveAction(next(one for one in menu.actions() if one.text() == name))
        QTest.keyClick(menu, Qt.Key.Key_Return)

    for old, new in (("grsas", "Grass"), ("sadn", "sand")):
        desktop.answer_dialog(QInputDialog, lambda dialog, new=new: dialog.setTextValue(new))
        QTimer.singleShot(0, partial(choose, old))
        tab.rename.click()
        desktop.wait_for(lambda new=new: new.lower() in on_disk(tab.points.layer), 10)
    assert on_disk(tab.points.layer)[:4] == ["cannot tell", "grass", "grass", "sand"]
    assert [button.text().split() for button in tab.choices.buttons[3:]] == [["5", "sand"]]


def test_uncertain_places_lead_to_a_map_though_nothing_trained_the_first(named, desktop):
    tab = pick(desktop, "uncertain", 15)
    while tab.points.index is not None:
        tab.label(CLASSES[truth_at_centre(named)])
    desktop.click(tab.uses.buttons[0])
    dialog = desktop.wait_for(lambda: plugins["pixeluq"]._dialogs)[-1]
    dialog.runButton().click()
    desktop.wait_for(lambda: len(QgsProject.instance().layerTreeRoot().findGroups()) == 2, 90)
    dialog.close()
    assert {label for _, label, _ in legend_of(iface.activeLayer())} == set(CLASSES)
    assert iface.activeLayer().name() != named.name()


def test_a_long_warning_is_shown_whole(desktop):
    inspector, text = desktop.open_inspector(), "A long way out. " * 30
    inspector.tasks.warn(text)
    desktop.pause()
    notice = inspector.tasks.notice
    assert notice.text() == text
    assert notice.visibleRegion().boundingRect().height() >= notice.heightForWidth(notice.width())
    QgsProject.instance().clear()
    assert not notice.isVisible()


def test_a_sample_grows_until_it_can_promise_a_trusted_part(named, desktop):
    tab = pick(desktop, "sample", 12)

    def label_all():
        while tab.points.index is not None:
            tab.label(CLASSES[truth_at_centre(named)])

    def press(title):
        next(one for one in tab.uses.buttons if one.text() == title).click()
        desktop.wait_for_tasks()

    label_all()
    first = on_disk(tab.points.layer)
    press("Keep the Trusted Part")
    more = re.search(r"About (\d+) more", plugins["pixeluq"].inspector.tasks.notice.text())[1]
    press(f"Draw {more} More Points")
    assert on_disk(tab.points.layer) == [*first, *[None] * int(more)]
    assert tab.points.index == len(first)
    label_all()
    press("Keep the Trusted Part")
    assert [one for one in QgsProject.instance().mapLayers().values() if "Trusted" in one.name()]


def test_a_quantity_is_labelled_with_numbers_and_assessed(desktop, own_town):
    photo = add_raster(own_town.photo, "photo")
    run_and_load(
        "regress",
        INPUT=photo,
        TARGET=own_town.height,
        UNIT="%",
        METHOD=1,
        CONTEXT=0,
        MEAN=TEMPORARY,
    )
    tab = pick(desktop, "sample", 30)
    assert not tab.choices.buttons
    desktop.type_text("tall\n2,5\n?\n")
    desktop.wait_for(lambda: tab.points.done == 2, 10)
    assert on_disk(tab.points.layer)[:3] == ["2.5", "cannot tell", None]
    assert not plugins["pixeluq"].inspector.tasks.notice_box.isVisible()
    for first in ("4", "minus"):
        desktop.click(iface.mapCanvas().viewport())
        desktop.xdotool("key", first)
        desktop.type_text("5.5\n")
    assert on_disk(tab.points.layer)[2:5] == ["45.5", "-5.5", None]
    tab.go_back()
    desktop.xdotool("key", "Delete", "Return")
    assert on_disk(tab.points.layer)[2:4] == ["45.5", None] and tab.points.index == 4
    while tab.points.index is not None:
        tab.label(str(tab.points.index % 7))
    tab.uses.buttons[0].click()
    desktop.wait_for(tab.uses.findings.isVisible)
    for words in ("Typical error", " % (bias ", ">Mean, in %<", ">Total, in ha at 100%<"):
        assert words in tab.uses.findings.text()


def test_points_are_labelled_with_no_map_or_with_one_that_cannot_be_read(desktop, own_town):
    dataset = gdal.Open(own_town["CATEGORY"], gdal.GA_Update)
    dataset.SetMetadataItem("MODEL", "{}", "PIXELUQ")
    del dataset
    layer = add_raster(own_town["CATEGORY"], "map")
    inspector = desktop.open_inspector()
    desktop.zoom_to(layer)
    desktop.click_pixel(layer, 41, 30)
    problem = inspector.pixel.message.text()
    assert "“map”" in problem
    assert desktop.open_tab("Categories").categories.message.text() == problem
    tab = desktop.open_tab("Label").labelling
    assert "First make a map" in tab.message.text() and not tab.sample.isEnabled()
    path = own_town.folder / "plots.csv"
    path.write_text("WKT,reference\nPOINT (500100 4999900),\nPOINT (500200 4999800),\n")
    points = QgsVectorLayer(str(path), "plots")
    points.setCrs(QgsCoordinateReferenceSystem("EPSG:32631"))
    QgsProject.instance().addMapLayer(points)
    desktop.wait_for(tab.choices.isVisible, 5)
    desktop.type_text("+reed\n")
    assert on_disk(points) == ["reed", ""]
    assert iface.mapCanvas().center().x() == pytest.approx(500200)
    assert tab.uses.buttons[0].text() == "Use These…"
