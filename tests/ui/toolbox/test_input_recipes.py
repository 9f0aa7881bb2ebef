"""The recipes for whole products, whose blocks are fenced as `py`, run as they are written."""

import os
import re

import numpy as np
from support import ROOT, files
from support.scenes import town_arrays


def test_the_product_recipes_leave_out_their_clouds(project, tmp_path):
    photo, height, _ = town_arrays()
    bands = np.uint16([*(300 + 12.0 * photo), 900 + 100 * height])
    rows = np.indices(height.shape)[0]
    archive, *_ = files.sentinel_product(tmp_path, bands, np.where(rows < 12, 9, 4)[::2, ::2], 1000)
    os.rename(archive, tmp_path / "S2A_MSIL2A.zip")
    for number, band in enumerate([*bands, *(bands[:2] + bands[2:])], 2):
        files.write(tmp_path / f"LC08_SR_B{number}.TIF", band + 7000, nodata=0)
    flags = np.select([rows < 6, rows < 12], [22280, 23888], 21824)
    files.write(tmp_path / "LC08_QA_PIXEL.TIF", np.uint16(flags), nodata=1)
    text = (ROOT / "docs/recipes.md").read_text("utf-8").replace("/data/", f"{tmp_path}/")
    [opening] = re.findall("```python\n(import processing.*?)\nprocessing.run", text, re.S)
    exec("\n".join([opening, *re.findall("```py\n(.*?)```", text, re.S)]), {})
    for stem in ("product", "clear"):
        mapped = files.read(tmp_path / f"{stem}_category.tif") > 0
        np.testing.assert_array_equal(mapped, rows >= 12)
