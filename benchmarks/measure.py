"""What the speed benchmarks share: clocks, scenes of any size, and tables."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from osgeo import gdal
from threadpoolctl import threadpool_info

import harness

gdal.UseExceptions()

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
#: Release 0.2.0.
RELEASE = "d349048"


def data(name: str) -> str:
    if not DATA.is_dir():
        print("Skipped: the public test rasters are not in ../shared/data.")
        sys.exit(0)
    return str(DATA / name)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search("model name.*: (.*)", info.read_text()) if info.exists() else None
    blas = {
        f"{pool['internal_api']} ({pool.get('architecture')})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return (
        f"{model[1] if model else platform.processor()}, {os.cpu_count()} cores; Python "
        f"{platform.python_version()}, numpy {np.__version__}, {', '.join(blas)}, GDAL "
        f"{gdal.__version__}"
    )


def timed(action: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least time of the repeats, and the last outcome."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        outcome = action()
        times.append(time.perf_counter() - start)
    return min(times), outcome


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def with_release(folder: Path) -> Path:
    """A folder whose QGIS profile has the last release as its plugin. It takes git's history."""
    plugin = folder / "release" / "plugin"
    plugin.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=harness.ROOT)
    subprocess.run(["tar", "-x", "-C", str(plugin)], input=archive, check=True)
    harness.make_profile(plugin.parent, plugin)
    return plugin.parent


def qgis_process(folder: Path, *arguments: object) -> Cost:
    command = [harness.process_command(), *map(str, arguments)]
    start = time.perf_counter()
    peak = 0
    with open(folder / "log", "w") as log:
        process = subprocess.Popen(
            command, env=harness.process_environment(folder), stdout=log, stderr=log
        )
        # Not from wait4, whose figure includes this process's memory at the fork.
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.02)
    if process.returncode:
        raise RuntimeError((folder / "log").read_text())
    return Cost(time.perf_counter() - start, peak / 1024)


def classify(folder: Path, image: object, *parameters: str) -> Cost:
    """The four layers, through qgis_process."""
    outputs = [f"{name}={folder / name}.tif" for name in ("CATEGORY", "ENTROPY", "STD", "KL")]
    return qgis_process(
        folder, "run", "pixeluq:classify", "--", f"INPUT={image}", *outputs, *parameters
    )


def sentinel_scene(path: Path, side: int, options: Sequence[str] = ("TILED=YES",)) -> str:
    """Four real Sentinel-2 bands, repeated to any size, with noise so that no pixel repeats."""
    names = "B02", "B03", "B04", "B08"
    files = [gdal.Open(data(f"scenes/sentinel2_l2a_bands/{name}.tif")) for name in names]
    real = np.stack([file.ReadAsArray() for file in files])
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path), side, side, 4, gdal.GDT_UInt16, list(options)
    )
    dataset.SetProjection(files[0].GetProjection())
    dataset.SetGeoTransform((199_980, 10, 0, 2_800_020, 0, -10))
    random, columns = np.random.default_rng(0), np.arange(side) % real.shape[2]
    for top in range(0, side, 256):
        strip = real[:, np.arange(top, min(side, top + 256)) % real.shape[1]][:, :, columns]
        strip = strip + random.integers(30, size=strip.shape, dtype=np.uint16)
        dataset.WriteRaster(0, top, side, strip.shape[1], strip.tobytes())
        dataset.FlushCache()
    return str(path)
