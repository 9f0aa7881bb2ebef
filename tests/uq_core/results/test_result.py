"""A result finds its sources, notices when they change, and gives nothing away."""

import json
import os
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from scipy.stats import entropy
from support import Log, files
from support.scenes import QUICK, quick, town_arrays

import uq_core
from uq_core import Inputs, PixelUQError, Raster, Whereabouts, inspect
from uq_core.mapping.outputs import PRECISION_BITS
from uq_core.mapping.pixel import ClassPixel
from uq_core.results.finding import SourceLost
from uq_core.results.links import stays_local
from uq_core.results.result import Result

# Half a step of the stored values.
ROUNDING = 2.0**-PRECISION_BITS / 2


def test_the_draws_reproduce_every_stored_raster(town):
    stored = {
        name: files.read(town[name])
        for name in ("CATEGORY", "ENTROPY", "STD", "KL", "PROBABILITIES", "BASE_CATEGORY")
    }
    for (row, column), name in zip(
        np.random.default_rng(0).integers(10, 48, (18, 2)).tolist(), [*stored] * 3
    ):
        pixel = inspect(town[name], column, row)
        mean = pixel.draws.mean(axis=1)
        here = {name: raster[..., row, column] for name, raster in stored.items()}
        np.testing.assert_allclose(mean, here["PROBABILITIES"], atol=1e-6 + ROUNDING)
        assert (mean.argmax() + 1, pixel.without.mean(axis=1).argmax() + 1) == (
            here["CATEGORY"],
            here["BASE_CATEGORY"],
        )
        found = entropy(mean), pixel.draws[mean.argmax()].std(), pixel.measures["kl"]
        expected = here["ENTROPY"], here["STD"], here["KL"]
        np.testing.assert_allclose(found, expected, atol=1e-5 + ROUNDING)


@pytest.mark.parametrize(
    ("start", "measures"),
    [
        ("Settled: the replicates agree on “Category 1” (99%).", {}),
        ("Steadily mixed", {"confidence": 0.55, "std": 0.03}),
        ("Steadily mixed: the replicates agree on only 89%", {"confidence": 0.897}),
        ("Unstable", {"confidence": 0.55, "std": 0.4}),
        ("Unlike the rest of the scene", {"novelty": 1}),
        (
            "Settled: the replicates agree on “Category 1” (99%); changed by “height.tif”",
            {"base_category": 1},
        ),
    ],
)
def test_the_sentence_tells_the_cases_apart(start, measures, town):
    settled = {
        "category": 0,
        "base_category": 0,
        "confidence": 0.99,
        "base_confidence": 0.9,
        "std": 0.01,
        "kl": 0,
        "novelty": 0.5,
    }
    draws = np.full((3, 40), 1 / 3)
    assert (
        ClassPixel(town.outcome.model, 0, 0, draws, draws, settled | measures)
        .verdict()
        .startswith(start)
    )


def test_nodata_outside_and_other_rasters_get_plain_messages(town, tmp_path):
    for path, place, message in (
        (town["KL"], (5, 7), "no data here"),
        (town["KL"], (60, 0), "outside"),
        (town.photo, (0, 0), "not a PixelUQ result"),
        (
            files.translate(tmp_path / "cut.tif", town["KL"], srcWin=[0, 0, 20, 20]),
            (0, 0),
            "not a PixelUQ result|cut",
        ),
    ):
        with pytest.raises(PixelUQError, match=message):
            inspect(path, *place)


def test_a_missing_source_can_be_located_under_any_name(own_town, tmp_path):
    expected = inspect(own_town["STD"], 30, 30).draws
    moved = shutil.move(own_town.height, tmp_path / "renamed.tif")
    with pytest.raises(SourceLost, match="“height.tif”, a source of “std.tif”, cannot be found"):
        inspect(own_town["STD"], 30, 30)
    with pytest.raises(SourceLost, match="no file given holds the same values"):
        inspect(own_town["STD"], 30, 30, Whereabouts([own_town["KL"]]))
    np.testing.assert_array_equal(
        inspect(own_town["STD"], 30, 30, Whereabouts([moved])).draws, expected
    )


def test_locating_one_band_file_locates_its_siblings(tmp_path):
    (tmp_path / "bands").mkdir()
    first, *more = (
        files.write(tmp_path / "bands" / f"B{n}.tif", band)
        for n, band in enumerate(town_arrays()[0])
    )
    quick(Inputs(first, more), tmp_path)
    (tmp_path / "bands").rename(tmp_path / "elsewhere")
    assert (
        len(
            inspect(
                tmp_path / "out_category.tif", 1, 1, Whereabouts([tmp_path / "elsewhere/B1.tif"])
            ).values
        )
        == 3
    )


