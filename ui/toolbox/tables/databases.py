"""Tables that replace others inside a database, by a transaction.

The database is changed in place: it may be huge, and QGIS may have its other tables open.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr
from qgis.core import (
    QgsDataSourceUri,
    QgsException,
    QgsExpression,
    QgsProcessingUtils,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVectorLayerExporter,
)

from ....uq_core.errors import PixelUQError, require, without_secrets
from ....uq_core.raster.errors import attempt
from .files import key_column, sqlite_table, write_file
from .locations import Location

_UNLIST = "DELETE FROM geometry_columns WHERE lower(f_table_name) = lower('{}')"
_quoted = QgsExpression.quotedColumnRef


def existing_table(location: Location) -> QgsVectorLayer | None:
    if location.file:
        return QgsVectorLayer(_in_file(location.file, location.table), location.label, "ogr")
    uri = QgsDataSourceUri(location.uri)
    with _connected(location) as connection:
        tables = connection.tables(location.schema)
    for table in tables:
        if table.tableName() == location.table:
            uri.setGeometryColumn(table.geometryColumn())
            uri.setKeyColumn("")
            return QgsVectorLayer(uri.uri(False), location.table, location.provider)
    return None


def layer_source(location: Location, is_spatial: bool) -> str:
    """How Processing finds the table once it is written."""
    if location.file and location.provider == "ogr":
        is_plain = location.file.suffix.lower() == ".sqlite" and not is_spatial
        return _in_file(
            location.file, location.table or (sqlite_table(location.file) if is_plain else "")
        )
    return f"{location.provider}://{_uri(location, is_spatial).uri(False)}"


def _in_file(file: Path, table: str) -> str:
    return file.as_posix() + (f"|layername={table}" if table else "")


def _uri(location: Location, is_spatial: bool) -> QgsDataSourceUri:
    uri = QgsDataSourceUri(location.uri)
    uri.setGeometryColumn((uri.geometryColumn() or "geom") if is_spatial else "")
    return uri


@contextmanager
def _connected(location: Location) -> Iterator[Any]:
    metadata = QgsProviderRegistry.instance().providerMetadata(location.provider)
    require(metadata is not None, f"QGIS has no kind of database called “{location.provider}”.")
    try:
        yield metadata.createConnection(location.uri, {})
    except (QgsProviderConnectionException, QgsException) as error:
        raise PixelUQError(_unwritten(location, str(error))) from None


def _draft_name() -> str:
    return f"pixeluq_{secrets.token_hex(4)}"


def _unwritten(location: Location, reason: str) -> str:
    return f"“{location.label}” cannot be written in its database. {without_secrets(reason)}"


class SqliteTransaction:
    """Replaces tables in a GeoPackage, SpatiaLite or SQLite file, all or none."""

    def __init__(self, location: Location) -> None:
        advice = "Check that the disk has room, and that no other program is using the file."
        self._problem = _unwritten(location, advice)
        updating = partial(gdal.OpenEx, str(location.file), gdal.OF_VECTOR | gdal.OF_UPDATE)
        self._dataset = attempt(self._problem, updating, opening=True)
        self._step(self._dataset.StartTransaction)

    def _step(self, change: Callable[..., Any], *arguments: object) -> Any:
        """Makes one change, or raises: a failure may have ended the transaction."""
        return attempt(self._problem, lambda: change(*arguments))

    def replace(self, location: Location, rows: QgsVectorLayer) -> None:
        dataset, column = self._dataset, _uri(location, rows.isSpatial()).geometryColumn() or "geom"
        # Asking for it makes GDAL aware of a table that it does not list.
        earlier = dataset.GetLayerByName(location.table)
        if dataset.GetDriver().ShortName != "GPKG":
            if earlier is not None and earlier.GetGeometryColumn():
                # SpatiaLite lists it in lower case, and GDAL would look for it as it is spelt.
                self._step(dataset.ExecuteSQL, _UNLIST.format(location.table.replace("'", "''")))
            options = ["OVERWRITE=YES", "LAUNDER=NO", "SPATIAL_INDEX=NO"]
            self._copy(rows, location.table, [f"GEOMETRY_NAME={column}", *options])
            return
        # After a failed write GDAL would still note the new rows' count, under their table's name.
        draft = _draft_name()
        self._copy(rows, draft, [f"GEOMETRY_NAME={column}", f"FID={key_column(rows)}"])
        if earlier is not None:
            self._step(dataset.ExecuteSQL, f"DELLAYER:{earlier.GetName()}")
        self._step(dataset.ExecuteSQL, f"ALTER TABLE {draft} RENAME TO {_quoted(location.table)}")

    def _copy(self, rows: QgsVectorLayer, name: str, options: list[str]) -> None:
        path = QgsProcessingUtils.generateTempFilename("draft.gpkg")
        write_file(rows, Path(path))
        draft = gdal.OpenEx(path, gdal.OF_VECTOR)
        source = draft.GetLayer(0)
        kind = source.GetSpatialRef(), source.GetGeomType()
        layer = self._step(self._dataset.CreateLayer, name, *kind, options)
        self._step(layer.CreateFields, source.schema)
        for row in source:
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetFrom(row)
            feature.SetFID(row.GetFID())
            self._step(layer.CreateFeature, feature)
        self._step(layer.SyncToDisk)

    def commit(self) -> None:
        self._step(self._dataset.CommitTransaction)
        self._dataset = None

    def close(self) -> None:
        if self._dataset is not None:
            with suppress(PixelUQError):
                self._step(self._dataset.RollbackTransaction)
        self._dataset = None


class PostgresTransaction:
    """QGIS writes each table under a draft's name, and one transaction renames them all."""

    def __init__(self, location: Location) -> None:
        self._place = location
        self._drafts: list[str] = []
        # Without CASCADE, so that a user's view of the earlier table stops the run.
        self._swaps = ["SET LOCAL lock_timeout = '15s'"]

    def replace(self, location: Location, rows: QgsVectorLayer) -> None:
        uri, draft = _uri(location, rows.isSpatial()), _draft_name()
        schema, table = _quoted(location.schema), _quoted(location.table)
        self._drafts.append(f"{schema}.{draft}")
        uri.setDataSource(location.schema, draft, uri.geometryColumn(), "", uri.keyColumn())
        export = QgsVectorLayerExporter.exportLayer
        failed, reason = export(rows, uri.uri(False), location.provider, rows.crs())
        require(not int(failed), _unwritten(location, reason))
        self._swaps.append(f"DROP TABLE IF EXISTS {schema}.{table}")
        self._swaps.append(f"ALTER TABLE {schema}.{draft} RENAME TO {table}")

    def commit(self) -> None:
        with _connected(self._place) as connection:
            connection.executeSql("; ".join(self._swaps))
        self._drafts = []

    def close(self) -> None:
        for draft in self._drafts:
            with suppress(PixelUQError), _connected(self._place) as connection:
                connection.executeSql(f"DROP TABLE IF EXISTS {draft}")
