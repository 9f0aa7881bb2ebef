"""From two images to hectares of change, in the dock."""

import re

import numpy as np
from qgis.utils import iface
from support import files
from support.toolbox import TEMPORARY, add_raster, run_and_load

from harness.synthetic import (
    TRANSFORM,
    make_later_photo,
    pixel_under,
    write_later_photo,
    write_place,
)


def on_top():
    return iface.mapCanvas().layers()[0].name()


def test_both_dates_show_and_one_key_flips_them_on_the_way_to_hectares(desktop, tmp_path):
    # The second date is not in the project.
    before, after = add_raster(str(write_place(tmp_path)[0]), "before"), write_later_photo(tmp_path)
    [change] = run_and_load(
        "change", INPUT=before, AFTER=str(after), CATEGORY=TEMPORARY, REPLICATES=10
    ).values()
    dates = desktop.open_inspector().pixel.dates
    desktop.zoom_to(change)
    desktop.click_pixel(change, 30, 150)
    desktop.wait_for(lambda: not any(chip.image.isNull() for chip in dates.chips), 10)
    first, second = (chip.image.pixelColor(chip.image.rect().center()) for chip in dates.chips)
    assert second.red() - second.green() > 30 > first.red() - first.green()  # a new red roof
    for name in ("before", "synthetic_later", "before"):
        desktop.xdotool("key", "slash")
        desktop.wait_for(lambda name=name: on_top().startswith(name), 5)
    desktop.click(dates.back)
    desktop.wait_for(lambda: on_top() == change.name(), 5)

    inspector = desktop.open_tab("Label")
    tab, truth = inspector.labelling, make_later_photo()[1]
    tab.count.setValue(40)
    desktop.click(tab.sample)
    desktop.wait_for(tab.dates.isVisible)
    desktop.wait_for_tasks()
    desktop.xdotool("key", "slash")
    desktop.wait_for(lambda: on_top().startswith("synthetic_later"), 5)
    while tab.points.index is not None:
        centre = iface.mapCanvas().center()
        tab.label("Change" if truth[pixel_under(centre.x(), centre.y())] else "No change")
    assert not tab.dates.isVisible()
    desktop.click(tab.uses.buttons[0])
    desktop.wait_for(tab.uses.findings.isVisible)
    row = tab.uses.findings.text().split(">Change<")[1]
    estimate, low, high = map(float, re.findall(r"\d+\.\d+", row)[:3])
    assert estimate > 0
    assert low <= truth.sum() * 0.25 / 10_000 <= high


def test_a_sample_of_transitions_shows_the_dates_of_its_change_map(desktop, tmp_path):
    dates = {"INPUT": str(write_place(tmp_path)[0]), "AFTER": str(write_later_photo(tmp_path))}
    [change] = run_and_load("change", **dates, CATEGORY=TEMPORARY, REPLICATES=5).values()
    maps = {
        name: files.write(tmp_path / f"{name}.tif", np.full((240, 360), code, np.uint8), TRANSFORM)
        for code, name in enumerate(("BEFORE", "AFTER"), 1)
    }
    [pairs] = run_and_load("transitions", **maps, CHANGE=change, OUTPUT=TEMPORARY).values()
    run_and_load("reviewpoints", RESULT=pairs, STRATEGY=2, COUNT=20, OUTPUT=TEMPORARY)
    tab = desktop.open_tab("Label").labelling
    desktop.wait_for(tab.dates.isVisible, 10)
    assert tab.choices.buttons[1].text().endswith("Class 1 → Class 2")
    desktop.click(tab.dates.chips[1])
    desktop.wait_for(lambda: on_top().startswith("synthetic_later"), 5)
