"""One layer of a GeoPackage gives way to another, or the file stays as it was.

The file is changed in place: it may be huge, and QGIS may have its other layers open.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from osgeo import gdal, ogr

from ...uq_core.errors import PixelUQError
from ...uq_core.raster.errors import attempt

#: Yields after each change, so that none follows a failure, which may have ended the transaction.
Changes = Callable[[gdal.Dataset], Iterator[object]]


def replace_layer(file: Path, name: str, draft: Path) -> None:
    """The draft's one layer becomes the file's layer of this name."""
    problem = f"“{name}” cannot be written in “{file.name}”. Check that the disk has room."
    # Under another name first: after a failed write, GDAL would still note the new rows' count
    # and extent, as those of the earlier layer.
    unfinished = f"{name}_pixeluq_partial"
    try:
        _transact(file, problem, partial(_copy, draft, unfinished))
        _transact(file, problem, partial(_rename, unfinished, name))
    except PixelUQError:
        with suppress(PixelUQError):
            _transact(file, problem, partial(_delete, unfinished))
        raise


def _transact(file: Path, problem: str, changes: Changes) -> None:
    flags = gdal.OF_VECTOR | gdal.OF_UPDATE
    dataset = attempt(problem, lambda: gdal.OpenEx(str(file), flags), opening=True)
    steps, end = changes(dataset), object()
    try:
        attempt(problem, dataset.StartTransaction)
        while attempt(problem, lambda: next(steps, end)) is not end:
            continue
        attempt(problem, dataset.CommitTransaction)
    except PixelUQError:
        with suppress(PixelUQError):
            attempt(problem, dataset.RollbackTransaction)
        raise
    finally:
        # A traceback would keep the file open.
        steps = iter(())
        dataset = None


def _copy(draft: Path, name: str, dataset: gdal.Dataset) -> Iterator[object]:
    yield from _delete(name, dataset)
    source = gdal.OpenEx(str(draft), gdal.OF_VECTOR)
    rows = source.GetLayer(0)
    options = [f"GEOMETRY_NAME={rows.GetGeometryColumn() or 'geom'}"]
    yield (layer := dataset.CreateLayer(name, rows.GetSpatialRef(), rows.GetGeomType(), options))
    yield layer.CreateFields(rows.schema)
    for row in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetFrom(row)
        yield layer.CreateFeature(feature)
    yield layer.SyncToDisk()


def _rename(old: str, new: str, dataset: gdal.Dataset) -> Iterator[object]:
    yield from _delete(new, dataset)
    yield dataset.ExecuteSQL(f"ALTER TABLE {_quoted(old)} RENAME TO {_quoted(new)}")


def _delete(name: str, dataset: gdal.Dataset) -> Iterator[object]:
    for index in reversed(range(dataset.GetLayerCount())):
        if dataset.GetLayer(index).GetName().casefold() == name.casefold():
            yield dataset.DeleteLayer(index)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
