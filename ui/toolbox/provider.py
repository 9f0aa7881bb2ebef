"""The PixelUQ entry of the Processing toolbox."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .. import icon, icon_path
from .algorithms import base, making, using  # noqa: F401

#: In the order of the work, which the Raster menu follows.
ALGORITHMS = sorted(base.Algorithm.__subclasses__(), key=lambda algorithm: algorithm.GROUP)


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
        """The extensions, as QGIS 4 asks for them."""
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]
