"""The example Processing models, and qgis_process."""

import numpy as np
import pytest
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsVectorLayer
from support import ROOT, files
from support.samples import label_layer
from support.scenes import CLASSES
from support.toolbox import TEMPORARY, Log, legend_of, run, run_and_load, scratch_layer

import harness

pytestmark = pytest.mark.usefixtures("project")


def example(name):
    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(ROOT / "examples" / f"{name}.model3"))
    model.setProvider(QgsApplication.processingRegistry().providerById("model"))
    return model, {one.description(): one.name() for one in model.destinationParameterDefinitions()}


def test_clip_classify_and_outline_the_uncertain_area(town):
    model, outputs = example("uncertain_areas")
    area, log = scratch_layer(files.shapes([files.box(5, 10, 50, 30)])), Log()
    layers = run_and_load(
        model,
        log,
        IMAGE=town.photo,
        AREA=area,
        LIMIT=0.6,
        **dict.fromkeys(outputs.values(), TEMPORARY),
    )
    assert len(legend_of(layers["category"])) == 5, log.errors
    assert layers["entropy"].renderer().type() == "singlebandpseudocolor"
    entropy = files.read(layers["entropy"].source())
    outlined = sum(feature.geometry().area() for feature in layers["uncertain"].getFeatures())
    assert entropy.shape == (30, 50)
    assert outlined == pytest.approx(100 * np.sum(entropy > 0.6))
    assert 0 < outlined < 150_000


@pytest.mark.parametrize(
    ("enough", "taken", "skipped"), [(0, "areas", "points"), (1, "points", "areas")]
)
def test_a_model_branches_on_the_confident_share(enough, taken, skipped, town):
    model, outputs = example("measure_or_review")
    results = run(
        model, IMAGE=town.photo, ENOUGH=enough, **dict.fromkeys(outputs.values(), TEMPORARY)
    )
    assert results[outputs[taken]].featureCount() >= 5
    assert outputs[skipped] not in results


def test_a_model_samples_and_then_sieves_and_assesses(town, tmp_path):
    named, truth = str(tmp_path / "named.tif"), np.array(CLASSES)[town.classes]
    run("nameclasses", RESULT=town["CATEGORY"], NAMES=",".join(CLASSES), CATEGORY=named)
    model, outputs = example("sieve_and_assess")
    targets = dict.fromkeys(outputs.values(), TEMPORARY)
    first = run(model, MAP=named, **targets | {outputs["points"]: str(tmp_path / "points.gpkg")})
    assert outputs["areas"] not in first
    label_layer(QgsVectorLayer(first[outputs["points"]]), truth)
    second = run(model, MAP=named, SAMPLE=first[outputs["points"]], **targets)
    assert outputs["points"] not in second
    rows, sieved = (
        list(second[outputs["areas"]].getFeatures()),
        files.read(second[outputs["sieved"]]),
    )
    assert [row["name"] for row in rows] == list(CLASSES)
    assert (sieved != files.read(named)).any()
    for row in rows:
        assert row["mapped_ha"] == pytest.approx(np.sum(sieved == row["category"]) / 100, rel=1e-3)
        assert row["low_ha"] < 9.6 < row["high_ha"]


def test_qgis_process_runs_the_main_job_and_reports_mistakes(town, tmp_path):
    profile = tmp_path / "profile"
    assert harness.qgis_process(profile, "plugins", "enable", "pixeluq").returncode in (0, 1)
    outputs = [f"{name}={tmp_path}/{name}.tif" for name in ("CATEGORY", "ENTROPY", "STD", "KL")]
    arguments = [
        "run",
        "pixeluq:classify",
        "--",
        f"INPUT={town.photo}",
        "CATEGORIES=3",
        "REPLICATES=40",
        *outputs,
    ]
    done = harness.qgis_process(profile, *arguments, f"ADDED={town.height}")
    assert done.returncode == 0, done.stderr
    assert "CONFIDENT_SHARE" in done.stdout
    # Not to the bit: Debian's QGIS makes numpy multiply with another BLAS than plain Python does.
    np.testing.assert_array_equal(
        files.read(tmp_path / "CATEGORY.tif"), files.read(town["CATEGORY"])
    )
    np.testing.assert_allclose(files.read(tmp_path / "STD.tif"), files.read(town["STD"]), atol=1e-3)
    done = harness.qgis_process(profile, *arguments, "BANDS=1", "BANDS=8")
    assert done.returncode == 1
    assert "has no band 8" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_model_applies_its_defaults_in_qgis_process(town, tmp_path):
    _, outputs = example("measure_or_review")
    targets = [
        f"{name}={tmp_path}/{title}.{'tif' if title == 'category' else 'csv'}"
        for title, name in outputs.items()
    ]
    model = ROOT / "examples/measure_or_review.model3"
    done = harness.qgis_process(
        tmp_path / "profile", "run", model, "--", f"IMAGE={town.photo}", *targets
    )
    assert len(list(tmp_path.glob("*.csv"))) == 1, done.stderr
