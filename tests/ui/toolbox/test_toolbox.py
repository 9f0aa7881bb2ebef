"""The algorithms in real QGIS."""

import math
import os
import re
import shutil
import threading

import numpy as np
import pytest
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsRasterRange,
    QgsSettings,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor
from support import files
from support.scenes import quick
from support.toolbox import (
    FAST,
    FOUR,
    TEMPORARY,
    Log,
    add_raster,
    legend_of,
    run,
    run_and_load,
    scratch_layer,
)

import uq_core
from uq_core.model.palette import palette

pytestmark = pytest.mark.usefixtures("project")

INPUTS = (
    "INPUT MORE_BANDS ADDED MASK EXTENT BANDS ADDED_BANDS "
    "MASK_RASTER MASK_VALUES NODATA ADDED_NODATA DETECT_FILL"
)
MAPS = (
    "CATEGORY ENTROPY STD KL PROBABILITIES DIAGNOSTICS BASE_CATEGORY "
    "REPORT VALID_PIXELS CONFIDENT_SHARE MEAN_KL"
)
PUBLIC_NAMES = {
    "classify": (
        f"{INPUTS} {MAPS} MODEL CATEGORIES REPLICATES SAMPLE_SIZE STARTS COMPONENTS SEED "
        "RESAMPLING BLOCK_SIZE NOISE MIXTURE"
    ),
    "overlay": "CATEGORY UNCERTAINTY OUTPUT",
    "sourceeffect": (
        "RESULT BASE_ENTROPY BASE_STD BASE_PROBABILITIES PROBABILITY_CHANGE KL_BY_CATEGORY"
    ),
    "apply": f"RESULT MODEL {INPUTS} {MAPS} MEAN NOVEL_SHARE",
    "choosecategories": f"{INPUTS} MAX_CATEGORIES RECOMMENDED TABLE REPORT",
    "ranksources": f"{INPUTS} REFERENCE REFERENCE_RASTER FIELD TABLE REPORT",
    "nameclasses": f"RESULT NAMES REFERENCE REFERENCE_RASTER FIELD {MAPS} MODEL",
    "trustedmap": "RESULT MIN_CONFIDENCE OUTPUT",
    "areas": "RESULT ZONES TABLE",
    "reviewpoints": "RESULT COUNT OUTPUT",
    "supervisedclassify": f"{INPUTS} TRAINING TRAINING_RASTER FIELD METHOD {MAPS} MODEL",
    "regress": f"{INPUTS} TRAINING TARGET FIELD METHOD MEAN STD DIAGNOSTICS MODEL REPORT",
}


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_names_stay_and_everything_has_help(name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"pixeluq:{name}")
    offered = {
        one.name() for one in (*algorithm.parameterDefinitions(), *algorithm.outputDefinitions())
    }
    assert offered >= set(PUBLIC_NAMES[name].split())
    assert all(parameter.help() for parameter in algorithm.parameterDefinitions())
    assert len(algorithm.shortHelpString()) > 200


def assert_styled(layers):
    category, *ramps = layers
    assert legend_of(category) == [
        (code, f"Category {code}", colour) for code, colour in enumerate(palette(3), 1)
    ]
    for layer, top, unit in zip(ramps, (math.log(3), 0.5, 7), (" nats", "", " nats")):
        renderer = layer.renderer()
        assert (renderer.classificationMin(), renderer.classificationMax()) == pytest.approx(
            (0, top)
        )
        assert renderer.shader().rasterShaderFunction().colorRampItemList()[0].label == f"0{unit}"


def test_four_layers_arrive_named_and_styled_and_open_so_again(town):
    photo, height = add_raster(town.photo, "ph<o>to & $co"), add_raster(town.height, "lidar")
    layers = run_and_load("classify", INPUT=photo, ADDED=[height], **FAST, **FOUR)
    titles = "Category", "Entropy", "Standard deviation", "KL: change from lidar"
    ordered = [layers.pop(f"{title} · ph<o>to & $co") for title in titles]
    assert not layers
    assert_styled(ordered)
    assert_styled([QgsRasterLayer(layer.source()) for layer in ordered])


