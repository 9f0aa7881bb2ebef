"""The one matrix product, as fast where numpy has no BLAS as where it has one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from ctypes import byref, c_double, c_float, c_int
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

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
# Up to here one product for each row is faster, as BLAS then does not repack the other matrix.
_FEW_ROWS = 10


def product(left: Array, right: Array, out: Array | None = None) -> Array:
    """`np.matmul`, for matrices and stacks of them. `out` must not overlap the factors."""
    if numpy_has_blas() or min(left.ndim, right.ndim) < 2:
        return np.matmul(left, right, out=out)
    return scipy_product(left, right, out)


def inner_products(first: Array, second: Array) -> Array:
    """(..., a, b) of (..., a, n) and (..., b, n) rows."""
    if numpy_has_blas() and first.shape[-2] <= _FEW_ROWS:
        return np.matmul(second[..., None, :, :], first[..., None])[..., 0]
    return product(second, first.swapaxes(-1, -2)).swapaxes(-1, -2)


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
    starts, tiles = _plan(*(_Layout(one.shape, one.strides, dtype) for one in (left, right, out)))
    addresses = [one.ctypes.data for one in (left, right, out)]
    for at_left, at_right, at_out in (starts + addresses).tolist():
        for sizes, (in_right, right_step), (in_left, left_step), kept, (in_out, out_step) in tiles:
            factors = at_right + in_right, right_step, at_left + in_left, left_step
            gemm(*sizes, *factors, kept, at_out + in_out, out_step)
    return out


def _by_rows(matrices: Array) -> bool:
    """Whether each row is contiguous, and lies wholly after the one before."""
    layout = _Layout(matrices.shape, matrices.strides, matrices.dtype)
    return matrices.flags.aligned and layout.is_by_rows


def _legible(matrices: Array) -> Array:
    """As they are if BLAS can read them, by rows or by columns, or else a copy."""
    if _by_rows(matrices) or _by_rows(matrices.swapaxes(-1, -2)):
        return matrices
    return matrices.copy(order="C")


class _Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def is_by_rows(self) -> bool:
        (between, along), size = self.strides[-2:], self.dtype.itemsize
        return along == size and between >= size * self.shape[-1]

    def starts(self, stack: list[int]) -> Array:
        """Each matrix's offset in bytes, when broadcast to a stack of this shape."""
        offsets = np.zeros((), np.int64)
        for length, stride in zip(self.shape[:-2], self.strides):
            offsets = offsets[..., None] + stride * np.arange(length, dtype=np.int64)
        return np.broadcast_to(offsets, stack).ravel()

    def part(self, rows: slice, columns: slice) -> tuple[int, Any]:
        """Its offset in bytes, and the leading dimension."""
        between, along = self.strides[-2:]
        step = (between if self.is_by_rows else along) // self.dtype.itemsize
        return rows.start * between + columns.start * along, byref(c_int(step))


@lru_cache(maxsize=256)
def _plan(left: _Layout, right: _Layout, out: _Layout) -> tuple[Array, list[Any]]:
    """Where the three matrices of each product of a stack start, and each tile's arguments.

    BLAS counts by columns, so it computes right' left'. It takes even a number by reference.
    """
    (*stack, rows, columns), depth, tiles = out.shape, left.shape[-1], []
    real = c_float if out.dtype == np.float32 else c_double
    flags = [b"N" if one.is_by_rows else b"T" for one in (right, left)]
    height, deep, width = _tile(rows, depth, columns)
    for across, down, inner in itertools.product(
        spans(columns, width), spans(rows, height), spans(depth, deep)
    ):
        sizes = [byref(c_int(one.stop - one.start)) for one in (across, down, inner)]
        factors = right.part(inner, across), left.part(down, inner)
        kept = byref(real(1 if inner.start else 0))
        tiles.append(((*flags, *sizes, byref(real(1))), *factors, kept, out.part(down, across)))
    return np.column_stack([one.starts(stack) for one in (left, right, out)]), tiles


def _tile(rows: int, depth: int, columns: int) -> tuple[int, int, int]:
    """Its rows, depth and columns."""
    narrowest = min(columns, BLOCK_WIDTH)
    area = narrowest * min(rows, 6 * _ROW_BLOCK)
    deep = math.ceil(depth / math.ceil(depth / (_LARGEST_TILE // area)))
    height = min(rows, max(1, _LARGEST_TILE // (deep * narrowest * _ROW_BLOCK)) * _ROW_BLOCK)
    width = max(1, _LARGEST_TILE // (deep * height * BLOCK_WIDTH)) * BLOCK_WIDTH
    return height, deep, width
