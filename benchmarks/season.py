"""Cloudy series: accuracy beside interpolation and a forest, and calibration by the share seen.

Run as `python -m benchmarks.season`. Name `accuracy`, `calibration` or `speed` for a part.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal
from scipy.ndimage import gaussian_filter
from sklearn.ensemble import RandomForestClassifier

import harness
import uq_core
from uq_core.arrays import Array

from .labelled import Mapped, burnt
from .measure import classify, data, print_table, sentinel_scene
from .scenes import LabelledScene, map_scores, random_points

SEEDS = range(4)
POINTS = 300
DATES = 24
CALIBRATION_SEEDS = range(8)
TRAININGS = "as cloudy", "a clear stack", "the clearest third"


class Series(NamedTuple):
    """`values` are (dates, bands, height, width), NaN in gaps. `truth` is 0 where unlabelled."""

    name: str
    values: Array
    truth: Array
    is_image: bool = True


def _read(name: str) -> Array:
    dataset = gdal.Open(data(name))
    values = dataset.ReadAsArray().astype(np.float32)
    return np.where(values == dataset.GetRasterBand(1).GetNoDataValue(), np.nan, values)


def _series(folder: str, file: str, bands: int) -> Series:
    values, truth = _read(f"{folder}/{file}.tif"), np.nan_to_num(_read(f"{folder}/labels.tif"))
    return Series(Path(folder).name, values.reshape(-1, bands, *truth.shape), truth.astype(int))


def real_series() -> Iterator[Series]:
    yield _series("series/slovenia_gaps", "stack", 1)
    yield _series("series/france_crops_gaps", "stack", 9)._replace(is_image=False)
    yield _series("series/netherlands_gaps", "stack", 1)


def clear_series() -> Iterator[Series]:
    """Real bands with no gaps. After the first two, runs of bands stand for dates."""
    slovenia = _series("series/slovenia_gaps", "stack", 1)
    clear = slovenia.values[np.isfinite(slovenia.values).all(axis=(1, 2, 3))]
    yield slovenia._replace(name="slovenia, 10 dates", values=clear[::3][:10])
    yield _series("series/uzbekistan_parcels", "image", 1)
    pines = _series("labelled/indian_pines", "aviris_200band", 20)
    yield pines._replace(values=pines.values[:, ::5])
    yield _series("labelled/amazon_sentinel2", "sen2_stack", 2)
    # No setting was chosen on these two.
    salinas = _series("labelled/salinas_a", "image", 17)
    yield salinas._replace(values=salinas.values[:, ::6])
    flood = _series("labelled/flood_spain", "sentinel2", 1)
    yield flood._replace(values=flood.values[..., ::3, ::3], truth=flood.truth[::3, ::3])


def clouded(series: Series, seed: int) -> Series:
    """Half of each date goes, and more in some places than in others."""
    stream, shape = np.random.default_rng(seed), series.truth.shape
    climate = gaussian_filter(stream.normal(size=shape), 8)
    weather = gaussian_filter(stream.normal(size=(len(series.values), *shape)), (0, 8, 8))
    cloud = weather + 0.5 * climate
    is_cloudy = cloud > np.median(cloud, axis=(1, 2), keepdims=True)
    return series._replace(values=np.where(is_cloudy[:, None], np.nan, series.values))


def written(series: Series, path: Path) -> str:
    values = series.values.reshape(-1, *series.truth.shape)
    driver = gdal.GetDriverByName("GTiff")
    dataset = driver.Create(str(path), *series.truth.shape[::-1], len(values), gdal.GDT_Float32)
    dataset.SetGeoTransform((0, 10, 0, 0, 0, -10))
    dataset.WriteArray(values)
    dataset.FlushCache()
    return str(path)


def observed(series: Series) -> Array:
    return np.isfinite(series.values).mean(axis=(0, 1))


def ours(
    series: Series, fitted_on: Series, allowed: Array, seed: int
) -> tuple[Mapped, Array, float]:
    """The map of a series, its training labels (drawn where `allowed`), and its novel share."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = uq_core.Inputs(written(fitted_on, folder / "fitted.tif"))
        scene = LabelledScene(series.name, inputs, series.truth * allowed)
        points = random_points(scene, seed, min(POINTS, np.count_nonzero(scene.truth) // 2))
        learning = uq_core.Learning(seed=seed, **({} if series.is_image else {"neighbours": 0}))
        outputs = {one: folder / f"{one}.tif" for one in ("PROBABILITIES", "DIAGNOSTICS")}
        is_applied = fitted_on is not series
        outcome = uq_core.supervised_classify(
            inputs, points, {} if is_applied else outputs, learning
        )
        if is_applied:
            uq_core.apply(outcome.model, written(series, folder / "applied.tif"), outputs)
        probabilities, diagnostics = (gdal.Open(str(one)).ReadAsArray() for one in outputs.values())
        chosen = np.array(outcome.model.legend.codes)[probabilities.argmax(axis=0)]
        novelty = diagnostics[-1][np.isfinite(diagnostics[-1])]
        mapped = Mapped(chosen, probabilities.max(axis=0))
        return mapped, burnt(inputs, points), float(np.mean(novelty > 0.999))


def interpolated_forest(series: Series, labels: Array, seed: int) -> Array:
    """The usual way: each band is interpolated linearly between its dates."""
    known, steps = series.truth > 0, np.arange(len(series.values))
    values = np.ascontiguousarray(series.values[..., known])  # so that reshaping gives a view
    for own in values.reshape(len(values), -1).T:
        seen = np.isfinite(own)
        own[:] = np.interp(steps, steps[seen], own[seen]) if seen.any() else 0
    pixels, labels = np.nan_to_num(values.reshape(-1, values.shape[-1]).T), labels[known]
    forest = RandomForestClassifier(random_state=seed).fit(pixels[labels > 0], labels[labels > 0])
    chosen = np.zeros(known.shape, int)
    chosen[known] = forest.predict(pixels)
    return chosen


def accuracy() -> None:
    cases = [(one.name, [one] * len(SEEDS)) for one in real_series()]
    cases += [
        (f"{one.name}, made clouds", [clouded(one, s) for s in SEEDS]) for one in clear_series()
    ]
    rows = []
    for name, versions in cases:
        scores = []
        for seed, series in zip(SEEDS, versions):
            mapped, labels, _ = ours(series, series, observed(series) > 0, seed)
            tested = (series.truth > 0) & (labels == 0) & (observed(series) > 0)
            # Clouds come in patches, so their pattern tells a forest which field a pixel is in.
            gaps = series._replace(values=np.isnan(series.values[:, :1]).astype(np.float32))
            maps = [interpolated_forest(one, labels, seed) for one in (gaps, series)]
            maps.append(mapped.chosen)
            share = np.isfinite(mapped.confidence)[observed(series) > 0].mean()
            scores.append([share, *((one == series.truth)[tested].mean() for one in maps)])
        share, *means = np.mean(scores, axis=0)
        leads = [own - forest for *_, forest, own in scores]
        lead = f"{np.mean(leads):+.3f} ({min(leads):+.3f} to {max(leads):+.3f})"
        rows.append((name, f"{share:.1%}", *(f"{one:.3f}" for one in means), lead))
    titles = "The gaps alone", "Interpolation and a forest", "PixelUQ", "Lead"
    print_table(("Series", "Mapped", *titles), rows)


def _fifths(series: Series, mapped: Mapped, labels: Array) -> list[Array]:
    """(3, n) true codes, mapped codes and confidences of each fifth, from the cloudiest."""
    seen = observed(series)
    tested = (series.truth > 0) & (labels == 0) & (seen > 0) & np.isfinite(mapped.confidence)
    parts = np.array([one[tested] for one in (series.truth, mapped.chosen, mapped.confidence)])
    return np.array_split(parts[:, np.argsort(seen[tested], kind="stable")], 5, axis=1)


def _mean_error(parts: Sequence[Array]) -> float:
    return float(np.mean([map_scores(*one).calibration_error for one in parts]))


def _calibration_of(clear: Series, seed: int) -> Iterator[tuple[list[Array], float, float]]:
    """For each of TRAININGS: the fifths, their mean error without clouds, and the novel share."""
    series = clouded(clear, seed)
    seen = observed(series)
    for allowed, stacks in (
        (seen > 0, (series, clear)),
        (seen >= np.quantile(seen, 2 / 3), (series,)),
    ):
        cloudless = _mean_error(_fifths(series, *ours(clear, clear, allowed, seed)[:2]))
        for fitted_on in stacks:
            mapped, labels, novel = ours(series, fitted_on, allowed, seed)
            yield _fifths(series, mapped, labels), cloudless, novel


def calibration() -> None:
    """A field's pixels err together. Pooling the draws evens out that luck, and leaves the bias."""
    rows = []
    for clear in clear_series():
        draws = [_calibration_of(clear, seed) for seed in CALIBRATION_SEEDS]
        for title, own in zip(TRAININGS, zip(*draws)):
            by_draw, cloudless, novel = zip(*own)
            fifths = list(zip(*by_draw))
            errors = [_mean_error(one) for one in fifths]
            pooled = [_mean_error([np.hstack(one)]) for one in fifths]
            cells = [f"{error:.3f} ({bias:.3f})" for error, bias in zip(errors, pooled)]
            means = (f"{np.mean(one):.3f}" for one in (errors, cloudless, novel))
            rows.append((clear.name, title, *cells, *means))
    titles = "Cloudiest fifth", "Second", "Third", "Fourth", "Clearest"
    print_table(("Series", "Trained on", *titles, "Mean", "No clouds", "Novel"), rows)


def _stack(folder: Path, side: int) -> tuple[str, str, str]:
    """24 dates of 4 bands made from real ones, their clouds, and clouds that are mere specks."""
    real = gdal.Open(sentinel_scene(folder / "date.tif", side)).ReadAsArray()
    stream, paths = np.random.default_rng(0), [str(folder / f"{name}.tif") for name in "abc"]
    driver, options = gdal.GetDriverByName("GTiff"), ["TILED=YES", "INTERLEAVE=BAND"]
    image = driver.Create(paths[0], side, side, 4 * DATES, gdal.GDT_UInt16, options)
    wide, specks = (
        driver.Create(one, side, side, DATES, gdal.GDT_Byte, options) for one in paths[1:]
    )
    for date in range(DATES):
        values = np.roll(real, 7 * (date % 6), axis=2) + stream.integers(200, size=real.shape)
        for band, own in enumerate(values, 4 * date + 1):
            image.GetRasterBand(band).WriteArray(own.astype(np.uint16))
        cloud = gaussian_filter(stream.normal(size=(side // 8 + 1,) * 2), 4) > 0
        wide.GetRasterBand(date + 1).WriteArray(cloud.repeat(8, 0).repeat(8, 1)[:side, :side])
        specks.GetRasterBand(date + 1).WriteArray(stream.random((side, side)) < 0.5)
        image.FlushCache()
    return paths[0], paths[1], paths[2]


def _cost(folder: Path, image: str, *parameters: str) -> str:
    before = sum(os.times()[2:4])
    megabytes = classify(folder, image, *parameters).megabytes
    return f"{sum(os.times()[2:4]) - before:.0f} s of CPU, {megabytes:.0f} MB"


def speed(sides: Sequence[int] = (256, 3464)) -> None:
    rows = []
    for side in sides:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            harness.make_profile(folder)
            image, *masks = _stack(folder, side)
            masked = [(f"DATE_MASKS={one}", "MASK_VALUES=1") for one in masks]
            cells = [_cost(folder, image, *parameters) for parameters in ((), *masked)]
        rows.append((f"{side**2 / 1e6:.2g}", *cells))
    print_table(("Megapixels", "No gaps", "Half clouded", "Each pixel its own gaps"), rows)


if __name__ == "__main__":
    for part in (accuracy, calibration, speed):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
