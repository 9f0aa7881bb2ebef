"""A whole Sentinel-2 tile at the defaults. Needs 3 GB of disk."""

from __future__ import annotations

import tempfile
from pathlib import Path

from .measure import classify, print_table, qgis_process, sentinel_scene


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        idle = qgis_process(folder, "help", "pixeluq:classify")
        cost = classify(folder, sentinel_scene(folder / "tile.tif", 10_980))
        row = (
            "10980 × 10980 × 4",
            f"{cost.seconds:.0f} s",
            f"{cost.megabytes - idle.megabytes:.0f} MB",
        )
        print_table(("Run", "Time", "Peak memory above idle"), [row])


if __name__ == "__main__":
    main()
