"""Whether four seeds give the same layers. Arguments pick scenes and numbers of categories."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from uq_core import Inputs, Runtime, Settings
from uq_core.arrays import Array
from uq_core.fitting.pool import ScaledPool
from uq_core.fitting.replicates import fit_replicates
from uq_core.stats.measures import measure
from uq_core.stats.predictor import Predictor

from .engine import training_of
from .measure import data, print_table

SEEDS = 21, 22, 23, 24
LAYERS = "category", "std", "entropy", "kl"
COMPARED_PIXELS = 8000
# A folder, the image's files in it, and the added source.
SCENES = {
    "suburb": ("pairs/suburb", "optical.tif", "lidar_height.tif"),
    "village": ("pairs/village", "rgb_50cm.tif", "ndsm_50cm.tif"),
    "autzen": ("pairs/autzen", "ortho_1ft.tif", "ndsm_3ft.tif"),
    "flair_lake": ("labelled/flair_lake", "image.tif", "height.tif"),
    "flair_town": ("labelled/flair_town", "image.tif", "height.tif"),
    "flair_yard": ("labelled/flair_yard", "image.tif", "height.tif"),
    "olinda": ("scenes/landsat7_olinda", "L7_ETMs.tif", "olinda_dem_utm25s.tif"),
    "landsat8": ("scenes/landsat8_l1_bands", "stack_B2-B7_nodata0.tif", ""),
    "sentinel2": ("scenes/sentinel2_l2a_bands", "B02.tif B03.tif B04.tif B08.tif", ""),
    "salinas_a": ("labelled/salinas_a", "image.tif", ""),
    "indian_pines": ("labelled/indian_pines", "aviris_200band.tif", ""),
    "amazon": ("labelled/amazon_sentinel2", "sen2_stack.tif", "srtm.tif"),
    "flood_spain": ("labelled/flood_spain", "sentinel2.tif", "sentinel1_linear.tif"),
    "slovenia": ("labelled/slovenia", "image.tif", "ndvi_dates.tif"),
}


def inputs_of(name: str) -> Inputs:
    folder, *files = SCENES[name]
    images, added = ([data(f"{folder}/{one}") for one in part.split()] for part in files)
    return Inputs(images[0], images[1:], added)


def layers(pool: ScaledPool, settings: Settings) -> Iterator[dict[str, Array]]:
    """Those of the image alone, and then those with the added source, if there is one."""
    pixels = pool.features[:, pool.probe(COMPARED_PIXELS)]
    with Runtime().start() as progress:
        fitted, base = fit_replicates(pool, settings, progress), None
        if len(pool.scalings) > 1:
            image = pool.of_sources(0)
            alone = fit_replicates(image, settings, progress)
            yield measure(
                Predictor(image.scalings, alone.mixtures, None),
                LAYERS,
                pixels[: len(image.features)],
            )
            base = alone.matched_to(fitted)
    yield measure(Predictor(pool.scalings, fitted.mixtures, None, base), LAYERS, pixels)


def agreement(first: dict[str, Array], second: dict[str, Array]) -> list[float]:
    """The shares in matching categories and with the same number, and the other layers' r."""
    both = first["category"].astype(int), second["category"].astype(int)
    counts = np.zeros((np.max(both) + 1,) * 2)
    np.add.at(counts, both, 1 / len(both[0]))
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    correlations = [np.corrcoef(first[name], second[name])[0, 1] for name in LAYERS[1:]]
    return [matched, counts.trace(), *correlations]


def rows(names: list[str], counts: list[int]) -> Iterator[list[object]]:
    for categories, name in itertools.product(counts, names):
        pool = training_of(inputs_of(name))
        runs = [list(layers(pool, Settings(categories, seed=seed))) for seed in SEEDS]
        for title, seeds in zip((name, f"{name}, added"), zip(*runs)):
            worst = np.min([agreement(*pair) for pair in itertools.combinations(seeds, 2)], axis=0)
            mean_std = np.mean([one["std"] for one in seeds])
            yield [title, categories, *(f"{one:.3f}" for one in (*worst, mean_std))]


def main() -> None:
    names = [one for one in sys.argv[1:] if one in SCENES] or list(SCENES)
    counts = [int(one) for one in sys.argv[1:] if one.isdigit()] or [5, 10]
    measures = "Same category", "Same number", "r of std", "of entropy", "of KL", "Mean std"
    print_table(("Scene", "Categories", *measures), rows(names, counts))


if __name__ == "__main__":
    main()
