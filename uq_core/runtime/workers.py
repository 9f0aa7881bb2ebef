"""Runs a job's tasks on threads of its own or on the caller's executor, a few at a time."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral
from operator import methodcaller
from typing import TypeVar

from ..errors import Cancelled, require_type
from .blas import single_threaded_blas
from .progress import Feedback, Progress

Item = TypeVar("Item")
Value = TypeVar("Value")

_POLL_SECONDS = 0.05
_TASKS_PER_WORKER = 2
_worker = threading.local()


def checkpoint() -> None:
    """Let a long task notice that its job has ended. Call it between steps."""
    stop = getattr(_worker, "stop", None)
    if stop is not None and stop.is_set():
        raise Cancelled


@dataclass(frozen=True)
class Runtime:
    """Where a job runs and who hears of it. None of this changes the result.

    Attributes:
        feedback: receives progress and log lines, and can cancel.
        workers: the number of threads, or the executor's; by default, this machine's cores.
        executor: runs the tasks instead of the job's own threads.
    """

    feedback: Feedback | None = None
    workers: int | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        require_type("feedback", self.feedback, (Feedback, type(None)), "a Feedback")
        require_type("workers", self.workers, (Integral, type(None)), "a whole number")
        require_type("executor", self.executor, (Executor, type(None)), "an Executor")

    @contextmanager
    def start(self) -> Iterator[tuple[Workers, Progress]]:
        count = max(1, self.workers or _cores())
        with ExitStack() as stack:
            blas_is_held = stack.enter_context(single_threaded_blas())
            executor = self.executor or stack.enter_context(_own_threads(count))
            alone = None if blas_is_held or self.executor else stack.enter_context(_own_threads(1))
            yield Workers(executor, count, alone), Progress(self.feedback or Feedback())


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    _alone: Executor | None = None

    def for_large_products(self) -> Workers:
        """One worker if BLAS runs threads of its own: ours beside them would only slow both."""
        return Workers(self._alone, 1) if self._alone else self

    def map(
        self,
        task: Callable[[Item], Value],
        items: Iterable[Item],
        progress: Progress,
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
                progress.advance(done / total)
            future, amount = pending.popleft()
            done = min(done + amount, total)
            progress.advance(done / total)
            return future.result()

        try:
            for item in items:
                pending.append((self.executor.submit(task, item), size(item)))
                if len(pending) >= _TASKS_PER_WORKER * self.count:
                    yield next_outcome()
            while pending:
                yield next_outcome()
        finally:
            for future, _ in pending:
                future.cancel()

    def call(self, task: Callable[[], Value], progress: Progress) -> Value:
        """Run one long step on a worker, so that this thread stays free to hear Cancel."""
        return self.call_all([task], progress)[0]

    def call_all(self, tasks: Sequence[Callable[[], Value]], progress: Progress) -> list[Value]:
        return list(self.map(methodcaller("__call__"), tasks, progress, len(tasks)))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _own_threads(count: int) -> Iterator[Executor]:
    stop = threading.Event()
    with ThreadPoolExecutor(count, "pixeluq", setattr, (_worker, "stop", stop)) as pool:
        try:
            yield pool
        finally:
            stop.set()
