"""What the three tabs have in common."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial

from qgis.PyQt.QtWidgets import QWidget

from ...uq_core.analysis.class_profiles import ClassProfiles, class_profiles_of
from ...uq_core.errors import PixelUQError
from ...uq_core.results.finding import SourceLost, Whereabouts
from ...uq_core.results.result import Result
from .places import Marks
from .runs import CurrentRun
from .tasks import Tasks
from .widgets import Text, button, column, scrolling


class Tab(QWidget):
    """A tab of the dock. The one in view is refreshed whenever the project changes."""

    def __init__(self, current: CurrentRun, tasks: Tasks) -> None:
        super().__init__()
        self.current, self.tasks, self.marks = current, tasks, Marks()
        self._lost = ""
        self.message, self.scroller = Text(), scrolling(QWidget())
        self.locate = button("Locate…", "", lambda: current.locate(self._lost))
        self._profiled: Result | None = None
        self._looked_in = Whereabouts()
        self._profiles: Future[ClassProfiles] = Future()

    def arrange(self, *parts: QWidget, footer: QWidget | None = None) -> None:
        """The parts scroll, and the footer stays in view."""
        body = column(*parts, margin=6)
        body.layout().addStretch()
        self.scroller.setWidget(body)
        column(*filter(None, (self.scroller, footer)), spacing=0, within=self)

    def refresh(self) -> None:
        """Show the current run, or raise the PixelUQError that says why not."""
        raise NotImplementedError

    def show_problem(self, error: PixelUQError | None) -> None:
        self._lost = error.name if isinstance(error, SourceLost) else ""
        self.message.show_text(str(error or ""))
        self.locate.setVisible(isinstance(error, SourceLost))

    def leave(self) -> None:
        """Take away what it has put on the map."""
        self.marks.clear()
        self._profiled = None

    def class_profiles(self) -> ClassProfiles | None:
        """The run's profiles, or None while they load. Lost sources are sought in new places."""
        result, whereabouts = self.current.run.result, self.current.whereabouts()
        has_failed = self._profiles.done() and self._profiles.exception()
        if result is not self._profiled or (has_failed and whereabouts != self._looked_in):
            self._profiled, self._looked_in = result, whereabouts
            work = partial(class_profiles_of, result, whereabouts)
            self._profiles = self.tasks.call(work, lambda _read: self.current.touch())
        return self._profiles.result() if self._profiles.done() else None
