"""Tables and loaded layers are replaced without loss, and runs end as a script expects."""

import signal
import sqlite3
import subprocess
import threading
import time
import zipfile
from contextlib import closing

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop
from support import files, windows
from support.toolbox import (
    FAST,
    Log,
    add_raster,
    legend_of,
    refusal_before_the_work,
    room_for,
    run,
    run_and_load,
)

import harness

pytestmark = pytest.mark.usefixtures("project")


def write_layers(path, driver, names):
    dataset = ogr.GetDriverByName(driver).CreateDataSource(str(path))
    for name in names:
        layer = dataset.CreateLayer(name, files.crs())
        layer.CreateField(ogr.FieldDefn("label"))
        for column in (0, 30):
            feature = ogr.Feature(layer.GetLayerDefn())
            feature["label"] = f"zone {column}"
            if layer.GetGeomType() != ogr.wkbNone:
                feature.SetGeometry(ogr.CreateGeometryFromWkt(files.box(column, 10, 10, 10)))
            layer.CreateFeature(feature)
    return str(path)


def in_package(path, layer="points"):
    return f"ogr:dbname='{path}' table=\"{layer}\" (geom)"


def points(town, count, output, runner=run):
    return runner("reviewpoints", RESULT=town["KL"], STRATEGY=1, COUNT=count, OUTPUT=str(output))


@pytest.mark.parametrize("suffix", ["sqlite", "fgb", "geojson", "kml", "gpx", "dxf", "gml", "tab"])
def test_a_format_holds_the_table_or_is_refused_before_the_work(suffix, town, tmp_path):
    log, path = Log(), str(tmp_path / f"areas.{suffix}")
    try:
        run("areas", log, RESULT=town["KL"], TABLE=path)
    except QgsProcessingException as refusal:
        outcome = "no format" in str(refusal), log.progress(), files.contents(tmp_path)
        assert outcome == (True, 0, {})
    else:
        assert sum(int(row["pixels"]) for row in QgsVectorLayer(path).getFeatures()) == 48 * 60 - 1


@pytest.mark.parametrize("sheets", [["budget"], ["book", "notes"]])
@pytest.mark.parametrize(("suffix", "driver"), [("xlsx", "XLSX"), ("ods", "ODS")])
def test_a_workbook_keeps_its_other_sheets(suffix, driver, sheets, town, tmp_path):
    path = write_layers(tmp_path / f"book.{suffix}", driver, sheets)
    before = files.contents(tmp_path)
    assert "other sheets" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=path)
    added = in_package(path, "areas")
    assert "without risk" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=added)
    assert files.contents(tmp_path) == before


def test_our_own_workbook_is_replaced_until_it_gains_a_chart(town, tmp_path):
    path = str(tmp_path / "areas.xlsx")
    for _ in range(2):
        run("areas", RESULT=town["KL"], TABLE=path)
    with zipfile.ZipFile(path, "a") as workbook:
        workbook.writestr("xl/chartsheets/sheet1.xml", "<chartsheet/>")
    assert "other sheets" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=path)


def test_a_layer_of_a_geopackage_is_replaced_and_its_neighbours_stay(town, tmp_path):
    path = write_layers(tmp_path / "a project.gpkg", "GPKG", ["plots"])
    [layer] = points(town, 5, in_package(path, "my points"), run_and_load).values()
    assert layer.featureCount() == 5
    source = points(town, 30, in_package(path, "my points"))["OUTPUT"]
    for one in (layer, QgsVectorLayer(source)):
        assert len(list(one.getFeatures(one.extent()))) == one.featureCount() == 30
    assert QgsVectorLayer(f"{path}|layername=plots").featureCount() == 2
    listed = gdal.OpenEx(path)
    rows = listed.ExecuteSQL("SELECT identifier FROM gpkg_contents")
    assert {row["identifier"] for row in rows} == {"plots", "my points"}
    listed.ReleaseResultSet(rows)


@pytest.mark.parametrize("room", [-900_000, 0, 20_000])
def test_a_layer_of_a_geopackage_survives_a_full_disk(room, town, tmp_path):
    path = tmp_path / "project.gpkg"
    points(town, 20, in_package(path))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE bulk AS SELECT zeroblob(900000)")
    with room_for(path.stat().st_size + room), pytest.raises(QgsProcessingException):
        points(town, 2000, in_package(path))
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM points").fetchall() == [(20,)]
        assert database.execute("SELECT table_name FROM gpkg_contents").fetchall() == [("points",)]
    assert QgsVectorLayer(f"{path}|layername=points").featureCount() == 20


@pytest.mark.parametrize(
    ("file", "driver", "table"),
    [
        ("zones.geojson", "GeoJSON", "{}"),
        ("zones.gpkg", "GPKG", "{}"),
        ("zones.gpkg", "GPKG", in_package("{}", "zones")),
    ],
)
def test_no_table_replaces_the_file_behind_a_vector_vrt(file, driver, table, town, tmp_path):
    path = write_layers(tmp_path / file, driver, ["zones"])
    (tmp_path / "view.vrt").write_text(
        '<OGRVRTDataSource><OGRVRTLayer name="zones">'
        f'<SrcDataSource relativeToVRT="1">{file}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>'
    )
    given = {"RESULT": town["KL"], "ZONES": str(tmp_path / "view.vrt"), "TABLE": table.format(path)}
    assert "which is an input" in refusal_before_the_work("areas", **given)
    assert QgsVectorLayer(path).featureCount() == 2


