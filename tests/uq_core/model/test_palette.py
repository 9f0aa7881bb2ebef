import numpy as np
import pytest

from uq_core.model.palette import colours_for, conventional_colours, palette, to_rgb


def strongest_channel(colour):
    return "rgb"[to_rgb([colour])[0].argmax()]


def test_common_names_get_the_colours_that_readers_expect():
    colours = colours_for(["Forest", "Water", "Built-up"])
    assert [strongest_channel(colour) for colour in colours] == ["g", "b", "r"]


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        ("TREES", "forest"),
        ("Urban trees", "forest"),
        ("Forest with shrubs", "forest"),
        ("3_open_water", "water"),
        ("WaterBodies", "water"),
        ("built up area", "urban"),
        ("Cities", "urban"),
        ("Marshes", "wetland"),
        ("Grass field", "grass"),
        ("Low vegetation", "grass"),
    ],
)
def test_plurals_case_and_compounds_are_understood(name, plain):
    assert colours_for([name]) == colours_for([plain]) != palette(1)


@pytest.mark.parametrize("name", ["Non-forest", "not water", "Seal colony", "Class 3", "", "森"])
def test_other_names_get_the_palette(name):
    assert colours_for([name]) == palette(1)


def test_the_plain_name_keeps_the_usual_shade():
    young, plain = colours_for(["Young forest", "Forest"])
    assert (plain,) == colours_for(["Forest"]) and young != plain
    assert strongest_channel(young) == "g"


def test_own_colours_come_first_and_are_avoided_by_the_rest():
    (blue,) = colours_for(["Water"])
    colours = colours_for(["Water", "Roofs", "Tar"], own=["", blue.upper(), blue])
    assert colours[1] == blue and len(set(colours)) == 3


def test_no_two_classes_share_a_colour():
    words = ["forest", "trees", "water", "lake", "urban", "crop", "a", "b", "shadow", "road"]
    random = np.random.default_rng(0)
    for count in range(1, 33):
        assert len(set(colours_for(list(random.choice(words, count))))) == count


def test_what_did_not_change_is_grey_unless_its_cover_is_named():
    assert conventional_colours("stable") == conventional_colours("No change") == ("#dddddd",)
    assert conventional_colours("Stable forest") == conventional_colours("forest")
