"""A job's tables, written where QGIS wants them: a scratch layer, a file or a database.

QGIS deletes an earlier file or layer before it writes, so it is given a draft to write instead.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingOutputLayerDefinition, QgsProperty

from ...uq_core.runtime.locks import FileHolder
from ...uq_core.runtime.staging import Staging, scratch_beside
from ...uq_core.tables import Table
from . import geopackage
from .arguments import Arguments
from .destinations import destinations_of, layer_in
from .features import write_checked, write_features

if TYPE_CHECKING:
    from ...uq_core.results.outcome import Outcome

_CSV_TYPES = {int: "Integer64", float: "Real", str: "String"}


def write_tables(given: Arguments, outcome: Outcome, holder: FileHolder) -> dict[str, str]:
    """Gives each table's source. Whole files appear together, after the rest has been written."""
    destinations = [one for one in destinations_of(given) if one.name in outcome.values]
    files = {one.name: one.file for one in destinations if one.file and not one.layer}
    sources = {}
    with Staging(files, (), files, holder) as staging:
        for name in files:
            _draft_file(given, name, outcome[name], staging)
        for one in destinations:
            table = outcome[one.name]
            if one.file is None:
                sources[one.name] = write_features(given, one.name, table, given.values[one.name])
            elif one.layer:
                _write_layer(given, one.name, table, one.file, one.layer)
                sources[one.name] = _announce(
                    given, one.name, f"{one.file.as_posix()}|layername={one.layer}"
                )
        staging.commit()
    for name, file in files.items():
        sources[name] = _announce(given, name, file.as_posix())
    return sources


def _draft_file(given: Arguments, name: str, table: Table, staging: Staging) -> None:
    target = staging.targets[name]
    if target.suffix.lower() == ".csv":
        # Not by QGIS, which would let a spreadsheet read a class name as a formula.
        staging.write_text(target, table.to_csv())
        kinds = ",".join(_CSV_TYPES[kind] for kind in table.columns.values())
        staging.write_text(target.with_suffix(".csvt"), kinds + "\n")
    else:
        with staging.named_draft(target) as draft:
            write_checked(given, name, table, str(draft))


def _write_layer(given: Arguments, name: str, table: Table, file: Path, layer: str) -> None:
    def write(database: Path) -> None:
        write_checked(given, name, table, layer_in(given, name, database))

    if not file.exists():
        with Staging({name: file}, (), [name]) as staging:
            with staging.named_draft(file) as draft:
                write(draft)
            staging.commit()
    elif file.suffix.lower() == ".gpkg":
        with scratch_beside(file) as folder:
            write(folder / file.name)
            geopackage.replace_layer(file, layer, folder / file.name)
    else:
        write(file)


def _announce(given: Arguments, name: str, source: str) -> str:
    """Have QGIS load the layer, if it was to load this output."""
    value = given.values[name]
    if not isinstance(value, QgsProcessingOutputLayerDefinition):
        return source
    value = QgsProcessingOutputLayerDefinition(value)
    value.sink = QgsProperty.fromValue(source)
    return given.algorithm.parameterAsOutputLayer({name: value}, name, given.context)
