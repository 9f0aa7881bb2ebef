"""Keeps decoded JPEG 2000 blocks on disk, as decoding takes longer than all the rest of a run."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array, lazy
from .windows import Window

#: Reads (bands, height, width) values from a window of a raster.
Decode = Callable[[Sequence[int], Window], Array]

# A click on one pixel needs no file.
_BYTES_IN_MEMORY = 16 * 2**20


class Spool:
    """A temporary file for arrays. It takes at most half of the disk's free space."""

    def __init__(self) -> None:
        self._end, self._closing = 0, ExitStack()

    @lazy
    def _file(self) -> IO[bytes]:
        return self._closing.enter_context(
            tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, buffering=0)
        )

    def close(self) -> None:
        self._closing.close()

    def put(self, values: Array) -> int | None:
        """Where they begin, or None if there is no room."""
        with suppress(OSError):
            if self._end + values.nbytes < shutil.disk_usage(tempfile.gettempdir()).free:
                start = self._file.seek(self._end)
                if self._file.write(values.tobytes()) == values.nbytes:
                    self._end += values.nbytes
                    return start
        return None

    def get(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)


class DecodedBlocks:
    """A raster whose blocks are each decoded once, when first read."""

    def __init__(
        self, spool: Spool, bounds: Window, block: tuple[int, int], dtype: DTypeLike
    ) -> None:
        self._spool, self._bounds, self._block, self._dtype = spool, bounds, block, np.dtype(dtype)
        self._starts: dict[tuple[int, Window], int] = {}

    def read(self, decode: Decode, bands: Sequence[int], window: Window) -> Array:
        """(bands, height, width) float32 values."""
        out = np.empty((len(bands), *window.shape), np.float32)
        for block in self._bounds.tiles_under(window, *self._block):
            part = window.within(block)
            rows, columns = part.slices_in(block)
            new = [band for band in bands if (band, block) not in self._starts]
            decoded = dict(zip(new, decode(new, block))) if new else {}
            for layer, band in zip(out, bands):
                if band in decoded:
                    self._keep(band, block, decoded[band])
                found = decoded[band][rows] if band in decoded else self._kept(band, block, rows)
                layer[part.slices_in(window)] = found[:, columns]
        return out

    def _keep(self, band: int, block: Window, values: Array) -> None:
        if (start := self._spool.put(values.astype(self._dtype, copy=False))) is not None:
            self._starts[band, block] = start

    def _kept(self, band: int, block: Window, rows: slice) -> Array:
        row_bytes = block.width * self._dtype.itemsize
        start = self._starts[band, block] + rows.start * row_bytes
        data = self._spool.get(start, (rows.stop - rows.start) * row_bytes)
        return np.frombuffer(data, self._dtype).reshape(-1, block.width)
