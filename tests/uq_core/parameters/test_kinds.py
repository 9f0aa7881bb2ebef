"""Wrong types in the Python API are explained, and natural ones work."""

import dataclasses
import inspect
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
        (lambda: uq_core.classify("i.tif", "c.tif"), "`outputs` of classify must be a dict"),
        (
            lambda: uq_core.classify("i.tif", {"KL": True}),
            r"a path or None\), not a dict of 1 \(bool",
        ),
        (lambda: uq_core.classify(["a", "b"], OUT), r"`inputs` .* Inputs\(…\) .* not a list of 2"),
        (lambda: uq_core.classify("i.tif", OUT, {"categories": 3}), r"must be Settings\(…\)"),
        (lambda: uq_core.classify(Inputs("i.tif", bands="1,2"), OUT), "`bands` of Inputs .* list"),
        (
            lambda: uq_core.classify(Inputs("i.tif", added=None), OUT),
            "`added` of Inputs .* not None",
        ),
        (lambda: uq_core.classify(Raster(3), OUT), "`path` of Raster must be text"),
        (lambda: uq_core.classify("i.tif", OUT, runtime=Runtime(print)), "`feedback` of Runtime"),
        (lambda: uq_core.areas("c.tif", "zones.gpkg"), r"`zones` .* read_shapes\(path, field\)"),
        (lambda: uq_core.inspect("c.tif", 1.5, 2), "`column` of inspect must be a whole number"),
        (lambda: uq_core.inspect("c.tif", 1, 2, Whereabouts([1])), "`located` of Whereabouts"),
        (lambda: Settings(noise="2,2"), r"`noise` of Settings must be a list \(each a number\)"),
        (lambda: Learning(adversarial="no"), "`adversarial` of Learning must be True or False"),
        (lambda: Learning(method="dropout"), "METHOD must be a whole number"),
    ],
)
def test_the_argument_and_the_way_out_are_named(call, message):
    with pytest.raises(PixelUQError, match=message):
        call()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_argument_of_any_function_takes_a_stray_object(name):
    function = getattr(uq_core, name)
    parameters = inspect.signature(function).parameters
    assert pickle.loads(pickle.dumps(function)) is function
    # Arguments are checked in order, so those before the stray one must be of the right type.
    right = {"inputs": Inputs("x.tif"), "outputs": {}, "column": 0, "row": 0}
    required = {
        key: right.get(key, "x.tif") for key, one in parameters.items() if one.default is one.empty
    }
    for key in parameters:
        with pytest.raises(PixelUQError, match=f"`{key}` of {name}|real numbers"):
            function(**{**required, key: object()})


@pytest.mark.parametrize("kind", [Settings, Learning])
def test_no_field_of_the_settings_takes_a_stray_object(kind):
    for field in dataclasses.fields(kind):
        with pytest.raises(PixelUQError, match=f"`{field.name}` of|{field.name.upper()} must"):
            kind(**{field.name: object()})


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
    assert list(first) == list(dict(first)) == list(first.values)
    assert next(iter(first.values())) is first.values["KL"]
    assert first != last
    with pytest.raises(KeyError, match="This run gave KL"):
        first["STD"]
