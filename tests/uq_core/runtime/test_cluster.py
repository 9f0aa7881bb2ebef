"""Jobs on a real dask cluster of worker processes, on loopback."""

import os
import signal

import pytest
from support import ROOT, Log, files
from support.scenes import assert_same, quick, town_arrays

import uq_core

distributed = pytest.importorskip("distributed", reason="the optional dask extra is not installed")
SETTINGS = uq_core.Settings(4, 120, 2000)
OUTPUTS = ("CATEGORY", "ENTROPY", "STD", "KL")


class Killer(Log):
    """Kills a worker once during the fit, and once during the mapping."""

    def __init__(self, client):
        super().__init__()
        self.client, self.killed, self.calls = client, [], 0

    def status(self, text):
        super().status(text)
        self.calls = 0

    def progress(self, _fraction):
        self.calls += 1
        if (
            self.calls == 4
            and self.stages
            and self.stages[-1] in ("Fitting 120 replicates…", "Mapping…")
        ):
            self.client.wait_for_workers(2)
            self.killed.append(min(self.client.run(os.getpid).values()))
            os.kill(self.killed[-1], signal.SIGKILL)


def test_a_cluster_gives_the_local_rasters_even_when_workers_die(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    photo, height, _ = town_arrays(shape=(600, 300))
    inputs = uq_core.Inputs(
        files.write(tmp_path / "a.tif", photo), added=files.write(tmp_path / "h.tif", height)
    )
    local = quick(inputs, tmp_path, settings=SETTINGS, outputs=OUTPUTS)
    paths = {name: tmp_path / f"{name}.tif" for name in OUTPUTS}
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        killer = Killer(client)
        for feedback in (None, killer):
            uq_core.classify(
                inputs,
                paths,
                SETTINGS,
                uq_core.Runtime(feedback, 2, client.get_executor(pure=False)),
            )
            assert_same({name: files.read(path) for name, path in paths.items()}, local)
    assert len(set(killer.killed)) == 2
