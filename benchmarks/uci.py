"""The supervised methods on three UCI regression sets, on their 20 standard splits.

Run as `python -m benchmarks.uci [SPLITS]`. By default it takes the first three.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

import numpy as np

from uq_core.arrays import Array
from uq_core.fitting.methods import draw_count, fit_learner
from uq_core.parameters.settings import Learning, Method
from uq_core.runtime.workers import Runtime
from uq_core.stats.ensemble import all_draws
from uq_core.stats.features.scaling import fit_scaling
from uq_core.stats.learning.examples import Examples, bounds_of, recalibrate
from uq_core.stats.predictive import Predictive

DATA = Path(__file__).resolve().parents[2] / "shared/data/uci"
SETS = ("concrete", "energy", "yacht")
#: RMSE and NLL, from Lakshminarayanan et al. 2017.
PUBLISHED = {
    ("concrete", Method.DEEP_ENSEMBLE): "6.03 ± 0.58, 3.06 ± 0.18",
    ("concrete", Method.MC_DROPOUT): "5.23 ± 0.53, 3.04 ± 0.09",
    ("energy", Method.DEEP_ENSEMBLE): "2.09 ± 0.29, 1.38 ± 0.22",
    ("energy", Method.MC_DROPOUT): "1.66 ± 0.19, 1.99 ± 0.09",
    ("yacht", Method.DEEP_ENSEMBLE): "1.58 ± 0.48, 1.18 ± 0.21",
    ("yacht", Method.MC_DROPOUT): "1.11 ± 0.38, 1.55 ± 0.12",
}


def read_set(name: str) -> tuple[Array, list[Array]]:
    """(columns, rows) with the target last, and for each split whether a row is for testing."""
    table = np.loadtxt(DATA / name / "data.txt").T
    tests = np.loadtxt(DATA / name / "test_rows.txt", dtype=int)
    return table, [np.isin(np.arange(table.shape[1]), rows) for rows in tests]


def twins(columns: Array) -> Array:
    """(rows,) a number shared by the rows that are equal in these columns."""
    return np.unique(columns, axis=1, return_inverse=True)[1].ravel()


def repeated(columns: Array, test: Array) -> Array:
    """(test rows,) whether a training row is equal in these columns."""
    kinds = twins(columns)
    return np.isin(kinds[test], kinds[~test])


def predict(table: Array, test: Array, learning: Learning) -> Array:
    """(3, test rows) squared error, NLL and 95% coverage. Only training rows shape the model."""
    inputs, targets, truth = table[:-1, ~test], table[-1, ~test], table[-1, test]
    scaling = fit_scaling(inputs, tuple(range(len(inputs))), learning.components)
    bounds = bounds_of(targets, twins(inputs))
    examples = Examples(scaling.transform(inputs), targets, twins(inputs), None, bounds)
    with Runtime().start() as progress:
        fitted = fit_learner(examples, learning, draw_count(learning, False), progress)
        draws = all_draws(fitted.ensemble, scaling.transform(table[:-1, test]))
    recalibration = recalibrate(fitted, examples, np.ones(examples.count))[-1]
    found = Predictive.of(draws, bounds, None, recalibration)
    squares = np.square(found.moments.mean - truth)
    return np.stack([squares, -found.log_density(truth), found.coverage(truth, 0.95)])


def scores(rows: Array) -> tuple[float, float, float]:
    """RMSE, NLL, and the coverage of the 95% interval."""
    squares, nll, coverage = rows.mean(axis=1)
    return np.sqrt(squares), nll, coverage


def result_row(name: str, method: int, splits: int) -> str:
    table, tests = read_set(name)
    tests = tests[:splits]
    started, results = time.perf_counter(), []
    for seed, test in enumerate(tests):
        rows = predict(table, test, Learning(method, seed=seed))
        new = ~repeated(table[:-1], test)
        results.append([*scores(rows), *scores(rows[:, new])[:2]])
    seconds = (time.perf_counter() - started) / len(tests)
    rmse, nll, coverage, new_rmse, new_nll = np.mean(results, axis=0)
    rmse_error, nll_error = np.std(results, axis=0, ddof=1)[:2] / np.sqrt(len(tests))
    return (
        f"| {name} | {Method(method).label} | {rmse:.2f} ± {rmse_error:.2f} | {nll:.2f} ± "
        f"{nll_error:.2f} | {PUBLISHED.get((name, method), '')} | {coverage:.2f} | "
        f"{new_rmse:.2f}, {new_nll:.2f} | {seconds:.1f} |"
    )


def main(splits: int = 3) -> None:
    if not DATA.is_dir():
        print("Skipped: the UCI sets are not in shared/data/uci beside the repository.")
        return
    print("| Data | Rows | Test rows also in training | Test inputs also in training |")
    print("|---|---|---|---|")
    for name in SETS:
        table, tests = read_set(name)
        rows, inputs = (np.mean([repeated(part, t) for t in tests]) for part in (table, table[:-1]))
        print(f"| {name} | {table.shape[1]:,} | {rows:.1%} | {inputs:.1%} |")

    print(
        "\n| Data | Method | RMSE | NLL | Published RMSE, NLL | 95% coverage | "
        "RMSE, NLL without repeats | Seconds a split |\n|---|---|---|---|---|---|---|---|"
    )
    for name in SETS:
        for method in Method:
            print(result_row(name, method, splits), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