def test_omitted_blank_and_inapplicable_outputs_are_skipped(town, tmp_path):
    log = Log()
    blanks = dict.fromkeys(
        ("ENTROPY", "REPORT", "MASK", "EXTENT", "MORE_BANDS", "MASK_RASTER", "NODATA"), ""
    )
    results = run("classify", INPUT=town.photo, CATEGORY=str(tmp_path / "c.tif"), **FAST, **blanks)
    assert set(results) == {"CATEGORY", "VALID_PIXELS", "CONFIDENT_SHARE", "MEAN_KL"}
    assert sorted(files.contents(tmp_path)) == ["c.qml", "c.tif"]
    layers = run_and_load(
        "classify",
        log,
        INPUT=town.photo,
        CATEGORY=TEMPORARY,
        KL=TEMPORARY,
        BASE_CATEGORY=TEMPORARY,
        **FAST,
    )
    assert sorted(name.split(" · ")[0] for name in layers) == [
        "Category",
        "KL: disagreement of replicates",
    ]
    assert not log.errors


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"CATEGORIES": 1}, "CATEGORIES must be a number between 2 and 64"),
        ({"INPUT": "absent.tif"}, "“absent.tif” cannot be opened"),
        ({"ADDED": ["absent.tif"]}, "“absent.tif” cannot be opened"),
        ({"BANDS": [7]}, "has no band 7"),
        ({"NODATA": "none"}, "NODATA must be numbers"),
        ({"MASK_VALUES": "3"}, "MASK_VALUES needs MASK_RASTER"),
        ({"EXTENT": "0,1,0,1 [EPSG:32631]"}, "leaves no pixel"),
    ],
)
def test_mistakes_get_a_sentence_and_no_traceback(parameters, message, town, tmp_path):
    log = Log()
    with pytest.raises(QgsProcessingException, match=message) as refusal:
        run(
            "classify",
            log,
            **{"INPUT": town.photo, "CATEGORY": str(tmp_path / "c.tif"), **parameters},
        )
    assert not re.search("Traceback|File ", str(refusal.value) + "".join(log.errors))
    assert not files.contents(tmp_path)


def test_a_web_layer_is_refused():
    tiles = QgsRasterLayer("type=xyz&url=file:///nowhere/{z}/{x}/{y}.png", "tiles", "wms")
    with pytest.raises(QgsProcessingException, match="“tiles” is a web.*Export it first"):
        run("classify", INPUT=tiles, CATEGORY=TEMPORARY)


def test_cancel_leaves_nothing(town, tmp_path):
    log = Log()
    log.progressChanged.connect(lambda percent: percent > 20 and log.cancel())
    assert not run("classify", log, INPUT=town.photo, CATEGORY=str(tmp_path / "c.tif"))
    assert not files.contents(tmp_path)


def test_the_workers_follow_qgis_thread_setting(town):
    seen = set()
    QgsSettings().setValue("qgis/max_threads", 1)
    try:
        log = Log()
        log.progressChanged.connect(
            lambda _: seen.update(one.name for one in threading.enumerate())
        )
        run("classify", log, INPUT=town.photo, CATEGORY=TEMPORARY, REPLICATES=60)
    finally:
        QgsSettings().remove("qgis/max_threads")
    assert {name for name in seen if name.startswith("pixeluq")} == {"pixeluq_0"}


def test_nodata_and_a_crs_set_on_the_layer_are_honoured_then_and_later(own_town, project):
    files.write(own_town.photo, own_town.colours, epsg=None, nodata=int(own_town.colours[0, 0, 0]))
    layer = add_raster(own_town.photo, "photo")
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32631"))
    for band in (1, 2, 3):
        layer.dataProvider().setUseSourceNoDataValue(band, False)
    layer.dataProvider().setUserNoDataValue(2, [QgsRasterRange(155, math.nan)])
    run("classify", INPUT=layer, GAPS=1, CATEGORY=own_town["CATEGORY"], **FAST)
    np.testing.assert_array_equal(files.read(own_town["CATEGORY"]) > 0, own_town.colours[1] < 155)
    assert QgsRasterLayer(own_town["CATEGORY"]).crs().authid() == "EPSG:32631"
    project.clear()
    assert uq_core.inspect(own_town["CATEGORY"], 0, 0).values == tuple(own_town.colours[:, 0, 0])


def test_open_options_reach_gdal(own_town):
    dataset = files.gdal.Open(own_town.photo, files.gdal.GA_Update)
    dataset.BuildOverviews("NEAREST", [2])
    del dataset
    run(
        "classify",
        INPUT=f"{own_town.photo}|option:OVERVIEW_LEVEL=0",
        CATEGORY=own_town["CATEGORY"],
        **FAST,
    )
    assert files.read(own_town["CATEGORY"]).shape == (24, 30)
    assert len(uq_core.inspect(own_town["CATEGORY"], 29, 23).values) == 3


def test_a_mask_may_be_a_selection_of_a_scratch_layer_in_another_crs(town, tmp_path):
    layer = scratch_layer(
        files.shapes([files.box(0, 0, 9, 9), files.box(10, 20, 40, 12)], epsg=4326), crs="EPSG:4326"
    )
    layer.selectByIds([2])
    selection = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    results = run("classify", INPUT=town.photo, MASK=selection, CATEGORY=TEMPORARY, **FAST)
    expected = quick(
        uq_core.Inputs(town.photo, mask=files.shapes([files.box(10, 20, 40, 12)])), tmp_path
    )
    np.testing.assert_array_equal(files.read(results["CATEGORY"]), expected["CATEGORY"])


