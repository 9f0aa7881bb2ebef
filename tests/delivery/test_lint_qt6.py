import pytest

from scripts.lint_qt6 import findings

IMPORTS = """
from qgis.core import Qgis, QgsWkbTypes as Shapes
from qgis.PyQt.QtCore import Qt, QVariant
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Qt.AlignLeft", "Qt.AlignmentFlag.AlignLeft"),
        ("Qgis.Warning", "Qgis.MessageLevel.Warning"),
        ("Shapes.Point", "Shapes.Type.Point"),
        ("QVariant.Type.Double", "QVariant.Double"),
        ("QVariant()", "NULL"),
        ("dialog.exec_()", "dialog.exec()"),
        ("self.fontMetrics().width('a')", "self.width()"),
        ("menu.addAction(a, b, c, d)", "menu.addAction(a)"),
        ("from PyQt5.QtCore import QSize", "from qgis.PyQt.QtCore import QSize"),
    ],
)
def test_the_old_way_is_flagged_and_the_new_is_not(old, new):
    assert [line for line, _ in findings(IMPORTS + old)] == [4]
    assert not list(findings(IMPORTS + new))
