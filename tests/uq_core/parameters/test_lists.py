"""Typed lists are read as meant, or refused where they may mean two things."""

import pytest

from uq_core import PixelUQError
from uq_core.parameters.lists import amounts, value_ranges, whole_numbers


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("0,255", [0, 255]),
        ("1,255", [1, 255]),
        ("0,65535", [0, 65535]),
        ("65, 535", [65, 535]),
        ("-9999,0", [-9999, 0]),
        ("-9999,9999", [-9999, 9999]),
        ("322,386,834", [322, 386, 834]),
        ("0 –9999", [0, -9999]),
        ("−9999; 0", [-9999, 0]),
        ("[3, 8]", [3, 8]),
        ("3，８", [3, 8]),
        ("3, 8 and 9", [3, 8, 9]),
        ("01,02", [1, 2]),
        ("-3.4e38,0.05", [-3.4e38, 0.05]),
        ("nan, 1e-3", [0.001]),
    ],
)
def test_single_values(typed, meant):
    assert value_ranges(typed, "NODATA") == tuple((value, value) for value in meant)


@pytest.mark.parametrize("typed", ["8-10", "8–10", "8 — 10", "8- 10", "8 to 10", "8..10", "10-8"])
def test_ranges(typed):
    assert value_ranges(typed, "NODATA") == ((8, 10),)


@pytest.mark.parametrize(
    "typed",
    [
        "65,535",
        "65 535",
        "-9 999",
        "0, -32,768",
        "-9,999",
        "-9999,9",
        "100,000",
        "0,05",
        "-3,4e38",
        "60,000-65,535",
    ],
)
def test_a_comma_that_may_be_part_of_a_number_is_refused(typed):
    with pytest.raises(PixelUQError, match="In NODATA, .* may be one number or several"):
        value_ranges(typed, "NODATA")


def test_amounts_may_have_decimals_so_a_lone_comma_is_refused():
    assert amounts("2,2,2,0.15", "NOISE") == amounts("2; 2; 2; .15", "NOISE") == [2, 2, 2, 0.15]
    assert amounts("2,0.5", "NOISE") == [2, 0.5]
    for typed in ("0,5", "1,5; 2,5", "2 2 0,15"):
        with pytest.raises(PixelUQError, match="may be one number or several"):
            amounts(typed, "NOISE")
    with pytest.raises(PixelUQError, match="“1-3” is not a number"):
        amounts("1-3", "NOISE")


def test_bands_are_whole_and_positive():
    assert whole_numbers("4,1-3", "BANDS") == [4, 1, 2, 3]
    for typed in ("1.5", "1 -3", "1-1e9"):
        with pytest.raises(PixelUQError, match="BANDS must be whole numbers"):
            whole_numbers(typed, "BANDS")