def test_a_loaded_output_survives_a_failure_and_shows_its_replacement(own_town):
    layer = add_raster(own_town["CATEGORY"], "old")
    with pytest.raises(QgsProcessingException):
        run("classify", INPUT=own_town.photo, BANDS=[9], CATEGORY=own_town["CATEGORY"])
    assert len(legend_of(layer)) == 3
    run("classify", INPUT=own_town.photo, CATEGORY=own_town["CATEGORY"], **FAST | {"CATEGORIES": 6})
    block = layer.dataProvider().block(1, layer.extent(), 60, 48)
    np.testing.assert_array_equal(
        np.frombuffer(bytes(block.data()), "u1").reshape(48, 60), files.read(own_town["CATEGORY"])
    )
    assert len(legend_of(layer)) == 6


def test_no_credential_of_a_layer_reaches_the_log_or_the_files(secret_url, tmp_path):
    log = Log()
    outputs = {"CATEGORY": str(tmp_path / "c.tif"), "REPORT": str(tmp_path / "r.html")}
    run("classify", log, INPUT=add_raster(secret_url, secret_url), **outputs, **FAST)
    assert (
        b"hunter2" not in b"".join(files.contents(tmp_path).values()) + "".join(log.lines).encode()
    )
    assert run("areas", RESULT=outputs["CATEGORY"], TABLE=TEMPORARY)["TABLE"].featureCount() == 3


def test_the_overlay_follows_the_layers_current_colours(town):
    layer = add_raster(town["CATEGORY"], "category")
    classes = layer.renderer().classes()
    classes[0].color = QColor("#102030")
    layer.setRenderer(type(layer.renderer())(layer.dataProvider(), 1, classes))
    [faded] = run_and_load(
        "overlay", CATEGORY=layer, UNCERTAINTY=town["STD"], OUTPUT=TEMPORARY
    ).values()
    assert files.read(faded.source())[:, 0, 0].tolist() == [16, 32, 48, 255]
    assert faded.renderer().alphaBand() == 4


def test_a_temporary_result_leads_on_to_every_other_algorithm(town):
    result = run("classify", INPUT=town.photo, ADDED=[town.height], CATEGORY=TEMPORARY, **FAST)[
        "CATEGORY"
    ]
    [effect] = run_and_load("sourceeffect", RESULT=result, PROBABILITY_CHANGE=TEMPORARY).values()
    assert effect.renderer().classificationMin() == -1
    [named] = run_and_load(
        "nameclasses", RESULT=result, NAMES='<i>"é" & $x</i>; land; land', CATEGORY=TEMPORARY
    ).values()
    assert [label for _, label, _ in legend_of(named)] == ['<i>"é" & $x</i>', "land"]
    [trusted] = run_and_load("trustedmap", RESULT=named, OUTPUT=TEMPORARY).values()
    applied = run_and_load(
        "apply",
        RESULT=named,
        INPUT=town.photo,
        ADDED=[town.height],
        CATEGORY=TEMPORARY,
        MEAN=TEMPORARY,
    )
    assert [legend_of(layer) for layer in (trusted, *applied.values())] == [legend_of(named)] * 2
    points = run("reviewpoints", RESULT=named, COUNT=9, STRATEGY=1, OUTPUT=TEMPORARY)["OUTPUT"]
    assert (points.featureCount(), points.crs().authid()) == (9, "EPSG:32631")
    for feature in points.getFeatures():
        assert (
            named.dataProvider().sample(feature.geometry().asPoint(), 1)[0] == feature["category"]
        )


def test_moved_sources_can_be_given(own_town, tmp_path):
    moved = shutil.move(own_town.height, tmp_path / "other name.tif")
    job = {"RESULT": own_town["KL"], "OUTPUT": str(tmp_path / "trusted.tif")}
    with pytest.raises(QgsProcessingException, match="“height.tif”.*cannot be found"):
        run("trustedmap", **job)
    kept = files.read(run("trustedmap", ADDED=[str(moved)], **job)["OUTPUT"])
    np.testing.assert_array_equal(kept[kept > 0], files.read(own_town["CATEGORY"])[kept > 0])
    assert len(np.unique(kept[kept > 0])) == 3