def test_the_original_of_a_clip_serves(town, tmp_path):
    clip = files.translate(tmp_path / "clip.tif", town.photo, srcWin=[10, 5, 45, 40])
    quick(clip, tmp_path)
    os.remove(clip)
    assert inspect(tmp_path / "out_category.tif", 2, 3, Whereabouts([town.photo])).values == tuple(
        town.colours[:, 8, 12]
    )


def test_a_changed_source_is_reported_even_where_the_category_would_not_change(own_town):
    colours = own_town.colours.copy()
    colours[0, 40, 2] += 1
    files.write(own_town.photo, colours)
    with pytest.raises(SourceLost, match="“photo.tif” has changed"):
        inspect(own_town["CATEGORY"], 2, 40)
    with pytest.raises(SourceLost, match="“photo.tif” has changed"):
        uq_core.source_effect(own_town["CATEGORY"], {"BASE_STD": own_town.folder / "again.tif"})


def test_an_edited_result_is_reported(own_town):
    dataset = gdal.Open(own_town["CATEGORY"], gdal.GA_Update)
    dataset.GetRasterBand(1).WriteArray(np.uint8([[3]]), 2, 40)
    del dataset
    with pytest.raises(SourceLost, match="does not hold what its sources give"):
        inspect(own_town["CATEGORY"], 2, 40)


@pytest.mark.parametrize(("depth", "path"), [("a/b", "../../photo.tif"), ("a/b/c", "")])
def test_a_path_that_climbs_far_is_not_stored(depth, path, own_town):
    uq_core.classify(own_town.photo, {"CATEGORY": own_town.folder / depth / "c.tif"}, QUICK)
    dataset = gdal.Open(str(own_town.folder / depth / "c.tif"))
    assert (
        json.loads(dataset.GetMetadataItem("LOCATOR", "PIXELUQ"))["content"]["sources"][0][0][
            "path"
        ]
        == path
    )


def test_links_lead_only_to_local_rasters(town, tmp_path):
    """Deciding this opens none of them."""
    local = files.translate(tmp_path / "local.vrt", town.photo, format="VRT")
    remote = "/vsicurl/http://127.0.0.1:1/a.tif"
    (tmp_path / "remote.vrt").write_text(
        (tmp_path / "local.vrt")
        .read_text()
        .replace(town.photo, remote)
        .replace(os.path.relpath(town.photo, tmp_path), remote)
    )
    (tmp_path / "wms.tif").write_text(
        "<GDAL_WMS><Service "
        "name='TMS'><ServerUrl>http://127.0.0.1:1/</ServerUrl></Service></GDAL_WMS>"
    )
    assert stays_local(town.photo)
    assert stays_local(local)
    for path in (
        remote,
        "//server/share/a.tif",
        r"\\server\share\a.tif",
        tmp_path / "remote.vrt",
        tmp_path / "wms.tif",
    ):
        assert not stays_local(str(path))


def test_no_credential_reaches_a_result_log_or_report(secret_url, tmp_path):
    outputs = {
        "CATEGORY": tmp_path / "c.tif",
        "MODEL": tmp_path / "m.json",
        "REPORT": tmp_path / "r.html",
    }
    log, raster = Log(), Raster(secret_url, secret_url, layer_id="photo_tif_token_hunter2_1")
    uq_core.classify(raster, outputs, QUICK, log.runtime)
    with pytest.raises(PixelUQError) as refusal:
        uq_core.classify(secret_url.replace("photo", "absent"), outputs, QUICK)
    written = b"".join(files.contents(tmp_path).values())
    assert b"photo.tif" in written
    assert b"hunter2" not in written + (log.text + str(refusal.value)).encode()


def test_a_vrt_that_is_not_utf8_is_followed(town, tmp_path):
    mosaic = Path(files.translate(tmp_path / "a.vrt", town.photo, format="VRT"))
    mosaic.write_bytes(mosaic.read_bytes().replace(b">green<", b">gr\xfcn<"))
    assert stays_local(str(mosaic))


def test_a_result_frees_its_model_without_waiting_for_the_collector(town):
    result = Result(Raster(town["CATEGORY"]))
    assert result.tiles[0].result is result
    freed = weakref.ref(result)
    del result
    assert freed() is None
