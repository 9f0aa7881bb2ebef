"""Intervals, points saved and the trusted map's promise, on scenes whose truth is known.

Run as `python -m benchmarks.assessment [FOLDER]`. Maps in the folder are used again.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from osgeo import gdal

import uq_core
from uq_core.arrays import Array
from uq_core.parameters.using import CONFIDENT
from uq_core.stats.assessment.estimates import Z_95, Design, assessment_of
from uq_core.stats.assessment.risk_control import points_needed, promise_of, top_up
from uq_core.stats.assessment.strata import LEVELS, Plan, doubt_levels, efficient_plan, even_plan
from uq_core.stats.novelty import NOVEL

from .scenes import LabelledScene, labelled_scenes, random_points

POINTS, DOCK_POINTS = 500, 200
REPEATS = 1000
CATEGORIES = 10
RARE = 0.02


class Population(NamedTuple):
    """A map's labelled pixels. Classes count from 0."""

    mapped: Array
    truth: Array
    confidence: Array
    novel: Array

    @property
    def classes(self) -> int:
        return int(max(self.mapped.max(), self.truth.max())) + 1


def population(scene: LabelledScene, kind: str, folder: Path) -> Population:
    paths = {
        name: folder / f"{scene.name}_{kind}_{name}.tif" for name in ("CATEGORY", "DIAGNOSTICS")
    }
    labels = random_points(scene, 0)
    if kind == "supervised" and not paths["CATEGORY"].exists():
        uq_core.supervised_classify(scene.inputs, labels, paths)
    elif not paths["CATEGORY"].exists():
        unnamed = folder / "unnamed.tif"
        uq_core.classify(scene.inputs, {"CATEGORY": unnamed}, uq_core.Settings(CATEGORIES, 24))
        whereabouts = uq_core.Whereabouts(scene.inputs.rasters)
        uq_core.name_classes(unnamed, paths, (), labels, whereabouts)
    mapped, diagnostics = (gdal.Open(str(path)).ReadAsArray() for path in paths.values())
    known = (scene.truth > 0) & np.isfinite(diagnostics[0])
    _, classes = np.unique([*mapped[known], *scene.truth[known]], return_inverse=True)
    return Population(*np.split(classes, 2), diagnostics[0][known], diagnostics[3][known] > NOVEL)


class Sampler:
    """Draws as `review_points` does, but with replacement, as from a map of any size."""

    def __init__(self, pixels: Population, by_doubt: bool, count: int = POINTS) -> None:
        levels = doubt_levels(pixels.confidence, (pixels.confidence >= CONFIDENT) & ~pixels.novel)
        census = np.bincount(pixels.mapped * LEVELS + levels, None, pixels.classes * LEVELS)
        census = census.reshape(-1, LEVELS)
        self.plan: Plan = (efficient_plan if by_doubt else even_plan)(census, census / 1, count)
        strata = self.plan.strata[pixels.mapped, levels]
        self.members = [np.flatnonzero(strata == one) for one in range(len(self.plan.points))]
        of_points = np.repeat(np.arange(len(self.members)), self.plan.points)
        self.design = Design(of_points, (self.plan.area / self.plan.points)[of_points])

    def samples(self) -> Iterator[Array]:
        stream = np.random.default_rng(0)
        for _ in range(REPEATS):
            yield np.concatenate(list(map(stream.choice, self.members, self.plan.points)))

    def variance_of_areas(self, pixels: Population) -> float:
        """Summed over the classes. It falls as one over the number of points."""
        shares = np.array(
            [
                np.bincount(pixels.truth[one], None, pixels.classes) / len(one)
                for one in self.members
            ]
        )
        return float(np.sum(self.plan.area**2 / self.plan.points @ (shares * (1 - shares))))


class Coverage(NamedTuple):
    """For each figure of a map: how often its interval held the truth, and the textbook's did."""

    ours: Array
    textbook: Array
    is_rare: Array


def coverage(pixels: Population, sampler: Sampler) -> Coverage:
    count = pixels.classes
    matrix = np.bincount(pixels.mapped * count + pixels.truth, None, count**2).reshape(count, count)
    shares = matrix.sum(axis=0) / matrix.sum()
    with np.errstate(invalid="ignore"):
        by_class = shares, *(matrix.diagonal() / matrix.sum(axis=axis) for axis in (1, 0))
    truths = np.concatenate([[matrix.trace() / matrix.sum()], *by_class])
    estimates = []
    for chosen in sampler.samples():
        found = assessment_of(sampler.design, pixels.mapped[chosen], pixels.truth[chosen], count)
        estimates.append([found.overall, *found.shares, *found.users, *found.producers])
    value, error, low, high = np.moveaxis(estimates, -1, 0)
    given = np.isfinite(value).sum(axis=0)
    ours = ((low <= truths + 1e-12) & (truths - 1e-12 <= high)).sum(axis=0)
    textbook = (np.abs(value - truths) <= Z_95 * error + 1e-12).sum(axis=0)
    # A class that the map lacks has a producer's accuracy of 0 in any sample.
    shown = (given > REPEATS / 2) & (truths > 0)
    is_rare = np.concatenate([[False], np.tile(shares < RARE, 3)])
    return Coverage(ours[shown] / given[shown], textbook[shown] / given[shown], is_rare[shown])


