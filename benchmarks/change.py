"""Change between two dates beside the usual methods, its hectares, and its speed.

Run as `python -m benchmarks.change`. Name some of `unlabelled`, `labelled`, `hectares` and `speed`
for a part.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from osgeo import gdal
from scipy import linalg, stats
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

import uq_core
from uq_core.arrays import Array
from uq_core.stats.assessment.estimates import assessment_of
from uq_core.stats.novelty import NOVEL

from .assessment import Population, Sampler
from .measure import classify, data, print_table, qgis_process, sentinel_scene
from .scenes import LabelledScene, map_scores, random_points

TUNED_ON = ("taizhou", "oscd_hongkong", "oscd_rennes", "sar_yellow_river", "sardinia_lake")
PAIRS = (*TUNED_ON, "sar_ottawa", "texas_fire")
POINTS = 400
SEEDS = range(100, 103)
CHANGED = 2
_FITTED_PIXELS = 50_000


def pair(name: str) -> LabelledScene:
    before, after, truth = (
        data(f"change/{name}/{one}.tif") for one in ("before", "after", "change")
    )
    inputs = uq_core.Inputs(before, after=after)
    return LabelledScene(name, inputs, gdal.Open(truth).ReadAsArray().astype(int))


def ours(scene: LabelledScene, seed: int | None = None) -> tuple[Array, Array]:
    """The classes and DIAGNOSTICS, from random points if there is a seed to draw them by."""
    training = None if seed is None else random_points(scene, seed, POINTS)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: f"{folder}/{name}.tif" for name in ("CATEGORY", "DIAGNOSTICS")}
        uq_core.change(scene.inputs.image, scene.inputs.after, paths, training=training)
        return tuple(gdal.Open(path).ReadAsArray() for path in paths.values())


def dates(scene: LabelledScene) -> list[Array]:
    """Each (bands, pixels), standardised; radar as logarithms."""
    found = []
    for path in (scene.inputs.image, scene.inputs.after):
        values = gdal.Open(path).ReadAsArray().reshape(-1, scene.truth.size).astype(float)
        values = np.log1p(values) if scene.name.startswith("sar") else values
        found.append(stats.zscore(values, axis=1))
    return found


def change_vectors(before: Array, after: Array) -> Array:
    return _split(np.linalg.norm(after - before, axis=0))


def ir_mad(before: Array, after: Array, rounds: int = 30) -> Array:
    """Nielsen (2007), reweighted until the correlations settle."""
    both, bands = np.vstack([before, after]), len(before)
    fitted = both[:, :: 1 + both.shape[1] // _FITTED_PIXELS]
    weights, last = np.ones(fitted.shape[1]), np.zeros(bands)
    for _ in range(rounds):
        centre = np.average(fitted, 1, weights)[:, None]
        covariance = np.cov(fitted, aweights=weights) + 1e-9 * np.eye(2 * bands)
        first, second = covariance[:bands, :bands], covariance[bands:, bands:]
        cross = covariance[:bands, bands:]
        squared, left = linalg.eigh(cross @ np.linalg.solve(second, cross.T), first)
        correlations = np.sqrt(squared)
        right = np.linalg.solve(second, cross.T @ left) / correlations
        axes = np.hstack([left.T, -right.T]) / np.sqrt(2 * (1 - correlations))[:, None]
        weights = stats.chi2.sf(np.square(axes @ (fitted - centre)).sum(axis=0), bands)
        if np.abs(correlations - last).max() < 1e-3:
            break
        last = correlations
    return _split(np.linalg.norm(axes @ (both - centre), axis=0))


def _split(lengths: Array) -> Array:
    sample = lengths[:: 1 + len(lengths) // _FITTED_PIXELS, None]
    threshold = KMeans(2, n_init=3, random_state=0).fit(sample).cluster_centers_.mean()
    return np.where(lengths > threshold, CHANGED, 1)


def forest(scene: LabelledScene, seed: int) -> tuple[Array, Array]:
    """On both dates and their difference, from the same points: classes and confidence."""
    before, after = dates(scene)
    features, known = np.vstack([before, after, after - before]).T, np.flatnonzero(scene.truth)
    chosen = np.random.default_rng(seed).choice(known, POINTS, replace=False)
    trees = RandomForestClassifier(random_state=seed).fit(
        features[chosen], scene.truth.flat[chosen]
    )
    probabilities = trees.predict_proba(features).reshape(*scene.truth.shape, -1)
    return trees.classes_[probabilities.argmax(axis=-1)], probabilities.max(axis=-1)


def f1(scene: LabelledScene, mapped: Array) -> float:
    known = scene.truth.ravel() > 0
    return f1_score(scene.truth.ravel()[known] == CHANGED, mapped.ravel()[known] == CHANGED)


def _print(header: Sequence[str], table: Iterable[Sequence[float]], digits: int = 2) -> None:
    table = np.array(list(table))
    rows = [*zip(PAIRS, table), ("Mean", table.mean(axis=0))]
    print_table(header, [(name, *(f"{one:.{digits}f}" for one in row)) for name, row in rows])


def unlabelled() -> None:
    def scores(scene: LabelledScene) -> list[float]:
        maps = change_vectors(*dates(scene)), ir_mad(*dates(scene)), ours(scene)[0]
        return [f1(scene, one) for one in maps]

    _print(("F1", "Change vectors", "IR-MAD", "PixelUQ"), map(scores, map(pair, PAIRS)))


def labelled() -> None:
    def scores(scene: LabelledScene, seed: int) -> list[float]:
        classes, diagnostics = ours(scene, seed)
        maps = forest(scene, seed), (classes, diagnostics[0])
        errors = [map_scores(scene.truth, *one).calibration_error for one in maps]
        return [*(f1(scene, one[0]) for one in maps), *errors]

    means = (np.mean([scores(pair(name), seed) for seed in SEEDS], axis=0) for name in PAIRS)
    header = "Forest's F1", "PixelUQ's F1", "Forest's calibration error", "PixelUQ's"
    _print((f"{POINTS} random points", *header), means, 3)


def population(scene: LabelledScene, seed: int | None) -> Population:
    classes, diagnostics = ours(scene, seed)
    known = (scene.truth > 0) & np.isfinite(diagnostics[0])
    confidence, novelty = diagnostics[0][known], diagnostics[3][known]
    return Population(classes[known] - 1, scene.truth[known] - 1, confidence, novelty > NOVEL)


def interval_of_change(pixels: Population, sampler: Sampler) -> tuple[float, float]:
    """How often it holds the true share, and its mean width as a part of that share."""
    share = pixels.truth.mean()
    _, _, low, high = np.transpose(
        [
            assessment_of(sampler.design, pixels.mapped[chosen], pixels.truth[chosen], 2).shares[1]
            for chosen in sampler.samples()
        ]
    )
    return np.mean((low <= share) & (share <= high)), np.mean(high - low) / share


def hectares() -> None:
    """Taizhou has labelled patches only, so its true share is unknown."""
    rows = []
    for name in PAIRS[1:]:
        for title, seed in (("none", None), (f"{POINTS} points", SEEDS[0])):
            pixels = population(pair(name), seed)
            held, width = interval_of_change(pixels, Sampler(pixels, by_doubt=True))
            # With one level of confidence, the strata are the two classes.
            plain = pixels._replace(confidence=np.ones(len(pixels.truth)))
            plain = plain._replace(novel=np.zeros(len(pixels.truth), bool))
            others = [interval_of_change(plain, Sampler(plain, one))[1] for one in (False, True)]
            ratios = (f"{width / other:.2f}" for other in others)
            rows.append((name, title, f"{held:.1%}", f"±{width / 2:.0%}", *ratios))
    against = "Against two classes, evenly", "Against two classes, by area"
    print_table(("Pair", "Labels", "Held", "Interval", *against), rows)


def speed() -> None:
    """Four bands; the second date has another gain, and a twentieth of it comes from elsewhere."""
    rows = []
    for side in (1100, 3464):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            before, after = (sentinel_scene(folder / f"{one}.tif", side) for one in "ab")
            _change_some(after)
            outputs = [f"{one}={folder / one}.tif" for one in ("CATEGORY", "ENTROPY", "STD")]
            given = f"INPUT={before}", f"AFTER={after}", f"MAGNITUDE={folder}/magnitude.tif"
            costs = (
                classify(folder, before),
                qgis_process(folder, "run", "pixeluq:change", "--", *given, *outputs),
            )
        cells = (f"{one.seconds:.1f} s, {one.megabytes:.0f} MB" for one in costs)
        rows.append((f"{side**2 / 1e6:.1f}", *cells))
    print_table(("Megapixels", "`classify`, one date", "`change`"), rows)


def _change_some(path: str) -> None:
    dataset, stream = gdal.Open(path, gdal.GA_Update), np.random.default_rng(1)
    values = dataset.ReadAsArray()
    for row, column, top, left in stream.integers(
        len(values[0]) - 30, size=(values[0].size // 18_000, 4)
    ):
        values[:, row : row + 30, column : column + 30] = values[
            :, top : top + 30, left : left + 30
        ]
    values = values * 1.1 + stream.integers(60, size=values.shape, dtype=np.uint8)
    dataset.WriteRaster(0, 0, *values.shape[:0:-1], values.astype(np.uint16).tobytes())


if __name__ == "__main__":
    for part in (unlabelled, labelled, hectares, speed):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
