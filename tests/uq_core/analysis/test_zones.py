"""Parcels and zones, against sums over each polygon burnt alone."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import Log, files
from support.samples import column

import uq_core
from uq_core.raster.shapes import PlacedShapes

SHAPE = 300, 270


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    """A result of four classes on several windows, with a hole; and its probabilities."""
    folder, stream = tmp_path_factory.mktemp("crops"), np.random.default_rng(0)
    fields = np.kron(stream.normal(size=(4, 20, 18)), np.ones((15, 15)))
    odds = np.exp(3 * fields + stream.normal(size=fields.shape))
    probabilities = np.float32(odds / odds.sum(axis=0))
    probabilities[:, 100:140, :50] = np.nan
    path = files.write(folder / "p.tif", probabilities, names=["oat", "rye", "hay", "pea"])
    outputs = {"CATEGORY": folder / "c.tif", "PROBABILITIES": folder / "q.tif"}
    found = uq_core.import_probabilities(path, outputs)
    return found["CATEGORY"], files.read(found["PROBABILITIES"])


def ring(points):
    ground = [f"{files.WEST + 10 * x} {files.NORTH - 10 * y}" for x, y in (*points, points[0])]
    return f"POLYGON(({','.join(ground)}))"


def burnt(wkt):
    store = files.ogr.GetDriverByName("GeoJSON").Open(
        files.ogr.CreateGeometryFromWkt(wkt).ExportToJson()
    )
    canvas = files.gdal.GetDriverByName("MEM").Create("", *SHAPE[::-1], 1)
    canvas.SetGeoTransform(files.TRANSFORM)
    files.gdal.RasterizeLayer(canvas, [1], store.GetLayer(0), burn_values=[1])
    return canvas.ReadAsArray() > 0


def test_parcels_are_those_of_each_polygon_alone_though_they_overlap_or_are_invalid(crops):
    path, probabilities = crops
    codes, stream = files.read(path), np.random.default_rng(1)
    # Five corners in random order, so most cross themselves.
    wkts = [ring(at + stream.uniform(0, 60, (5, 2))) for at in stream.uniform(0, 235, (60, 2))]
    wkts += [files.multi(files.box(5, 240, 30, 30), files.box(20, 250, 30, 30)), *wkts[:2]]
    outcome = uq_core.areas(path, files.shapes(wkts))
    table = outcome["TABLE"].records()
    for number, (wkt, parcel) in enumerate(zip(wkts, outcome["PARCELS"].records()), 1):
        inside = burnt(wkt) & (codes > 0)
        counts = np.bincount(codes[inside], minlength=5)[1:]
        assert [row["pixels"] for row in table if row["zone"] == str(number)] == counts.tolist()
        best, second = np.sort(counts)[:1:-1]
        assert counts[parcel["category"] - 1] == best
        assert parcel["share"] == pytest.approx(best / counts.sum(), abs=1e-5)
        own = probabilities[parcel["category"] - 1][inside]
        assert parcel["confidence"] == pytest.approx(own.mean(), abs=1e-4)
        runner_up = parcel["second"] and ["oat", "rye", "hay", "pea"].index(parcel["second"])
        assert (0 if runner_up is None else counts[runner_up]) == second


def test_zones_that_do_not_overlap_are_burnt_once_for_each_window(crops, monkeypatch):
    burns, burn = [], PlacedShapes.burn
    monkeypatch.setattr(PlacedShapes, "burn", lambda *a, **k: burns.append(1) or burn(*a, **k))
    boxes = [files.box(x, y, 9, 10) for x in range(0, 270, 9) for y in range(0, 300, 10)]
    table = uq_core.areas(crops[0], files.shapes(boxes))["TABLE"]
    assert len(burns) == 2
    assert sum(filter(None, column(table, "pixels"))) == np.count_nonzero(files.read(crops[0]))


def test_a_zone_that_is_not_wholly_mapped_says_so(crops):
    zones = {
        None: (files.box(60, 60, 20, 20), 1),
        "off the map": (files.box(900, 0, 20, 20), 0),
        "smaller than a pixel": (files.box(60.1, 60.1, 0.2, 0.2), 0),
        "narrower than a pixel": (files.box(60.1, 60, 0.2, 30), 0),
        "no data": (files.box(0, 110, 20, 20), 0),
        # Half lies off the grid, and 76% of the rest in the hole.
        "partly mapped": (files.box(-20, 102, 40, 50), 0.12),
    }
    wkts, shares = zip(*zones.values())
    log = Log()
    outcome = uq_core.areas(crops[0], files.shapes(wkts), runtime=log.runtime)
    assert column(outcome["PARCELS"], "note") == list(zones)
    assert column(outcome["PARCELS"], "mapped_share") == pytest.approx(shares)
    assert column(outcome["PARCELS"], "category")[1:5] == [None] * 4
    empty = [row for row in outcome["TABLE"].records() if row["zone"] in "2345"][::4]
    assert [(row["area_ha"], row["note"]) for row in empty] == [(None, one) for one in zones][1:5]
    assert len(log.warnings) == 5


def test_parcels_keep_their_shapes_and_fields_whatever_those_are_called(crops):
    own = ("Name", ("Long Acre", None)), ("owner", (7, 8)), ("yield", (1, 2.123456789012))
    zones = replace(files.shapes([files.box(0, 0, 9, 9), files.box(9, 0, 9, 9)]), columns=own)
    parcels = uq_core.areas(crops[0], zones)["PARCELS"]
    assert list(parcels.columns.items())[:3] == [
        ("zone_Name", str),
        ("owner", int),
        ("yield", float),
    ]
    assert [row[:3] for row in parcels.rows] == list(zip(*(values for _, values in own)))
    assert parcels.polygons == zones.geometries


def test_zones_come_from_a_file_with_all_their_fields(crops, tmp_path):
    path = tmp_path / "fields.csv"
    path.write_text(f'WKT,farm,crop\n"{files.box(0, 0, 9, 9)}",Hill,oat\n')
    outcome = uq_core.areas(crops[0], path, zone_field="farm")
    assert set(column(outcome["TABLE"], "zone")) == {"Hill"}
    assert column(outcome["PARCELS"], "crop") == ["oat"]


def test_a_quantity_gives_each_parcel_its_mean(tmp_path):
    heights = np.float32(np.random.default_rng(0).gamma(2, 5, SHAPE))
    path = files.write(tmp_path / "h.tif", heights)
    zones = files.shapes([files.box(10, 250, 20, 20), files.box(900, 0, 5, 5)])
    means = column(uq_core.areas(path, zones)["PARCELS"], "mean")
    assert means == [pytest.approx(heights[250:270, 10:30].mean()), None]
    [whole] = uq_core.areas(path)["TABLE"].records()
    assert whole["total"] == pytest.approx(heights.mean() * whole["area_ha"])


def test_memory_does_not_grow_as_zones_times_classes(tmp_path):
    codes = np.kron(np.arange(3000).reshape(60, 50) % 1000, np.ones((2, 2))) + 1
    path = files.write(tmp_path / "c.tif", np.uint16(codes))
    zones = files.shapes(
        [files.box(x, y, 2, 2) for y in range(0, 120, 2) for x in range(0, 100, 2)]
    )
    tracemalloc.start()
    outcome = uq_core.areas(path, zones)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert column(outcome["TABLE"], "category") == codes[::2, ::2].ravel().tolist()
    assert peak < 3000 * 1000 * 4
