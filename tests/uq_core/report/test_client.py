"""The report's first page, against areas and lengths that are known in closed form."""

import base64
import datetime
import html
import io
import math
import re

import numpy as np
import pytest
from PIL import Image
from support import Log, files, samples
from support.scenes import QUICK

import uq_core
from uq_core import import_probabilities
from uq_core.mapping.report_data import Lattice, Preview
from uq_core.model.styles import VIRIDIS, Ramp
from uq_core.model.subject import Legend
from uq_core.raster.grid import Grid
from uq_core.raster.windows import Block, Window
from uq_core.report.sheet import sheet, written_areas
from uq_core.wording import with_interval

FOOT = 1200 / 3937
# A ten-thousandth of a degree at 60° north, in metres.
EAST, NORTH = 5.5800, 11.1412


def first_page(path):
    """Its words, with a bar between the cells of a table."""
    page = re.search("<h1>.*?(?=<section><h2>How firm)", path.read_text("utf-8"), re.DOTALL)[0]
    return html.unescape(re.sub("<.*?>", "", page.replace("</td>", "|")))


def grid_of(transform, epsg, width=60, height=48):
    return Grid(width, height, transform, files.crs(epsg).ExportToWkt() if epsg else "")


def turned(degrees, mirrored=False):
    """Of pixels of 10 m, with the raster's top facing this bearing."""
    cos, sin = 10 * math.cos(math.radians(degrees)), 10 * math.sin(math.radians(degrees))
    down = -1 if mirrored else 1
    return files.WEST, cos, -sin * down, files.NORTH, -sin, -cos * down


def previewed(grid, values):
    preview = Preview(grid)
    for window in grid.bounds.tiles(500, 300):
        part = values[window.slices_in(grid.bounds)]
        block = Block.of(window, np.isfinite(part), [part[None]])
        preview.add(block, block.values[0])
    return preview


def sheet_of(grid):
    return sheet(previewed(grid, np.zeros(grid.bounds.shape)), Legend.of_categories(1))


@pytest.mark.parametrize(
    ("transform", "epsg", "pixel_area"),
    [
        ((10, 1e-4, 0, 60.0024, 0, -1e-4), 4326, EAST * NORTH / 1e4),
        ((984_250, 30, 0, 200_000, 0, -30), 2263, (30 * FOOT) ** 2 / 1e4),
        (None, None, 1),
    ],
)
def test_areas_are_true_in_degrees_and_feet_and_pixels_without_a_crs(
    transform, epsg, pixel_area, town, tmp_path
):
    image = files.write(tmp_path / "a.tif", town.colours, transform, epsg)
    uq_core.classify(image, {"REPORT": tmp_path / "r.html", "CATEGORY": tmp_path / "c.tif"}, QUICK)
    text = first_page(tmp_path / "r.html")
    areas = re.findall(r"(?:Category \d|Total)\|([\d.,]+)\|", text)
    counts = [*np.bincount(files.read(tmp_path / "c.tif").ravel())[1:], 2880]
    np.testing.assert_allclose(
        [float(area.replace(",", "")) for area in areas], np.multiply(counts, pixel_area), rtol=1e-3
    )
    assert ("Hectares" in text) == bool(epsg)


@pytest.mark.parametrize(
    ("transform", "epsg", "size", "width", "aspect"),
    [
        (files.TRANSFORM, files.EPSG, "10 m<", 600, 1.25),
        (turned(30), files.EPSG, "10 m<", 600, 1.25),
        ((10, 1e-4, 0, 60, 0, -1e-4), 4326, "0.0001° (about 5.58 × 11.1 m", 60 * EAST, 0.626),
        ((984_250, 30, 0, 200_000, 0, -30), 2263, "30 US ft (about 9.14 m", 1800 * FOOT, 1.25),
        ((0, 10, 0, 8_399_738, 0, -10), 3857, "10 m (about 5.01 × 5 m", 300.8, 1.252),
    ],
)
def test_the_scale_bar_and_the_proportions_are_those_on_the_ground(
    transform, epsg, size, width, aspect
):
    page = sheet_of(grid_of(transform, epsg))
    share, metres = re.search(r'"bar" style="width:([\d.]+)%"></i><span>(\d+) m<', page).groups()
    assert float(metres) / float(share) * 100 == pytest.approx(width, rel=2e-3)
    assert 100 / float(re.search(r"--tall:([\d.]+)%", page)[1]) == pytest.approx(aspect, rel=2e-3)
    assert f"<dd>{size}" in page and f"(EPSG:{epsg})" in page


