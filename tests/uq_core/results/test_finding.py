"""A result finds its sources: far away, in containers, on its share, and among many files."""

import os
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.scenes import QUICK, town_arrays

import uq_core
from uq_core import Inputs, PixelUQError, Raster, Whereabouts, inspect
from uq_core.raster.sources import SourceReader
from uq_core.results import remembered
from uq_core.results.finding import SourceLost
from uq_core.results.links import stays_local

TINY = uq_core.Settings(categories=2, replicates=2, sample_size=200, starts=1)


def classified(inputs, path, settings=QUICK):
    return uq_core.classify(inputs, {"CATEGORY": path}, settings)["CATEGORY"]


def test_a_far_source_is_found_by_its_user_alone(own_town, tmp_path, state, monkeypatch):
    monkeypatch.chdir(own_town.folder)
    result = classified(Inputs("photo.tif", added="height.tif"), tmp_path / "a/b/c/d.tif")
    monkeypatch.chdir(tmp_path)
    assert inspect(result, 30, 30).values[:3] == tuple(own_town.colours[:, 30, 30])
    assert (state / "sources").stat().st_mode & 0o077 == 0
    shutil.rmtree(state)
    with pytest.raises(SourceLost, match="cannot be found"):
        inspect(result, 30, 30)


def test_a_source_needs_locating_only_once(own_town, tmp_path):
    moved = shutil.move(own_town.height, tmp_path / "renamed.tif")
    expected = inspect(own_town["STD"], 30, 30, Whereabouts([moved])).draws
    np.testing.assert_array_equal(inspect(own_town["KL"], 30, 30).draws, expected)


def test_a_run_repeated_on_a_copy_does_not_hide_the_original(town, tmp_path):
    result = classified(town.photo, tmp_path / "a/b/c/d.tif")
    classified(copy := shutil.copy(town.photo, tmp_path), tmp_path / "a/b/c/e.tif")
    os.remove(copy)
    assert inspect(result, 1, 1).values == tuple(town.colours[:, 1, 1])


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[1]", b"[[]]", b'{"a": 1}', b"[[[null]]]"])
def test_a_damaged_store_stops_nothing(damage, own_town, state):
    inspect(own_town["STD"], 1, 1)
    [entry] = (state / "sources").iterdir()
    entry.write_bytes(damage)
    os.remove(own_town.height)
    with pytest.raises(SourceLost, match="cannot be found"):
        inspect(own_town["STD"], 1, 1)


def test_a_store_that_cannot_be_written_stops_nothing(town, monkeypatch):
    monkeypatch.setenv("PIXELUQ_STATE", town.photo)
    assert inspect(town["STD"], 1, 1).values[:3] == tuple(town.colours[:, 1, 1])


@pytest.mark.parametrize(("limit", "value"), [("MOST_RUNS", 2), ("MOST_BYTES", 1000)])
def test_the_store_is_bounded_and_keeps_the_latest(
    limit, value, town, state, tmp_path, monkeypatch
):
    monkeypatch.setattr(remembered, limit, value)
    (state / "sources").mkdir(parents=True)
    for age in range(1, 6):
        (entry := state / "sources" / f"{age}.json").write_bytes(bytes(600))
        os.utime(entry, (1000 - age, 1000 - age))
    result = classified(town.photo, tmp_path / "a/b/c/d.tif")
    assert {entry.name for entry in (state / "sources").glob("?.json")} == {"1.json"}
    assert inspect(result, 1, 1).values == tuple(town.colours[:, 1, 1])


@pytest.mark.parametrize("query", ["hunter2", "sig=ab/hunter2%3D"])
def test_a_signed_source_is_found_again_but_written_nowhere(query, town, serve, state, tmp_path):
    url, log = serve(town.photo, f"/photo.tif?{query}"), Log()
    outputs = {
        name: tmp_path / f"a.{end}" for name, end in (("CATEGORY", "tif"), ("REPORT", "html"))
    }
    uq_core.classify(Inputs(url, added=town.height), outputs, QUICK, log.runtime)
    assert inspect(outputs["CATEGORY"], 1, 1).values[:3] == tuple(town.colours[:, 1, 1])
    written = b"".join(
        [*files.contents(tmp_path).values(), *map(bytes, files.contents(state).values())]
    )
    assert b"height.tif" in written
    assert b"hunter2" not in written + log.text.encode()


@pytest.mark.parametrize("query", ["hunter2", "sig=ab/hunter2%3D"])
@pytest.mark.parametrize("length", [0, 100, 5000])
def test_a_broken_remote_file_does_not_give_its_signature_away(query, length, own_town, serve):
    os.truncate(own_town.photo, length)
    with pytest.raises(PixelUQError, match="photo.tif") as refusal:
        classified(serve(own_town.photo, f"/photo.tif?{query}"), own_town["CATEGORY"])
    assert "hunter2" not in str(refusal.value)


def test_a_public_url_is_remembered(town, serve, tmp_path):
    result = classified(serve(town.photo, "/photo.tif"), tmp_path / "a.tif")
    assert not any(
        rasters[0][0].path.endswith("/photo.tif") for _, rasters in remembered._unwritten
    )
    assert inspect(result, 1, 1).values == tuple(town.colours[:, 1, 1])


