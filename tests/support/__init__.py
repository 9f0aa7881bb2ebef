"""What several tests share."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from uq_core import Feedback, Runtime

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared" / "data"


class Log(Feedback):
    def __init__(self):
        self.lines, self.warnings, self.stages, self.fractions = [], [], [], []

    def info(self, text):
        self.lines.append(text)

    def warn(self, text):
        self.lines.append(text)
        self.warnings.append(text)

    def status(self, text):
        self.stages.append(text)

    def progress(self, fraction):
        self.fractions.append(fraction)

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def runtime(self):
        return Runtime(self)


def matched_share(first, second):
    """The share of pixels with the same label, once the labels are matched one to one."""
    first, second = (np.unique(one.ravel(), return_inverse=True)[1] for one in (first, second))
    counts = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(counts, (first, second), 1)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(first)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def blobs(random, means, count, deviation=1.0, weights=None):
    """(D, count) pixels of a mixture of round Gaussians, and each one's component."""
    means = np.asarray(means, float)
    labels = random.choice(len(means), count, p=weights)
    return (means[labels] + deviation * random.standard_normal((count, means.shape[1]))).T, labels
