"""The algorithms through Python, the toolbox and qgis_process, small and at ten times the size."""

from __future__ import annotations

import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from osgeo import gdal

import harness
import uq_core

from .measure import print_table, qgis_process, sentinel_scene, timed

SIDES = 1098, 3472
_FOUR = ("CATEGORY", "ENTROPY", "STD", "KL")


class Case(NamedTuple):
    title: str
    algorithm: str
    parameters: dict[str, Any]
    in_python: Callable[[], Any]


def labelled(result: str, path: Path, seed: int) -> str:
    """A sample in a CSV file, model-labelled: odd categories are one class, even ones another."""
    points = uq_core.review_points(result, 300, 1, seed=seed)["OUTPUT"].records()
    columns = "x", "y", "stratum", "weight", "stratum_px"
    rows = [[*map(one.get, columns), 1 + one["category"] % 2] for one in points]
    path.write_text("\n".join(",".join(map(str, row)) for row in [[*columns, "reference"], *rows]))
    return str(path)


def cases(folder: Path, side: int) -> Iterator[Case]:
    """A later case may read what an earlier one wrote."""
    image = sentinel_scene(folder / "image.tif", side)
    band = gdal.Translate(str(folder / "band.tif"), image, bandList=[4]).GetDescription()
    three = gdal.Translate(str(folder / "three.tif"), image, bandList=[1, 2, 3]).GetDescription()

    def layers(stem: str, names: Sequence[str] = _FOUR) -> dict[str, str]:
        return {name: str(folder / f"{stem}_{name}.tif") for name in names}

    run, other, one = layers("run"), layers("other"), {"OUTPUT": str(folder / "one.tif")}
    result, table = run["CATEGORY"], str(folder / "table.csv")
    given = {"RESULT": result}
    yield Case(
        "`classify`", "classify", {"INPUT": image, **run}, partial(uq_core.classify, image, run)
    )
    yield Case(
        "`apply`, which is the mapping",
        "apply",
        {**given, "INPUT": image, **other},
        partial(uq_core.apply, result, image, other),
    )
    yield Case(
        "`classify`, 3 bands",
        "classify",
        {"INPUT": three, **other},
        partial(uq_core.classify, three, other),
    )
    pair, added = uq_core.Inputs(three, added=[band]), layers("added")
    yield Case(
        "the same with `ADDED`",
        "classify",
        {"INPUT": three, "ADDED": band, **added},
        partial(uq_core.classify, pair, added),
    )
    names = "a,b,a,b,c"
    for title, choice in (("`nameclasses`, typed", 3), ("the same with wide `NEIGHBOURS`", 2)):
        yield Case(
            title,
            "nameclasses",
            {**given, "NAMES": names, "NEIGHBOURS": choice, **other},
            partial(uq_core.name_classes, result, other, names, neighbours=choice),
        )
    points, sample = (labelled(result, folder / f"{seed}.csv", seed) for seed in (1, 2))
    shapes, field = uq_core.read_shapes(points, "reference"), {"FIELD": "reference"}
    reference = str(folder / "points.gpkg")
    gdal.VectorTranslate(
        reference,
        gdal.OpenEx(
            points, open_options=["X_POSSIBLE_NAMES=x", "Y_POSSIBLE_NAMES=y", "AUTODETECT_TYPE=YES"]
        ),
        dstSRS=gdal.Open(image).GetProjection(),
        reproject=False,
    )
    yield Case(
        "`nameclasses`, 300 points",
        "nameclasses",
        {**given, "REFERENCE": reference, **field, **other},
        partial(uq_core.name_classes, result, other, (), shapes),
    )
    yield Case(
        "`supervisedclassify`",
        "supervisedclassify",
        {"INPUT": image, "TRAINING": reference, **field, **other},
        partial(uq_core.supervised_classify, image, shapes, other),
    )
    yield Case(
        "`trustedmap`", "trustedmap", {**given, **one}, partial(uq_core.trusted_map, result, one)
    )
    yield Case("`areas`", "areas", {**given, "TABLE": table}, partial(uq_core.areas, result))
    for title, count, strategy in (
        ("1,000 uncertain points", 1000, 0),
        ("10,000 uncertain points", 10_000, 0),
        ("a stratified sample of 500", 500, 1),
        ("a sample of 500 by doubt", 500, 2),
    ):
        yield Case(
            title,
            "reviewpoints",
            {**given, "COUNT": count, "STRATEGY": strategy, "OUTPUT": table},
            partial(uq_core.review_points, result, count, strategy),
        )
    yield Case(
        "`assess`",
        "assess",
        {"MAP": result, "SAMPLE": sample, **field, "TABLE": table},
        partial(uq_core.assess, result, sample),
    )
    yield Case(
        "`overlay`",
        "overlay",
        {"CATEGORY": result, "UNCERTAINTY": run["ENTROPY"], **one},
        partial(uq_core.overlay, result, run["ENTROPY"], one),
    )
    effect = layers("effect", ("BASE_ENTROPY", "PROBABILITY_CHANGE", "BASE_PROBABILITIES"))
    yield Case(
        "`sourceeffect`",
        "sourceeffect",
        {"RESULT": added["CATEGORY"], **effect},
        partial(uq_core.source_effect, added["CATEGORY"], effect),
    )
    two, probabilities = layers("other", _FOUR[:2]), effect["BASE_PROBABILITIES"]
    yield Case(
        "`importprobabilities`",
        "importprobabilities",
        {"INPUT": probabilities, **two},
        partial(uq_core.import_probabilities, probabilities, two),
    )


def seconds_of(case: Case, folder: Path, everywhere: bool) -> list[str]:
    import processing

    name = f"pixeluq:{case.algorithm}"
    arguments = [f"{key}={value}" for key, value in case.parameters.items()]
    seconds = [qgis_process(folder, "run", name, "--", *arguments).seconds]
    if everywhere:
        seconds += [
            timed(one)[0]
            for one in (partial(processing.run, name, case.parameters), case.in_python)
        ]
    return [f"{one:.1f}" for one in seconds]


def main() -> None:
    rows: dict[str, list[str]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as profile:
        alive = harness.start_headless(Path(profile))  # noqa: F841
        for side in SIDES:
            with tempfile.TemporaryDirectory() as name:
                for case in cases(Path(name), side):
                    rows[case.title] += seconds_of(case, Path(name), side == SIDES[0])
        header = "Seconds", "1.2 Mpx, `qgis_process`", "toolbox", "Python", "12 Mpx, `qgis_process`"
        print_table(header, ([title, *seconds] for title, seconds in rows.items()))
    sys.stdout.flush()
    os._exit(0)  # QGIS can crash while Python takes it apart


if __name__ == "__main__":
    main()
