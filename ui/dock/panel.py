"""What the dock holds: the run's selector, the three tabs, and the progress of a task."""

from __future__ import annotations

from qgis.PyQt.QtWidgets import QProgressBar, QTabWidget, QToolButton, QWidget

from .categories.tab import CategoriesTab
from .labelling.tab import LabelTab
from .pixel.tab import PixelTab
from .widgets import Selector, column, row

_NARROWEST_CHARACTERS = 42


class Panel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.selector = Selector("The run that the tabs show")
        self.report = _button("Report", "Open this run's report")
        self.keep = _button("Keep…", "This run is temporary. Save all of it into a folder.")
        self.pixel, self.categories, self.labelling = PixelTab(), CategoriesTab(), LabelTab()
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(self.pixel, "Pixel")
        self.tabs.addTab(self.categories, "Categories")
        self.tabs.addTab(self.labelling, "Label")
        self.progress = QProgressBar()
        self.cancel = _button("Cancel", "Stop this task")
        top = row(self.selector, self.report, self.keep)
        column(self, top, self.tabs, row(self.progress, self.cancel), margin=3)
        self.setMinimumWidth(_NARROWEST_CHARACTERS * self.fontMetrics().averageCharWidth())
        self.show_task("")

    def show_task(self, title: str, can_cancel: bool = True) -> None:
        """No title ends it. A task that cannot be cancelled does not tell its progress."""
        self.progress.setRange(0, 100 if can_cancel else 0)
        self.progress.setValue(0)
        self.progress.setFormat(f"{title}… %p%")
        self.progress.setVisible(bool(title))
        self.cancel.setVisible(bool(title) and can_cancel)


def _button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    return button
