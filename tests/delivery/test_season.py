"""The recipe from a folder of Sentinel-2 dates to a crop map runs as it is written."""

import re

import numpy as np
from support import ROOT, files
from support.toolbox import scratch_layer


def test_the_season_recipe(tmp_path, project):
    import processing

    random, (rows, columns) = np.random.default_rng(0), np.indices((48, 60))
    crops = 1 + (rows // 12 + columns // 15) % 3
    clouds = np.kron(random.random((5, 6, 6)) < 0.3, np.ones((4, 5))) > 0
    for date, cloud in enumerate(clouds):
        folder = tmp_path / f"season/S2{'BA'[date % 2]}_{date}.SAFE/IMG_DATA"
        folder.mkdir(parents=True)
        layers = {"SCL_20m": (np.uint8(np.where(cloud, 9, 4)), 20)}
        for band in ("B02", "B03", "B04", "B08"):
            ground = random.uniform(1500, 4000, 4)[crops] + random.normal(0, 100, crops.shape)
            layers[f"{band}_10m"] = (
                np.uint16(np.where(np.kron(cloud, np.ones((2, 2))), 9000, ground)),
                10,
            )
        for name, (values, size) in layers.items():
            plain = files.write(
                tmp_path / "a.tif", values, (files.WEST, size, 0, files.NORTH, 0, -size)
            )
            path = folder / f"T31TEK_20230{date + 4}01T100000_{name}.jp2"
            files.translate(path, plain, creationOptions=["REVERSIBLE=YES", "QUALITY=100"])
    down, across = np.divmod(random.choice(crops.size, 150, replace=False), 60)
    points = files.shapes(map(files.point, across, down), crops[down, across].tolist())
    renaming = {"FIELD": "label", "NEW_NAME": "crop", "OUTPUT": str(tmp_path / "fields.gpkg")}
    processing.run("native:renametablefield", {"INPUT": scratch_layer(points, "Point"), **renaming})

    [recipe] = re.findall("```python\n(.*?)```", (ROOT / "docs/season.md").read_text("utf-8"), re.S)
    exec(recipe.replace("/data/", f"{tmp_path}/"), {})
    seen = np.kron(1 - clouds.mean(axis=0), np.ones((2, 2)))
    assert np.mean((files.read(tmp_path / "crops.tif") == crops)[seen > 0]) > 0.95
    np.testing.assert_allclose(
        files.read(tmp_path / "observed.tif")[seen > 0], seen[seen > 0], atol=1e-4
    )
