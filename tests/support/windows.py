"""Windows's rule that an open file cannot be replaced, imposed on Linux."""

import os
from contextlib import suppress
from pathlib import Path


def is_open(path):
    """Whether this process has the file open."""
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if os.path.samefile(f"/proc/self/fd/{descriptor}", path):
                return True
    return False


def impose_locks(monkeypatch, is_held=is_open):
    """Gives the list of the paths that were refused."""
    refused = []

    def guarded(action):
        def act(*paths, **options):
            for path in paths if not options else ():
                if is_held(Path(path)):
                    refused.append(Path(path))
                    raise PermissionError(13, "The file is being used by another process")
            return action(*paths, **options)

        return act

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    return refused
