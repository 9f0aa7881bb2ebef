"""Labelled samples, made as a user would make them."""

from dataclasses import replace

import numpy as np

from support import files
from uq_core.tables import Table


def pixels_of(table, transform=files.TRANSFORM):
    """The rows and columns of a table's points."""
    x, y = np.transpose(table.points)
    return (
        ((y - transform[3]) // transform[5]).astype(int),
        ((x - transform[0]) // transform[1]).astype(int),
    )


def with_labels(table, labels):
    rows = [
        tuple((record | {"reference": label}).values())
        for record, label in zip(table.records(), labels)
    ]
    return Table(table.columns, rows, table.points, table.crs)


def labelled(table, truth, transform=files.TRANSFORM):
    """With `reference` filled from a (height, width) array."""
    return with_labels(table, np.asarray(truth)[pixels_of(table, transform)].tolist())


def points(rows, columns, labels, **more):
    """Points on the default grid, with further columns."""
    shapes = files.shapes([files.point(*place) for place in zip(columns, rows)], list(labels))
    return replace(shapes, columns=tuple((name, tuple(one)) for name, one in more.items()))


def drawn_from(codes, counts, seed=0):
    """The rows and columns of so many random pixels of each code, from 1."""
    stream = np.random.default_rng(seed)
    places = [stream.permutation(np.argwhere(codes == k))[:n] for k, n in enumerate(counts, 1)]
    return np.concatenate(places).T


def edit(path, codes, column, row):
    dataset = files.gdal.Open(str(path), files.gdal.GA_Update)
    dataset.GetRasterBand(1).WriteArray(np.asarray(codes), column, row)
    dataset.FlushCache()


def column(table, name):
    return [record[name] for record in table.records()]


def label_layer(layer, truth):
    """Fill `reference` in a QGIS layer of points, from a (height, width) array."""
    layer.startEditing()
    for point in layer.getFeatures():
        place = (files.NORTH - point["y"]) // files.PIXEL, (point["x"] - files.WEST) // files.PIXEL
        point["reference"] = str(truth[tuple(map(int, place))])
        layer.updateFeature(point)
    assert layer.commitChanges()
