"""The style of review points, as QGIS stores it. It shows which are labelled, and no more."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..labels.sample_fields import POINT, REFERENCE
from .qml import QML_SIGNATURE

_IS_WAITING = f"coalesce(trim(&quot;{REFERENCE}&quot;), '') = ''"
_BLACK = "0,0,0,255"
# The filter, the label and the ring's colour.
_RULES = ((_IS_WAITING, "To label", "255,221,0,255"), ("ELSE", "Labelled", "0,200,255,255"))


def point_style(columns: Iterable[str], hidden: Collection[str]) -> str:
    """Rings, through which the pixel shows. Hidden fields are out of the table and the form."""
    rules = "".join(
        f'<rule key="{number}" symbol="{number}" filter="{condition}" label="{label}"/>'
        for number, (condition, label, _) in enumerate(_RULES)
    )
    symbols = "".join(
        f'<symbol type="marker" name="{number}">{_ring(_BLACK, 0.9)}{_ring(colour, 0.5)}</symbol>'
        for number, (_, _, colour) in enumerate(_RULES)
    )
    widgets = "".join(
        f'<field name="{name}"><editWidget type="Hidden"/></field>' for name in hidden
    )
    listed = "".join(
        f'<column type="field" name="{name}" width="-1" hidden="{1 if name in hidden else 0}"/>'
        for name in columns
    )
    return f"""{QML_SIGNATURE}
<qgis version="3.22.0" styleCategories="LayerConfiguration|Symbology|Fields|Forms|AttributeTable">
<renderer-v2 type="RuleRenderer"><rules key="all">{rules}</rules><symbols>{symbols}</symbols>
</renderer-v2>
<fieldConfiguration>{widgets}</fieldConfiguration>
<attributetableconfig><columns>{listed}</columns></attributetableconfig>
<previewExpression>"{POINT}"</previewExpression>
<layerGeometryType>0</layerGeometryType>
</qgis>
"""


def _ring(colour: str, millimetres: float) -> str:
    options = {"color": "0,0,0,0", "size": 4, "outline_color": colour, "outline_width": millimetres}
    listed = "".join(
        f'<Option type="QString" name="{name}" value="{value}"/>' for name, value in options.items()
    )
    return f'<layer class="SimpleMarker"><Option type="Map">{listed}</Option></layer>'
