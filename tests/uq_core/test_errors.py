import sys

import pytest

from uq_core import PixelUQError, Raster
from uq_core.errors import require_package, without_secrets

HOST = "/vsicurl/http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("path", "name", "label"),
    [
        (f"{HOST}/a.tif?hunter2", "", "a.tif"),
        (f"{HOST}/a?hunter2/more", "", "a"),
        (f"{HOST}/a.tif?hunter2", "a.tif?hunter2", "a.tif"),
        (f"{HOST}/a.tif?sig=ab/hunter2%3D", "hunter2%3D", "a.tif"),
        (f"{HOST}/a.tif?sig=ab/hunter2%3D", "hunter2= copy", "a.tif"),
        (f"{HOST}/a.tif?sig=ab/hunter2%3D", "Lake in June", "Lake in June"),
        ("C:/Users/ann/a.tif", "C:/Users/ann/a.tif", "a.tif"),
        ("a.tif", r"\\server\ann\a.tif", "a.tif"),
        ("a.nc", 'NETCDF:"C:/Users/ann/a.nc":depth', 'a.nc":depth'),
        ("a.tif", "red/green, wet?", "red/green, wet?"),
    ],
)
def test_a_label_has_no_folder_and_no_credential(path, name, label):
    assert Raster(path, name).label == label


def test_a_message_loses_its_token_and_keeps_its_sense():
    assert without_secrets(f"`{HOST}/a.tif?hunter2' is no file. Why?") == (
        f"`{HOST}/a.tif' is no file. Why?"
    )


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        ("win32", "OSGeo4W Shell.*pip install matplotlib"),
        ("darwin", "macOS bundle"),
        ("linux", "apt install python3-matplotlib"),
    ],
)
def test_a_missing_package_comes_with_advice_for_the_system(system, advice, tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(PixelUQError, match=advice):
        patch.setitem(sys.modules, "matplotlib", None)
        for name, value in {
            "platform": system,
            "prefix": tmp_path,
            "base_prefix": tmp_path,
        }.items():
            patch.setattr(sys, name, value)
        require_package("matplotlib", "REPORT")
