"""The one matrix product, as fast where numpy has no BLAS as where it has one."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array, spans
from ..runtime.blas import numpy_has_blas, scipy_gemm
from ..runtime.workers import checkpoint

_GEMMS = {np.dtype(np.float32): "sgemm", np.dtype(np.float64): "dgemm"}
# In multiplications. Below the first, numpy's own loop is done before BLAS is called. Above the
# second, the OpenBLAS of such a QGIS starts threads of its own, which would fight with ours.
_SMALLEST_TILE = 2000
_LARGEST_TILE = 500_000
# Tiles are whole multiples of OpenBLAS's own blocks, which it multiplies fastest.
BLOCK_WIDTH = 320
_ROW_BLOCK = 12


def product(left: Array, right: Array, out: Array | None = None) -> Array:
    """`np.matmul`, for matrices and stacks of them. `out` must not overlap the factors."""
    if numpy_has_blas() or min(left.ndim, right.ndim) < 2:
        return np.matmul(left, right, out=out)
    return scipy_product(left, right, out)


def in_blocks(pixels: Array) -> Iterator[tuple[slice, Array]]:
    """(D, n) pixels in parts whose products stay in cache, each with a last row of ones."""
    for part in spans(pixels.shape[1], BLOCK_WIDTH):
        checkpoint()
        block = np.ones((len(pixels) + 1, part.stop - part.start), np.float32)
        block[:-1] = pixels[:, part]
        yield part, block


def scipy_product(left: Array, right: Array, out: Array | None = None) -> Array:
    """The same by scipy's BLAS, in tiles that it multiplies on the calling thread."""
    dtype = np.result_type(left, right)
    if out is not None and not (out.dtype == dtype and _by_rows(out)):
        out[...] = scipy_product(left, right)
        return out
    (rows, depth), columns = left.shape[-2:], right.shape[-1]
    gemm = scipy_gemm(_GEMMS[dtype]) if dtype in _GEMMS else None
    if gemm is None or depth != right.shape[-2] or rows * depth * columns < _SMALLEST_TILE:
        return np.matmul(left, right, out=out)
    shape = (*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), rows, columns)
    out = np.empty(shape, dtype) if out is None else out
    if out.shape != shape or not out.flags.writeable:
        return np.matmul(left, right, out=out)
    left, right = (_legible(one.astype(dtype, copy=False)) for one in (left, right))
    plan = _plan(dtype, *(_Strides(one.shape, one.strides) for one in (left, right, out)))
    plan.run(gemm, left.ctypes.data, right.ctypes.data, out.ctypes.data)
    return out


def _by_rows(matrices: Array) -> bool:
    """Whether each row is contiguous, and lies wholly after the one before."""
    between, along = matrices.strides[-2:]
    size = matrices.itemsize
    return matrices.flags.aligned and along == size and between >= size * matrices.shape[-1]


def _legible(matrices: Array) -> Array:
    """As they are if BLAS can read them, by rows or by columns, or else a copy."""
    if _by_rows(matrices) or _by_rows(matrices.swapaxes(-1, -2)):
        return matrices
    return matrices.copy(order="C")


class _Strides(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def starts(self, stack: tuple[int, ...]) -> list[int]:
        """Each matrix's offset in bytes, when broadcast to a stack of this shape."""
        offsets = np.zeros((), np.int64)
        for length, stride in zip(self.shape[:-2], self.strides):
            offsets = offsets[..., None] + stride * np.arange(length, dtype=np.int64)
        return list(np.broadcast_to(offsets, stack).ravel().tolist())

    def offset(self, rows: slice, columns: slice) -> int:
        return int(rows.start * self.strides[-2] + columns.start * self.strides[-1])

    def for_fortran(self, size: int) -> tuple[bytes, int]:
        """The flag and leading dimension with which BLAS reads these matrices' transposes."""
        between, along = self.strides[-2:]
        if along == size and between >= size * self.shape[-1]:
            return b"N", between // size
        return b"T", along // size


class _Calls:
    """The calls of gemm for one layout. BLAS counts by columns, so it computes right' left'."""

    def __init__(
        self, dtype: np.dtype[Any], left: _Strides, right: _Strides, out: _Strides
    ) -> None:
        self._constants: dict[object, Array] = {}
        (*stack, rows, columns), depth = out.shape, left.shape[-1]
        (left_flag, left_step), (right_flag, right_step), (_, out_step) = (
            one.for_fortran(dtype.itemsize) for one in (left, right, out)
        )
        self._flags = ctypes.c_char_p(right_flag), ctypes.c_char_p(left_flag)
        self._steps = [self._address(one, np.intc) for one in (left_step, right_step, out_step)]
        self._one = self._address(1.0, dtype)
        self._starts = list(zip(*(one.starts(tuple(stack)) for one in (left, right, out))))
        height, deep, width = _tile(rows, depth, columns)
        self._tiles = [
            (
                *(self._address(one.stop - one.start, np.intc) for one in (across, down, inner)),
                self._address(1.0 if inner.start else 0.0, dtype),
                left.offset(down, inner),
                right.offset(inner, across),
                out.offset(down, across),
            )
            for across in spans(columns, width)
            for down in spans(rows, height)
            for inner in spans(depth, deep)
        ]

    def _address(self, value: float, dtype: DTypeLike) -> int:
        """Fortran takes even a number by its address, so the plan keeps each alive."""
        return int(self._constants.setdefault((value, dtype), np.array(value, dtype)).ctypes.data)

    def run(self, gemm: Callable[..., None], left: int, right: int, out: int) -> None:
        (right_flag, left_flag), one = self._flags, self._one
        left_step, right_step, out_step = self._steps
        for left_start, right_start, out_start in self._starts:
            for width, height, deep, kept, in_left, in_right, in_out in self._tiles:
                gemm(
                    *(right_flag, left_flag, width, height, deep, one),
                    *(right + right_start + in_right, right_step),
                    *(left + left_start + in_left, left_step),
                    *(kept, out + out_start + in_out, out_step),
                )


_plan = lru_cache(maxsize=256)(_Calls)


def _tile(rows: int, depth: int, columns: int) -> tuple[int, int, int]:
    """Its rows, depth and columns."""
    narrowest = min(columns, BLOCK_WIDTH)
    area = narrowest * min(rows, 6 * _ROW_BLOCK)
    deep = math.ceil(depth / math.ceil(depth / (_LARGEST_TILE // area)))
    height = min(rows, max(1, _LARGEST_TILE // (deep * narrowest * _ROW_BLOCK)) * _ROW_BLOCK)
    width = max(1, _LARGEST_TILE // (deep * height * BLOCK_WIDTH)) * BLOCK_WIDTH
    return height, deep, width
