"""The styles of review points and of parcels, as QGIS stores them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ..labels.sample_fields import POINT, REFERENCE
from ..model.palette import to_rgb
from ..model.styles import QML_SIGNATURE, VIRIDIS, attribute
from ..model.subject import Legend, Subject
from ..tables import Table
from ..wording import short_number

_IS_WAITING = f"coalesce(trim(\"{REFERENCE}\"), '') = ''"
_BLACK = "0,0,0,255"
_RANGES = 5
# The filter, the label and the ring's colour.
_RULES = ((_IS_WAITING, "To label", "255,221,0,255"), ("ELSE", "Labelled", "0,200,255,255"))


def point_style(columns: Iterable[str], hidden: Collection[str]) -> str:
    """Rings that tell only which are labelled. Hidden fields are out of the table and the form."""
    rules = [
        (condition, label, _ring(_BLACK, 0.9) + _ring(colour, 0.5))
        for condition, label, colour in _RULES
    ]
    widgets = "".join(
        f'<field name="{name}"><editWidget type="Hidden"/></field>' for name in hidden
    )
    listed = "".join(
        f'<column type="field" name="{name}" width="-1" hidden="{1 if name in hidden else 0}"/>'
        for name in columns
    )
    return f"""{QML_SIGNATURE}
<qgis version="3.22.0" styleCategories="LayerConfiguration|Symbology|Fields|Forms|AttributeTable">
{_renderer("marker", rules)}
<fieldConfiguration>{widgets}</fieldConfiguration>
<attributetableconfig><columns>{listed}</columns></attributetableconfig>
<previewExpression>"{POINT}"</previewExpression>
<layerGeometryType>0</layerGeometryType>
</qgis>
"""


def parcel_style(subject: Subject, parcels: Table) -> str:
    """The map's own colours or, for a quantity, fifths of the parcels' means."""
    place = list(parcels.columns).index(subject.answer)
    answers = np.array([row[place] for row in parcels.rows if row[place] is not None])
    if isinstance(subject, Legend):
        entries = zip(subject.codes, subject.names, subject.colours)
        kinds = [(f'"category" = {one[0]}', *one[1:]) for one in entries if one[0] in answers]
    else:
        edges = np.unique(np.quantile(answers, np.linspace(0, 1, _RANGES + 1)[:-1])).tolist()
        shades = np.linspace(0, len(VIRIDIS) - 1, len(edges)).round().astype(int)
        kinds = [
            (
                f'"mean" >= {low!r}' + (f' AND "mean" < {high!r}' if low < edges[-1] else ""),
                f"{short_number(low)} to {short_number(high)}",
                VIRIDIS[shade],
            )
            for low, high, shade in zip(edges, [*edges[1:], float(answers.max())], shades)
        ]
    rules = [(condition, label, _fill(colour)) for condition, label, colour in kinds]
    if len(answers) < len(parcels.rows):
        rules.append(("ELSE", "Not mapped: see its note", _fill("#888888", "b_diagonal")))
    return f"""{QML_SIGNATURE}
<qgis version="3.22.0" styleCategories="Symbology">
{_renderer("fill", rules)}
<layerGeometryType>2</layerGeometryType>
</qgis>
"""


def _renderer(kind: str, rules: Sequence[tuple[str, str, str]]) -> str:
    """From each rule's filter, label and symbol layers."""
    listed = "".join(
        f'<rule key="{key}" symbol="{key}" filter="{attribute(test)}" label="{attribute(label)}"/>'
        for key, (test, label, _) in enumerate(rules)
    )
    symbols = "".join(
        f'<symbol type="{kind}" name="{key}">{rule[2]}</symbol>' for key, rule in enumerate(rules)
    )
    return (
        f'<renderer-v2 type="RuleRenderer"><rules key="all">{listed}</rules>'
        f"<symbols>{symbols}</symbols></renderer-v2>"
    )


def _ring(colour: str, millimetres: float) -> str:
    return _symbol_layer(
        "SimpleMarker", color="0,0,0,0", size=4, outline_color=colour, outline_width=millimetres
    )


def _fill(colour: str, pattern: str = "solid") -> str:
    rgba = ",".join(map(str, (*to_rgb([colour])[0], 255)))
    return _symbol_layer(
        "SimpleFill", color=rgba, style=pattern, outline_color=_BLACK, outline_width=0.15
    )


def _symbol_layer(kind: str, **options: object) -> str:
    listed = "".join(
        f'<Option type="QString" name="{name}" value="{value}"/>' for name, value in options.items()
    )
    return f'<layer class="{kind}"><Option type="Map">{listed}</Option></layer>'
