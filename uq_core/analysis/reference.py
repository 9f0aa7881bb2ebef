"""The labels that are to name a map, checked against it and put in its own classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import require
from ..labels.attributes import whole_number
from ..labels.classes import Classes, match_classes
from ..labels.layers import Labels
from ..labels.pixels import LabelledPixels, legend_of
from ..results.open_map import ModelMap
from ..results.seen_labels import is_seen_whole, share_seen
from ..runtime.progress import Progress
from .points import answers_at

_FEWEST_TO_RENAME = 3


def checked_reference(
    known: LabelledPixels, labels: Labels, maps: Sequence[ModelMap], progress: Progress
) -> LabelledPixels:
    """`known` lies on the first map's grid."""
    first, pixels = maps[0], np.column_stack([known.columns, known.rows])
    census = first.census(progress).pixels.sum(axis=1)
    groups = np.unique(known.groups, return_inverse=True)[1]
    shares = known.weights / known.weights.mean() / np.bincount(groups)[groups]
    for used in maps:
        # A supervised map is right on its own training, which would make it look sure everywhere.
        require(
            not used.result.model.is_supervised
            or not (
                is_seen_whole(used.result.model.label_sets, known)
                or share_seen(used, pixels, shares, int(census.sum()), first.grid)
            ),
            f"“{labels.name}” trained “{used.label}”, so it cannot tell how far to believe it. "
            "Give other labels, or train on all the sources at once with ADDED.",
        )
    if not (first.legend.named or known.is_equally_weighted):
        return known
    mapped = np.nan_to_num(answers_at(first, pixels, progress), nan=-1).astype(int)
    known = known.checked_against(mapped, census, progress)
    return _in_classes_of(first, known, labels, mapped)


def _in_classes_of(
    used: ModelMap, known: LabelledPixels, labels: Labels, mapped: Array
) -> LabelledPixels:
    """Names take the codes and colours that the map has for them, and bare codes take its names."""
    legend, model, own, codes = used.legend, used.result.model, labels.classes, known.classes.codes
    if not legend.named or any(code in own.names and code not in own.texts for code in codes):
        return known
    names, colours = (dict(zip(legend.codes, one)) for one in (legend.names, legend.colours))
    former = {old: now for old, now in model.known_names.items() if whole_number(old) is not None}
    classes = Classes(names, colours, former=former)
    common, both = match_classes(classes, legend.codes, own, codes, labels.name)
    recoded = np.array([common[code] for code in codes])[known.targets]
    is_shared = np.isin(recoded, legend.codes) & (mapped >= 0)
    agrees = (recoded == np.array(legend.codes)[mapped])[is_shared]
    # Codes that the map mostly contradicts are those of another legend, unless it is unchecked.
    if not is_shared.any() or not (own.texts or model.is_applied or agrees.mean() > 0.5):
        return known
    is_corrected = model.is_applied and is_shared.all()
    # A class stays unless the labels call its ground something else, as a coarser legend does.
    missed = [
        code
        for index, code in enumerate(legend.codes)
        if is_corrected or len(np.unique(known.groups[mapped == index])) < _FEWEST_TO_RENAME
    ]
    kept = np.union1d(recoded, np.array(missed, int))
    targets = np.searchsorted(kept, recoded)
    return replace(known, targets=targets, legend=legend_of(kept.tolist(), both))
