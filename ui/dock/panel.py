"""What the dock holds: the run's selector, the three tabs, and the progress of a task."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QProgressBar, QTabWidget, QWidget

from .categories.tab import CategoriesTab
from .labelling.tab import LabelTab
from .pixel.tab import PixelTab
from .widgets import Selector, Text, column, row, scrolling, stack, tool_button

if TYPE_CHECKING:  # the tabs need Qt alone
    from .dates import Dates

_NARROWEST_CHARACTERS = 42


class Panel(QWidget):
    def __init__(self, pixel_dates: Dates, label_dates: Dates) -> None:
        super().__init__()
        self.selector = Selector("The run that the tabs show")
        self.report = tool_button("Report", "Open this run's report")
        self.keep = tool_button("Keep…", "This run is temporary. Save all of it into a folder.")
        self.join = tool_button(
            "Join Tiles…", "Save a VRT of this model's tiles, which is one map."
        )
        self.pixel, self.labelling = PixelTab(pixel_dates), LabelTab(label_dates)
        self.categories = CategoriesTab()
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.addTab(self.pixel, "Pixel")
        self.tabs.addTab(self.categories, "Categories")
        self.tabs.addTab(self.labelling, "Label")
        self.progress = QProgressBar()
        self.cancel = tool_button("Cancel", "Stop this task")
        top = row(self.selector, self.report, self.keep, self.join)
        self.next_step, self.notice = Text(), Text()
        self._notice_box = self._make_notice_box()
        task = row(self.progress, self.cancel)
        column(self, top, self._notice_box, self.tabs, self.next_step, task, margin=3)
        self.setMinimumWidth(_NARROWEST_CHARACTERS * self.fontMetrics().averageCharWidth())
        self.show_task("")
        self.show_notice("")

    def _make_notice_box(self) -> QWidget:
        close = tool_button("✕", "Dismiss")
        close.clicked.connect(lambda: self.show_notice(""))
        self.notice.setStyleSheet("color: black; background: #ffe9a8; padding: 0.4em")
        layout = row(scrolling(self.notice), close)
        layout.setAlignment(close, Qt.AlignmentFlag.AlignTop)
        return stack(layout)

    def show_notice(self, text: str) -> None:
        """A warning in full. One that would take over half of the dock scrolls."""
        self.notice.setText(text)
        height = self.notice.heightForWidth(self.width() - 3 * self.fontMetrics().height())
        self._notice_box.setFixedHeight(max(0, min(height, self.height() // 2)))
        self._notice_box.setVisible(bool(text))

    def show_task(self, title: str, can_cancel: bool = True) -> None:
        """No title ends it. A task that cannot be cancelled does not tell its progress."""
        self.progress.setRange(0, 100 if can_cancel else 0)
        self.progress.setValue(0)
        self.progress.setFormat(f"{title}… %p%")
        self.progress.setVisible(bool(title))
        self.cancel.setVisible(bool(title) and can_cancel)
