from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from support.calibration import labels_of

from uq_core.errors import PixelUQError
from uq_core.stats.calibration.ferns import FernFit
from uq_core.stats.learning.examples import Examples

PIXELS = np.random.default_rng(0).normal(size=(5, 900)).astype(np.float32)
CLASSES = 1 * (PIXELS[0] > 0) + (PIXELS[1] > 0.5)
LABELS = labels_of(Examples(PIXELS[:, :150], CLASSES[:150], np.arange(150), 3))
USED = np.arange(150) % 5 > 0


def fitted(labels=LABELS):
    return FernFit(labels, np.arange(150), np.eye(5), 0).ferns(USED)


def test_ferns_are_a_ridge_regression_on_cells_of_three_labels_or_more():
    ferns = fitted()
    answers = (ferns.bands @ PIXELS > ferns.thresholds[:, None])[ferns.asked]
    cells = np.cumsum(answers << np.arange(6)[:, None, None], axis=0).reshape(-1, 900)
    kernel = np.zeros((900, 150))
    for one in cells:
        is_shared = one[:, None] == one[:150]
        kernel += is_shared * (is_shared.sum(axis=1, keepdims=True) >= 3) / len(cells)
    targets = np.eye(3)[LABELS.classes[USED]]
    ridge = KernelRidge(alpha=0.1, kernel="precomputed")
    ridge.fit(kernel[:150][USED][:, USED], targets - targets.mean(axis=0))
    expected = ridge.predict(kernel[:, USED]) + targets.mean(axis=0)
    np.testing.assert_allclose(ferns.draw(PIXELS)[:, 0], 6 * expected.T, atol=1e-3)


def test_ferns_know_nothing_of_the_classes_that_are_held_out():
    other = replace(LABELS, classes=np.where(USED, LABELS.classes, 0))
    np.testing.assert_array_equal(fitted(other).scores, fitted().scores)


def test_ferns_that_ask_no_known_question_are_refused():
    ferns = fitted()
    with pytest.raises(PixelUQError, match="not valid"):
        replace(ferns, asked=ferns.asked + 384)
