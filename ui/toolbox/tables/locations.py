"""Where a table lies, spelt alike for inputs, outputs and the project's layers."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import QgsDataSourceUri, QgsMapLayer, QgsProviderRegistry

_PREFIXED = re.compile(r"(\w\w+):(?://)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Location:
    """A whole `file`, one `table` of a file, a `table` on a server, or (with neither) memory.

    Attributes:
        provider: QGIS's key for the kind of storage.
        uri: how that provider finds a table of a database.
    """

    provider: str = "memory"
    file: Path | None = None
    table: str = ""
    uri: str = ""

    @classmethod
    def of_output(cls, destination: str) -> Location:
        if (prefixed := _PREFIXED.fullmatch(destination)) is None:
            is_memory = destination == "TEMPORARY_OUTPUT"
            return cls() if is_memory else cls("ogr", Path(os.path.abspath(destination)))
        provider, uri = prefixed.groups()
        return cls._in_database(provider.replace("postgis", "postgres"), uri)

    @classmethod
    def of_layer(cls, layer: QgsMapLayer) -> Location:
        provider, source = layer.providerType(), layer.source()
        parts = QgsProviderRegistry.instance().decodeUri(provider, source)
        if provider == "spatialite" or not parts.get("path"):
            return cls._in_database(provider, source)
        return cls(provider, Path(os.path.abspath(parts["path"])), parts.get("layerName") or "")

    @classmethod
    def of_input(cls, layer: QgsMapLayer) -> Location:
        """As `of_layer`. A file that is named alone stands for its first layer, as in QGIS."""
        location = cls.of_layer(layer)
        if location.provider != "ogr" or location.table:
            return location
        held = QgsProviderRegistry.instance().querySublayers(str(location.file))
        return replace(location, table=held[0].name() if held else "")

    @classmethod
    def _in_database(cls, provider: str, uri: str) -> Location:
        parts = QgsDataSourceUri(uri)
        is_file = provider in ("ogr", "spatialite")
        file = Path(os.path.abspath(parts.database() or uri)) if is_file else None
        return cls(provider, file, parts.table(), uri)

    @property
    def label(self) -> str:
        return self.table or (self.file.name if self.file else "")

    @property
    def schema(self) -> str:
        return QgsDataSourceUri(self.uri).schema() or "public"

    @property
    def has_transactions(self) -> bool:
        """Whether PixelUQ can change a table there, whole or not at all."""
        suffix = self.file.suffix.lower() if self.file else ""
        return self.provider in ("spatialite", "postgres") or suffix in (".gpkg", ".sqlite")

    @property
    def is_whole_file(self) -> bool:
        """Whether it is written as a file, and not into one that exists."""
        return self.file is not None and not (self.table and self.file.exists())

    def overlaps(self, other: Location) -> bool:
        """Whether replacing one may replace the other."""
        if self.file and other.file:
            paths = {os.path.normcase(os.path.realpath(one)) for one in (self.file, other.file)}
            tables = {self.table.casefold(), other.table.casefold()}
            return len(paths) == 1 and ("" in tables or len(tables) == 1)
        # Not by the host and the database, for which one server has many names.
        names = {(one.provider, one.schema, one.table) for one in (self, other)}
        return bool(self.table) and len(names) == 1
