"""scipy's BLAS, called by address, against numpy's product."""

import sys

import numpy as np
import pytest

from uq_core import Runtime, Settings, classify_arrays
from uq_core.runtime import blas
from uq_core.stats import products
from uq_core.stats.ensemble import all_draws
from uq_core.stats.products import scipy_product


def laid_out(random, shape, dtype):
    """An array of this shape, as a transpose, slice, reversal or broadcast of another."""
    *stack, rows, columns = shape
    return [
        lambda: random.normal(size=shape).astype(dtype),
        lambda: random.normal(size=(*stack, columns, rows)).astype(dtype).swapaxes(-1, -2),
        lambda: random.normal(size=(*stack, rows + 3, columns + 5)).astype(dtype)[..., 3:, 2:-3],
        lambda: random.normal(size=(*stack, rows, 2 * columns)).astype(dtype)[..., ::-1, ::2],
        lambda: np.broadcast_to(random.normal(size=columns).astype(dtype), shape),
    ][random.integers(5)]()


@pytest.mark.parametrize("seed", range(4))
def test_any_layout_gives_numpys_product(seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        rows, depth, columns = random.permutation(
            [random.choice(lengths) for lengths in ([1, 5, 70], [0, 1, 16, 91], [1, 321, 1500])]
        )
        stacks = [((), ()), ((2,), ()), ((2, 1), (3,)), ((1,), (2,))][random.integers(4)]
        left = laid_out(random, (*stacks[0], rows, depth), random.choice(["f4", "f8"]))
        right = laid_out(random, (*stacks[1], depth, columns), random.choice(["f4", "f4", "i2"]))
        expected = left @ right
        found = scipy_product(left, right)
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(found, expected, atol=2e-3)
        out = laid_out(random, expected.shape, random.choice(["f4", "f8"]))
        if out.flags.writeable:
            assert scipy_product(left, right, out) is out
            np.testing.assert_allclose(out, expected, atol=2e-3)


def test_factors_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="mismatch"):
        scipy_product(np.ones((50, 40)), np.ones((30, 50)))


@pytest.mark.parametrize("bands", [6, 16])
def test_without_numpys_blas_the_map_is_the_same_and_no_batch_matters(monkeypatch, bands):
    random = np.random.default_rng(0)
    image = random.normal(size=(bands, 50, 60)) + 4 * (np.arange(60) // 20)
    expected = classify_arrays(image, settings=Settings(3, 20))
    monkeypatch.setattr(products, "numpy_has_blas", lambda: False)
    found = classify_arrays(image, settings=Settings(3, 20))
    np.testing.assert_allclose(found["STD"], expected["STD"], atol=0.005)
    ensemble, pixels = found.model.predictor.ensemble, random.normal(size=(bands, 1500))
    # An old OpenBLAS, such as Debian 12's, starts threads for smaller tiles unless it is held.
    with Runtime().start():
        whole = all_draws(ensemble, pixels)
        for part in (slice(7, 8), slice(100, 190), slice(333, 1400)):
            alone = all_draws(ensemble, pixels[:, part])
            np.testing.assert_allclose(alone, whole[..., part], rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("record", "expected"),
    [({"name": "none"}, False), ({"name": "auto"}, False), ({"name": "blas", "found": True}, True)],
)
def test_numpys_own_record_says_whether_it_has_a_blas(monkeypatch, record, expected):
    config = {"Build Dependencies": {"blas": record}}
    monkeypatch.setattr(np.__config__, "CONFIG", config, raising=False)
    assert blas.numpy_has_blas.__wrapped__() == expected


@pytest.mark.parametrize(("has_blas", "threads"), [(True, 1), (False, 3)])
def test_without_threadpoolctl_only_a_blas_in_numpy_takes_the_cores(monkeypatch, has_blas, threads):
    monkeypatch.setitem(sys.modules, "threadpoolctl", None)
    monkeypatch.setattr(blas, "numpy_has_blas", lambda: has_blas)
    with Runtime(workers=3).start() as progress:
        assert progress.for_large_products().workers == threads
