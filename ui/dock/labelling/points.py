"""A layer of review points: their labels, and the saving of each."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    QgsFeatureRequest,
    QgsProject,
    QgsReferencedPointXY,
    QgsVectorLayer,
    QgsVectorLayerUtils,
    QgsWkbTypes,
)

from ....uq_core.errors import require
from ....uq_core.labels import sample_fields as fields
from ....uq_core.model.subject import Quantity
from ....uq_core.results.keeping import free_path
from ...layers import is_scratch
from ...toolbox.tables.locations import Location
from ..keeping import labels_folder, save_as_file


@dataclass
class Point:
    """`answer` is what the map said there."""

    feature_id: int
    number: str
    place: QgsReferencedPointXY
    label: str
    answer: str


def point_layers(project: QgsProject) -> list[QgsVectorLayer]:
    """The point layers that have a text field for the label, from the top down."""
    return [
        layer
        for layer in project.layerTreeRoot().layerOrder()
        if isinstance(layer, QgsVectorLayer)
        and layer.geometryType() == QgsWkbTypes.GeometryType.PointGeometry
        and (index := layer.fields().lookupField(fields.REFERENCE)) >= 0
        and not layer.fields().at(index).isNumeric()
    ]


def labels_in(layer: QgsVectorLayer) -> set[str]:
    """The classes that its points have been given. Points of a quantity hold measurements."""
    index = layer.fields().lookupField
    if index(Quantity.answer) >= 0 and index(fields.DESIGN) >= 0:
        return set()
    values = layer.uniqueValues(index(fields.REFERENCE))
    return {str(one).strip() for one in values if one} - {"", fields.CANNOT_TELL}


class Points:
    """A layer's points, with any unsaved edits, in the order in which to label them."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        self.layer, self.layer_id = layer, layer.id()
        self.all: list[Point] = []
        self.is_random = False
        #: The point on show, and those shown before it.
        self.index: int | None = None
        self._trail: list[int] = []
        self.read()
        self.skip()

    def edits(self) -> tuple[Any, ...]:
        """The layer's signals after which it must be read again."""
        layer = self.layer
        changes = layer.attributeValueChanged, layer.featureAdded, layer.featureDeleted
        sessions = layer.editingStarted, layer.editingStopped, layer.afterCommitChanges
        return *changes, *sessions, layer.afterRollBack, layer.subsetStringChanged

    def read(self) -> None:
        columns, crs = self.layer.fields(), self.layer.crs()

        def text(feature: Any, name: str) -> str:
            index = columns.lookupField(name)
            return str(feature[index] or "").strip() if index >= 0 else ""

        features = [one for one in self.layer.getFeatures() if not one.geometry().isEmpty()]
        self.all = [
            Point(
                one.id(),
                text(one, fields.POINT) or str(number),
                QgsReferencedPointXY(one.geometry().centroid().asPoint(), crs),
                text(one, fields.REFERENCE),
                text(one, fields.NAME),
            )
            for number, one in enumerate(features, 1)
        ]
        # Points from elsewhere do not say, and are more likely a sample.
        self.is_random = all(text(one, fields.DESIGN) != fields.UNCERTAIN for one in features)
        if self.index is not None and self.index >= len(self.all):
            self.index = None
            self.skip()

    @property
    def done(self) -> int:
        return sum(1 for point in self.all if point.label)

    def go_to(self, index: int | None) -> None:
        if self.index is not None and self.index != index:
            self._trail.append(self.index)
        self.index = index

    def skip(self) -> None:
        """Moves to the next point without a label. Skipped ones come round again."""
        start = 0 if self.index is None else self.index + 1
        order = [*range(start, len(self.all)), *range(start)]
        self.go_to(next((index for index in order if not self.all[index].label), None))

    def go_back(self) -> None:
        if self.all:
            before = len(self.all) if self.index is None else max(0, self.index - 1)
            self.index = min(len(self.all) - 1, self._trail.pop() if self._trail else before)

    def checksum(self) -> str:
        return str(zlib.crc32(repr([point.label for point in self.all]).encode()))

    def write(self, indices: Sequence[int], label: str) -> None:
        layer = self._writable()
        points = [self.all[index] for index in indices]
        column = layer.fields().lookupField(fields.REFERENCE)
        longest = layer.fields().at(column).length()
        require(
            not 0 < longest < len(label.encode()),
            f"“{label}” is too long for the field “{fields.REFERENCE}”. Choose a shorter name.",
        )
        changes = {point.feature_id: {column: label or NULL} for point in points}
        if layer.isEditable():
            layer.beginEditCommand("Label a point")
            is_written = all(map(layer.changeAttributeValues, changes, changes.values()))
            layer.endEditCommand()
        else:
            is_written = layer.dataProvider().changeAttributeValues(changes)
        self._require_written(is_written)
        for point in points:
            point.label = label
        layer.triggerRepaint()

    def append(self, more: QgsVectorLayer) -> None:
        """Further points, with those of their fields that the layer has."""
        layer = self._writable()
        request = QgsFeatureRequest().setDestinationCrs(layer.crs(), layer.transformContext())
        features = QgsVectorLayerUtils.makeFeaturesCompatible([*more.getFeatures(request)], layer)
        if layer.isEditable():
            self._require_written(layer.addFeatures(features))
        else:
            self._require_written(layer.dataProvider().addFeatures(features)[0])
        layer.updateExtents()
        self.read()
        self.skip()

    def _writable(self) -> QgsVectorLayer:
        """Changes go to the disk at once, or join the user's edit session if there is one."""
        if not self.layer.isEditable() and self._needs_a_file():
            save_as_file(self.layer, free_path(_home(), self.layer.name(), ".gpkg"))
            self.read()
        self.layer.dataProvider().clearErrors()
        return self.layer

    def _require_written(self, is_taken: bool) -> None:
        require(
            is_taken and not self.layer.dataProvider().hasErrors(),
            f"This cannot be saved in “{self.layer.name()}”. Check that no other program has the "
            "file open, and that the disk has room.",
        )

    def storage(self) -> str:
        """Where the labels go, in a sentence."""
        layer = self.layer
        if layer.isEditable():
            return "This layer is being edited, so labels are saved when you save its edits."
        if self._needs_a_file():
            return f"The first label copies these points to a GeoPackage in\n{_breakable(_home())}"
        file = Location.of_layer(layer).file
        return f"Each label is saved at once in\n{_breakable(file or layer.name())}"

    def _needs_a_file(self) -> bool:
        """Whether to copy it first: only a database writes a label whole or not at all."""
        location = Location.of_layer(self.layer)
        is_database = location.has_transactions if location.file else bool(location.table)
        provider = self.layer.dataProvider()
        is_writable = provider.capabilities() & provider.Capability.ChangeAttributeValues
        return is_scratch(self.layer) or not (is_database and is_writable)


def _home() -> Path:
    """The folder for labels: the project's or, until that is saved, one in the QGIS profile."""
    return Path(QgsProject.instance().homePath() or labels_folder())


def _breakable(path: object) -> str:
    return re.sub(r"(?<=\w[/\\_])", "\u200b", str(path))
