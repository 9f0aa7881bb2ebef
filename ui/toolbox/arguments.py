"""An algorithm's parameter values, as the arguments of its job."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from qgis.core import (
    NULL,
    QgsFields,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameters,
    QgsProperty,
    QgsRasterLayer,
)

from ... import uq_core
from ...uq_core import Inputs, Learning, PixelUQError, Raster, Settings, Shapes
from ...uq_core.errors import require
from ...uq_core.labels.sample_fields import CATEGORY, POINT, REFERENCE
from ...uq_core.parameters.lists import amounts, whole_numbers
from .. import layers
from .tables.locations import Location

#: The parameters or the results of an algorithm, by name.
Values = dict[str, Any]
#: The keywords whose parameter is not their name in capitals.
_PARAMETERS = {"image": "INPUT", "probabilities": "INPUT", "class_names": "NAMES"}
#: Shapes come with the values of their field, which is then no argument of its own.
_FIELD_OF = {"SAMPLE": "FIELD", "ZONES": "ZONE_FIELD"}
_FLAGS, _FLAGS_AFTER = ("MASK_VALUES", "MASK_BITS"), ("AFTER_MASK_VALUES", "AFTER_MASK_BITS")
_OF_RASTERS = "raster", "multilayer"
_READERS = {"enum": "Enum", "boolean": "Boolean"}


class Arguments:
    """A run's values. A parameter that is blank, or that the algorithm lacks, is not given."""

    def __init__(self, algorithm: Any, values: Values, context: QgsProcessingContext) -> None:
        self.algorithm, self.context = algorithm, context
        self.values = {name: self._with_layers(name, value) for name, value in values.items()}
        #: Where the vector layers lie that were read.
        self.vector_locations: list[Location] = []

    def _with_layers(self, name: str, value: Any) -> Any:
        """QGIS 3.22 loads files by name, but not names such as NETCDF:"file":variable."""
        definition = self.algorithm.parameterDefinition(name)
        if definition is None or definition.type() not in _OF_RASTERS:
            return value
        if isinstance(value, list):
            return [self._with_layers(name, item) for item in value]
        if isinstance(value, str) and re.match(r"[A-Z][A-Z0-9_]+:(?!//)|/vsi", value):
            layer = QgsRasterLayer(value, Raster(value).label.replace('"', ""), "gdal")
            return layer if layer.isValid() else value
        return value

    def raw(self, name: str) -> Any:
        """A value as it was given. QGIS's own readers would make paths for blank outputs."""
        value = self.values.get(name) if self.algorithm.parameterDefinition(name) else None
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.value(self.context.expressionContext())[0]
        if isinstance(value, list):
            return [item for item in value if not _is_blank(item)] or None
        return None if _is_blank(value) else value

    def has(self, name: str) -> bool:
        return self.raw(name) is not None

    def read(self, kind: str, name: str, *more: Any) -> Any:
        """A value by QGIS's reader of that kind, such as `parameterAsInt`."""
        values = self.values if self.has(name) else {}
        return getattr(self.algorithm, f"parameterAs{kind}")(values, name, self.context, *more)

    def keywords(self, function: Callable[..., Any], **special: Any) -> Values:
        """A job's or a record's arguments, each from the parameter with its name in capitals.

        `special` are those that come about otherwise. A blank parameter leaves the default.
        """
        composite: dict[str, Callable[[], object]] = {
            "inputs": self._inputs,
            "settings": lambda: Settings(**self.keywords(Settings)),
            "learning": lambda: Learning(**self.keywords(Learning)),
            "noise": lambda: amounts(self.value("NOISE"), "NOISE"),
            "whereabouts": self._whereabouts,
        }
        found = dict(special)
        for keyword, declared in inspect.signature(function).parameters.items():
            name = _PARAMETERS.get(keyword, keyword.upper())
            definition = self.algorithm.parameterDefinition(name)
            is_needed = declared.default is declared.empty
            if keyword in (*special, "outputs") or name in _FIELD_OF.values():
                continue
            if keyword in ("training", "reference"):
                found[keyword] = self._labels(name, is_needed)
            elif keyword in composite:
                found[keyword] = composite[keyword]()
            elif self.has(name) or (definition and definition.defaultValue() is not None):
                found[keyword] = self.value(name)
            else:
                require(not is_needed, f"{name} is missing.")
        return found

    def value(self, name: str) -> Any:
        """A parameter's value as the core takes it; if blank, its default or an empty one."""
        definition, raw = self.algorithm.parameterDefinition(name), self.raw(name)
        kind = definition.type()
        if kind == "raster":
            return None if raw is None else self._raster(name)
        if kind == "source":
            field = self.value(_FIELD_OF[name]) if name in _FIELD_OF else ""
            return self._shapes(name, self.values[name], field)
        if name == "MORE_TRAINING":
            return [self._shapes(name, one, self.value("FIELD"), True) for one in as_items(raw)]
        if kind == "multilayer":
            return self._rasters(name)
        if kind == "extent":
            return self._extent()
        if kind == "number":
            is_whole = definition.dataType() == definition.Type.Integer
            return self.read("Int" if is_whole else "Double", name)
        value = self.read(_READERS.get(kind, "String"), name)
        value = "\n".join(map(str, raw)) if isinstance(raw, list) else value
        if kind == "band":
            # QGIS would read "1,2,3" as band 0.
            bands = whole_numbers(value, name)
            return bands if definition.allowMultiple() else next(iter(bands), None)
        return value

    def _raster(self, name: str) -> Raster:
        if (layer := self.read("RasterLayer", name)) is None:
            return Raster(str(self.raw(name)))
        raster = layers.to_raster(layer)
        if self._is_named_file(self.raw(name), layer) and os.path.isfile(layer.styleURI()):
            styled = QgsRasterLayer(layer.source(), layer.name(), layer.providerType())
            raster = replace(raster, legend=layers.raster_legend(styled))
        return raster

    def _rasters(self, name: str) -> list[Raster]:
        """Loads each by itself: from a list, QGIS silently drops what it cannot load."""
        found: list[Raster] = []
        for item in as_items(self.raw(name)):
            loaded = self.algorithm.parameterAsLayerList({name: item}, name, self.context)
            found += map(layers.to_raster, loaded) if loaded else [Raster(str(item))]
        return found

    def _is_named_file(self, value: Any, layer: QgsMapLayer) -> bool:
        """Whether Processing opened it just now, without its saved style."""
        is_temporary = self.context.temporaryLayerStore().mapLayer(layer.id()) is not None
        return is_temporary and isinstance(value, str) and value != layer.id()

    def _shapes(self, name: str, value: Any, field: str, may_be_review: bool = False) -> Shapes:
        """The features of a layer, a selection, or a file's name."""
        alone = QgsProcessingParameterFeatureSource(name), {name: value}, self.context
        source = QgsProcessingParameters.parameterAsSource(*alone)
        require(source is not None, f"{name} cannot be opened as a vector layer.")
        layer = QgsProcessingParameters.parameterAsVectorLayer(*alone)
        location = Location() if layer is None else Location.of_input(layer)
        self.vector_locations.append(location)
        if may_be_review:
            field = _label_field(source.fields(), field)
            require(field, f"Choose the FIELD that holds the labels of {name}.")
        if layer is not None and self._is_named_file(value, layer):
            # QGIS would take a container's first layer, and a table's first row for its header.
            is_whole_file = layer.providerType() == "ogr" and "|" not in layer.source()
            is_container = len(layer.dataProvider().subLayers()) > 1
            if is_whole_file and (is_container or not layer.isSpatial()):
                return uq_core.read_shapes(layer.source(), field)
            layer.loadDefaultStyle()
        return layers.to_shapes(source, field, str(location.file or ""), layer)

    def _labels(self, vector: str, is_needed: bool) -> Shapes | Raster | None:
        raster = "TARGET" if self.algorithm.parameterDefinition("TARGET") else f"{vector}_RASTER"
        chosen = [name for name in (vector, raster) if self.has(name)]
        require(
            len(chosen) == 1 or not (chosen or is_needed),
            f"Give either {vector} with FIELD, or {raster}.",
        )
        require(
            not self.has("FIELD") or self.has(vector) or self.has(f"MORE_{vector}"),
            f"FIELD has no effect without {vector}. Choose that layer, or leave FIELD out.",
        )
        if not self.has(vector):
            return self.value(raster)
        field = self.value("FIELD")
        return self._shapes(vector, self.values[vector], field, may_be_review=not field)

    def _inputs(self) -> Inputs:
        found = self.keywords(Inputs, after=self.second_date())
        has_masks = self.has("MASK_RASTER") or self.has("DATE_MASKS")
        if found["after"] and self._shares_flags() and not has_masks:
            # The flags were meant for the second date alone.
            found |= {"mask_values": "", "mask_bits": "", "mask_band": 0}
        return Inputs(**found)

    def _shares_flags(self) -> bool:
        return self.has("AFTER_MASK_RASTER") and not any(map(self.has, _FLAGS_AFTER))

    def second_date(self) -> Inputs | None:
        if not self.has("AFTER"):
            return None
        require(
            self.has("AFTER_MASK_RASTER") or not any(map(self.has, _FLAGS_AFTER)),
            f"{' and '.join(_FLAGS_AFTER)} need AFTER_MASK_RASTER.",
        )
        values, bits = _FLAGS if self._shares_flags() else _FLAGS_AFTER
        return Inputs(
            self.value("AFTER"),
            self.value("MORE_AFTER"),
            bands=self.value("AFTER_BANDS"),
            mask_raster=self.value("AFTER_MASK_RASTER"),
            mask_values=self.value(values),
            mask_bits=self.value(bits),
            mask_band=self.value("MASK_BAND") if self._shares_flags() else 0,
        )

    def _extent(self) -> tuple[float, float, float, float] | None:
        if (image := self.read("RasterLayer", "INPUT")) is None:
            return None
        crs, own_crs = image.crs(), self.read("ExtentCrs", "EXTENT")
        box = self.read("Extent", "EXTENT", crs)
        west, east = box.xMinimum(), box.xMaximum()
        if crs.isGeographic() and own_crs.isValid() and not own_crs.isGeographic():
            # Across the date line, QGIS's box would be the rest of the world.
            outline = self.read("ExtentGeometry", "EXTENT", crs)
            longitudes = np.degrees(np.unwrap(np.radians([one.x() for one in outline.vertices()])))
            if len(longitudes) and np.isfinite(longitudes).all():
                west, east = longitudes.min(), longitudes.max()
        return west, box.yMinimum(), east, box.yMaximum()

    def _whereabouts(self) -> uq_core.Whereabouts:
        located = [self._raster("INPUT")] if self.has("INPUT") else []
        located += self._rasters("MORE_BANDS") + self._rasters("ADDED")
        project = self.context.project()
        return uq_core.Whereabouts(located, layers.rasters_at_hand(project) if project else [])

    def files(self) -> dict[str, str]:
        """The paths of the rasters and files that were asked for. QGIS then plans to load them."""
        kinds = {"rasterDestination": "OutputLayer", "fileDestination": "FileOutput"}
        return {
            one.name(): self.read(kinds[one.type()], one.name())
            for one in self.algorithm.parameterDefinitions()
            if one.type() in kinds and self.has(one.name())
        }

    def explain_refusal(self) -> str:
        """Why QGIS turns down a value, where more can be said than "incorrect parameter value"."""
        from ...uq_core.raster.files import RasterFile

        for definition in self.algorithm.parameterDefinitions():
            name, value = definition.name(), self.raw(definition.name())
            if value is None or definition.checkValueIsAcceptable(value, self.context):
                continue
            if definition.type() == "number":
                low, high = definition.minimum(), definition.maximum()
                return f"{name} must be a number between {low:,.10g} and {high:,.10g}, not {value}."
            try:
                if definition.type() in _OF_RASTERS and name != "MORE_TRAINING":
                    for raster in as_items(self.value(name)):
                        RasterFile(raster).close()
            except PixelUQError as error:
                return f"{name}: {error}"
        return ""


def as_items(value: Any) -> list[Any]:
    """Processing takes one layer in place of a list of layers."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_blank(value: Any) -> bool:
    is_null = value is None or (isinstance(value, type(NULL)) and value == NULL)
    return is_null or (isinstance(value, str) and not value.strip())


def _label_field(fields: QgsFields, chosen: str) -> str:
    """The field of labels. In review points, `name` and `category` are the map's own answers."""
    held = {one for one in (POINT, CATEGORY, REFERENCE, chosen) if fields.lookupField(one) >= 0}
    is_review = {POINT, CATEGORY} <= held
    return REFERENCE if REFERENCE in held and (is_review or chosen not in held) else chosen
