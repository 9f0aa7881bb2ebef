"""The dock's widgets under PyQt6, or the binding that PIXELUQ_QT names.

No QGIS is built on PyQt6 yet, so it and GDAL are stand-ins here, and only Qt's part is tested.

QT_QPA_PLATFORM=offscreen python -m pytest --confcutdir=tests/qt6 tests/qt6
"""

import importlib
import importlib.util
import os
import sys
import types
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest

BINDING = os.environ.get("PIXELUQ_QT", "PyQt6")
if importlib.util.find_spec("qgis"):
    pytest.skip("QGIS has its own Qt", allow_module_level=True)
QtCore, QtGui, QtWidgets, QtTest = (
    pytest.importorskip(f"{BINDING}.Qt{name}") for name in ("Core", "Gui", "Widgets", "Test")
)
QTest, Key = QtTest.QTest, QtCore.Qt.Key


class FilterLineEdit(QtWidgets.QLineEdit):
    def __init__(self, **_properties):
        super().__init__()
        self.setSelectOnFocus = MagicMock()


def module(name):
    return importlib.import_module(f"pixeluq.{name}")


@pytest.fixture(scope="module")
def application():
    """qgis.PyQt as QGIS makes it, and this checkout as the plugin."""
    if not hasattr(QtWidgets, "QAction"):
        QtWidgets.QAction = QtGui.QAction
    for name in ("qgis", "qgis.PyQt", "pixeluq"):
        sys.modules[name] = types.ModuleType(name)
    for name in ("qgis.core", "qgis.gui", "qgis.utils", "qgis.PyQt.QtXml", "osgeo"):
        sys.modules[name] = MagicMock()
    sys.modules["qgis.gui"].QgsFilterLineEdit = FilterLineEdit
    sys.modules["qgis.PyQt"].sip = MagicMock()
    sys.modules["pixeluq"].__path__ = [str(Path(__file__).parents[2])]
    for one in (QtCore, QtGui, QtWidgets):
        sys.modules[one.__name__.replace(BINDING, "qgis.PyQt")] = one
    return QtWidgets.QApplication([])


@pytest.fixture
def show(application, monkeypatch):
    """Shows a kind of tab in a window of its own. An exception in any slot fails the test."""
    errors, window = [], QtWidgets.QMainWindow()
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: errors.append(error))

    def shown(kind):
        current = MagicMock()
        current.project.cleared = QtCore.QTimer(window).timeout
        window.setCentralWidget(
            kind(current, module("ui.dock.tasks").Tasks(window, current, print))
        )
        window.resize(360, 800)
        window.show()
        assert QTest.qWaitForWindowActive(window)
        return window.centralWidget()

    yield shown
    window.close()
    assert not errors


def count_of(colour, widget):
    image = widget.grab().toImage().convertToFormat(QtGui.QImage.Format.Format_RGB32)
    pixels = np.frombuffer(
        image.constBits().asstring(4 * image.width() * image.height()), np.uint32
    )
    return np.count_nonzero(pixels == QtGui.QColor(colour).rgb())


@pytest.fixture(scope="module")
def pixel(application):
    core = module("uq_core")
    values = np.random.default_rng(0).normal(np.repeat([0, 3], 20)[:, None], 1, (2, 40, 20))
    model = core.classify_arrays(values, settings=core.Settings(2, 40, sample_size=400)).model
    draws = np.linspace([0.3, 0.7], [0.9, 0.1], 40).T
    measures = {"category": 0, "confidence": 0.6, "std": 0.18}
    return module("uq_core.mapping.pixel").ClassPixel(
        model, 1, 2, draws, None, measures, (1, np.nan)
    )


