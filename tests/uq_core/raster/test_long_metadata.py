import shutil

import numpy as np
import pytest
from osgeo import gdal
from support import files

import uq_core
from uq_core.raster import writer
from uq_core.results.result import Result


@pytest.mark.parametrize("option", ["BIGTIFF=NO", "BIGTIFF=YES", "ENDIANNESS=BIG"])
def test_long_text_reads_back_from_the_file_itself(option, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_IS_LIMITED", True)
    path, items = tmp_path / "a.tif", {"LONG": '{"<é>": "&amp;"}' * 9000, "SHORT": "x"}
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), 9, 9, 1, options=[option])
    dataset.GetRasterBand(1).Fill(3)
    dataset.GetRasterBand(1).SetDescription("kept")
    del dataset
    writer.store_metadata(path, items, "It cannot be written.")
    dataset = gdal.Open(str(path))
    assert (dataset.GetMetadata(writer.DOMAIN), list(files.contents(tmp_path))) == (
        items,
        ["a.tif"],
    )
    assert dataset.GetRasterBand(1).GetDescription() == "kept"
    np.testing.assert_array_equal(dataset.ReadAsArray(), 3)


def test_a_result_copied_alone_keeps_its_model(town, tmp_path):
    copy = shutil.copy(town["CATEGORY"], tmp_path)
    assert len(gdal.Open(copy).GetMetadataItem("MODEL", "PIXELUQ")) > 32_000
    assert Result(uq_core.Raster(copy)).model.legend == town.outcome.model.legend


@pytest.mark.skipif(int(gdal.VersionInfo()) < 3_08_00_00, reason="COPY_SRC_MDD is new in GDAL 3.8")
def test_the_manuals_option_keeps_the_model_in_a_cog(own_town):
    options = {"format": "COG", "creationOptions": ["COPY_SRC_MDD=YES"]}
    cog = files.translate(own_town.folder / "cog.tif", own_town["CATEGORY"], **options)
    np.testing.assert_array_equal(
        uq_core.inspect(cog, 30, 30).draws, uq_core.inspect(own_town["CATEGORY"], 30, 30).draws
    )
