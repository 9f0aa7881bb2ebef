"""Small scenes whose truth is known."""

import copy
import shutil

import numpy as np

import uq_core
from support import files
from uq_core.mapping.outputs import CLASSIFICATION, names

QUICK = uq_core.Settings(categories=3, replicates=6, sample_size=1500)
CLASSES = ("water", "grass", "roof")


def town_arrays(seed=0, shape=(48, 60)):
    """Three upright stripes. Colour barely parts the last two, and height does."""
    random = np.random.default_rng(seed)
    classes = np.broadcast_to(np.arange(shape[1]) * 3 // shape[1], shape)
    colours = np.array([(40, 60, 90), (120, 140, 110), (132, 148, 122)])
    photo = np.moveaxis(colours[classes], -1, 0) + random.normal(0, 7, (3, *shape))
    height = np.array([0.0, 0.5, 4.0])[classes] + random.normal(0, 0.8, shape)
    return photo.round().astype(np.uint8), height.astype(np.float32), classes


class Town:
    """A photo and height on disk, with one pixel of nodata at column 5, row 7."""

    def __init__(self, folder):
        self.folder = folder
        self.colours, self.heights, self.classes = town_arrays()
        self.heights[7, 5] = np.nan
        files.write(self.photo, self.colours, names=("red", "green", "blue"))
        files.write(self.height, self.heights)

    photo = property(lambda self: str(self.folder / "photo.tif"))
    height = property(lambda self: str(self.folder / "height.tif"))
    inputs = property(lambda self: uq_core.Inputs(self.photo, added=self.height))

    def __getitem__(self, output):
        suffix = {"MODEL": "json", "REPORT": "html"}.get(output, "tif")
        return str(self.folder / f"{output.lower()}.{suffix}")

    def classified(self):
        outputs = {name: self[name] for name in (*names(CLASSIFICATION), "MODEL", "REPORT")}
        self.outcome = uq_core.classify(self.inputs, outputs, uq_core.Settings(3, 40))
        return self

    def copied(self, folder):
        other = copy.copy(self)
        other.folder = shutil.copytree(self.folder, folder)
        return other

    def training(self, labels=CLASSES, epsg=files.EPSG):
        """Three polygons in each stripe."""
        boxes = [
            files.box(20 * stripe + 7, row, 10, 9) for stripe in range(3) for row in (2, 18, 34)
        ]
        return files.shapes(boxes, [label for label in labels for _ in range(3)], epsg)


def quick(inputs, folder, log=None, settings=QUICK, outputs=("CATEGORY", "ENTROPY")):
    """A small run's arrays, by output name."""
    paths = {name: folder / f"out_{name.lower()}.tif" for name in outputs}
    uq_core.classify(inputs, paths, settings, uq_core.Runtime(log))
    return {name: files.read(path) for name, path in paths.items()}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)