def test_the_violins_are_painted_and_exported(show, pixel):
    plot = show(module("ui.dock.pixel").PixelTab).plot
    plot.prepare()
    plot.show_pixel(pixel, None)
    QTest.qWait(10)
    assert all(count_of(colour, plot) > 50 for colour in pixel.legend.colours)
    assert "no data" in module("ui.dock.pixel").facts(pixel, None, "here")
    assert plot.exported("pdf").startswith(b"%PDF")


def test_without_matplotlib_the_plot_says_how_to_get_it(show, monkeypatch):
    plot = show(module("ui.dock.pixel").PixelTab).plot
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(module("uq_core.errors").PixelUQError, match="matplotlib"):
        plot.prepare()


def test_a_series_has_its_lowest_and_highest_value_written(show, pixel, monkeypatch):
    series, written = show(module("ui.dock.pixel").PixelTab).series, []
    monkeypatch.setattr(QtGui.QPainter, "drawText", lambda *given: written.append(given[-1]))
    assert series.show_pixel(replace(pixel, values=(0.25, 812.4)), None) == "2 of 2 bands seen."
    series.grab()
    assert {"0.25", "812"} <= set(written)


def test_categories_are_typed_through_and_their_profiles_painted(show):
    tab = show(module("ui.dock.categories").CategoriesTab)
    original, edits = module("uq_core.model.subject").Legend.of_categories(4), []
    tab.restyle = lambda legend: edits.append(legend) or tab.show_legend(legend, original)
    tab.show_legend(original, original)
    quartiles = np.arange(48.0).reshape(4, 3, 4)
    quartiles[3] = np.nan
    line = module("uq_core.analysis.series").Line
    lines = [line([0, 1, 2], ["r", "g", "b"]), line([3], ["h"])]
    for index, card in enumerate(tab.cards):
        card.profile.show_profile(lines, quartiles, index)
    QTest.qWait(10)
    tab.select(0)
    for name in ("forest", "water", " Forest ", "mystery"):
        QTest.keyClicks(tab.focusWidget(), name)
        QTest.keyClick(tab.focusWidget(), Key.Key_Return)
    legend = edits[-1]
    usual = module("uq_core.model.palette").conventional_colours
    forest, water = usual("forest")[0], usual("water")[0]
    assert legend.names == ("forest", "water", "forest", "mystery")
    assert legend.colours == (forest, water, forest, original.colours[3])
    assert count_of(water, tab.cards[1].profile) > 20
    tab.select(2)
    QTest.keyClick(tab.focusWidget(), Key.Key_Delete)
    QTest.keyClick(tab.focusWidget(), Key.Key_Return)
    assert (edits[-1].names[2], edits[-1].colours[2]) == ("Category 3", original.colours[2])


def test_each_key_of_the_label_tab(show):
    heard, choices = [], module("ui.dock.labelling.choices")

    class Listening(module("ui.dock.labelling.tab").LabelTab):
        def label(self, name):
            heard.append(name)

        def skip(self):
            heard.append("skip")

        def go_back(self):
            heard.append("back")

    tab = show(Listening)
    keys, _ = choices.assign_keys([], {f"class {number}": () for number in range(1, 13)})
    tab.choices.offer([choices.ClassKey(name, "#336699", key) for name, key in keys.items()], "")
    QTest.qWait(10)
    tab.choices.take_keys()
    keys = Key.Key_2, Key.Key_0, Key.Key_B, Key.Key_C, Key.Key_Space, Key.Key_Left, Key.Key_Delete
    for key in (*keys, Key.Key_Question, Key.Key_Plus):
        QTest.keyClick(tab.focusWidget(), key)
    QTest.keyClicks(tab.focusWidget(), "CLASS 3")
    QTest.keyClick(tab.focusWidget(), Key.Key_Return)
    QTest.keyClick(tab.focusWidget(), Key.Key_1, QtCore.Qt.KeyboardModifier.ControlModifier)
    assert heard == [
        "class 2",
        "class 10",
        "class 12",
        "skip",
        "back",
        "",
        "cannot tell",
        "class 3",
    ]
