"""The dock's Qt-only widgets, with no QGIS: under PyQt6, or the binding that PIXELUQ_QT names.

QT_QPA_PLATFORM=offscreen python -m pytest --confcutdir=tests/qt6 tests/qt6
"""

import importlib
import importlib.util
import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest

BINDING = os.environ.get("PIXELUQ_QT", "PyQt6")
if importlib.util.find_spec("qgis"):
    pytest.skip("QGIS has its own Qt", allow_module_level=True)
QtCore, QtGui, QtWidgets, QtTest = (
    pytest.importorskip(f"{BINDING}.Qt{name}") for name in ("Core", "Gui", "Widgets", "Test")
)
QTest, Key = QtTest.QTest, QtCore.Qt.Key


def module(name):
    return importlib.import_module(f"pixeluq.{name}")


@pytest.fixture(scope="module")
def application():
    """qgis.PyQt as QGIS makes it, and this checkout as the plugin."""
    if not hasattr(QtWidgets, "QAction"):
        QtWidgets.QAction = QtGui.QAction
    for name in ("qgis", "qgis.PyQt", "pixeluq"):
        sys.modules[name] = types.ModuleType(name)
    sys.modules["pixeluq"].__path__ = [str(Path(__file__).parents[2])]
    for one in (QtCore, QtGui, QtWidgets):
        sys.modules[one.__name__.replace(BINDING, "qgis.PyQt")] = one
    return QtWidgets.QApplication([])


@pytest.fixture
def panel(application, monkeypatch):
    """An exception in any slot fails the test."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: errors.append(error))
    made = module("ui.dock.panel").Panel(QtWidgets.QLabel(), QtWidgets.QLabel())
    made.resize(360, 800)
    made.show()
    assert QTest.qWaitForWindowActive(made)
    yield made
    made.close()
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


def test_the_violins_are_painted_and_exported(panel, pixel):
    panel.pixel.show_pixel(pixel, None, "here")
    QTest.qWait(10)
    assert all(count_of(colour, panel.pixel.plot) > 50 for colour in pixel.legend.colours)
    assert "no data" in panel.pixel.facts.text()
    assert panel.pixel.plot.exported("pdf").startswith(b"%PDF")


def test_without_matplotlib_the_plot_says_how_to_get_it(panel, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(module("uq_core.errors").PixelUQError, match="matplotlib"):
        panel.pixel.plot.prepare()


def test_categories_are_typed_through_and_their_profiles_painted(panel):
    tab, original = panel.categories, module("uq_core.model.subject").Legend.of_categories(4)
    edits = []
    tab.edited.connect(edits.append)
    tab.edited.connect(lambda legend: tab.show_legend(legend, original))
    panel.tabs.setCurrentWidget(tab)
    tab.show_legend(original, original)
    quartiles = np.arange(48.0).reshape(4, 3, 4)
    quartiles[3] = np.nan
    line = module("uq_core.analysis.series").Line
    lines = [line([0, 1, 2], ["r", "g", "b"]), line([3], ["h"])]
    profiles = module("ui.dock.profile").Profiles(lines, quartiles)
    tab.show_class_profiles([0.5, 0.3, 0.2, 0], [5, 5, 1, 0], profiles)
    QTest.qWait(10)
    QTest.mouseClick(tab.cards[0].name, QtCore.Qt.MouseButton.LeftButton)
    for name in ("forest", "water", " Forest ", "mystery"):
        QTest.keyClicks(panel.focusWidget(), name)
        QTest.keyClick(panel.focusWidget(), Key.Key_Return)
    legend = edits[-1]
    usual = module("uq_core.model.palette").conventional_colours
    forest, water = usual("forest")[0], usual("water")[0]
    assert legend.names == ("forest", "water", "forest", "mystery")
    assert legend.colours == (forest, water, forest, original.colours[3])
    assert count_of(water, tab.cards[1].profile) > 20
    tab.select(2)
    QTest.keyClick(panel.focusWidget(), Key.Key_Delete)
    QTest.keyClick(panel.focusWidget(), Key.Key_Return)
    assert (edits[-1].names[2], edits[-1].colours[2]) == ("Category 3", original.colours[2])


def test_each_key_of_the_label_tab(panel):
    tab, heard = panel.labelling, []
    tab.labelled.connect(heard.append)
    tab.skipped.connect(lambda: heard.append("skip"))
    tab.went_back.connect(lambda: heard.append("back"))
    panel.tabs.setCurrentWidget(tab)
    parts = module("ui.dock.labelling.tab")
    keys, _ = module("ui.dock.labelling.keys").assign_keys(
        [], {f"class {number}": () for number in range(1, 13)}
    )
    classes = [parts.ClassKey(name, "#336699", key) for name, key in keys.items()]
    step = parts.TabState(1, 9, "?", "", classes, "", [parts.Action("Assess", "", print)])
    tab.show_step(step)
    tab.take_keys()
    keys = Key.Key_2, Key.Key_0, Key.Key_B, Key.Key_C, Key.Key_Space, Key.Key_Left, Key.Key_Delete
    for key in (*keys, Key.Key_Question, Key.Key_Plus):
        QTest.keyClick(panel.focusWidget(), key)
    QTest.keyClicks(panel.focusWidget(), "CLASS 3")
    QTest.keyClick(panel.focusWidget(), Key.Key_Return)
    QTest.keyClick(panel.focusWidget(), Key.Key_1, QtCore.Qt.KeyboardModifier.ControlModifier)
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
