"""Writes a run's tables as drafts, and lands them together with the job's own files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
    QgsVectorLayer,
)

from ....uq_core.errors import PixelUQError, require, without_secrets
from ....uq_core.raster.opening import files_behind
from ....uq_core.runtime.staging import FileHolder, Staging, require_writable_file
from ....uq_core.tables import Table
from ..arguments import Arguments
from .databases import PostgresTransaction, SqliteTransaction, layer_source
from .files import as_layer, require_format, write_file
from .guard import require_nothing_lost
from .locations import Location

_CSV_TYPES = {int: "Integer64", float: "Real", str: "String", bool: "String"}


def table_locations(given: Arguments) -> dict[str, Location]:
    """Where each wanted table goes. Appended rows replace nothing, and so count as memory."""
    locations = {}
    for one in given.algorithm.destinationParameterDefinitions():
        if one.type() == "sink" and given.has(name := one.name()):
            appends = getattr(given.values[name], "useRemapping", lambda: False)()
            locations[name] = Location() if appends else Location.of_output(str(given.raw(name)))
    return locations


@contextmanager
def staged_tables(
    given: Arguments, files: Mapping[str, str], inputs: Sequence[Location], host: FileHolder
) -> Iterator[Staging]:
    """Checks the tables' locations. Within the block, a job's `files` wait for `write_tables`."""
    locations = table_locations(given)
    for name, location in locations.items():
        has_shapes = given.algorithm.parameterDefinition(name).hasGeometry()
        if location.file and location.provider == "ogr":
            require_format(name, location.file, has_shapes)
        elif location.file:
            require(not location.is_whole_file, f"There is no database “{location.file}”.")
        if location.file:
            require_writable_file(location.file)
    require_nothing_lost(locations, files, inputs)
    # Several layers may go into one new file.
    names = {location.file: name for name, location in locations.items() if location.is_whole_file}
    targets = {name: file for file, name in names.items()}
    with Staging(targets, (), targets, host, files_behind) as staging:
        staging.protect(str(one.file) for one in inputs if one.file)
        host.staging = staging if locations else None
        yield staging


def write_tables(given: Arguments, tables: Mapping[str, Table], staging: Staging) -> dict[str, str]:
    """Writes the tables that were asked for, and gives each one's layer source."""
    locations = {
        name: location for name, location in table_locations(given).items() if name in tables
    }
    # A layer is a copy of all the rows, so only the table that is being written has one.
    rows = lru_cache(1)(lambda name: as_layer(tables[name]))
    sources: dict[str, str] = {}
    transactions: dict[object, SqliteTransaction | PostgresTransaction] = {}
    # Memory, rows to append, and a new table on another kind of server.
    by_qgis = [name for name, one in locations.items() if not (one.file or one.has_transactions)]
    with ExitStack() as closers:
        for file in staging.targets.values():
            in_file = {name: one.table for name, one in locations.items() if one.file == file}
            if file.suffix.lower() == ".csv" and in_file:
                _draft_csv(tables[next(iter(in_file))], file, staging)
            elif in_file:
                with staging.named_draft(file) as draft:
                    for name, table in in_file.items():
                        write_file(rows(name), draft, table)
        for name, location in locations.items():
            if name not in by_qgis and location.file not in staging.targets.values():
                database = location.file or QgsDataSourceUri(location.uri).connectionInfo(False)
                if database not in transactions:
                    kind = SqliteTransaction if location.file else PostgresTransaction
                    transactions[database] = kind(location)
                    closers.enter_context(closing(transactions[database]))
                transactions[database].replace(location, rows(name))

        def finish() -> None:
            sources.update({name: _write_to_sink(given, name, rows(name)) for name in by_qgis})
            for transaction in transactions.values():
                transaction.commit()

        staging.commit(finish)
    for name in locations.keys() - by_qgis:
        is_spatial = bool(tables[name].points or tables[name].polygons)
        sources[name] = _announce(given, name, layer_source(locations[name], is_spatial))
    return sources


def _draft_csv(table: Table, file: Path, staging: Staging) -> None:
    """Writes a CSV itself, as QGIS would let a spreadsheet read a class name as a formula."""
    staging.write_text(file, table.to_csv())
    kinds = ",".join(_CSV_TYPES[kind] for kind in table.columns.values())
    staging.write_text(file.with_suffix(".csvt"), kinds + "\n")


def _write_to_sink(given: Arguments, name: str, rows: QgsVectorLayer) -> str:
    try:
        sink, source = given.algorithm.parameterAsSink(
            given.values, name, given.context, rows.fields(), rows.wkbType(), rows.crs()
        )
    except QgsProcessingException as error:
        raise PixelUQError(f"{name} cannot be written. {without_secrets(str(error))}") from None
    is_written = sink.addFeatures(rows.getFeatures()) and sink.flushBuffer()
    del sink  # or a traceback would hold its file open
    require(is_written, f"{name} cannot be written. Check that the disk has room.")
    return source


def _announce(given: Arguments, name: str, source: str) -> str:
    """Have QGIS load the layer, if it was to load this output."""
    value = given.values[name]
    if not isinstance(value, QgsProcessingOutputLayerDefinition):
        return source
    value = QgsProcessingOutputLayerDefinition(value)
    value.sink = QgsProperty.fromValue(source)
    return given.algorithm.parameterAsOutputLayer({name: value}, name, given.context)
