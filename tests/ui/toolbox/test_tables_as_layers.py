"""A text table that QGIS has loaded."""

from qgis.core import QgsVectorLayer
from support.toolbox import TEMPORARY, refusal_before_the_work


def test_a_utf16_table_is_refused_by_its_encoding(town, project, tmp_path):
    (tmp_path / "s.csv").write_text("x,y,reference\n1,2,oak\n", "utf-16")
    layer = project.addMapLayer(QgsVectorLayer(str(tmp_path / "s.csv"), "s", "ogr"))
    given = {"MAP": town["CATEGORY"], "SAMPLE": layer, "FIELD": "reference", "TABLE": TEMPORARY}
    assert "UTF-16" in refusal_before_the_work("assess", **given)
