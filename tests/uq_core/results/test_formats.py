"""Models and locators may come from strangers, and must open in every later release."""

import json
import shutil

import numpy as np
import pytest
from osgeo import gdal
from support import ROOT, files

import uq_core
from uq_core import PixelUQError
from uq_core.results.codec import digest
from uq_core.results.locator import LOCATOR_FORMAT
from uq_core.results.model_format import MODEL_FORMAT
from uq_core.stats.measures import measure

RELEASED = ROOT / "tests" / "released"
# Each has its STD as a raster and its model as a file. These are its rasters.
FIXTURES = {
    "format-1/mixtures": ("photo", "height"),
    **{f"format-1/{name}": ("photo",) for name in ("networks", "dropout", "backprop", "process")},
    "format-2/student": ("photo", "height"),
    "format-2/fused": ("photo", "radar"),
    "format-2/shortcut": ("tile",),
    "format-2/imported": ("fold1", "fold2"),
    **{f"format-2/{name}": ("photo",) for name in ("networks", "dropout", "process", "regression")},
    **{f"format-3/{name}": ("photo", "height") for name in ("mixtures", "fused")},
    "format-3/bridged": ("season",),
    "format-3/regression": ("photo",),
    "format-3/change": ("photo", "later"),
    **{f"format-4/{name}": ("photo",) for name in ("regression", "process")},
    "format-4/covers": ("season",),
    "format-5/few_labels": ("season",),
}
ODD_VALUES = [
    None,
    -1,
    0,
    2**60,
    1e308,
    float("nan"),
    "",
    "../../../x",
    "/etc/x",
    [],
    {},
    [[]],
    True,
    "\ud800",
]


def text_of(town, key):
    dataset = gdal.Open(town["CATEGORY"])
    return dataset.GetMetadataItem(key, "PIXELUQ")


def sealed(document):
    return json.dumps(
        {**document, "sha256": digest(json.dumps(document["content"], separators=(",", ":")))}
    )


def mutated(text, random):
    """One value changed, removed or doubled, under a checksum that fits."""
    document = json.loads(text)
    owner, key = document, "content"
    while (
        isinstance(owner[key], (dict, list))
        and owner[key]
        and (owner is document or random.random() < 0.85)
    ):
        owner = owner[key]
        keys = list(owner) if isinstance(owner, dict) else range(len(owner))
        key = keys[random.integers(len(keys))]
    action = random.random()
    if action < 0.15:
        del owner[key]
    elif action < 0.4 and isinstance(owner[key], (list, str, int)):
        owner[key] = owner[key] * 2
    elif action < 0.6 and key == "base64":
        place = random.integers(len(owner[key]) - 4)
        owner[key] = owner[key][:place] + "f+9/" + owner[key][place + 4 :]
    else:
        owner[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    return sealed(document)


def store(path, **items):
    dataset = gdal.Open(path, gdal.GA_Update)
    for key, text in items.items():
        dataset.SetMetadataItem(key, text, "PIXELUQ")
    dataset.FlushCache()


def test_the_model_file_is_the_embedded_model_and_holds_no_path(town):
    text = (town.folder / "model.json").read_text()
    assert text == text_of(town, "MODEL") == MODEL_FORMAT.dumps(uq_core.load_model(town["MODEL"]))
    assert town.folder.name not in text + text_of(town, "LOCATOR") + (
        town.folder / "report.html"
    ).read_text("utf-8")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1/{name}" for name in ("mixtures", "networks", "process")),
        *(f"format-2/{name}" for name in ("fused", "shortcut", "dropout", "imported")),
        "format-4/process",
    ],
)
def test_a_fuzzed_model_is_refused_clearly_or_works(name):
    random, refused = np.random.default_rng(0), 0
    text = (RELEASED / f"{name}.json").read_text()
    for _ in range(400):
        try:
            model = MODEL_FORMAT.loads(mutated(text, random), "m")
        except PixelUQError as error:
            refused += "“m”" in str(error)
        else:
            bands = sum(len(source.bands) for source in model.sources)
            draws = model.predictor.ensemble.draw(model.predictor.transform(np.ones((bands, 16))))
            assert np.isfinite(draws).all()
    assert refused > 250