def test_any_raster_of_a_run_gives_its_areas_without_the_sources(own_town):
    os.remove(own_town.height)
    table = run("areas", RESULT=own_town["KL"], TABLE=TEMPORARY)["TABLE"]
    counts = np.bincount(files.read(own_town["CATEGORY"]).ravel())[1:]
    assert [row["pixels"] for row in table.getFeatures()] == counts.tolist()


def test_a_table_does_not_replace_its_zones(town, tmp_path):
    import processing

    zones = scratch_layer(files.shapes([files.box(0, 10, 10, 10)]))
    path = processing.run(
        "native:savefeatures", {"INPUT": zones, "OUTPUT": str(tmp_path / "z.gpkg")}
    )["OUTPUT"]
    with pytest.raises(QgsProcessingException, match="which is an input"):
        run("areas", RESULT=town["KL"], ZONES=path, TABLE=path)
    before = files.contents(tmp_path)
    with pytest.raises(QgsProcessingException, match="which is an input"):
        run("areas", RESULT=town["KL"], ZONES=path, TABLE=f"ogr:dbname='{path}' table=\"z\" (geom)")
    assert files.contents(tmp_path) == before


def test_choosing_ranking_and_learning_from_the_toolbox(town):
    sources = {"INPUT": town.photo, "ADDED": [town.height]}
    chosen = run("choosecategories", **sources, MAX_CATEGORIES=5, REPLICATES=6, TABLE=TEMPORARY)
    assert (chosen["RECOMMENDED"], chosen["TABLE"].featureCount()) == (3, 4)
    training = scratch_layer(town.training())
    ranked = run(
        "ranksources", **sources, **FAST, REFERENCE=training, FIELD="label", TABLE=TEMPORARY
    )
    assert next(ranked["TABLE"].getFeatures())["gain"] > 0
    [classes] = run_and_load(
        "supervisedclassify", INPUT=town.photo, TRAINING=training, FIELD="label", CATEGORY=TEMPORARY
    ).values()
    assert [entry[:2] for entry in legend_of(classes)] == [(1, "grass"), (2, "roof"), (3, "water")]
    layers = run_and_load(
        "regress", INPUT=town.photo, TARGET=town.height, METHOD=1, MEAN=TEMPORARY, STD=TEMPORARY
    )
    assert [layer.renderer().type() for layer in layers.values()] == ["singlebandpseudocolor"] * 2
    with pytest.raises(QgsProcessingException, match="either TRAINING with FIELD, or TARGET"):
        run("regress", INPUT=town.photo, MEAN=TEMPORARY)


def test_a_table_does_not_wipe_a_geopackage_but_can_join_it(town, tmp_path):
    path = files.translate(tmp_path / "image.gpkg", town.photo, format="GPKG")
    refused = {
        "image.gpkg": "holds other layers",
        "a.shp": "no geometry",
        "image": "no format",
        "a.json": "no format",
    }
    for table, message in refused.items():
        with pytest.raises(QgsProcessingException, match=message):
            run("areas", RESULT=town["KL"], TABLE=str(tmp_path / table))
    run("areas", RESULT=town["KL"], TABLE=f"ogr:dbname='{path}' table=\"areas\"")
    project_file = str(tmp_path / "project.gpkg")
    run("areas", RESULT=town["KL"], TABLE=f"ogr:dbname='{project_file}' table=\"plots\"")
    with pytest.raises(QgsProcessingException, match="holds other layers"):
        run("areas", RESULT=town["KL"], TABLE=project_file)
    assert QgsVectorLayer(f"{path}|layername=areas").featureCount() == 3
    assert files.read(path).shape[1:] == (48, 60)


@pytest.mark.parametrize("bands", ["1,3", "1;3", [1, 3], ["1", "3"], "1-1, 3"])
def test_bands_as_people_type_them(bands, town):
    path = run("classify", INPUT=town.photo, BANDS=bands, CATEGORY=TEMPORARY, **FAST)["CATEGORY"]
    assert uq_core.inspect(path, 0, 0, uq_core.Whereabouts([town.photo])).values == tuple(
        town.colours[::2, 0, 0]
    )


def test_a_dialog_shows_few_inputs_and_hides_none_that_must_be_given():
    algorithms = QgsApplication.processingRegistry().providerById("pixeluq").algorithms()
    assert (
        len({one.groupId() for one in algorithms}) == len({one.group() for one in algorithms}) == 5
    )
    for algorithm in algorithms:
        inputs = [one for one in algorithm.parameterDefinitions() if not one.isDestination()]
        hidden = [one for one in inputs if one.flags() & one.Flag.FlagAdvanced]
        assert len(inputs) - len(hidden) == len(algorithm.BASIC.split()) <= 8
        for one in hidden:
            assert one.defaultValue() is not None or one.flags() & one.Flag.FlagOptional
