"""How a job tells its caller where it is, and learns that it should stop."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..errors import Cancelled

Item = TypeVar("Item")

_SECONDS_BETWEEN_ESTIMATES = 10.0


class Feedback:
    """Receives a job's news, always on the calling thread. Override what you need."""

    def progress(self, fraction: float) -> None:
        """The share of the whole job that is done, 0..1."""

    def status(self, text: str) -> None:
        """What the job is doing now."""

    def info(self, text: str) -> None:
        """A line for the log."""

    def warn(self, text: str) -> None:
        """A line for the log that the user should not miss."""

    def cancelled(self) -> bool:
        return False


@dataclass(frozen=True)
class Progress:
    """One stretch of the progress bar, which can be split further."""

    feedback: Feedback = field(default_factory=Feedback)
    start: float = 0.0
    end: float = 1.0
    _title: str = ""
    #: When the title was announced, and each time since that the time left was told.
    _told: list[float] = field(default_factory=list)

    def split(self, *weights: float) -> Iterator[Progress]:
        """Consecutive stretches whose lengths are in proportion to the weights."""
        unit = (self.end - self.start) / (sum(weights) or 1)
        start = self.start
        for weight in weights:
            yield replace(self, start=start, end=start + unit * weight)
            start += unit * weight

    def begin(self, title: str) -> Progress:
        """Announce this stretch, and time it so that the time left can be told."""
        self.feedback.status(f"{title}…")
        titled = replace(self, _title=title, _told=[time.monotonic()])
        titled.advance(0)
        return titled

    def through(self, items: Sequence[Item]) -> Iterator[Item]:
        """Yield these, and advance by an equal step after each."""
        for done, item in enumerate(items, 1):
            yield item
            self.advance(done / len(items))

    def advance(self, fraction: float) -> None:
        """Report the share of this stretch that is done. Raises Cancelled if the user asked."""
        self.feedback.progress(self.start + (self.end - self.start) * fraction)
        if self.feedback.cancelled():
            raise Cancelled
        now = time.monotonic()
        if self._title and fraction and now - self._told[-1] > _SECONDS_BETWEEN_ESTIMATES:
            self._told.append(now)
            seconds_left = (now - self._told[0]) * (1 - fraction) / fraction
            self.feedback.status(f"{self._title}: about {_duration(seconds_left)} left")

    def info(self, *lines: str) -> None:
        for line in lines:
            self.feedback.info(line)

    def warn(self, *lines: str) -> None:
        for line in lines:
            self.feedback.warn(line)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
