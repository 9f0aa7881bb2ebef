"""The colours of categories and classes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import Array

NO_CHANGE_COLOUR = "#dddddd"

# What readers of land-cover maps expect: each cover's shades, the usual one first, and its words.
_COVERS = (
    (
        "#2b7bd6 #8cc4f0 #17458f #3fb0c9",
        "water waterbody lake river sea ocean pond stream reservoir canal lagoon estuary",
    ),
    (
        "#1f7a3a #5fae4e #0d4a2b #7d9a2e #3f9c82",
        "forest forested rainforest tree wood woodland woody canopy conifer coniferous evergreen "
        "deciduous broadleaf broadleaved needleleaf pine spruce oak plantation",
    ),
    (
        "#a6d96a #d3e8a0 #72b84a",
        "grass grassland meadow pasture lawn herbaceous rangeland prairie steppe savanna savannah "
        "turf park",
    ),
    (
        "#a39a45 #c9bd7a #75702a",
        "shrub shrubland scrub scrubland bush brush brushwood heath heathland moor",
    ),
    (
        "#f0cf4f #e39b32 #f7ebaa #b8941f",
        "crop cropland agriculture agricultural farm farmland arable cultivated wheat corn maize "
        "rice paddy soy soybean barley cereal",
    ),
    ("#b5699e #7f4a8c", "orchard vineyard"),
    (
        "#d1382f #f08f7f #8c1c22 #d9609a",
        "built builtup urban building roof rooftop house housing residential settlement city town "
        "village developed impervious industrial commercial artificial",
    ),
    (
        "#5c5f66 #9a9da3 #2e3033",
        "road street highway asphalt pavement paved concrete parking railway runway",
    ),
    (
        "#c49a6c #8f6a43 #e3c9a3",
        "bare bareland barren soil dirt earth fallow clearing clearcut cleared deforested "
        "deforestation mud mudflat pervious",
    ),
    ("#ecdcab #d6b56b", "sand beach dune desert"),
    ("#a39e98 #6f6a66", "rock stone gravel scree quarry mine"),
    (
        "#4fb3a5 #23807a #9ad9cf",
        "wetland marsh marshland saltmarsh swamp bog fen peat peatland reed mangrove",
    ),
    ("#d5f0fa #a5cfe8", "snow ice glacier"),
    ("#d9d4e3 #b3adc2", "cloud"),
    ("#26262e", "shadow shade"),
    ("#4a2c25 #8a4a33", "burn burnt burned fire"),
)
# These say less than any other word beside them: "Grass field", "Flooded forest".
_VAGUE = {
    "vegetation": "grass",
    "field": "crop",
    "ground": "bare",
    "flood": "water",
    "flooded": "water",
}
_DENIALS = {"no", "non", "not", "without"}
_NO_CHANGE = re.compile(
    r"\b(no[nt]?|un) ?changed?\b|(?<!no[nt] )\b(stable|same|persistent|remaining)\b"
)
_SHADES = {word: tuple(shades.split()) for shades, words in _COVERS for word in words.split()}
# The first eight are from the palettes of Okabe and Ito, and of Tol. Each later one is the colour
# farthest from those before it, in the worst of normal vision and the three dichromacies.
_PALETTE = (
    "#332288 #56b4e9 #009e73 #f0e442 #d55e00 #cc79a7 #0072b2 #882255 #443300 #aadd77 #776633 "
    "#00eeaa #9988ff #661166 #aa9955 #ffbbdd #ff9944 #6655cc #995588 #880033 #ff4477 #aa2299 "
    "#774400 #cc9999 #333322 #eeaa88 #ccccff #666655 #99aacc #660044 #7788dd #cc2233"
).split()
# In CIELAB. Colours nearer than this are taken for one another on a speckled map.
_DISTINCT = 15
_RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


def conventional_colours(name: str) -> tuple[str, ...]:
    """Shades for a class of this name, the usual one first; none if the name is not common.

    Of several covers in a name the last counts, as in English: "Urban trees" are trees.
    """
    head = re.split(r"\b(?:with|and|or|of|in|on)\b|[(/&,]", name.strip("( "), flags=re.I)[0]
    words = [] if _DENIALS.intersection(_words(head)) else _words(head)
    forms = [form for word in words for form in (word, *_singulars(word))]
    known = [form for form in forms if form in _SHADES]
    known = known or [_VAGUE[form] for form in forms if form in _VAGUE]
    if known:
        return _SHADES[known[-1]]
    return (NO_CHANGE_COLOUR,) if means_no_change(name) else ()


def means_no_change(name: str) -> bool:
    """Whether a name is such as "Unchanged", "stable_forest" or "Forest remaining forest"."""
    return bool(_NO_CHANGE.search(" ".join(_words(name))))


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _singulars(word: str) -> tuple[str, ...]:
    return word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)


def palette(count: int) -> tuple[str, ...]:
    return tuple(_PALETTE[index % len(_PALETTE)] for index in range(count))


def colours_for(names: Sequence[str], own: Sequence[str] = ()) -> tuple[str, ...]:
    """Each class's own colour, else a conventional one for its name, else one of the palette.

    `own` has "#rrggbb" or "" for each class. Of classes that share one, the first keeps it.
    """
    chosen: dict[int, str] = {}
    for index, colour in enumerate(own):
        if colour and colour.lower() not in chosen.values():
            chosen[index] = colour.lower()
    # Plain names choose first, so that "Forest" is the usual green beside "Young forest".
    for index in sorted(range(len(names)), key=lambda index: len(names[index].split())):
        if index not in chosen:
            free = _distinct(conventional_colours(names[index]), chosen.values())
            chosen.update({index: free[0]} if free else {})
    for index in range(len(names)):
        if index not in chosen:
            unused = [colour for colour in _PALETTE if colour not in chosen.values()]
            free = _distinct(unused, chosen.values()) or unused
            chosen[index] = free[0] if free else _PALETTE[index % len(_PALETTE)]
    return tuple(chosen[index] for index in range(len(names)))


def _distinct(candidates: Sequence[str], taken: Iterable[str]) -> list[str]:
    others = _to_lab(tuple(taken))
    return [
        colour
        for colour, lab in zip(candidates, _to_lab(candidates))
        if np.linalg.norm(others - lab, axis=1).min(initial=math.inf) >= _DISTINCT
    ]


def _to_lab(colours: Sequence[str]) -> Array:
    x, y, z = np.cbrt(_RGB_TO_XYZ @ (to_rgb(colours).reshape(-1, 3).T / 255) ** 2.2)
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def to_rgb(colours: Sequence[str]) -> Array:
    """(n, 3) bytes."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)
