"""On Windows a file cannot be replaced while any program has it open."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .staging import Staging

#: Runs a step on files, and again for as long as it meets a lock.
Patience = Callable[[Callable[[], object]], None]

_SECONDS_BETWEEN_TRIES = 0.05


class FileHolder:
    """A host that may itself have a job's outputs open, as QGIS has its layers."""

    #: The host's own outputs. If it has any, a job's files wait there, to land with them.
    staging: Staging | None = None

    def letting_go(self, files: Sequence[Path]) -> AbstractContextManager[None]:
        """Closes these files, and opens them again afterwards."""
        return nullcontext()


@contextmanager
def waiting_for_locks(
    holder: FileHolder, files: Sequence[Path], seconds: float
) -> Iterator[Patience]:
    """The holder lets go at the first lock, if there is one, until the block ends."""
    has_let_go = False

    def patiently(step: Callable[[], object]) -> None:
        nonlocal has_let_go
        deadline = time.monotonic() + seconds
        while True:
            try:
                step()
                return
            except PermissionError:
                if time.monotonic() > deadline:
                    raise
            if not has_let_go:
                has_let_go = True
                released.enter_context(holder.letting_go(files))
            time.sleep(_SECONDS_BETWEEN_TRIES)

    with ExitStack() as released:
        yield patiently
