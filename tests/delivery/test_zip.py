"""The zip meets the plugin repository's rules, and runs as QGIS installs it."""

import configparser
import re
import zipfile
from xml.etree import ElementTree

import pytest
from support import ROOT, files

import harness
from scripts.make_zip import make_zip


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with zipfile.ZipFile(make_zip(tmp_path_factory.mktemp("dist"))) as archive:
        yield archive


def test_the_zip_meets_the_repositorys_rules(archive):
    names = archive.namelist()
    assert sum(one.compress_size for one in archive.infolist()) < 25 * 2**20
    assert all(name.startswith("pixeluq/") for name in names)
    assert not [
        name for name in names if re.search(r"/\.|__pycache__|/tests/|\.(pyc|so|dll|tif)$", name)
    ]
    icons = [
        one.text
        for one in ElementTree.fromstring(archive.read("pixeluq/resources.qrc")).iter("file")
    ]
    metadata = configparser.ConfigParser()
    metadata.read_string(archive.read("pixeluq/metadata.txt").decode())
    general = metadata["general"]
    assert {
        f"pixeluq/{name}" for name in ("LICENSE", "__init__.py", general["icon"], *icons)
    } <= set(names)
    required = "name description version qgisMinimumVersion author email about"
    for key in f"{required} tracker repository homepage".split():
        assert general[key]
    for name in ("pyproject.toml", "CHANGELOG.md", "README.md"):
        assert general["version"] in (ROOT / name).read_text("utf-8")


def test_from_the_zip_it_runs_without_scikit_learn_or_threadpoolctl(archive, town, tmp_path):
    archive.extractall(tmp_path)
    harness.make_profile(tmp_path, tmp_path / "pixeluq")
    hidden = tmp_path / "hidden"
    hidden.mkdir()
    for name in ("sklearn", "threadpoolctl"):
        (hidden / f"{name}.py").write_text(f"raise ModuleNotFoundError({name!r})")
    environment = harness.process_environment(tmp_path)
    environment["PYTHONPATH"] = f"{hidden}:{environment['PYTHONPATH']}"

    def run(algorithm, *parameters):
        arguments = (
            "run",
            f"pixeluq:{algorithm}",
            "--",
            f"INPUT={town.photo}",
            f"CATEGORY={tmp_path}/c.tif",
            *parameters,
        )
        return harness.qgis_process(tmp_path, *arguments, env=environment, cwd=tmp_path)

    done = run(
        "classify",
        f"ADDED={town.height}",
        "CATEGORIES=3",
        "REPLICATES=40",
        f"REPORT={tmp_path}/r.html",
    )
    assert done.returncode == 0, done.stderr
    assert (files.read(tmp_path / "c.tif") == files.read(town["CATEGORY"])).all()
    training = f"TRAINING_RASTER={town['CATEGORY']}"
    assert run("supervisedclassify", training).returncode == 0
    assert (
        "needs scikit-learn. Install it" in run("supervisedclassify", training, "METHOD=3").stderr
    )
    assert "needs scikit-learn. Install it" in run("classify", "MIXTURE=1").stderr
