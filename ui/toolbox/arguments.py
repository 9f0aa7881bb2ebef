"""An algorithm's parameter values, as the core's plain values."""

from __future__ import annotations

import copy
import inspect
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from qgis.core import (
    NULL,
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameters,
    QgsProperty,
    QgsProviderRegistry,
    QgsRasterLayer,
)

from ... import uq_core
from ...uq_core.errors import PixelUQError, require
from ...uq_core.labels.sample_fields import CATEGORY, POINT, REFERENCE
from ...uq_core.parameters import parameters_of
from ...uq_core.parameters.lists import amounts, whole_numbers
from ...uq_core.parameters.settings import Learning, Settings
from ...uq_core.raster.inputs import Inputs
from ...uq_core.raster.spec import Raster
from ...uq_core.raster.vector.spec import Shapes
from .. import layers
from .tables.places import Place

if TYPE_CHECKING:
    from ...uq_core.results.outcome import Outcome

#: A job with all its arguments but `runtime` and `outputs`.
Plan = Callable[..., "Outcome"]


class Arguments:
    """A parameter that is blank, or that the algorithm does not have, counts as not given."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        values: dict[str, Any],
        context: QgsProcessingContext,
    ) -> None:
        self.algorithm, self.context = algorithm, context
        self.values = {name: self._with_layers(name, value) for name, value in values.items()}
        #: The output files, once they are resolved.
        self.paths: dict[str, str] = {}
        #: Where the vector layers lie that were read.
        self.vector_places: list[Place] = []

    def _with_layers(self, name: str, value: Any) -> Any:
        """QGIS 3.22 loads files by name, but not names such as NETCDF:"file":variable."""
        definition = self.algorithm.parameterDefinition(name)
        if definition is None or definition.type() not in ("raster", "multilayer"):
            return value
        if isinstance(value, list):
            return [self._with_layers(name, item) for item in value]
        if isinstance(value, str) and re.match(r"[A-Z][A-Z0-9_]+:(?!//)|/vsi", value):
            layer = QgsRasterLayer(value, Raster(value).label.replace('"', ""), "gdal")
            return layer if layer.isValid() else value
        return value

    def raw(self, name: str) -> Any:
        """Without the side effects of QGIS's own readers, which make paths for blank outputs."""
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

    def _as(self, kind: str, name: str, *more: Any) -> Any:
        values = self.values if self.has(name) else {}
        return getattr(self.algorithm, f"parameterAs{kind}")(values, name, self.context, *more)

    def value(self, name: str) -> Any:
        """A number, choice, switch or text, or else its default."""
        definition = self.algorithm.parameterDefinition(name)
        if definition.type() == "number":
            return self._as(
                "Int" if definition.dataType() == definition.Type.Integer else "Double", name
            )
        if isinstance(items := self.raw(name), list):
            return "\n".join(map(str, items))
        return self._as(
            {"enum": "Enum", "boolean": "Boolean"}.get(definition.type(), "String"), name
        )

    def call(self, job: Plan, **special: Any) -> Plan:
        """The job with its arguments, each from the parameter that is its name in capitals.

        `special` are those that come about otherwise. A blank parameter leaves the job's default.
        """
        composite: dict[str, Callable[[], object]] = {
            "inputs": self.inputs,
            "settings": self._settings,
            "learning": lambda: Learning(**self._fields(Learning)),
            "reference": lambda: self.labels("REFERENCE", "REFERENCE_RASTER"),
            "whereabouts": self._whereabouts,
        }
        arguments = dict(special)
        for keyword, declared in inspect.signature(job).parameters.items():
            # Shapes come with the values of their field.
            if keyword in (*special, "outputs", "field", "zone_field"):
                continue
            if keyword in composite:
                arguments[keyword] = composite[keyword]()
            elif self.has(keyword.upper()):
                arguments[keyword] = self._argument(keyword.upper())
            else:
                require(declared.default is not declared.empty, f"{keyword.upper()} is missing.")
        return partial(job, **arguments)

    def _argument(self, name: str) -> Any:
        definition = self.algorithm.parameterDefinition(name)
        if definition.type() == "raster":
            return self.raster(name)
        if definition.type() == "multilayer":
            return self._more_shapes(name) if name == "MORE_TRAINING" else self.rasters(name)
        if definition.type() == "source":
            return self.shapes(name, {"SAMPLE": "FIELD", "ZONES": "ZONE_FIELD"}.get(name, ""))
        if definition.type() == "band":
            bands = self.bands(name)
            return bands if definition.allowMultiple() else next(iter(bands), None)
        return self.value(name)

    def _settings(self) -> Settings:
        given = self._fields(Settings)
        given["noise"] = amounts(given["noise"], "NOISE")
        return Settings(**given)

    def _fields(self, kind: type) -> dict[str, Any]:
        """For a settings dataclass, from the parameters that are its fields' names in capitals."""
        return {
            name: self.value(parameter.name)
            for name, parameter in parameters_of(kind).items()
            if self.algorithm.parameterDefinition(parameter.name)
        }

    def bands(self, name: str) -> list[int]:
        """QGIS would read "1,2,3" as band 0."""
        return whole_numbers(self.value(name), name) if self.has(name) else []

    def layer(self, name: str) -> QgsRasterLayer | None:
        return self._as("RasterLayer", name) if self.has(name) else None

    def raster(self, name: str) -> Raster:
        layer = self.layer(name)
        if layer is None:
            return Raster(str(self.raw(name)))
        raster = layers.to_raster(layer)
        if _is_named_file(self.raw(name), layer, self.context) and os.path.isfile(layer.styleURI()):
            styled = QgsRasterLayer(layer.source(), layer.name(), layer.providerType())
            raster = replace(raster, legend=layers.raster_legend(styled))
        return raster

    def optional_raster(self, name: str) -> Raster | None:
        return self.raster(name) if self.has(name) else None

    def rasters(self, name: str) -> list[Raster]:
        """One at a time: given a list, QGIS drops what it cannot load without a word."""
        found: list[Raster] = []
        for item in as_items(self.raw(name)):
            loaded = self.algorithm.parameterAsLayerList({name: item}, name, self.context)
            found += map(layers.to_raster, loaded) if loaded else [Raster(str(item))]
        return found

    def shapes(self, name: str, field: str = "") -> Shapes | None:
        """`field` is the parameter that names the field."""
        if not self.has(name):
            return None
        return self._shapes(name, self.values[name], self.value(field) if field else "")

    def _more_shapes(self, name: str) -> list[Shapes]:
        """Each layer of a list. Review points hold their labels in `reference`."""
        field, items = self.value("FIELD"), as_items(self.raw(name))
        return [self._shapes(name, item, field, may_be_review=True) for item in items]

    def _shapes(self, name: str, value: Any, field: str, may_be_review: bool = False) -> Shapes:
        given = GivenVector(name, value, self.context)
        self.vector_places.append(given.place)
        return given.shapes(given.label_field(field) if may_be_review else field)

    def labels(self, vector: str, raster: str, required: bool = False) -> Shapes | Raster | None:
        chosen = [name for name in (vector, raster) if self.has(name)]
        require(
            len(chosen) == 1 or not (chosen or required),
            f"Give either {vector} with FIELD, or {raster}.",
        )
        require(
            not self.has("FIELD") or self.has(vector) or self.has(f"MORE_{vector}"),
            f"FIELD has no effect without {vector}. Choose that layer, or leave FIELD out.",
        )
        if not self.has(vector):
            return self.optional_raster(raster)
        field = self.value("FIELD")
        return self._shapes(vector, self.values[vector], field, may_be_review=not field)

    def training(self, raster: str) -> Shapes | Raster | None:
        return self.labels("TRAINING", raster, required=True)

    def inputs(self) -> Inputs:
        """With their second date, if one is given."""
        if not self.has("AFTER"):
            return self._first_date()
        quality, flags = self.optional_raster("AFTER_MASK_RASTER"), ["MASK_VALUES", "MASK_BITS"]
        own = [f"AFTER_{name}" for name in flags]
        has_own = any(map(self.has, own))
        require(quality or not has_own, f"{' and '.join(own)} need AFTER_MASK_RASTER.")
        borrows = quality is not None and not has_own
        values, bits = map(self.value, flags if borrows else own)
        after = Inputs(
            self.raster("AFTER"),
            self.rasters("MORE_AFTER"),
            bands=self.bands("AFTER_BANDS"),
            mask_raster=quality,
            mask_values=values,
            mask_bits=bits,
            mask_band=self.value("MASK_BAND") if borrows else 0,
        )
        first = copy.copy(self)
        if borrows and not (self.has("MASK_RASTER") or self.has("DATE_MASKS")):
            # The flags were meant for the second date alone.
            first.values = self.values | dict.fromkeys([*flags, "MASK_BAND"])
        return replace(first._first_date(), after=after)

    def _first_date(self) -> Inputs:
        image, extent = self.raster("INPUT"), None
        if self.has("EXTENT") and (layer := self.layer("INPUT")) is not None:
            extent = self._extent(layer.crs())
        return Inputs(
            image,
            self.rasters("MORE_BANDS"),
            self.rasters("ADDED"),
            self.bands("BANDS"),
            self.bands("ADDED_BANDS"),
            mask=self.shapes("MASK"),
            extent=extent,
            mask_raster=self.optional_raster("MASK_RASTER"),
            date_masks=self.rasters("DATE_MASKS"),
            **self._fields(Inputs),
        )

    def _extent(self, crs: QgsCoordinateReferenceSystem) -> tuple[float, float, float, float]:
        box, own_crs = self._as("Extent", "EXTENT", crs), self._as("ExtentCrs", "EXTENT")
        west, east = box.xMinimum(), box.xMaximum()
        if crs.isGeographic() and own_crs.isValid() and not own_crs.isGeographic():
            # Across the date line, QGIS's box would be the rest of the world.
            outline = self._as("ExtentGeometry", "EXTENT", crs)
            longitudes = np.degrees(np.unwrap(np.radians([one.x() for one in outline.vertices()])))
            if len(longitudes) and np.isfinite(longitudes).all():
                west, east = longitudes.min(), longitudes.max()
        return west, box.yMinimum(), east, box.yMaximum()

    def _whereabouts(self) -> uq_core.Whereabouts:
        located = [
            *filter(None, [self.optional_raster("INPUT")]),
            *self.rasters("MORE_BANDS"),
            *self.rasters("ADDED"),
        ]
        project = self.context.project()
        loaded = project.mapLayers().values() if project is not None else ()
        return uq_core.Whereabouts(located, layers.rasters_at_hand(loaded))

    def resolve_outputs(self) -> bool:
        """Fill in `paths`. False if the algorithm offers no rasters or files at all."""
        kinds = {"rasterDestination": "OutputLayer", "fileDestination": "FileOutput"}
        offered = [one for one in self.algorithm.parameterDefinitions() if one.type() in kinds]
        for definition in offered:
            if self.has(name := definition.name()):
                self.paths[name] = self._as(kinds[definition.type()], name)
        return bool(offered)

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
                if definition.type() in ("raster", "multilayer"):
                    is_one = definition.type() == "raster"
                    for raster in [self.raster(name)] if is_one else self.rasters(name):
                        RasterFile(raster).close()
            except PixelUQError as error:
                return f"{name}: {error}"
        return ""


