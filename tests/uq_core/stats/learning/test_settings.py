import pytest

from uq_core.errors import PixelUQError
from uq_core.stats.learning.settings import METHODS, Learning


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": 4}, "METHOD must be between 0 and 3"),
        ({"kernel": -1}, "KERNEL must be between 0 and 4"),
        ({"draws": 1}, "DRAWS must be between 2 and 200"),
        ({"draws": 201}, "DRAWS must be between 2 and 200"),
        ({"draws": 2.5}, "DRAWS must be a whole number"),
        ({"components": 33}, "COMPONENTS must be between 1 and 32"),
        ({"sample_size": 9}, "SAMPLE_SIZE must be between 10"),
    ],
)
def test_a_setting_beyond_its_limit_is_refused_by_name(change, message):
    with pytest.raises(PixelUQError, match=message):
        Learning(**change)


def test_the_default_is_five_networks_and_twenty_when_sources_are_compared():
    assert METHODS[Learning().method] == "Deep ensemble"
    assert (Learning().draw_count(False), Learning().draw_count(True)) == (5, 20)


@pytest.mark.parametrize("method", range(len(METHODS)))
def test_chosen_draws_are_raised_only_for_a_comparison(method):
    assert Learning(method, draws=3).draw_count(False) == 3
    assert Learning(method, draws=3).draw_count(True) == 20
    assert Learning(method, draws=70).draw_count(True) == 70
