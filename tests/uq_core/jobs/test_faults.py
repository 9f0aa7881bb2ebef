"""Whatever goes wrong, nothing half-written appears and the earlier result survives."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from support import ROOT, Log, files
from support.scenes import QUICK, assert_same, quick, town_arrays
from threadpoolctl import threadpool_info

import uq_core
from uq_core import Cancelled, Inputs, PixelUQError, Settings

OUTPUTS = ("CATEGORY", "ENTROPY", "PROBABILITIES", "MODEL", "REPORT")


def rerun(town, feedback=None):
    return uq_core.classify(
        town.inputs, {name: town[name] for name in OUTPUTS}, QUICK, uq_core.Runtime(feedback)
    )


def rerun_in_a_process(town, preparation, outputs=OUTPUTS):
    """Prints the refusal, if there is one."""
    code = f"""
import os, resource, signal, uq_core, uq_core.report.figures.pixel, uq_core.jobs.fit
import scipy.optimize, scipy.ndimage
feedback, settings = None, uq_core.Settings(3, 6)
inputs = uq_core.Inputs({town.photo!r}, added={town.height!r})
outputs = { ({name: town[name] for name in outputs})!r}
{textwrap.dedent(preparation)}
try:
    uq_core.classify(inputs, outputs, settings, uq_core.Runtime(feedback, 2))
except uq_core.PixelUQError as error:
    print(error)
"""
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT),
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONUTF8": "1",
    }
    return subprocess.run(
        [sys.executable, "-c", code],
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


class CancelAt(Log):
    def __init__(self, fraction):
        super().__init__()
        self.fraction = fraction

    def cancelled(self):
        return self.fractions[-1] >= self.fraction


@pytest.mark.parametrize("fraction", [0, 0.02, 0.1, 0.3, 0.6, 0.85, 0.93, 0.97, 0.99, 0.999999])
def test_cancel_at_any_stage_changes_nothing(fraction, own_town):
    before = files.contents(own_town.folder)
    with pytest.raises(Cancelled):
        rerun(own_town, CancelAt(fraction))
    assert files.contents(own_town.folder) == before


def test_a_killed_process_leaves_nothing_that_looks_finished(own_town):
    before = files.contents(own_town.folder)
    killer = """
        class Killer(uq_core.Feedback):
            def info(self, text):
                if text.startswith("Confident"):
                    os.kill(os.getpid(), signal.SIGKILL)
        feedback = Killer()
    """
    assert rerun_in_a_process(own_town, killer).returncode == -9
    after = files.contents(own_town.folder)
    assert {name: after[name] for name in before} == before
    assert all(
        name.startswith(".pixeluq-") and name.endswith(".partial")
        for name in after.keys() - before.keys()
    )


@pytest.mark.parametrize(
    ("room", "outputs"),
    [(300, OUTPUTS[:3]), (15_000, OUTPUTS[:3]), (40_000, OUTPUTS[:3]), (70_000, OUTPUTS)],
)
def test_a_full_disk_is_reported_and_changes_nothing(room, outputs, own_town):
    before = files.contents(own_town.folder)
    limit = f"""
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
    """
    done = rerun_in_a_process(own_town, limit, outputs)
    assert "cannot be written" in done.stdout, done.stderr
    assert files.contents(own_town.folder) == before


def test_a_read_only_folder_is_refused_before_any_reading(own_town):
    before = files.contents(own_town.folder)
    # Root may write anywhere, so the run gives that up.
    lock = f"""
        os.chdir({str(own_town.folder)!r}); os.chmod(".", 0o555)
        inputs = "no such file"
        if os.geteuid() == 0:
            os.seteuid(65534)
    """
    done = rerun_in_a_process(own_town, lock)
    own_town.folder.chmod(0o755)
    assert "Permission denied" in done.stdout or "read-only" in done.stdout, done.stderr
    assert files.contents(own_town.folder) == before


def test_a_source_that_is_cut_short_during_the_run_changes_nothing(own_town):
    files.write(
        own_town.photo, town_arrays(shape=(2000, 1500))[0].astype("f8")
    )  # too large for the cache
    before = files.contents(own_town.folder)

    class Cutter(Log):
        def status(self, text):
            if text == "Mapping…":
                os.truncate(own_town.photo, 9_000_000)

    with pytest.raises(PixelUQError, match="photo.tif” cannot be read to its end"):
        uq_core.classify(
            own_town.photo, {"CATEGORY": own_town["CATEGORY"]}, QUICK, Cutter().runtime
        )
    assert files.contents(own_town.folder) | {"photo.tif": before["photo.tif"]} == before


def test_a_failure_while_moving_in_restores_every_earlier_file(own_town):
    def failing(source, target, replace=os.replace):
        if str(target) == own_town["REPORT"] and str(source).endswith(".partial"):
            raise PermissionError(13, "held by another program")
        replace(source, target)

    before = files.contents(own_town.folder)
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(PixelUQError, match="held by another program"),
    ):
        patch.setattr(os, "replace", failing)
        patch.setattr("uq_core.runtime.staging._LOCK_SECONDS_AFTER", 0.1)
        rerun(own_town)
    assert files.contents(own_town.folder) == before


def test_replacing_a_result_removes_its_stale_sidecars(own_town):
    stale = [Path(own_town["ENTROPY"] + end) for end in (".aux.xml", ".ovr", ".model.json")]
    for path in stale:
        path.write_text("old")
    rerun(own_town)
    assert not any(path.exists() for path in stale)
    assert not list(own_town.folder.glob(".*"))


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"CATEGORY": "photo.tif"}, "would overwrite “photo.tif”, which is an input"),
        ({"CATEGORY": "link.tif"}, "which is an input"),
        ({"CATEGORY": "a.tif", "STD": "sub/../a.tif"}, "CATEGORY and STD both name"),
        ({"CATEGORY": "a.vrt"}, "must be a GeoTIFF"),
        ({"CATEGORY": "photo.tif/a.tif"}, "cannot be written"),
        ({"REPORT": "category.tif"}, "not a raster"),
        ({"REPORT": "plots.gpkg"}, "REPORT is not a table"),
        ({"MODEL": "plots.geojson"}, "MODEL is not a table"),
        ({"ENTROPI": "a.tif"}, "There is no output ENTROPI"),
    ],
)
def test_bad_outputs_are_refused_before_computing(outputs, message, own_town):
    (own_town.folder / "link.tif").symlink_to("height.tif")
    before, log = files.contents(own_town.folder), Log()
    with pytest.raises(PixelUQError, match=message):
        uq_core.classify(
            own_town.inputs,
            {name: own_town.folder / path for name, path in outputs.items()},
            QUICK,
            log.runtime,
        )
    assert not log.stages
    assert files.contents(own_town.folder) == before


def test_a_tile_of_an_input_mosaic_is_not_overwritten(own_town):
    mosaic = files.translate(own_town.folder / "m.vrt", own_town.photo, format="VRT")
    with pytest.raises(PixelUQError, match="which is an input"):
        uq_core.classify(mosaic, {"CATEGORY": own_town.photo}, QUICK)


MEMORY_CAP = """
    used = int(open("/proc/self/statm").read().split()[0]) * 4096
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
@pytest.mark.parametrize(
    ("bands", "settings", "message"),
    [
        (1100, "", "more than 1,024 bands"),
        (16, "categories=64, replicates=10000", "REPLICATES can be at most"),
        (16, "sample_size=1000000", "SAMPLE_SIZE can be at most"),
        (3, "categories=64, replicates=2, starts=1", ""),
        (3, "categories=2, replicates=10000, sample_size=100, starts=1", ""),
        (1023, "replicates=2", ""),
    ],
)
def test_limits_are_refused_and_jobs_at_them_fit_in_a_gigabyte(bands, settings, message, own_town):
    files.write(own_town.photo, np.random.default_rng(0).normal(size=(bands, 48, 60)).astype("f4"))
    done = rerun_in_a_process(
        own_town, f"{MEMORY_CAP}\n    settings = uq_core.Settings({settings})", ["CATEGORY"]
    )
    assert done.returncode == 0, done.stderr
    assert message in done.stdout if message else not done.stdout