def test_a_fuzzed_locator_is_refused_clearly_or_gives_the_right_pixel(own_town):
    random, refused = np.random.default_rng(0), 0
    text, path = text_of(own_town, "LOCATOR"), own_town["CATEGORY"]
    expected = uq_core.inspect(path, 30, 30).draws
    for _ in range(150):
        store(path, LOCATOR=mutated(text, random))
        try:
            np.testing.assert_array_equal(uq_core.inspect(path, 30, 30).draws, expected)
        except PixelUQError:
            refused += 1
    assert refused > 75


@pytest.mark.parametrize(("form", "key"), [(MODEL_FORMAT, "MODEL"), (LOCATOR_FORMAT, "LOCATOR")])
def test_damaged_truncated_oversized_and_newer_documents_are_refused(form, key, town):
    text, random = text_of(town, key), np.random.default_rng(0)
    for place in random.integers(200, len(text) - 10, 30):
        for broken in (
            text[:place],
            text[:place] + ("A" if text[place] != "A" else "B") + text[place + 1 :],
        ):
            with pytest.raises(PixelUQError, match="damaged"):
                form.loads(broken, "x")
    with pytest.raises(PixelUQError, match="format version 99.*Update PixelUQ"):
        form.loads(text.replace(f'"version":{form.version}', '"version":99'), "x")
    with pytest.raises(PixelUQError, match="larger than the limit"):
        form.loads(" " * 100_000_001, "x")
    with pytest.raises(PixelUQError, match="damaged"):
        form.loads("[" * 100_000, "x")


@pytest.mark.parametrize("name", FIXTURES)
def test_released_results_still_open_whole(name, tmp_path):
    result = shutil.copytree(RELEASED, tmp_path / "old") / f"{name}.tif"
    stored = files.read(result)
    pixel = uq_core.inspect(result, 12, 5)
    image, *others = (result.with_name(f"{one}.tif") for one in FIXTURES[name])
    outputs = {"STD": tmp_path / "new.tif"}
    if "change" in name:
        inputs = uq_core.Inputs(image, after=others[0])
    else:
        inputs = uq_core.Inputs(image, **{"more_bands" if "imported" in name else "added": others})
    uq_core.apply(result.with_suffix(".json"), inputs, outputs)
    found = files.read(tmp_path / "new.tif")
    if name == "format-2/shortcut":
        # Its coresets are chosen anew, and another processor may choose others.
        assert np.abs(found - stored).mean() <= 0.003
        # The stored ones still give the stored raster. The inspector takes every member.
        predictor, values = pixel.model.predictor, files.read(image)
        features = predictor.transform(values.reshape(-1, stored.size))
        again = measure(predictor, ["std"], features)["std"]
        np.testing.assert_allclose(again, stored.ravel(), atol=1e-3)
    else:
        assert pixel.measures["std"] == pytest.approx(stored[5, 12], abs=1e-3)
        np.testing.assert_allclose(found, stored, atol=1e-3)


@pytest.mark.parametrize("name", ["regression", "process"])
def test_released_quantities_keep_their_recalibrated_bounds(name, tmp_path):
    folder = shutil.copytree(RELEASED / "format-4", tmp_path / "old")
    uq_core.apply(folder / f"{name}.json", folder / "photo.tif", {"HIGH": tmp_path / "high.tif"})
    stored = files.read(folder / f"{name}_high.tif")
    np.testing.assert_allclose(files.read(tmp_path / "high.tif"), stored, atol=0.01)


@pytest.mark.parametrize(
    ("name", "has_labels"),
    [("format-1/networks", True), ("format-3/regression", True), ("format-2/imported", False)],
)
def test_an_earlier_model_of_labels_is_taken_to_reveal_them_if_it_has_many_bands(name, has_labels):
    text = (RELEASED / f"{name}.json").read_text()
    assert not MODEL_FORMAT.loads(text, "m").reveals_labels
    content = json.loads(text)["content"]
    content["sources"] *= 4
    assert MODEL_FORMAT.upgrades[4](content)["reveals_labels"] == has_labels


def test_a_released_map_is_known_as_unedited_and_remembers_its_confident_area(tmp_path):
    result = shutil.copytree(RELEASED / "format-2", tmp_path / "old") / "map.tif"
    remembered, mapped = (
        uq_core.areas(result, exact=exact)["TABLE"].records() for exact in (False, True)
    )
    assert [row["confident_ha"] for row in remembered] == pytest.approx(
        [row["confident_ha"] for row in mapped], abs=0.011
    )
    assert uq_core.trusted_map(result, {"OUTPUT": tmp_path / "t.tif"})["TRUSTED_SHARE"] > 0.5
