"""How often a parcel's class is right at each confidence, and a district's interval holds.

Run as `python -m benchmarks.zones [parcels | districts [REPEATS]]`.
"""

from __future__ import annotations

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import uq_core
from uq_core.arrays import Array
from uq_core.raster.shapes import rectangle

from .measure import data, print_table
from .samples import RUNTIME, World
from .scenes import labelled_scenes

_SERIES = {"slovenia_gaps": "stack.tif", "uzbekistan_parcels": "image.tif"}
_SPLITS, _FOLDS = 2, 3
_FEWEST_PIXELS = 10
_LEVELS = 0.5, 0.7, 0.9
# Two rows of districts, of very different sizes, as shares of the map's width.
_EDGES = 0, 0.08, 0.3, 0.6, 1
_POINTS = 400


def held_out_parcels(name: str, folder: Path) -> Array:
    """(n, 3) each held-out parcel's confidence, whether it was right, and its pixels."""
    parcels = uq_core.read_shapes(data(f"series/{name}/parcels.gpkg"), "code")
    codes, found = np.array(parcels.values), []
    for split in range(_SPLITS):
        order = np.lexsort((np.random.default_rng(split).random(len(codes)), codes))
        folds = np.argsort(order) % _FOLDS
        for fold in range(_FOLDS):
            labels = tuple(np.where((folds == fold) | (codes == 0), None, codes).tolist())
            result = uq_core.supervised_classify(
                data(f"series/{name}/{_SERIES[name]}"),
                replace(parcels, values=labels),
                {"CATEGORY": folder / "map.tif"},
                runtime=RUNTIME,
            )["CATEGORY"]
            outcome = uq_core.areas(result, replace(parcels, values=()), runtime=RUNTIME)
            cells = [(int(row["zone"]) - 1, row["pixels"]) for row in outcome["TABLE"].records()]
            rows, pixels = outcome["PARCELS"].records(), np.bincount(*zip(*cells))
            found += [
                (row["confidence"], row["category"] == code, size)
                for row, code, size, own in zip(rows, codes, pixels, folds == fold)
                if own and code and size
            ]
    return np.array(found)


def parcels(folder: Path) -> None:
    rows = []
    for name in _SERIES:
        confidence, right, pixels = held_out_parcels(name, folder).T
        levels, is_large = np.digitize(confidence, _LEVELS), pixels >= _FEWEST_PIXELS
        for size, chosen in ((f"{_FEWEST_PIXELS} or more", is_large), ("fewer", ~is_large)):
            each = (right[chosen & (levels == level)] for level in range(len(_LEVELS) + 1))
            rows.append([name, size, *(f"{own.sum():.0f} of {len(own)}" for own in each)])
    print_table(["Scene", "Pixels", "under 0.5", "0.5 to 0.7", "0.7 to 0.9", "0.9 or more"], rows)


def district_intervals(world: World, is_spread: bool, repeats: int) -> tuple[Array, Array]:
    """(repeats, zones, classes) the intervals' ends, and (zones, classes) the true hectares."""
    height, width = world.truth.shape
    columns = np.rint(np.multiply(_EDGES, width)).astype(int)
    boxes = [
        (left, top, right, bottom)
        for top, bottom in ((0, height // 3), (height // 3, height))
        for left, right in zip(columns, columns[1:])
    ]
    shapes = [
        rectangle(5e5 + 10 * left, 5e6 - 10 * bottom, 5e5 + 10 * right, 5e6 - 10 * top).geometries[
            0
        ]
        for left, top, right, bottom in boxes
    ]
    zones, count, ends = uq_core.Shapes(tuple(shapes)), world.truth.max(), []
    for seed in range(repeats):
        sample = uq_core.review_points(
            world.result, _POINTS, 2, seed=seed, runtime=RUNTIME, zones=zones if is_spread else None
        )["OUTPUT"]
        across, down = np.abs(np.subtract(sample.points, (5e5, 5e6)) // (10, -10)).astype(int).T
        labelled = [
            tuple((row | {"reference": label}).values())
            for row, label in zip(sample.records(), world.truth[down, across].tolist())
        ]
        table = uq_core.assess(
            world.result, replace(sample, rows=labelled), runtime=RUNTIME, zones=zones
        )["TABLE"]
        rows = table.records()
        ends.append([(row["low_ha"], row["high_ha"]) for row in rows if row["zone"]])
    mapped = np.reshape([row["mapped_ha"] for row in rows if row["zone"]], (len(boxes), count))
    pixels = [
        np.bincount(world.truth[top:bottom, left:right].ravel(), None, count + 1)[1:]
        for left, top, right, bottom in boxes
    ]
    shares = np.divide(pixels, np.maximum(np.sum(pixels, axis=1, keepdims=True), 1))
    truth = shares * mapped.sum(axis=1, keepdims=True)
    return np.array(ends, float).reshape(repeats, len(boxes), count, 2), truth


def districts(folder: Path, repeats: int = 40) -> None:
    rows = []
    for scene in labelled_scenes():
        world, row = World(scene, folder), [scene.name]
        for is_spread in (False, True):
            ends, truth = district_intervals(world, is_spread, repeats)
            # A class that a district lacks is too easy to hold.
            given = np.isfinite(ends[..., 0]) & (truth > 0)
            held = given & (ends[..., 0] <= truth * 1.0001) & (truth <= ends[..., 1] * 1.0001)
            often = given.sum(axis=(0, 2)) >= repeats
            worst = (held.sum(axis=(0, 2))[often] / given.sum(axis=(0, 2))[often]).min()
            share = given.sum() / (repeats * np.sum(truth > 0))
            row += [f"{share:.0%}", f"{held.sum() / given.sum():.1%}", f"{worst:.0%}"]
        rows.append(row)
    measures = "With an interval", "Held", "Worst district"
    print_table(["Scene", *measures, *(f"Spread: {one.lower()}" for one in measures)], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:2] != ["districts"]:
            parcels(Path(name))
        if sys.argv[1:2] != ["parcels"]:
            districts(Path(name), *map(int, sys.argv[2:]))
