"""The real algorithm and batch dialogs."""

import numpy as np
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtWidgets import QCheckBox
from support import files
from support.scenes import town_arrays
from support.toolbox import FAST, add_raster, legend_of

from harness.desktop import answer_dialog, answer_file_dialog


def dialog_for(algorithm, desktop, **parameters):
    import processing

    dialog = processing.createAlgorithmDialog(f"pixeluq:{algorithm}", parameters)
    dialog.show()
    dialog.setGeometry(0, 0, 1100, 800)
    desktop.pause(0.3)
    return dialog


def results_in_project():
    return [
        layer
        for layer in QgsProject.instance().layerTreeRoot().layerOrder()
        if " · " in layer.name()
    ]


def test_a_newcomer_sets_the_image_and_presses_run(desktop, town):
    photo = add_raster(town.photo, "photo")
    dialog = dialog_for("classify", desktop, INPUT=photo)
    desktop.click(dialog.runButton())
    desktop.wait_for(lambda: len(results_in_project()) == 4)
    dialog.close()
    assert results_in_project()[0].name() == "Category · photo"
    kinds = {
        layer.name().split(" · ")[0]: layer.renderer().type() for layer in results_in_project()
    }
    assert kinds == {
        "Category": "paletted",
        **dict.fromkeys(
            ("Entropy", "Standard deviation", "KL: disagreement of replicates"),
            "singlebandpseudocolor",
        ),
    }


def test_the_cancel_button_stops_a_long_run(desktop, town, tmp_path):
    dialog = dialog_for(
        "classify",
        desktop,
        INPUT=add_raster(town.photo, "photo"),
        REPLICATES=10_000,
        CATEGORIES=12,
        CATEGORY=str(tmp_path / "c.tif"),
    )
    desktop.click(dialog.runButton())
    desktop.wait_for(lambda: files.contents(tmp_path))
    desktop.click(dialog.cancelButton())
    desktop.wait_for(lambda: not QgsApplication.taskManager().countActiveTasks(), 20)
    dialog.close()
    assert not files.contents(tmp_path)
    assert not results_in_project()


def autofill(cell, path):
    """Answer the file dialog, then choose to fill every row from the image's name."""
    from processing.gui.AutofillDialog import AutofillDialog

    def by_first_parameter(dialog):
        dialog.cmbFillType.setCurrentIndex(AutofillDialog.FILL_WITH_PARAMETER)
        dialog.cmbParameters.setCurrentIndex(0)

    answer_file_dialog(path)
    answer_dialog(AutofillDialog, by_first_parameter)
    cell.showSelectionDialog()


def test_batch_mode_with_autofill_blank_cells_and_a_bad_row(desktop, tmp_path):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
    from qgis.utils import iface

    images = {
        "north": town_arrays(1)[0],
        "flat": np.ones((3, 48, 60), "u1"),
        "south": town_arrays(2)[0],
    }
    layers = [
        add_raster(files.write(tmp_path / f"{name}.tif", image), name)
        for name, image in images.items()
    ]
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("pixeluq:classify")
    dialog = BatchAlgorithmDialog(algorithm, iface.mainWindow())
    dialog.show()
    dialog.setGeometry(0, 0, 1300, 700)
    inspector = dialog.mainWidget()
    while inspector.batchRowCount() < 3:
        inspector.addRow()
    column, context = inspector.parameter_to_column, inspector.context_generator.processingContext()
    for row, layer in enumerate(layers):
        for name, value in {"INPUT": layer.id(), **FAST}.items():
            inspector.wrappers[row][column[name]].setParameterValue(value, context)
    for name in ("CATEGORY", "ENTROPY"):
        autofill(
            inspector.tblParameters.cellWidget(1, column[name]), tmp_path / f"{name.lower()}_.tif"
        )
    next(box for box in dialog.findChildren(QCheckBox) if "Load layers" in box.text()).setChecked(
        True
    )
    desktop.click(dialog.runButton())
    desktop.wait_for(lambda: len(results_in_project()) == 4)
    desktop.pause(0.5)
    dialog.close()
    found = {layer.name(): layer for layer in results_in_project()}
    assert set(found) == {
        f"{title} · {name} ({title.lower()}_{name})"
        for title in ("Category", "Entropy")
        for name in ("north", "south")
    }
    assert len(legend_of(found["Category · south (category_south)"])) == 3
    assert len(list(tmp_path.glob("*.tif"))) == 7
    inspector = desktop.open_inspector()
    desktop.zoom_to(layers[0])
    desktop.click_pixel(layers[0], 5, 5)
    assert inspector.selector.count() == 2
    assert inspector.pixel.shown is not None
