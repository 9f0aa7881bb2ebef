"""What multiplies matrices on this installation. QGIS for Windows has a numpy without BLAS."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import numpy as np

_GEMM_ARGUMENTS = 13
_GEMM_SIGNATURE = b"void (char *, char *, int *, int *, int *, "
_lock, _limit = threading.Lock(), ExitStack()
#: An entry for each running job that holds the limit on BLAS's threads.
_holders: list[None] = []


@cache
def numpy_has_blas() -> bool:
    # Before 1.26, numpy did not say, and every QGIS had one. Since then, it omits what is false.
    config = getattr(np.__config__, "CONFIG", None)
    return config is None or "found" in config.get("Build Dependencies", {}).get("blas", {})


@cache
def scipy_gemm(name: str) -> Callable[..., None] | None:
    """scipy's "sgemm" or "dgemm", which takes addresses; None unless it counts in C ints.

    scipy's own wrappers hold the interpreter's lock, and copy what is not contiguous.
    """
    from scipy.linalg import cython_blas

    capsule, api = cython_blas.__pyx_capi__[name], ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    signature = name_of(capsule)
    if not signature.startswith(_GEMM_SIGNATURE):
        return None
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * _GEMM_ARGUMENTS)
    return prototype(address_of(capsule, signature))


@contextmanager
def single_threaded_blas() -> Iterator[bool]:
    """Says whether our products now run on the calling thread alone.

    The limit is process-wide, so it holds from the first running job's start to the last one's end.
    It takes threadpoolctl, which QGIS for Windows does not ship.
    """
    with _lock, suppress(ImportError):
        from threadpoolctl import threadpool_limits

        if not _holders:
            _limit.enter_context(threadpool_limits(1, user_api="blas"))
        _holders.append(None)
    try:
        yield bool(_holders) or not numpy_has_blas()
    finally:
        with _lock:
            del _holders[-1:]
            if not _holders:
                _limit.close()