@pytest.mark.parametrize(
    "name",
    [
        "/vsizip/{}/in/photo.tif",
        "/vsizip/{{{}}}/in/photo.tif",
        "GTIFF_DIR:1:/vsizip/{}/in/photo.tif",
    ],
)
def test_a_source_in_an_archive_travels_with_its_result(name, town, tmp_path, state):
    (tmp_path / "here").mkdir()
    with zipfile.ZipFile(tmp_path / "here/a.zip", "w") as archive:
        archive.write(town.photo, "in/photo.tif")
    classified(name.format(tmp_path / "here/a.zip"), tmp_path / "here/out/c.tif")
    (tmp_path / "here").rename(tmp_path / "there")
    assert inspect(tmp_path / "there/out/c.tif", 1, 1).values == tuple(town.colours[:, 1, 1])


def test_a_result_on_a_share_follows_links_on_that_share_alone(own_town, tmp_path):
    """Linux reads //tmp/a/b as /tmp/a/b, and we read it as b on the share a of the server tmp."""
    assert inspect(f"/{own_town['STD']}", 1, 1).values[:3] == tuple(own_town.colours[:, 1, 1])
    share = "//" + "/".join(tmp_path.parts[1:3]).lower()
    assert stays_local(f"/{own_town.photo}", share)
    assert not stays_local(f"/{own_town.photo}", f"{share}2")
    assert not stays_local(f"/{own_town.photo}")
    mosaic = tmp_path / "mosaic.vrt"
    mosaic.write_text(
        f"<VRTDataset><SourceFilename>/{own_town.photo}</SourceFilename></VRTDataset>"
    )
    assert stays_local(str(mosaic), share)
    assert not stays_local(str(mosaic), f"{share}2")


@pytest.mark.parametrize("renamed", [0, 1, 30])
def test_many_band_files_are_located_in_a_few_tries(renamed, tmp_path, monkeypatch):
    (tmp_path / "bands").mkdir()
    values = town_arrays(shape=(12, 15))[0][0] + np.random.default_rng(0).normal(0, 9, (30, 12, 15))
    first, *more = (
        files.write(tmp_path / f"bands/B{n}.tif", band) for n, band in enumerate(values)
    )
    result = classified(Inputs(first, more), tmp_path / "c.tif", TINY)
    (tmp_path / "moved").mkdir()
    located = [
        shutil.move(path, tmp_path / "moved" / f"{'new' * (n < renamed)}B{n}.tif")
        for n, path in enumerate([first, *more])
    ]
    tries, peek = [], SourceReader.peek
    monkeypatch.setattr(SourceReader, "peek", lambda *given: tries.append(1) or peek(*given))
    in_order = located if renamed == 30 else sorted(located)
    assert (
        len(inspect(result, 1, 1, Whereabouts([Raster(str(one)) for one in in_order])).values) == 30
    )
    assert len(tries) <= 2


@pytest.mark.parametrize("depth", [1, 2])
def test_no_output_replaces_the_file_behind_a_label_vrt(depth, own_town):
    labels = source = files.write(own_town.folder / "labels.tif", own_town.classes.astype("u1") + 1)
    for level in range(depth):
        files.gdal.BuildVRT(vrt := str(own_town.folder / f"{level}.vrt"), [source]).FlushCache()
        source = vrt
    before = files.contents(own_town.folder)
    with pytest.raises(PixelUQError, match="“labels.tif”, which is an input"):
        uq_core.supervised_classify(own_town.photo, source, {"ENTROPY": labels})
    assert files.contents(own_town.folder) == before


def test_no_output_replaces_the_file_behind_a_mask(own_town):
    polygons = own_town.folder / "area.json"
    ring = [[0, 0], [9, 0], [9, 80], [0, 80], [0, 0]]
    polygons.write_text(f'{{"type": "Polygon", "coordinates": [{ring}]}}')
    (view := own_town.folder / "view.vrt").write_text(
        '<OGRVRTDataSource><OGRVRTLayer name="area">'
        f"<SrcDataSource>{polygons}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    mask = replace(files.shapes([files.box(0, 0, 30, 30)]), path=str(view))
    with pytest.raises(PixelUQError, match="“area.json”, which is an input"):
        uq_core.classify(Inputs(own_town.photo, mask=mask), {"MODEL": polygons}, QUICK)


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_sentinel_product_travels_with_its_result(is_zipped, tmp_path):
    (here := tmp_path / "here").mkdir()
    colours = town_arrays(shape=(60, 60))[0].astype(int) * 10
    archive, layer, _ = files.sentinel_product(here, colours[[0, 1, 2, 0]], np.full((30, 30), 4))
    source = layer if is_zipped else layer.replace(f"/vsizip/{archive}", str(here))
    classified(Inputs(source, bands=[1, 2, 3]), here / "out/c.tif")
    expected = inspect(here / "out/c.tif", 1, 1).values
    here.rename(tmp_path / "there")
    assert inspect(tmp_path / "there/out/c.tif", 1, 1).values == expected