def test_a_map_claims_no_scale_or_north_that_it_lacks():
    unplaced = sheet_of(grid_of(None, None))
    assert "10 px" in unplaced and "arrow" not in unplaced
    assert "arrow" not in sheet_of(grid_of((-30_000, 1000, 0, 24_000, 0, -1000), 3031))
    assert "km at the middle" in sheet_of(grid_of((-180, 1, 0, 90, 0, -1), 4326, 360, 180))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 30, -75, 150, 180, 260])
def test_a_rotated_raster_is_never_mirrored_and_its_arrow_points_north(degrees, mirrored):
    grid = grid_of(turned(degrees, mirrored), files.EPSG)
    centres = np.stack(np.meshgrid(np.arange(60), np.arange(48)), -1).reshape(-1, 2)
    east, north = (grid.to_map(centres) - (files.WEST, files.NORTH)).T.reshape(2, 48, 60)

    def bearing(values):
        down, right = (one.mean() for one in np.gradient(previewed(grid, values).picture))
        return math.degrees(math.atan2(right, -down))

    page = sheet_of(grid)
    assert (bearing(east) - bearing(north)) % 360 == pytest.approx(90, abs=0.01)
    assert abs(bearing(north)) <= 90
    assert float(re.search(r"rotate\((.*?)deg", page)[1]) == pytest.approx(bearing(north), abs=0.5)
    assert ("is rotated" in page) == bool(degrees % 180)


def test_a_thinned_picture_has_no_seams_and_leads_back_to_its_pixels():
    grid = grid_of(files.TRANSFORM, files.EPSG, 2000, 700)
    values = np.random.default_rng(0).random((700, 2000), np.float32)
    values[values < 0.3] = np.nan
    np.testing.assert_array_equal(previewed(grid, values).picture, values[::3, ::3])
    lone, lattice = np.zeros((700, 2000), bool), Lattice(grid, 400)
    lone[301, 1204] = True
    _, [row], [column] = lattice.pick(Block.of(grid.bounds, lone, [lone[None] * 1.0]))
    assert lattice.on_grid(row, column) == (1204, 301)


@pytest.mark.parametrize("transform", [turned(0), turned(180), turned(0, mirrored=True)])
def test_a_closer_look_is_outlined_where_it_lies_and_turned_like_the_map(transform):
    grid, window = grid_of(transform, files.EPSG), Window(5, 10, 20, 8)
    values, lattice = np.arange(48 * 60.0).reshape(48, 60), Lattice(grid, 400)
    box = Window(*np.rint(np.multiply(lattice.outline(window), (60, 48, 60, 48))).astype(int))
    np.testing.assert_array_equal(
        previewed(grid, values).picture[box.slices_in(grid.bounds)],
        lattice.upright(values[window.slices_in(grid.bounds)]),
    )


def test_the_map_has_exactly_the_colours_of_its_legend():
    legend = Legend((1, 2), ("oak", "ash"), ("#208040", "#218142"))
    page = sheet(previewed(grid_of(None, None, 3, 1), np.array([[1, np.nan, 0]])), legend)
    png = base64.b64decode(re.search('base64,(.*?)"', page)[1])
    [[ash, gap, oak]] = np.array(Image.open(io.BytesIO(png)).convert("RGBA")).tolist()
    assert (oak, ash, gap[3]) == ([32, 128, 64, 255], [33, 129, 66, 255], 0)


def test_a_key_that_begins_at_next_to_nothing_begins_at_0():
    page = sheet(
        previewed(grid_of(None, None, 1, 1), np.ones((1, 1))), Ramp(VIRIDIS, 6e-5, 82, "%")
    )
    assert "<span>0 %</span><span>82 %</span>" in page


