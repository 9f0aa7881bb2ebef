"""NAMES as people type them."""

import pytest

from uq_core import PixelUQError
from uq_core.labels.names import in_legend_order, split_names
from uq_core.model.subject import Legend


def read(typed):
    return in_legend_order(split_names(typed), Legend.of_categories(4))


@pytest.mark.parametrize(
    "typed",
    [
        "water, forest, forest, road",
        "water，forest，forest，road",
        "['water', 'forest', 'forest', 'road']",
        "1=water, 2,3=forest, 4=road",
        "1=water,2,3=forest,4=road",
        "4: road; 2-3: forest; 1: water",
        "1=water 2=forest 3=forest 4=road",
        "1=water 2,3=forest 4=road",
        "1 = water, 2 = forest\n3 = forest, 4 = road",
        "Category 1=water, Category 2 and 3=forest, Category 4=road",
        "1. water\n2. forest\n3. forest\n4. road",
        "4. road 1. water 2. forest 3. forest",
        "1: water 2: forest 3: forest 4: road",
        "1) water, 2) forest, 3) forest, 4) road",
        "4 – road\r\n1 – water\r\n2 – forest\r\n3 – forest\r\n",
        "1\twater\n2\tforest\n3\tforest\n4\troad",
        "1,water\n2,forest\n3,forest\n4,road",
        "- water\n- forest\n- forest\n- road",
        '"water",\n"forest",\n"forest",\n"road"',
    ],
)
def test_each_way_of_typing_gives_the_same_names(typed):
    assert read(typed) == ["water", "forest", "forest", "road"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1=zone 2, 3=zone 4", ["zone 2", "Category 2", "zone 4", "Category 4"]),
        ('1="wet, 2=dry", 4=“a, b”', ["wet, 2=dry", "Category 2", "Category 3", "a, b"]),
        (
            "1=forest, wet\n2=pH 7=neutral",
            ["forest, wet", "pH 7=neutral", "Category 3", "Category 4"],
        ),
        (
            "111 city, 311 wood, 312 pine, 512 lake",
            ["111 city", "311 wood", "312 pine", "512 lake"],
        ),
        ("0-5 m, 5-10 m, 10-20 m, >=20 m", ["0-5 m", "5-10 m", "10-20 m", ">=20 m"]),
        ("1-2 m, 2-3 m, 3-4 m, 4-5 m", ["1-2 m", "2-3 m", "3-4 m", "4-5 m"]),
        (
            "1 storey, 2 storeys, 3 storeys, 4 storeys",
            ["1 storey", "2 storeys", "3 storeys", "4 storeys"],
        ),
        ("a,,b,", ["a", "Category 2", "b", "Category 4"]),
    ],
)
def test_numbers_and_commas_within_names_stay(typed, meant):
    assert read(typed) == meant


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("1=water, forest, forest, road", "numbers only some"),
        ("water, 2=forest, forest, road", "mixes names and numbers"),
        ("water=1, forest=2, grass=3, road=4", "mixes names and numbers"),
        ("1,2=water, 2=forest", "each of 1, 2, 3, 4 once"),
        ("3-9=water", "each of 1, 2, 3, 4 once"),
        ("water forest forest road", "1 names for 4"),
    ],
)
def test_what_is_unclear_is_refused(typed, message):
    with pytest.raises(PixelUQError, match=message):
        read(typed)


def test_bare_numbers_out_of_order_are_refused():
    with pytest.raises(PixelUQError, match="may be those of categories"):
        read("4 road\n1 water\n2 forest\n3 forest")
