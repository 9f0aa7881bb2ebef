"""Every kind of database is guarded and written alike, and a run's outputs land together.

To include PostGIS, set PIXELUQ_POSTGIS to a spare database, as in "dbname='test' host=127.0.0.1".
"""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException, QgsProviderRegistry, QgsVectorLayer
from support import files, samples
from support.toolbox import refusal_before_the_work, room_for, run, run_and_load, scratch_layer

import uq_core

pytestmark = pytest.mark.usefixtures("project")


class Database:
    def __init__(self, provider, uri):
        self.provider, self.uri = provider, uri

    def place(self, table, geometry=" (geom)"):
        prefix = "ogr:" if self.provider == "ogr" else f"{self.provider}://"
        return f'{prefix}{self.uri} table="{table}"{geometry}'

    def sql(self, statement):
        uri = self.uri.split("'")[1] if self.provider == "ogr" else self.uri
        metadata = QgsProviderRegistry.instance().providerMetadata(self.provider)
        return metadata.createConnection(uri, {}).executeSql(statement)

    def count(self, table, column="*"):
        return self.sql(f'SELECT count({column}) FROM "{table}"')[0][0]


@pytest.fixture(params=["ogr", "spatialite", "postgres"])
def database(request, tmp_path, qgis):
    if request.param != "postgres":
        is_package = request.param == "ogr"
        path = tmp_path / ("d.gpkg" if is_package else "d.db")
        driver = ogr.GetDriverByName("GPKG" if is_package else "SQLite")
        made = driver.CreateDataSource(str(path), [] if is_package else ["SPATIALITE=YES"])
        made.CreateLayer("neighbour", files.crs(), ogr.wkbPoint)
        del made
        return Database(request.param, f"dbname='{path}'")
    if "PIXELUQ_POSTGIS" not in os.environ:
        pytest.skip("PIXELUQ_POSTGIS names no database")
    server = Database("postgres", os.environ["PIXELUQ_POSTGIS"])
    server.sql('DROP TABLE IF EXISTS "My points", areas, matrix CASCADE')
    return server


@pytest.fixture
def mapped(tmp_path):
    codes = np.random.default_rng(0).integers(1, 4, (1, 60, 60)).astype("u1")
    return files.write(tmp_path / "map.tif", codes)


def picking(mapped, output, count=60):
    return {"RESULT": mapped, "STRATEGY": 2, "COUNT": count, "OUTPUT": str(output)}


def labelled_csv(mapped, path, count=60, title=""):
    table = uq_core.review_points(mapped, count, 2)["OUTPUT"]
    text = samples.labelled(table, files.read(mapped).squeeze()).to_csv()
    path.write_text(title + text[1:])
    return str(path)


def test_points_are_replaced_until_they_are_labelled(database, mapped):
    place = database.place("My points")
    [layer] = run_and_load("reviewpoints", **picking(mapped, place, 20)).values()
    assert layer.featureCount() == 20
    source = run("reviewpoints", **picking(mapped, place))["OUTPUT"]
    assert len(list(layer.getFeatures(layer.extent()))) == 60
    assert layer.crs().authid() == "EPSG:32631"
    layer.startEditing()
    layer.changeAttributeValue(2, layer.fields().indexOf("reference"), "1")
    assert "unsaved edits" in refusal_before_the_work("reviewpoints", **picking(mapped, place))
    assert layer.commitChanges()
    database.sql('UPDATE "My points" SET reference = category')
    for spelling in (place, database.place("My points", "")):
        assert "holds labels" in refusal_before_the_work("areas", RESULT=mapped, TABLE=spelling)
        given = {"MAP": mapped, "SAMPLE": source, "TABLE": spelling}
        assert "which is an input" in refusal_before_the_work("assess", **given)
    assert database.count("My points", "reference") == 60


def test_two_tables_go_into_one_database_twice(database, mapped, project, tmp_path):
    outputs = {"TABLE": database.place("areas"), "MATRIX": database.place("matrix", "")}
    for count in (30, 60):
        sample = labelled_csv(mapped, tmp_path / f"{count}.csv", count)
        run_and_load("assess", MAP=mapped, SAMPLE=sample, **outputs)
        assert {layer.featureCount() for layer in project.mapLayers().values()} == {3}
        assert (database.count("areas"), database.count("matrix")) == (3, 3)
    outputs["MATRIX"] = outputs["TABLE"]
    assert "both name" in refusal_before_the_work("assess", MAP=mapped, SAMPLE=sample, **outputs)


def test_labels_without_geometry_are_kept(database, mapped):
    database.sql("CREATE TABLE areas (id INTEGER PRIMARY KEY, x REAL, y REAL, reference TEXT)")
    database.sql("INSERT INTO areas VALUES (1, 2, 3, 'water')")
    table = database.place("areas")
    assert "holds labels" in refusal_before_the_work("areas", RESULT=mapped, TABLE=table)


