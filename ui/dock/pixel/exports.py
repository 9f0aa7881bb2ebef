"""What leaves the dock: a figure, or a table of draws."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsProject
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ....uq_core.errors import require
from ....uq_core.runtime.staging import Staging

_FIGURES = "PNG image (*.png);;SVG drawing (*.svg);;PDF document (*.pdf)"
_TABLES = "CSV of the draws (*.csv)"
FIGURE_FIRST, TABLE_FIRST = f"{_FIGURES};;{_TABLES}", f"{_TABLES};;{_FIGURES}"


def save(parent: QWidget, stem: str, filters: str, content: Callable[[str], bytes]) -> None:
    """Ask for a file, and write content(its kind) there."""
    name, chosen = QFileDialog.getSaveFileName(
        parent, "Save", str(Path(QgsProject.instance().homePath(), stem)), filters
    )
    if not name:
        return
    kinds = re.findall(r"\*\.(\w+)", chosen + filters)
    if Path(name).suffix[1:].lower() not in kinds:
        name = f"{name}.{kinds[0]}"
        # The dialog asked about the name as typed, not about this one.
        require(
            not Path(name).exists(),
            f"“{Path(name).name}” exists. Pick it in the dialog to replace it.",
        )
    with Staging({"file": name}, (), ["file"]) as staging:
        staging.write_bytes(staging.targets["file"], content(Path(name).suffix[1:].lower()))
        staging.commit()
