"""How a job hands out its tasks, tells its caller where it is, and learns that it should stop."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from typing import TypeVar

from ..errors import Cancelled

Item = TypeVar("Item")
Value = TypeVar("Value")

_SECONDS_BETWEEN_ESTIMATES = 10.0
_POLL_SECONDS = 0.05
_TASKS_PER_WORKER = 2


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
    """One stretch of a job and of its progress bar. It can be split further, and run tasks."""

    feedback: Feedback = field(default_factory=Feedback)
    executor: Executor = field(default_factory=Executor)
    workers: int = 1
    #: A single thread, if BLAS runs threads of its own.
    _alone: Executor | None = None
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

    def for_large_products(self) -> Progress:
        """Our threads beside those of BLAS would only slow both."""
        return replace(self, executor=self._alone, workers=1) if self._alone else self

    def map(
        self,
        task: Callable[[Item], Value],
        items: Iterable[Item],
        total: float,
        size: Callable[[Item], float] = lambda _item: 1,
    ) -> Iterator[Value]:
        """Yield task(item) in order. Items are made only as workers come free.

        The task and the items must pickle, as an executor may be on other machines. The bar
        moves by size(item) / total for each.
        """
        pending: deque[tuple[Future[Value], float]] = deque()
        done = 0.0

        def next_outcome() -> Value:
            nonlocal done
            # Keep reporting while waiting: QGIS 3.22 delivers Cancel only inside such calls.
            while not wait([pending[0][0]], _POLL_SECONDS).done:
                self.advance(done / total)
            future, amount = pending.popleft()
            done = min(done + amount, total)
            self.advance(done / total)
            return future.result()

        try:
            for item in items:
                pending.append((self.executor.submit(task, item), size(item)))
                if len(pending) >= _TASKS_PER_WORKER * self.workers:
                    yield next_outcome()
            while pending:
                yield next_outcome()
        finally:
            for future, _ in pending:
                future.cancel()

    def call(self, task: Callable[..., Value], *arguments: object) -> Value:
        """Run one long step on a worker, so that this thread stays free to hear Cancel."""
        return self.call_all([partial(task, *arguments)])[0]

    def call_all(self, tasks: Sequence[Callable[[], Value]]) -> list[Value]:
        return list(self.map(methodcaller("__call__"), tasks, len(tasks)))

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
