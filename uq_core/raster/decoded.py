"""Keeps decoded JPEG 2000 blocks on disk, as decoding takes longer than all the rest of a run."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

import numpy as np

from ..arrays import Array
from .windows import Window

# A click on one pixel needs no file.
_BYTES_IN_MEMORY = 16 * 2**20


class Spool:
    """A temporary file of decoded blocks. It takes at most half of the disk's free space."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, buffering=0)  # noqa: SIM115
        self._kept: dict[Hashable, tuple[int, np.dtype[np.generic]]] = {}
        self._end = 0

    def close(self) -> None:
        self._file.close()

    def read(
        self,
        decode: Callable[[Sequence[int], Window], Array],
        bands: Sequence[int],
        block: Window,
        rows: slice,
    ) -> list[Array]:
        """Some rows of a block in each band. `decode` is called only for what is not yet kept."""
        new = [band for band in bands if (decode, band, block) not in self._kept]
        found = dict(zip(new, decode(new, block))) if new else {}
        for band, values in found.items():
            self._keep((decode, band, block), values)
            found[band] = values[rows]
        for band in set(bands).difference(new):
            start, dtype = self._kept[decode, band, block]
            self._file.seek(start + rows.start * block.width * dtype.itemsize)
            data = self._file.read((rows.stop - rows.start) * block.width * dtype.itemsize)
            found[band] = np.frombuffer(data, dtype).reshape(-1, block.width)
        return [found[band] for band in bands]

    def _keep(self, key: Hashable, values: Array) -> None:
        with suppress(OSError):
            if self._end + values.nbytes < shutil.disk_usage(tempfile.gettempdir()).free:
                start = self._file.seek(self._end)
                if self._file.write(values.tobytes()) == values.nbytes:
                    self._kept[key], self._end = (start, values.dtype), start + values.nbytes
