"""The PixelUQ entry of the Processing toolbox."""

from __future__ import annotations

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .. import icon, icon_path
from .algorithms.apply import Apply
from .algorithms.areas import Areas
from .algorithms.assess import Assess
from .algorithms.change import Change
from .algorithms.choose_categories import ChooseCategories
from .algorithms.classify import Classify
from .algorithms.import_probabilities import ImportProbabilities
from .algorithms.name_classes import NameClasses
from .algorithms.overlay import Overlay
from .algorithms.rank_sources import RankSources
from .algorithms.regress import Regress
from .algorithms.review_points import ReviewPoints
from .algorithms.source_effect import SourceEffect
from .algorithms.supervised_classify import SupervisedClassify
from .algorithms.transitions import Transitions
from .algorithms.trusted_map import TrustedMap

#: In the order of the work, which the Raster menu follows.
ALGORITHMS = (
    ChooseCategories,
    Classify,
    SupervisedClassify,
    Change,
    Regress,
    ImportProbabilities,
    Apply,
    Overlay,
    SourceEffect,
    RankSources,
    NameClasses,
    Transitions,
    Areas,
    ReviewPoints,
    Assess,
    TrustedMap,
)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "pixeluq"

    def name(self) -> str:
        return "PixelUQ"

    def icon(self) -> QIcon:
        return icon("pixeluq")

    def svgIconPath(self) -> str:
        return icon_path("pixeluq")

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """The same, as QGIS 4 asks for it."""
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]

    def defaultRasterFileExtension(self) -> str:
        return "tif"
