"""A field's values, as people type them."""

import numpy as np
import pytest

from uq_core import PixelUQError, Shapes
from uq_core.labels.attributes import as_numbers
from uq_core.labels.classes import Classes, field_classes, match_layer
from uq_core.raster.spec import LegendEntry

CODES, NAMES = ["1"] * 3 + ["2"] * 3 + ["10"] * 3, ["forest"] * 3 + ["water"] * 3


def classes_of(values, legend=()):
    return field_classes(Shapes((), values=tuple(values), field="cover", legend=legend))


@pytest.mark.parametrize("slip", ["?", "NA", "-", "1O", "#REF!", "2?", "2.5"])
def test_a_slip_among_codes_is_left_out_and_the_codes_stay(slip):
    codes, classes, slips = classes_of([*CODES, slip])
    np.testing.assert_array_equal(codes, [*map(int, CODES), np.nan])
    assert (classes.names, slips) == ({}, {slip: 1})


def test_one_code_with_a_leading_zero_is_that_code():
    codes, classes, _ = classes_of([*CODES, f"0{CODES[0]}"])
    assert (codes.tolist(), classes.names) == ([*map(int, CODES), int(CODES[0])], {})


@pytest.mark.parametrize(
    "slip", ["?", "NA", "n/a", "forrest", "forst", "wtaer", "Forests", "forest?"]
)
def test_a_slip_among_names_is_left_out(slip):
    codes, classes, slips = classes_of([*NAMES, slip])
    np.testing.assert_array_equal(codes, [1, 1, 1, 2, 2, 2, np.nan])
    assert (classes.names, slips) == ({1: "forest", 2: "water"}, {slip: 1})


@pytest.mark.parametrize(
    ("common", "rare"),
    [
        ("zone A", "zone B"),
        ("forest II", "forest III"),
        ("SA", "NA"),
        ("low", "None"),
        ("Qa", "QA"),
    ],
)
def test_a_rare_class_is_no_slip(common, rare):
    _, classes, slips = classes_of([common] * 3 + [rare])
    assert (set(classes.names.values()), slips) == ({common, rare}, {})


def test_a_name_that_recurs_among_codes_is_a_class_and_the_codes_stay():
    codes, classes, _ = classes_of([*CODES, "4a", "4a"])
    assert (codes[-3:].tolist(), classes.names) == ([10, 11, 11], {11: "4a"})


def test_spellings_of_one_name_are_one_class():
    codes, classes, _ = classes_of(
        ["forest", "forest", "Forest ", "forest.", "ｆorest", "for\u200best"]
    )
    assert (set(codes), classes.names) == ({1}, {1: "forest"})


def test_a_legend_names_codes_and_abbreviations():
    legend = LegendEntry("1", "forest"), LegendEntry(2, "2", "#0000ff"), LegendEntry(None, "rest")
    _, classes, _ = classes_of([1, 2], legend)
    assert (classes.names, classes.colours) == ({1: "forest"}, {2: "#0000ff"})
    _, classes, _ = classes_of(["W", "F"], (LegendEntry("W", "water"), LegendEntry(1, "stale")))
    assert classes.names == {1: "F", 2: "water"}


def escaped(text, encoding):
    return text.encode(encoding).decode(errors="surrogateescape")


def test_names_that_are_not_utf8_serve_while_they_can_be_told_apart():
    _, classes, _ = classes_of([escaped(name, "latin-1") for name in ("Wälder", "Grünland")])
    assert classes.names == {1: "Gr\ufffdnland", 2: "W\ufffdlder"}
    for names, encoding in ((("вода", "поле"), "cp1251"), (("Müll", "Möll"), "latin-1")):
        with pytest.raises(PixelUQError, match="Data source encoding"):
            classes_of([escaped(name, encoding) for name in names])


@pytest.mark.parametrize(
    "typed", [["1,250.5", "12"], ["1.250,5", "12"], ["1 250,5", "12,0"], ["1'250.5", "１２"]]
)
def test_marks_for_thousands(typed):
    assert as_numbers(typed, "area").tolist() == [1250.5, 12]


def matched(first, codes, values, legend=()):
    own, classes, _ = classes_of(values, legend)
    common, both = match_layer(first, codes, classes, sorted(set(map(int, own))), "points")
    return [common[code] for code in own], both.names


def test_a_further_layer_matches_by_name_or_code_and_may_add_classes():
    found, names = matched(Classes({10: "forest"}), [10, 20], ["Forest", "Class 20", "bog", "20"])
    assert (found, names) == ([10, 20, 21, 20], {10: "forest", 21: "bog"})
    legend = LegendEntry(1, "water"), LegendEntry(2, "forest")
    assert matched(Classes({1: "forest", 2: "water"}), [1, 2], [1, 2], legend)[0] == [2, 1]


@pytest.mark.parametrize(
    ("first", "values", "legend", "message"),
    [
        (Classes(), ["forest", "water"], (), "match none of the earlier"),
        (Classes({1: "forest", 2: "water"}), [10, 20], (), "match none of the earlier"),
        (Classes({1: "forest"}), [1], (LegendEntry(1, "bog"),), "calls class 1 “bog”"),
        (Classes({1: "Grünland"}), ["Gr\ufffdnland"], (), "not UTF-8"),
    ],
)
def test_layers_that_cannot_be_matched_are_refused(first, values, legend, message):
    with pytest.raises(PixelUQError, match=message):
        matched(first, [1, 2], values, legend)
