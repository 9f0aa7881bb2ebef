import os
import shutil
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest
from support import DATA, ROOT
from support.scenes import Town

import harness


@pytest.fixture(scope="session", autouse=True)
def _keep_out_of_the_users_state(tmp_path_factory):
    os.environ["PIXELUQ_STATE"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def state(tmp_path_factory, monkeypatch):
    """Where sources are remembered: each test starts as a user who has never run anything."""
    folder = tmp_path_factory.getbasetemp() / "states" / uuid.uuid4().hex
    monkeypatch.setenv("PIXELUQ_STATE", str(folder))
    return folder


@pytest.fixture(scope="session")
def qgis(tmp_path_factory):
    """Real QGIS, headless, with the plugin loaded."""
    return harness.start_headless(tmp_path_factory.mktemp("profile"))


@pytest.fixture
def project(qgis):
    from qgis.core import QgsProject

    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A copy of the public rasters, as QGIS leaves statistics files beside what it opens."""
    if not DATA.is_dir():
        pytest.skip("the public test rasters are not in ../shared/data")
    return shutil.copytree(DATA, tmp_path_factory.mktemp("public") / "data")


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A small photo and height, classified with every output. Read it, never change it."""
    return Town(tmp_path_factory.mktemp("town")).classified()


@pytest.fixture
def own_town(town, tmp_path):
    """A copy that a test may change."""
    return town.copied(tmp_path / "town")


@pytest.fixture
def serve(monkeypatch):
    """Puts a file at a path on a server of our own, and gives its GDAL name."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as servers:

        def start(file, path):
            command = [sys.executable, ROOT / "tests/support/server.py", file, path]
            server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            servers.enter_context(server)
            servers.callback(server.kill)
            return f"/vsicurl/http://127.0.0.1:{int(server.stdout.readline())}{path}"

        yield start


@pytest.fixture
def secret_url(town, serve):
    """The town's photo, behind the password and token "hunter2"."""
    return serve(town.photo, "/photo.tif?token=hunter2").replace("//1", "//ann:hunter2@1")