def test_a_key_keeps_a_unit_that_only_looks_like_that_of_entropy():
    ramp = Ramp(VIRIDIS, 0, 82, "gnats/trap")
    assert "82 gnats/trap" in sheet(previewed(grid_of(None, None, 1, 1), np.ones((1, 1))), ramp)


def test_a_stratum_of_thousands_of_points_is_written_as_other_counts_are(tmp_path):
    codes = 1 + np.random.default_rng(0).integers(2, size=(50, 50), dtype="u1")
    rows, columns = np.divmod(np.arange(codes.size), 50)
    sample = samples.points(rows, columns, codes.ravel().tolist())
    uq_core.assess(files.write(tmp_path / "m.tif", codes), sample, {"REPORT": tmp_path / "r.html"})
    strata = (tmp_path / "r.html").read_text("utf-8").partition("<h2>Strata")[2]
    assert f"<td>{np.sum(codes == 1):,}</td>" in strata


def test_a_small_area_is_never_rounded_to_none():
    assert written_areas([12345.6, 0.2, 0], "ha") == ["12,346", "under 1", "0"]
    assert written_areas([0.02, 0.00013], "ha") == ["0.02000", "0.00013"]


def test_without_labels_the_page_says_only_that_the_replicates_agree(town):
    text = first_page(town.folder / "report.html")
    assert f"replicates agree on {town.outcome['CONFIDENT_SHARE']:.0%} of the area" in text
    assert "Not measured" in text and str(datetime.date.today().year) in text
    assert not re.search(r"nats|NLL|KL|[Cc]onfident|right|accurate", text)


