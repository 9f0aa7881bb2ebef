"""Listens to one layer at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import QgsMapLayer
from qgis.PyQt import sip


class Watch:
    def __init__(self, react: Callable[[], None], *signals: str) -> None:
        self._react, self._signals = react, signals
        self._layer: QgsMapLayer | None = None

    def follow(self, layer: QgsMapLayer | None) -> None:
        if layer is self._layer:
            return
        for name in self._signals:
            if self._layer is not None and not sip.isdeleted(self._layer):
                getattr(self._layer, name).disconnect(self._notice)
            if layer is not None:
                getattr(layer, name).connect(self._notice)
        self._layer = layer

    def _notice(self, *_arguments: Any) -> None:
        self._react()
