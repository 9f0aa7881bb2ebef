"""The same job on this machine's threads, and on a local dask cluster."""

from __future__ import annotations

import tempfile
from pathlib import Path

import dask
from distributed import Client, LocalCluster

import uq_core

from .measure import print_table, sentinel_scene, timed

SIDE = 2000


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scene = sentinel_scene(Path(name, "scene.tif"), SIDE)
        model = uq_core.classify(scene, {}, uq_core.Settings()).model
        outputs = {
            output: Path(name, f"{output}.tif") for output in ("CATEGORY", "ENTROPY", "STD", "KL")
        }
        times = {
            "two threads": timed(
                lambda: uq_core.apply(model, scene, outputs, uq_core.Runtime(workers=2))
            )[0]
        }
        dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        with cluster, Client(cluster) as client:
            runtime = uq_core.Runtime(workers=2, executor=client.get_executor(pure=False))
            times["two dask workers"] = timed(
                lambda: uq_core.apply(model, scene, outputs, runtime), 2
            )[0]
    rows = [
        (
            title,
            f"{SIDE**2 / 1e6 / seconds:.2f}",
            f"{2 * 100 * 10_980**2 / SIDE**2 * seconds / 3600:.0f}",
        )
        for title, seconds in times.items()
    ]
    print_table(
        ("apply, 4 bands, S = 200", "Megapixels a second", "Core-hours for 100 tiles"), rows
    )


if __name__ == "__main__":
    main()
