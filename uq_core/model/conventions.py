"""The colours that readers of land-cover maps expect of common class names."""

from __future__ import annotations

import re

# Each cover's shades, the usual one first, and the words that name it.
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
_SHADES = {word: tuple(shades.split()) for shades, words in _COVERS for word in words.split()}


def conventional_colours(name: str) -> tuple[str, ...]:
    """Shades for a class of this name, the usual one first; none if the name is not common.

    Of several covers in a name the last counts, as in English: "Urban trees" are trees.
    """
    head = re.split(r"\b(?:with|and|or|of|in|on)\b|[(/&,]", name.strip("( "), flags=re.I)[0]
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", head).lower())
    if _DENIALS.intersection(words):
        return ()
    forms = [form for word in words for form in (word, *_singulars(word))]
    known = [form for form in forms if form in _SHADES]
    known = known or [_VAGUE[form] for form in forms if form in _VAGUE]
    return _SHADES[known[-1]] if known else ()


def _singulars(word: str) -> tuple[str, ...]:
    return word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)
