"""Where a job's tasks run: on threads of its own, or on the caller's executor."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral

from ..errors import Cancelled, require_type
from .blas import single_threaded_blas
from .progress import Feedback, Progress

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
    def start(self) -> Iterator[Progress]:
        count = max(1, self.workers or _cores())
        with ExitStack() as stack:
            blas_is_held = stack.enter_context(single_threaded_blas())
            executor = self.executor or stack.enter_context(_own_threads(count))
            alone = None if blas_is_held or self.executor else stack.enter_context(_own_threads(1))
            yield Progress(self.feedback or Feedback(), executor, count, alone)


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