def test_no_table_replaces_a_raster(town, tmp_path):
    package = files.translate(tmp_path / "image.gpkg", town.photo, format="GPKG")
    grid = files.translate(tmp_path / "grid.csv", town.photo, format="XYZ", bandList=[1])
    before = files.contents(tmp_path)
    for table in (package, in_package(package, "image"), grid):
        assert "would" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=table)
    assert files.contents(tmp_path) == before


def pixels_of(layer):
    block = layer.dataProvider().block(1, layer.extent(), 60, 48)
    return np.frombuffer(bytes(block.data()), "u1").reshape(48, 60)


def run_in_the_background(project, algorithm, **parameters):
    context, log, loop = QgsProcessingContext(), Log(), QEventLoop()
    context.setProject(project)
    threads = set()
    log.pushInfo = lambda _text: threads.add(threading.get_ident())
    found = QgsApplication.processingRegistry().algorithmById(f"pixeluq:{algorithm}")
    task = QgsProcessingAlgRunnerTask(found, parameters, context, log)
    task.executed.connect(loop.quit)
    QgsApplication.taskManager().addTask(task)
    loop.exec()
    assert not log.errors
    assert threads - {threading.get_ident()}


@pytest.mark.parametrize("in_background", [False, True])
def test_on_windows_a_loaded_output_is_replaced(in_background, own_town, project, monkeypatch):
    layer = add_raster(own_town["CATEGORY"], "old")
    refused = windows.impose_locks(monkeypatch)
    given = {"INPUT": own_town.photo, "CATEGORY": own_town["CATEGORY"], **FAST, "CATEGORIES": 6}
    run_in_the_background(project, "classify", **given) if in_background else run(
        "classify", **given
    )
    assert refused
    assert (layer.source(), layer.name(), len(legend_of(layer))) == (own_town["CATEGORY"], "old", 6)
    np.testing.assert_array_equal(pixels_of(layer), files.read(own_town["CATEGORY"]))


@pytest.mark.parametrize("ending", ["cancel", "error", "another program"])
def test_on_windows_a_loaded_output_outlives_a_run_that_ends_early(ending, own_town, monkeypatch):
    from pixeluq.uq_core.runtime import staging

    layer, log = add_raster(own_town["CATEGORY"], "old"), Log()
    layer.renderer().setOpacity(0.3)
    layer.renderer().setLabel(1, "my name")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32632"))
    before = pixels_of(layer), legend_of(layer)
    given = {"INPUT": own_town.photo, "CATEGORY": own_town["CATEGORY"], **FAST, "CATEGORIES": 6}
    monkeypatch.setattr(staging, "_LOCK_SECONDS_AFTER", 0.2)
    windows.impose_locks(
        monkeypatch,
        lambda path: (
            windows.is_open(path)
            or (ending == "another program" and log.progress() > 20 and path.name == "category.tif")
        ),
    )
    if ending == "cancel":
        log.progressChanged.connect(lambda percent: percent > 20 and log.cancel())
        assert not run("classify", log, **given)
    else:
        with pytest.raises(QgsProcessingException, match="no band 9|Close it in any program"):
            run("classify", log, **given, BANDS=[9] if ending == "error" else None)
    np.testing.assert_array_equal(pixels_of(layer), before[0])
    assert (legend_of(layer), layer.renderer().opacity()) == (before[1], 0.3)
    assert layer.crs().authid() == "EPSG:32632"


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "csv"])
def test_on_windows_a_loaded_table_is_replaced(suffix, town, tmp_path, monkeypatch):
    [layer] = points(town, 5, tmp_path / f"points.{suffix}", run_and_load).values()
    assert len(list(layer.getFeatures())) == 5
    refused = windows.impose_locks(monkeypatch)
    points(town, 30, tmp_path / f"points.{suffix}")
    assert refused
    assert len(list(layer.getFeatures())) == 30


def test_a_chain_of_processes_finds_a_far_image_and_leaks_no_signature(
    town, serve, state, tmp_path
):
    def succeeds(algorithm, *words):
        done = harness.qgis_process(tmp_path, "run", f"pixeluq:{algorithm}", "--", *words)
        assert done.returncode == 0, done.stdout + done.stderr

    out = tmp_path / "a/b/c/d"
    url = serve(town.photo, "/photo.tif?sv=2020&sig=ab/hunter2cd%3D")
    quick = [f"{name}={value}" for name, value in FAST.items()]
    succeeds("classify", f"INPUT={url}", *quick, f"CATEGORY={out}/u.tif", f"REPORT={out}/u.html")
    succeeds("classify", f"INPUT={town.photo}", *quick, f"CATEGORY={out}/c.tif")
    succeeds("areas", f"RESULT={out}/c.tif", f"TABLE={out}/areas.csv")
    written = [*files.contents(out).values(), *map(bytes, files.contents(state).values())]
    assert b"hunter2" not in b"".join(written)
    assert town.folder.name.encode() not in (out / "c.tif").read_bytes()


