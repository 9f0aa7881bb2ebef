"""What every algorithm does around its one job."""

from __future__ import annotations

import html
import inspect
import re
from pathlib import Path
from typing import Any, ClassVar

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProject,
    QgsSettings,
)
from qgis.core import QgsProcessingContext as Context
from qgis.PyQt.QtGui import QIcon

from .... import uq_core
from ....uq_core.errors import Cancelled, PixelUQError, without_secrets
from ....uq_core.parameters import Parameter
from ....uq_core.runtime.progress import Feedback
from ....uq_core.tables import Table
from ... import icon, icon_path
from .. import loading
from ..arguments import Arguments, Values
from ..replacing import LoadedLayers, reload_replaced, require_no_edits_lost
from ..tables.locations import Location
from ..tables.writer import staged_tables, table_locations, write_tables
from . import define

_NO_MEMORY = "There is not enough memory. Close other programs, or use fewer bands or threads."


class Algorithm(QgsProcessingAlgorithm):
    """One job as a Processing algorithm. A subclass gives its texts and its parameters.

    Its name is its id and its job: `TrustedMap` is pixeluq:trustedmap, and runs `trusted_map`.
    """

    TITLE: ClassVar[str]
    #: The user's question. It is numbered, as the toolbox sorts its groups by name.
    GROUP: ClassVar[str]
    #: The inputs that a first run needs. The others are advanced.
    BASIC: ClassVar[str]
    TAGS: ClassVar[str]
    #: Plain paragraphs. The first is the summary.
    HELP: ClassVar[tuple[str, ...]]
    #: Parameters, QGIS's or the core's, and the outputs that are plain values.
    DEFINITIONS: ClassVar[tuple[Any, ...]]

    def special_arguments(self, given: Arguments) -> Values:
        """The job's arguments that are not simply the value of a parameter."""
        return {}

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return self.TITLE

    def group(self) -> str:
        return self.GROUP

    def groupId(self) -> str:
        return f"question{self.GROUP[0]}"

    def tags(self) -> list[str]:
        return [*self.TAGS.split(", "), "uncertainty"]

    def icon(self) -> QIcon:
        return icon("pixeluq")

    def svgIconPath(self) -> str:
        return icon_path("pixeluq")

    def shortDescription(self) -> str:
        return self.HELP[0]

    def shortHelpString(self) -> str:
        outputs = [
            f"<b>{html.escape(output.description())}</b>: {html.escape(output.help())}"
            for output in self.destinationParameterDefinitions()
        ]
        hint = "Hover over a parameter to see what it does."
        return "\n".join([*map(html.escape, self.HELP), *outputs, hint])

    def createInstance(self) -> Algorithm:
        return type(self)()

    def initAlgorithm(self, _configuration: Any = None) -> None:
        for one in self.DEFINITIONS:
            if isinstance(one, QgsProcessingOutputDefinition):
                self.addOutput(type(one)(one.name(), one.description()))
                continue
            definition = define.declared(one) if isinstance(one, Parameter) else one.clone()
            if not (definition.isDestination() or definition.name() in self.BASIC.split()):
                definition.setFlags(definition.flags() | definition.Flag.FlagAdvanced)
            self.addParameter(definition)

    def checkParameterValues(self, parameters: Values, context: Context) -> tuple[bool, str]:
        given = Arguments(self, parameters, context)
        acceptable, message = super().checkParameterValues(given.values, context)
        return acceptable, "" if acceptable else given.explain_refusal() or without_secrets(message)

    def prepareAlgorithm(self, parameters: Values, context: Context, _feedback: Any) -> bool:
        """On the main thread: layers become plain values here, and the job never touches them."""
        self._job = getattr(uq_core, re.sub(r"\B(?=[A-Z])", "_", type(self).__name__).lower())
        given = Arguments(self, parameters, context)
        self._inputs = given.vector_locations
        self._refusal: PixelUQError | None = None
        #: What was written: the style of each raster, and None for a table.
        self._written: dict[Location, str | None] = {}
        try:
            require_no_edits_lost(context.project(), table_locations(given))
            self._arguments = given.keywords(self._job, **self.special_arguments(given))
        except PixelUQError as error:
            # Raised from here, it would reach scripts as "There were errors".
            self._refusal = error
        return True

    def processAlgorithm(self, parameters: Values, context: Context, feedback: Any) -> Values:
        if self._refusal:
            raise QgsProcessingException(str(self._refusal))
        given, results = Arguments(self, parameters, context), Values()
        # Only now: a background run has its own context, and loads only what was named in it.
        files = given.files()
        try:
            results = self._run(given, files, _Host(feedback, context.project()))
        except Cancelled:
            # QGIS takes a run that returns for a success, and a shell script would go on.
            if QgsApplication.platform() == "qgis_process":
                raise QgsProcessingException("Cancelled. Nothing was written.") from None
        except PixelUQError as error:
            raise QgsProcessingException(str(error)) from None
        except MemoryError:
            raise QgsProcessingException(_NO_MEMORY) from None
        finally:
            loading.forget(context, {path for name, path in files.items() if name not in results})
        return {name: value for name, value in results.items() if self.outputDefinition(name)}

    def _run(self, given: Arguments, files: dict[str, str], host: _Host) -> Values:
        arguments = {**self._arguments, "runtime": uq_core.Runtime(host, _threads(given.context))}
        if "outputs" in inspect.signature(self._job).parameters:
            arguments["outputs"] = files
        with staged_tables(given, files, self._inputs, host) as staging:
            outcome = self._job(**arguments)
            tables = write_tables(given, outcome, staging)
        loading.present(given, outcome, files, tables)
        self._written = {
            one: None for name, one in table_locations(given).items() if name in tables
        }
        for name in files.keys() & outcome.layers.keys():
            self._written[Location(file=Path(files[name]))] = outcome.layers[name].qml
        return {name: one for name, one in outcome.items() if not isinstance(one, Table)} | tables

    def postProcessAlgorithm(self, context: Context, _feedback: Any) -> Values:
        reload_replaced(context.project(), self._written)
        return {}


def _threads(context: Context) -> int | None:
    """The lowest limit on threads: QGIS's or, from 3.32, this run's. None if there is none."""
    # The application raises a setting of 1 to 2, for its own threads' sake.
    chosen = QgsSettings().value("qgis/max_threads", -1, int)
    limits = chosen, QgsApplication.maxThreads(), getattr(context, "maximumThreads", lambda: 0)()
    return min((limit for limit in limits if limit > 0), default=None)


class _Host(Feedback, LoadedLayers):
    """QGIS, as a job sees it."""

    def __init__(self, feedback: Any, project: QgsProject | None) -> None:
        LoadedLayers.__init__(self, project)
        self._feedback = feedback or QgsProcessingFeedback()
        self._percent = 0.0

    def progress(self, fraction: float) -> None:
        self._percent = max(self._percent, 100 * fraction)
        self._feedback.setProgress(self._percent)

    def status(self, text: str) -> None:
        # The dialog's label would take a layer's name for markup.
        self._feedback.setProgressText(text.replace("<", "‹"))

    def info(self, text: str) -> None:
        self._feedback.pushInfo(text)

    def warn(self, text: str) -> None:
        self._feedback.pushWarning(text)

    def cancelled(self) -> bool:
        return bool(self._feedback.isCanceled())
