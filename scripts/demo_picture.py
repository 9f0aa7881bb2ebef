"""The demo's layers side by side, as QGIS draws them."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

#: The layers in order, and what each is for.
_SHOWN = {
    "INPUT": "the image",
    "AFTER": "the same place later, in other light",
    "MAGNITUDE": "bright where the dates differ",
    "CHANGE": "red where it changed",
    "ADDED": "an added sensor",
    "BASE_CATEGORY": "what the image alone can tell apart",
    "CATEGORY": "groups of similar pixels",
    "ENTROPY": "bright where several categories fit",
    "STD": "bright where the replicates disagree",
    "KL": "bright where the probabilities differ",
    "CLASSES": "named from labelled points",
}
_ROWS = 2
#: In inches.
_TILE, _TITLE, _GAP, _KEY = 3.0, 0.45, 0.08, 0.3


def save_picture(layers: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    from uq_core.report.figures.canvas import plain

    extent, shown = layers["INPUT"].extent(), [name for name in _SHOWN if name in layers]
    aspect = min(2, max(0.4, extent.height() / extent.width()))
    columns = math.ceil(len(shown) / _ROWS)
    across, down = _TILE + _GAP, _TILE * aspect + _TITLE + _GAP
    width, height = columns * across + _GAP, _ROWS * down + (_KEY if "CLASSES" in layers else 0)
    figure = Figure((width, height))
    for place, name in enumerate(shown):
        row, column = divmod(place, columns)
        left, bottom = _GAP + column * across, height - (row + 1) * down + _GAP
        axes = figure.add_axes(
            (left / width, bottom / height, _TILE / width, _TILE * aspect / height)
        )
        axes.imshow(_drawn(layers[name], layers["INPUT"], aspect))
        axes.set_axis_off()
        axes.set_title(plain(layers[name].name(), 36), size=10, weight="bold", loc="left", pad=17)
        axes.annotate(_SHOWN[name], (0, 1), (0, 5), "axes fraction", "offset points", size=9)
    if "CLASSES" in layers:
        classes = layers["CLASSES"].renderer().classes()
        key = [Patch(color=one.color.name(), label=one.label) for one in classes]
        look = {"fontsize": 9, "handlelength": 1, "columnspacing": 1, "handletextpad": 0.4}
        figure.legend(handles=key, loc="lower right", ncol=len(key), frameon=False, **look)
    figure.savefig(path, dpi=110)


def _drawn(layer: Any, image: Any, aspect: float) -> Any:
    """(height, width, 4) bytes, over the image's extent."""
    import numpy as np
    from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings
    from qgis.PyQt.QtCore import QSize
    from qgis.PyQt.QtGui import QImage

    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(image.crs())
    settings.setOutputSize(QSize(720, round(720 * aspect)))
    settings.setExtent(image.extent())
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    drawn = job.renderedImage().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(drawn.constBits().asstring(drawn.sizeInBytes()), np.uint8)
    return pixels.reshape(drawn.height(), drawn.width(), 4)
