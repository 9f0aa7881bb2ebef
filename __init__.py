"""PixelUQ: raster classification with per-pixel uncertainty, for QGIS."""

import sys
from typing import Any

# Unloading a plugin, QGIS forgets only the modules that it saw imported. Any that are left would
# mix old classes with new after a reload or an upgrade.
for _stale in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
    del sys.modules[_stale]


def classFactory(iface: Any) -> Any:
    from .plugin import Plugin

    return Plugin(iface)
