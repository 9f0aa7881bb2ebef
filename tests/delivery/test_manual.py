"""The manual's examples run as they are written, on small made-up files."""

import csv
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from qgis.core import QgsExpression, QgsExpressionContext, QgsExpressionContextScope
from support import ROOT, files
from support.scenes import CLASSES, town_arrays
from support.toolbox import run, scratch_layer

import harness
from scripts.reference import PAGE, reference


def blocks(page, language, folder):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return [
        block.replace("/data/", f"{folder}/")
        for block in re.findall(f"```{language}\n(.*?)```", text, re.S)
    ]


@pytest.fixture
def folder(town, tmp_path, project):
    import processing

    def bands(seed):
        photo, height, _ = town_arrays(seed)
        return 1000 + np.uint16([*(20.0 * photo), 500 + 100 * height])

    files.write(tmp_path / "photo.tif", town.colours)
    files.write(tmp_path / "height.tif", town.heights)
    files.write(tmp_path / "next_tile.tif", bands(1))
    coarse = (files.WEST, 20, 0, files.NORTH, 0, -20)
    for sentinel, landsat, band in zip(("B02", "B03", "B04", "B08"), range(2, 6), bands(0)):
        files.write(tmp_path / f"{sentinel}.tif", band)
        files.write(tmp_path / f"LC08_B{landsat}.TIF", np.pad(band, 4))
    files.write(tmp_path / "LC08_B10.TIF", np.pad(bands(2)[3] + 20_000, 4))
    files.write(tmp_path / "B11.tif", bands(2)[0, ::2, ::2], coarse)
    files.write(
        tmp_path / "SCL.tif",
        np.pad(np.full((20, 30), 4, "u1"), ((0, 4), (0, 0)), constant_values=9),
        coarse,
    )
    processing.run(
        "native:savefeatures",
        {"INPUT": scratch_layer(town.training()), "OUTPUT": str(tmp_path / "reference.gpkg")},
    )
    project.clear()
    return tmp_path


def valid(path):
    return np.count_nonzero(files.read(path))


def test_the_console_recipes(folder, project):
    exec("\n".join(blocks("recipes.md", "python", folder)), {})
    assert [
        valid(folder / f"{stem}_category.tif") for stem in ("photo", "sentinel", "landsat")
    ] == [2879, 2400, 2880]
    assert len(project.mapLayers()) == 12


def test_the_batch_expressions(folder):
    scope, context = QgsExpressionContextScope(), QgsExpressionContext()
    scope.setVariable("INPUT", str(folder / "B02.tif"))
    context.appendScope(scope)
    more, quality = (
        QgsExpression(line).evaluate(context)
        for line in blocks("recipes.md", "text", folder)[0].splitlines()
    )
    results = run(
        "classify",
        INPUT=str(folder / "B02.tif"),
        MORE_BANDS=more,
        MASK_RASTER=quality,
        MASK_VALUES=9,
        REPLICATES=4,
        CATEGORY="TEMPORARY_OUTPUT",
    )
    assert (len(more), results["VALID_PIXELS"]) == (3, 2400)


def test_the_qgis_process_recipe(folder):
    [script] = blocks("recipes.md", "sh", folder)
    script = re.sub("(?m)^qgis_process", harness.process_command(), script)
    done = subprocess.run(
        ["bash", "-c", script],
        env=harness.process_environment(folder / "profile"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert len((folder / "areas.csv").read_text("utf-8").splitlines()) == 6


def test_the_tutorial(folder, town):
    from osgeo import gdal

    before, *after = blocks("tutorial.md", "python", folder)
    exec(before, scope := {})
    dataset = gdal.OpenEx(str(folder / "sample.gpkg"), gdal.OF_UPDATE)
    for point in list(dataset.GetLayer()):
        point["reference"] = CLASSES[int((point["x"] - files.WEST) // 200)]
        dataset.GetLayer().SetFeature(point)
    del dataset
    exec("\n".join(after), scope)
    rows = csv.DictReader((folder / "hectares.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["low_ha"]) < 9.61 < float(row["high_ha"]) for row in rows] == [True] * 3
    for name in ("named", "next_named"):
        assert (
            np.mean(files.read(folder / f"{name}.tif") == np.array([3, 1, 2])[town.classes]) > 0.95
        )
    assert "water" in (folder / "areas.csv").read_text("utf-8")
    assert "gain_low" in (folder / "sources.csv").read_text("utf-8")


def test_the_fusion_example(folder, town):
    exec("\n".join(blocks("classes.md", "python", folder)), {})
    assert np.mean(files.read(folder / "fused.tif") == np.array([3, 1, 2])[town.classes]) > 0.98


def test_the_supervised_examples(folder):
    for page in ("supervised.md", "quantities.md"):
        exec("\n".join(blocks(page, "python", folder)), {})
    assert valid(folder / "classes.tif") == 2880
    assert (files.read(folder / "low.tif") <= files.read(folder / "high.tif")).sum() == 2880


def test_the_python_examples(folder):
    examples = [
        block for block in blocks("python.md", "python", folder) if "distributed" not in block
    ]
    if find_spec("distributed"):
        examples = blocks("python.md", "python", folder)
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(examples)],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    assert "(40, 60)" in done.stdout
    assert valid(folder / "category.tif") == 2879


def test_the_parameter_reference_is_current(qgis):
    assert PAGE.read_text("utf-8") == reference(), "run make docs"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).is_file()
        if anchor:
            titles = re.findall("^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles
            ]