def promise(pixels: Population, sampler: Sampler, accuracy: float) -> tuple[float, float]:
    """How often it is not broken, and the mean share that is kept of the most that could be."""
    right = pixels.mapped == pixels.truth
    order = np.argsort(-pixels.confidence[~pixels.novel])
    doubts = -pixels.confidence[~pixels.novel][order]
    accuracies = np.cumsum(right[~pixels.novel][order]) / np.arange(1, len(order) + 1)
    kept = []
    for chosen in sampler.samples():
        familiar = ~pixels.novel[chosen]
        design, chosen = sampler.design.only(familiar), chosen[familiar]
        threshold = promise_of(pixels.confidence[chosen], right[chosen], design, accuracy).threshold
        kept.append(0 if threshold is None else np.searchsorted(doubts, -threshold, "right"))
    held = [not count or accuracies[count - 1] >= accuracy for count in kept]
    possible = np.flatnonzero(accuracies >= accuracy).max(initial=0) + 1
    return float(np.mean(held)), float(np.mean(kept) / possible)


def enlarged(pixels: Population, accuracy: float) -> tuple[float, float, float, float]:
    """Of the dock's samples, the share refused and, of those, the share told how many more to
    pick; their median; and how often those gave the promise."""
    sampler, stream = Sampler(pixels, True, DOCK_POINTS), np.random.default_rng(0)
    plan, right = sampler.plan, pixels.mapped == pixels.truth

    def evidence(members: list[Array]) -> tuple[Array, Array, Design, float]:
        chosen, counts = np.concatenate(members), np.array(list(map(len, members)))
        strata, familiar = np.repeat(np.arange(len(counts)), counts), ~pixels.novel[chosen]
        design = Design(strata, (plan.area / counts)[strata]).only(familiar)
        return pixels.confidence[chosen[familiar]], right[chosen[familiar]], design, accuracy

    refused, asked, given = 0, [], []
    for _ in range(REPEATS // 10):
        first = list(map(stream.choice, sampler.members, plan.points))
        if promise_of(*evidence(first)).threshold is None:
            refused += 1
            if more := points_needed(*evidence(first)):
                second = map(stream.choice, sampler.members, top_up(plan.area, plan.points, more))
                both = list(map(np.append, first, second))
                asked.append(more)
                given.append(promise_of(*evidence(both)).threshold is not None)
    told = len(asked) / (refused or np.nan)
    return refused / (REPEATS // 10), told, np.median(asked or np.nan), np.mean(given or np.nan)


def print_enlarged(folder: Path) -> None:
    print("\n| Scene | Promise | Refused | Told how many more | Median | Those gave it |")
    print("|---" * 6 + "|")
    for scene in labelled_scenes():
        pixels = population(scene, "supervised", folder)
        for accuracy in (0.9, 0.95):
            row = "| {:.0%} | {:.0%} | {:.0f} | {:.0%} |".format(*enlarged(pixels, accuracy))
            row = row.replace("nan%", "–").replace("nan", "–")
            print(f"| {scene.name} | {accuracy:.0%} {row}")


def main(folder: Path) -> None:
    gdal.UseExceptions()
    print("| Scene | Map | Accuracy | Intervals hold: mean | worst | Points needed ", end="")
    print("| Promise of 90% holds | Kept of the possible |\n" + "|---" * 8 + "|")
    coverages = []
    for kind in ("supervised", "named"):
        needed = []
        for scene in labelled_scenes():
            pixels = population(scene, kind, folder)
            even, efficient = Sampler(pixels, False), Sampler(pixels, True)
            coverages += [coverage(pixels, even), coverage(pixels, efficient)]
            held = np.concatenate([one.ours for one in coverages[-2:]])
            needed.append(efficient.variance_of_areas(pixels) / even.variance_of_areas(pixels))
            holds, kept = promise(pixels, efficient, 0.9)
            print(
                f"| {scene.name} | {kind} | {np.mean(pixels.mapped == pixels.truth):.1%} "
                f"| {held.mean():.1%} | {held.min():.1%} | {needed[-1]:.0%} "
                f"| {holds:.1%} | {kept:.0%} |",
                flush=True,
            )
        print(f"| mean | {kind} | | | | {np.mean(needed):.0%} | | |")
    ours, textbook, is_rare = map(np.concatenate, zip(*coverages))
    print("\n| Figures | Number | Intervals hold | Under 93% | Textbook intervals hold |")
    print("|---" * 5 + "|")
    for name, chosen in (("all", np.ones_like(is_rare)), (f"of classes under {RARE:.0%}", is_rare)):
        print(
            f"| {name} | {chosen.sum()} | {ours[chosen].mean():.1%} "
            f"| {np.sum(ours[chosen] < 0.93)} | {textbook[chosen].mean():.1%} |"
        )
    print_enlarged(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
