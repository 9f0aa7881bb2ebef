"""These come first, before any check has used the plugin."""

import sys


def test_qgis_starts_without_the_heavy_modules():
    loaded = [name for name in sys.modules if name.startswith("pixeluq.")]
    assert "pixeluq.ui.toolbox.provider" in loaded
    assert not [
        name
        for name in loaded
        if ".dock" in name or "figures" in name or name.endswith("raster.scene")
    ]
