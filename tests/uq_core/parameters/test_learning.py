import pytest

from uq_core.errors import PixelUQError
from uq_core.fitting.methods import draw_count
from uq_core.parameters.settings import Learning, Method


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
    assert Learning().method.label == "Deep ensemble"
    assert (draw_count(Learning(), False), draw_count(Learning(), True)) == (5, 20)


@pytest.mark.parametrize("method", Method)
def test_chosen_draws_are_raised_only_for_a_comparison(method):
    assert draw_count(Learning(method, draws=3), False) == 3
    assert draw_count(Learning(method, draws=3), True) == 20
    assert draw_count(Learning(method, draws=70), True) == 70


@pytest.mark.parametrize(
    ("change", "own"), [({"kernel": 0}, Method.GAUSSIAN_PROCESS), ({"adversarial": True}, 0)]
)
def test_a_setting_that_would_have_no_effect_is_refused(change, own):
    [name] = change
    assert getattr(Learning(own, **change), name) == change[name]
    for other in set(Method) - {own}:
        with pytest.raises(PixelUQError, match=f"{name.upper()} has no effect unless METHOD"):
            Learning(other, **change)
