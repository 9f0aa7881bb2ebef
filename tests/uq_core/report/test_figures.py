import re

import numpy as np
import pytest
from matplotlib.figure import Figure

from uq_core.model.palette import palette, to_rgb
from uq_core.model.subject import Legend
from uq_core.report import page
from uq_core.report.figures.canvas import rendered
from uq_core.report.figures.pixel import draw_violins, outline

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
DICHROMACIES = [
    np.eye(3),
    [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
    [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.303900],
    ],
]


@pytest.mark.parametrize("vision", DICHROMACIES)
def test_sixteen_colours_stay_apart_for_colour_blind_eyes(vision):
    rgb = to_rgb(palette(16)) / 255
    linear = np.clip(
        np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92) @ np.transpose(vision),
        0,
        1,
    )
    xyz = linear @ np.transpose(
        [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8728]]
    )
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert np.linalg.norm(lab[:, None] - lab, axis=2)[np.triu_indices(16, 1)].min() > 14


def test_all_at_zero_all_at_one_and_bimodal_have_shapes_of_their_own():
    at_zero, at_one = outline(np.full(200, 1e-200)), outline(np.ones(200))
    assert at_zero[0] == at_one[-1] == 1
    assert not at_zero[20:].any()
    assert not at_one[:-20].any()
    rare_second_mode = outline(np.r_[np.zeros(10), np.ones(190)])
    assert rare_second_mode[0] > 0.2
    assert not rare_second_mode[20:-20].any()


@pytest.mark.parametrize(("members", "kind"), [(5, "PathCollection"), (200, "PolyCollection")])
def test_few_draws_are_dots_and_many_are_violins(members, kind):
    figure, draws = Figure(), np.random.default_rng(0).dirichlet(np.ones(3), members).T
    draw_violins(figure, Legend.of_categories(3), draws)
    assert type(figure.axes[0].collections[-1]).__name__ == kind


@pytest.mark.parametrize("kind", ["png", "svg", "pdf"])
def test_names_are_not_read_as_mathematics(kind):
    figure, names = Figure(), (r"$\oops{$", "<b>&</b>")
    draws = np.full((2, 50), 0.5)
    draw_violins(figure, Legend((1, 2), names, palette(2)), draws, draws, r"$\bad$", draws)
    assert len(rendered(figure, kind)) > 1000


def test_text_stays_text_in_a_page():
    attack = '"><script>x</script>'
    html = page.page(
        attack,
        page.section(attack, attack, page.table([attack], [[attack]]), page.image(b"", attack)),
    )
    assert not re.search("<script", html)
    assert html.count("&lt;script&gt;") == 7
