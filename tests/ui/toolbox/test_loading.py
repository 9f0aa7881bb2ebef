"""How results arrive in a project, without the desktop."""

import subprocess
import sys

from support import ROOT


def test_a_faded_map_keeps_its_name_however_its_path_is_spelt(project, town, tmp_path):
    from support.toolbox import run_and_load

    path = f"{tmp_path}//./faded.tif"
    layers = run_and_load(
        "overlay", CATEGORY=town["CATEGORY"], UNCERTAINTY=town["STD"], OUTPUT=path
    )
    [name] = layers
    assert name.startswith("Faded by standard deviation")
    assert name.endswith("(faded)")


def test_a_run_into_the_same_files_leaves_one_group(project, town, tmp_path):
    from support.toolbox import FAST, run_and_load

    outputs = {name: str(tmp_path / f"{name}.tif") for name in ("ENTROPY", "CATEGORY")}
    for count in (2, 3):
        run_and_load("classify", INPUT=town.photo, **{**FAST, "CATEGORIES": count}, **outputs)
    [group] = project.layerTreeRoot().children()
    assert group.name().endswith(", 3 categories")
    assert [node.layer().source() for node in group.children() if node.isVisible()] == [
        outputs["CATEGORY"]
    ]


def test_a_runs_recipe_lasts_in_the_project_and_runs_again(project, town, tmp_path):
    from pixeluq.ui.toolbox.recipes import Recipe
    from qgis.core import QgsProcessingFeatureSourceDefinition, QgsReferencedRectangle
    from support.toolbox import FAST, TEMPORARY, add_raster, run, run_and_load, scratch_layer

    photo, mask = add_raster(town.photo, "photo"), scratch_layer(town.training())
    mask.selectByIds([1, 2, 4, 5, 7, 8])
    box = photo.extent()
    box.setXMaximum(box.xMaximum() - 80)
    inputs = {
        "INPUT": photo,
        "MASK": QgsProcessingFeatureSourceDefinition(mask.id(), selectedFeaturesOnly=True),
        "EXTENT": QgsReferencedRectangle(box, photo.crs()),
        **FAST,
    }
    [layer] = run_and_load("classify", **inputs, CATEGORY=TEMPORARY).values()
    project.write(str(tmp_path / "p.qgs"))
    reopened = type(project)()
    reopened.read(str(tmp_path / "p.qgs"))
    recipe = Recipe.of_layer(reopened.mapLayer(layer.id()))
    # Two boxes of 10 by 9 pixels in each stripe, and the extent halves the last two.
    assert run(recipe.algorithm, **recipe.inputs, CATEGORY=TEMPORARY)["VALID_PIXELS"] == 450


def test_the_plugin_and_its_dock_import_without_scipy_and_matplotlib(tmp_path):
    script = f"""
import os, pathlib, sys
sys.modules.update(scipy=None, matplotlib=None)
import harness
alive = harness.start_headless(pathlib.Path({str(tmp_path)!r}))
import pixeluq.ui.dock.inspector
os._exit(0)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_layers_of_different_runs_have_different_names(project, town):
    from support.toolbox import FAST, TEMPORARY, run_and_load

    for outputs in (["ENTROPY"], ["ENTROPY", "STD"]):
        given = dict.fromkeys(["CATEGORY", *outputs], TEMPORARY)
        layers = run_and_load("classify", INPUT=town.photo, **FAST, **given)
        run_and_load("areas", RESULT=town["KL"], TABLE=TEMPORARY)
    assert all(name.endswith(" · photo (run 2)") for name in layers)
    names = [layer.name() for layer in project.mapLayers().values()]
    assert len(set(names)) == len(names) == 7
