"""A whole Sentinel-2 tile at the defaults. Needs 5 GB of disk."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .measure import classify, print_table, sentinel_scene, with_release


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tile, rows = sentinel_scene(folder / "tile.tif", 10_980), []
        os.sync()  # or the first run would pay for writing the tile
        for title, place in (("this version", folder), ("release 0.2.0", with_release(folder))):
            cost = classify(place, tile)
            size = (place / "ENTROPY.tif").stat().st_size / 10_980**2
            rows.append((title, f"{cost.seconds:.0f} s", f"{cost.megabytes:.0f} MB", f"{size:.1f}"))
        print_table(
            (
                "10980 × 10980 × 4",
                "Time",
                "Peak memory",
                "Bytes a pixel of entropy, with overviews",
            ),
            rows,
        )


if __name__ == "__main__":
    main()