def test_a_failed_table_leaves_every_earlier_output(database, mapped, tmp_path):
    out = tmp_path / "out"
    outputs = {
        "TABLE": database.place("areas"),
        "MATRIX": f"{out}/m.csv",
        "REPORT": f"{out}/r.html",
    }
    run("assess", MAP=mapped, SAMPLE=labelled_csv(mapped, tmp_path / "a.csv"), **outputs)
    before = files.contents(out), database.sql("SELECT * FROM areas")
    again = {"MAP": mapped, "SAMPLE": labelled_csv(mapped, tmp_path / "b.csv", 90), **outputs}
    if database.provider == "postgres":
        database.sql("CREATE VIEW mine AS SELECT * FROM areas")
        with pytest.raises(QgsProcessingException, match="cannot be written"):
            run("assess", **again)
        assert not database.sql("SELECT * FROM pg_tables WHERE tablename LIKE 'pixeluq%'")
    else:
        with closing(sqlite3.connect(database.uri.split("'")[1])) as other_program:
            other_program.execute("BEGIN IMMEDIATE")
            with pytest.raises(QgsProcessingException, match="cannot be written"):
                run("assess", **again)
    assert (files.contents(out), database.sql("SELECT * FROM areas")) == before


@pytest.mark.parametrize("database", ["spatialite"], indirect=True)
def test_a_full_disk_leaves_the_earlier_table(database, mapped, tmp_path):
    place = database.place("My points")
    run("reviewpoints", **picking(mapped, place, 20))
    with room_for((tmp_path / "d.db").stat().st_size), pytest.raises(QgsProcessingException):
        run("reviewpoints", **picking(mapped, place, 2000))
    assert database.count("My points") == 20
    assert database.sql("PRAGMA integrity_check") == [["ok"]]


def test_two_layers_make_one_new_geopackage(mapped, tmp_path):
    new = Database("ogr", f"dbname='{tmp_path}/new.gpkg'")
    sample = labelled_csv(mapped, tmp_path / "s.csv")
    run("assess", MAP=mapped, SAMPLE=sample, TABLE=new.place("a"), MATRIX=new.place("b"))
    assert (new.count("a"), new.count("b")) == (3, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Field check, June,\nx,y,reference\n1,2,water\n", "labels"),
        ("point;x;y;Reference\n1;1,5;2,5;water\n", "labels"),
        ("Field check, June,\nx,y,reference\nhere,there,water\n", "labels|cannot be read"),
        ("point,x,y,reference,design,truth\n1,1,2,,random,3\n", "its field “truth”"),
        ("lon,lat,class\n1,2,water\n", "points"),
    ],
)
def test_a_spreadsheet_of_labels_is_kept_however_it_was_saved(text, message, mapped, tmp_path):
    (path := tmp_path / "s.csv").write_text(text)
    with pytest.raises(QgsProcessingException, match=message):
        run("reviewpoints", **picking(mapped, path))
    assert path.read_text() == text


@pytest.mark.parametrize("suffix", ["sqlite", "xlsx", "ods", "fgb", "gml", "kml", "tab", "shp"])
def test_unlabelled_points_are_replaced_in_any_format(suffix, town, tmp_path):
    for count in (20, 30):
        given = picking(town["KL"], tmp_path / f"My-points.{suffix}", count)
        assert QgsVectorLayer(run("reviewpoints", **given)["OUTPUT"]).featureCount() == count


def test_polygons_are_written_with_their_own_fields(tmp_path):
    from pixeluq.ui.toolbox.tables.files import as_layer, write_file
    from pixeluq.uq_core.tables import Table

    shapes = files.shapes([files.box(0, 0, 5, 5), files.box(9, 9, 2, 2)])
    columns = {"fid": int, "owner": str, "organic": bool}
    rows = [(7, "Ann", True), (7, None, False), (8, "nowhere", None)]
    table = Table(columns, rows, crs=shapes.crs, polygons=[*shapes.geometries, b""])
    write_file(as_layer(table), tmp_path / "parcels.gpkg")
    written = gdal.OpenEx(str(tmp_path / "parcels.gpkg"))
    found = [
        (*(row[name] for name in columns), row.geometry().Area()) for row in written.GetLayer(0)
    ]
    assert found == [(*row, area) for row, area in zip(rows, (2500, 400, 0))]


def test_parcels_replace_earlier_parcels_but_never_their_zones(database, mapped):
    zones = scratch_layer(files.shapes([files.box(0, 10, 10, 10), files.box(20, 20, 9, 9)], "ab"))
    given = {"RESULT": mapped, "TABLE": "memory:", "PARCELS": database.place("areas")}
    for _ in range(2):
        source = run("areas", ZONES=zones, **given)["PARCELS"]
    assert database.sql("SELECT label FROM areas ORDER BY label") == [["a"], ["b"]]
    assert "which is an input" in refusal_before_the_work("areas", ZONES=source, **given)
