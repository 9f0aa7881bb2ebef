"""Wrong types in the Python API are explained, and natural ones work."""

import dataclasses
import pickle
from collections.abc import Mapping

import numpy as np
import pytest
from support.scenes import town_arrays

import uq_core
from uq_core import Inputs, Learning, PixelUQError, Raster, Runtime, Settings, Whereabouts

OUT, QUICK = {"CATEGORY": "c.tif"}, Settings(3, 3, sample_size=500)
FUNCTIONS = [name for name in uq_core.__all__ if name.islower()]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uq_core.classify("i.tif", "c.tif"), "`outputs` must be a dict"),
        (lambda: uq_core.classify("i.tif", {"KL": True}), "'KL'.* a path or None, not bool"),
        (lambda: uq_core.classify(["a", "b"], OUT), r"`image` must be a path .* not list"),
        (lambda: Inputs("i.tif", bands="1,2"), "`bands` must be a list of whole numbers"),
        (lambda: Inputs("i.tif", added=None), "`added` must be a list of paths .* not None"),
        (lambda: Inputs("i.tif", mask="area.gpkg"), r"`mask` must be read_shapes\(path\)"),
        (lambda: Inputs("i.tif", extent=(0, 1)), "xmin, ymin, xmax, ymax"),
        (lambda: Raster(3), "`path` must be a path"),
        (lambda: Runtime(print), "`feedback` must be a Feedback"),
        (lambda: Whereabouts([1]), "`located` must be a list of paths"),
        (lambda: Settings(noise="2,2"), "`noise` must be a list of numbers"),
        (lambda: Learning(adversarial="no"), "`adversarial` must be True or False"),
        (lambda: Learning(method="dropout"), "METHOD must be a whole number"),
    ],
)
def test_the_argument_and_the_way_out_are_named(call, message):
    with pytest.raises(PixelUQError, match=message):
        call()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_can_be_sent_to_another_process(name):
    function = getattr(uq_core, name)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    "record", [Settings(), Learning(), Inputs("i.tif"), Runtime(), Whereabouts()]
)
def test_no_field_of_a_record_takes_a_stray_object(record):
    for field in dataclasses.fields(record):
        with pytest.raises(PixelUQError, match=f"`{field.name}` must|{field.name.upper()} must"):
            dataclasses.replace(record, **{field.name: object()})


def test_numpy_numbers_paths_iterators_and_lone_items_serve(town, tmp_path):
    folder = town.folder
    inputs = Inputs(Raster(folder / "photo.tif"), added=folder.glob("height.tif"), nodata=0)
    settings = Settings(np.int64(3), 3, sample_size=500, resampling=2, noise=np.float32(2))
    outcome = uq_core.classify(inputs, {"CATEGORY": tmp_path / "c.tif", "KL": None}, settings)
    assert len(outcome.model.sources) == 2
    pixel = uq_core.inspect(
        tmp_path / "c.tif", np.int32(1), 2, Whereabouts(folder.glob("[ph]*t?.tif"))
    )
    assert pixel.draws.shape == (3, 3)


def test_a_credential_is_not_repeated():
    with pytest.raises(PixelUQError) as error:
        uq_core.classify("i.tif", "/vsicurl/http://127.0.0.1/c.tif?SECRET")
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize("shape", [(48, 60, 3), (48, 60, 1), (145, 145, 200), (100, 120, 200)])
def test_bands_that_may_be_last_are_asked_about(shape):
    with pytest.raises(PixelUQError, match="band_axis=-1"):
        uq_core.classify_arrays(np.zeros(shape, np.uint8))


def test_bands_last_give_the_same_map_and_the_outcome_is_a_mapping():
    photo, height, _ = town_arrays()
    first = uq_core.classify_arrays(photo, height, QUICK, outputs="KL")
    last = uq_core.classify_arrays(np.moveaxis(photo, 0, -1), height, QUICK, band_axis=-1)
    np.testing.assert_array_equal(first["KL"], last["KL"])
    with pytest.raises(PixelUQError, match="band_axis=-1"):
        uq_core.classify_arrays(np.moveaxis(photo, 0, -1), height)
    assert isinstance(first, Mapping)
    assert ("KL" in first, "STD" in first, first.get("STD")) == (True, False, None)
    assert list(first) == list(dict(first))
    assert next(iter(first.values())) is first["KL"]
    assert first != last
    with pytest.raises(KeyError, match="This run gave KL"):
        first["STD"]