def test_with_labels_it_gives_the_accuracy_its_source_and_a_dropped_class(town, tmp_path):
    columns, rows = np.random.default_rng(0).integers((60, 48), size=(150, 2)).T
    names = [*np.array(["water", "grass", "roof"])[columns // 20].tolist(), "orchard"]
    training = files.shapes([*map(files.point, columns, rows), files.point(500, 500)], names)
    outcome = uq_core.supervised_classify(
        town.photo,
        training,
        {"REPORT": tmp_path / "r.html"},
        uq_core.Learning(sample_size=300),
        title="Smith & <Sons>",
    )
    text = first_page(tmp_path / "r.html")
    assert text.startswith("Smith & <Sons>")
    assert f"{outcome['VALIDATION'].accuracy:.1%} of the checked pixels were mapped right" in text
    assert "of the training labels" in text
    assert "orchard" in text.partition("What was left out")[2]
    assert not re.search("nats|NLL|calibration", text)


def test_a_scene_unlike_the_fitted_one_is_nowhere_confident(town, tmp_path):
    inputs = uq_core.Inputs(town.photo, added=files.write(tmp_path / "h.tif", town.heights + 300))
    uq_core.apply(town["CATEGORY"], inputs, {"REPORT": tmp_path / "r.html"})
    text = first_page(tmp_path / "r.html")
    assert re.search(r"Total\|[\d.]+\|100%\|0%\|", text)
    assert "100% is unlike what the model learnt from" in text


def test_a_single_imported_draw_claims_neither_agreement_nor_novelty(tmp_path):
    probabilities = np.random.default_rng(0).dirichlet([0.3] * 3, (20, 25)).T.astype(np.float32)
    import_probabilities(
        files.write(tmp_path / "p.tif", probabilities), {"REPORT": tmp_path / "r.html"}
    )
    sure = np.mean(probabilities.max(axis=0) >= 0.9)
    assert f"On {sure:.0%} of the area the map is confident" in first_page(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert not re.search("agree on [0-9]|unlike|Standard deviation|Stability", page)


def test_a_fused_source_with_a_gap_has_band_means_where_it_has_values(town, tmp_path):
    heights = np.where(np.arange(48)[:, None] < 24, town.heights, np.nan)
    for name, image in (("a", town.photo), ("b", files.write(tmp_path / "h.tif", heights))):
        uq_core.classify(image, {"CATEGORY": tmp_path / f"{name}.tif"}, QUICK)
    outputs = {"REPORT": tmp_path / "r.html", "CATEGORY": tmp_path / "c.tif"}
    uq_core.name_classes(
        tmp_path / "a.tif", outputs, reference=town.training(), more_results=[tmp_path / "b.tif"]
    )
    classes = files.read(tmp_path / "c.tif")
    means = re.search("<td>h.tif</td>(.*?)</tr>", (tmp_path / "r.html").read_text("utf-8"))[1]
    assert [float(mean) for mean in re.findall("<td>(.*?)</td>", means)] == pytest.approx(
        [np.nanmean(heights[classes == code]) for code in (1, 2, 3)], rel=0.01
    )
    assert "The reference labels are chosen places" in first_page(tmp_path / "r.html")


def test_the_log_the_returned_shares_and_the_report_all_count_true_area(tmp_path):
    """From the equator to 80° north, where only the southern half of the rows is confident."""
    sure = np.where(np.arange(80) >= 40, 0.99, 0.6)[:, None] * np.ones(20)
    path = files.write(tmp_path / "p.tif", np.float32([sure, 1 - sure]), (0, 1, 0, 80, 0, -1), 4326)
    outputs, log = {"CATEGORY": tmp_path / "c.tif", "REPORT": tmp_path / "r.html"}, Log()
    share = import_probabilities(path, outputs, runtime=log.runtime)["CONFIDENT_SHARE"]
    assert share == pytest.approx(math.sin(math.radians(40)) / math.sin(math.radians(80)), abs=3e-3)
    assert "65% of the area" in log.text
    page = re.sub("<.*?>", "", outputs["REPORT"].read_text("utf-8"))
    assert re.findall(r"(\d+)% of the area", page) == ["65", "65"]
    rows = uq_core.areas(outputs["CATEGORY"])["TABLE"].records()
    assert rows[0]["confident_ha"] / rows[0]["area_ha"] == pytest.approx(share)
    trusted = uq_core.trusted_map(outputs["CATEGORY"], {"OUTPUT": tmp_path / "t.tif"})
    assert trusted["TRUSTED_SHARE"] == pytest.approx(share)


def test_an_assessment_shows_what_a_client_and_a_reviewer_need(town, tmp_path):
    table = uq_core.review_points(town["CATEGORY"], 90, 2)["OUTPUT"]
    sample = samples.labelled(table, files.read(town["CATEGORY"]))
    outcome = uq_core.assess(town["CATEGORY"], sample, {"REPORT": tmp_path / "r.html"})
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<h1>Map of photo.tif: its accuracy and areas</h1>" in page
    assert "were grouped by their likeness" in page
    photo = re.search('src="data:image/png;base64,([^"]*)" alt="The image: photo.tif"', page)[1]
    red = np.asarray(Image.open(io.BytesIO(base64.b64decode(photo))).convert("RGBA"))[..., 0]
    assert np.corrcoef(red.ravel(), town.colours[0].ravel())[0, 1] > 0.95
    strata = re.findall(r"<td>stratum (\d+)</td><td>.*?</td><td>.*?</td><td>(\d+)</td>", page)
    drawn = samples.column(table, "stratum")
    assert strata == [(str(one), str(drawn.count(one))) for one in sorted(set(drawn))]
    first = outcome["TABLE"].records()[0]
    value, interval = with_interval(first["estimated_ha"], first["low_ha"], first["high_ha"])
    assert f"<td>{value}</td><td>{interval}</td>" in page


@pytest.mark.parametrize(
    ("numbers", "written"),
    [
        ((0.71234, 0.62234, 0.80234), ("0.71", "0.62 to 0.80")),
        ((12345.6, 11545.6, 13145.6), ("12,300", "11,500 to 13,100")),
        ((12345.6, 12333.3, 12357.9), ("12,346", "12,333 to 12,358")),
        ((0.43, 0.0, 40.2), ("0.4", "0 to 40")),
        ((3.14159, math.nan, math.nan), ("3.14", "–")),
    ],
)
def test_an_estimate_has_only_the_digits_that_its_interval_supports(numbers, written):
    assert with_interval(*numbers) == written


def test_no_report_speaks_of_nats_or_of_a_choice_by_its_number(town):
    text = re.sub("<.*?>", " ", (town.folder / "report.html").read_text("utf-8"))
    assert not re.search(r"\bnats\b|NLL", text)
    assert re.search(r"RESAMPLING +[A-Z][a-z]", text)