def as_items(value: Any) -> list[Any]:
    """Processing takes one layer in place of a list of layers."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _is_blank(value: Any) -> bool:
    return (
        value is None
        or (isinstance(value, str) and not value.strip())
        or (isinstance(value, type(NULL)) and value == NULL)
    )


class GivenVector:
    """A layer, a selection, or a file's name."""

    def __init__(self, parameter: str, value: Any, context: QgsProcessingContext) -> None:
        one = QgsProcessingParameterFeatureSource(parameter), {parameter: value}, context
        self._parameter, self._source = parameter, QgsProcessingParameters.parameterAsSource(*one)
        require(self._source is not None, f"{parameter} cannot be opened as a vector layer.")
        self._layer = layer = QgsProcessingParameters.parameterAsVectorLayer(*one)
        self._is_named_file = layer is not None and _is_named_file(value, layer, context)
        #: What no output may replace.
        self.place = Place() if layer is None else Place.of_layer(layer)
        self._path = str(self.place.file or "")
        if self.place.file and not self.place.table and self.place.provider == "ogr":
            # Of a file that is named alone, QGIS opens the first layer.
            held = QgsProviderRegistry.instance().querySublayers(self._path)
            self.place = replace(self.place, table=held[0].name() if held else "")

    def label_field(self, chosen: str) -> str:
        """In review points, a field called `name` or `category` is the map's own answer."""

        def has(name: str) -> bool:
            return bool(self._source.fields().lookupField(name) >= 0)

        is_review = has(POINT) and has(CATEGORY)
        field = REFERENCE if has(REFERENCE) and (is_review or not has(chosen)) else chosen
        require(field, f"Choose the FIELD that holds the labels of {self._parameter}.")
        return field

    def shapes(self, field: str) -> Shapes:
        layer = self._layer
        if self._is_named_file:
            # QGIS would take a container's first layer, and a table's first row for its header.
            is_whole_file = layer.providerType() == "ogr" and "|" not in layer.source()
            if is_whole_file and (
                len(layer.dataProvider().subLayers()) > 1 or not layer.isSpatial()
            ):
                return uq_core.read_shapes(layer.source(), field)
            layer.loadDefaultStyle()
        return layers.to_shapes(self._source, field, self._path, layer)


def _is_named_file(value: Any, layer: QgsMapLayer, context: QgsProcessingContext) -> bool:
    """Whether Processing opened it just now, without its saved style."""
    is_temporary = context.temporaryLayerStore().mapLayer(layer.id()) is not None
    return is_temporary and isinstance(value, str) and value != layer.id()