def test_two_runs_at_once_disturb_neither_each_other_nor_the_process(town, tmp_path):
    def state():
        threads = [pool["num_threads"] for pool in threadpool_info()]
        open_files = [path.resolve() for path in Path("/dev/fd").iterdir()]
        ours = [
            path
            for path in open_files
            if tmp_path.parent in path.parents and path.suffix in (".tif", ".partial")
        ]
        return threads, ours, gdal.GetUseExceptions(), gdal.GetCacheMax()

    def run(name):
        (tmp_path / name).mkdir(exist_ok=True)
        return quick(
            Inputs(town.photo, added=[town.height] * (name == "b")),
            tmp_path / name,
            settings=Settings(3, 40),
        )

    alone, before = [run("a"), run("b")], state()
    with ThreadPoolExecutor(2) as pool:
        for together, expected in zip(pool.map(run, "ab"), alone):
            assert_same(together, expected)
    assert state() == before


def test_no_output_replaces_a_source_behind_two_vrts_or_behind_a_result(own_town):
    town = own_town
    inner = files.translate(town.folder / "a.vrt", town.photo, format="VRT")
    files.gdal.BuildVRT(outer := str(town.folder / "b.vrt"), [inner]).FlushCache()
    before = files.contents(town.folder)
    with pytest.raises(uq_core.PixelUQError, match="which is an input"):
        uq_core.classify(outer, {"CATEGORY": town.photo})
    with pytest.raises(uq_core.PixelUQError, match="which is an input"):
        uq_core.overlay(town["CATEGORY"], town["STD"], {"OUTPUT": town.height})
    assert files.contents(town.folder) == before