def test_a_cancelled_process_fails(town, tmp_path):
    out = tmp_path / "out"
    words = [f"INPUT={town.photo}", "REPLICATES=2000", f"CATEGORY={out}/c.tif"]
    command = [harness.process_command(), "run", "pixeluq:classify", "--", *words]
    environment = harness.process_environment(tmp_path)
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
        while not out.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert b"Cancelled" in process.stderr.read()
    assert process.returncode == 1
    assert not files.contents(out)


def test_a_layer_in_a_format_that_cannot_hold_it_is_refused_before_the_work(town, tmp_path):
    table = in_package(tmp_path / "areas.dxf")
    assert "no format" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=table)
    assert not files.contents(tmp_path)


def test_a_table_joins_an_sqlite_file(town, tmp_path):
    path = write_layers(tmp_path / "mine.sqlite", "SQLite", ["plots"])
    run("areas", RESULT=town["KL"], TABLE=f"ogr:dbname='{path}' table=\"areas\"")
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT sum(pixels) FROM areas").fetchall() == [(48 * 60 - 1,)]
        assert database.execute("SELECT count(*) FROM plots").fetchall() == [(2,)]


def test_no_table_replaces_a_project_in_its_geopackage(town, tmp_path):
    path = str(tmp_path / "job.gpkg")
    run("areas", RESULT=town["KL"], TABLE=path)
    assert QgsProject().write(f"geopackage:{path}?projectName=mine")
    assert "QGIS project" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=path)


@pytest.mark.parametrize("place", ["{}.gpkg", "{}.shp", in_package("{}.gpkg")])
def test_new_points_replace_no_labels_whether_saved_or_not(place, town, tmp_path):
    output = place.format(tmp_path / "points")
    [layer] = points(town, 5, output, run_and_load).values()
    layer.startEditing()
    layer.changeAttributeValue(2, layer.fields().indexOf("reference"), "water")
    again = {"RESULT": town["KL"], "STRATEGY": 1, "OUTPUT": output}
    assert "unsaved edits" in refusal_before_the_work("reviewpoints", **again)
    assert layer.commitChanges()
    assert "holds labels" in refusal_before_the_work("reviewpoints", **again)
    assert QgsVectorLayer(layer.source()).getFeature(2)["reference"] == "water"


def test_apply_does_not_replace_the_image_that_its_result_was_made_from(own_town, town):
    parameters = {"RESULT": own_town["KL"], "INPUT": town.photo, "ADDED": [town.height]}
    before = files.contents(own_town.folder)
    refusal_before_the_work("apply", **parameters, CATEGORY=own_town.photo)
    assert files.contents(own_town.folder) == before


def test_an_extent_in_metres_may_cross_the_date_line(town, tmp_path):
    path = files.write(tmp_path / "fiji.tif", town.colours)
    place = {"outputSRS": "EPSG:4326", "outputBounds": (179.7, -16, 180.3, -16.48)}
    image, result = files.translate(tmp_path / "placed.tif", path, **place), tmp_path / "c.tif"
    # From 179.8° to 180.2° east, in the Pacific's Mercator.
    extent = "3317321,3361849,-1900000,-1700000 [EPSG:3832]"
    outcome = run("classify", INPUT=image, EXTENT=extent, **FAST, CATEGORY=str(result))
    assert outcome["VALID_PIXELS"] == pytest.approx(40 * 48, abs=1)
    assert gdal.Open(str(result)).GetGeoTransform()[0] == pytest.approx(179.8, abs=0.011)


def test_no_table_replaces_polygons_that_are_named_like_their_file(town, tmp_path):
    drawn = write_layers(tmp_path / "drawn.gpkg", "GPKG", ["fields"])
    path = str(tmp_path / "fields.gpkg")
    gdal.VectorTranslate(path, drawn, geometryType="POLYGON")
    assert "polygons" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("plot,cover\n1,oak\n", "utf-8"), ("x\ty\treference\n1\t2\toak\n", "utf-16")],
)
def test_no_table_replaces_a_table_of_the_users_own(text, encoding, town, tmp_path):
    path = tmp_path / "plots.csv"
    path.write_text(text, encoding)
    assert "holds" in refusal_before_the_work("areas", RESULT=town["KL"], TABLE=str(path))
    assert path.read_text(encoding) == text


@pytest.mark.parametrize("name", ["areas.sqlite", "Town 2-b.sqlite"])
def test_an_sqlite_file_of_any_name_is_written_and_replaced(name, town, tmp_path):
    for _ in range(2):
        source = run("areas", RESULT=town["KL"], TABLE=str(tmp_path / name))["TABLE"]
    assert sum(row["pixels"] for row in QgsVectorLayer(source).getFeatures()) == 48 * 60 - 1
