"""Review points and parcels as layers: their fields, and their styles as QGIS stores them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..labels import sample_fields as fields
from ..labels.attributes import as_numbers
from ..model.styles import QML_SIGNATURE, VIRIDIS, attribute
from ..model.subject import Legend, Subject
from ..results.open_map import Map
from ..results.outcome import Layer
from ..stats.measures import Measures
from ..tables import Table
from ..wording import short_number
from .sample import PlacedPoints

_IS_WAITING = f"coalesce(trim(\"{fields.REFERENCE}\"), '') = ''"
_BLACK = "#000000"
_RANGES = 5
_NAME_COLUMNS = {"category": fields.NAME, "base_category": "base_name"}


def review_layer(
    used: Map, pixels: Array, measures: Measures, earlier: PlacedPoints | None
) -> tuple[Table, Layer]:
    """Points at (n, 2) columns and rows, numbered on from the earlier ones."""
    told, is_random = {}, fields.STRATUM in measures
    for name, values in measures.items():
        if name in _NAME_COLUMNS:
            # The map without an added source counts in the model's legend.
            legend = used.model.legend if used.model and name != "category" else used.legend
            names = dict(zip(used.legend.codes, used.legend.names))
            told[name] = np.array(legend.codes)[values]
            told[_NAME_COLUMNS[name]] = np.array([names[code] for code in legend.codes])[values]
        elif values.dtype != bool and name != "bands":
            told[name] = values
    numbers = earlier.table.column(fields.POINT) if earlier else None
    first = int(np.nanmax([0, *as_numbers(numbers or (), fields.POINT)])) + 1
    coordinates = used.grid.to_map(pixels + 0.5)
    columns = {
        fields.POINT: first + np.arange(len(pixels)),
        **dict(zip("xy", coordinates.T.astype(object))),  # which are not rounded
        fields.REFERENCE: np.full(len(pixels), None),  # as QGIS leaves an empty cell
        fields.DESIGN: np.full(len(pixels), fields.RANDOM if is_random else fields.UNCERTAIN),
        **told,
        **{f"band_{number}": row for number, row in enumerate(measures["bands"], 1)},
    }
    points = [(x, y) for x, y in coordinates.tolist()]
    title = f"{'Sample to label' if is_random else 'Uncertain places'} · {used.label}"
    layer = Layer(title, _point_style(columns, told if is_random else ()))
    return replace(Table.of(columns), points=points, crs=used.grid.map_crs), layer


def _point_style(columns: Iterable[str], hidden: Collection[str]) -> str:
    """Rings that tell only which are labelled. Hidden fields are out of the table and the form."""
    rules = [
        (_IS_WAITING, "To label", _ring(_BLACK, 0.9) + _ring("#ffdd00", 0.5)),
        ("ELSE", "Labelled", _ring(_BLACK, 0.9) + _ring("#00c8ff", 0.5)),
    ]
    widgets = "".join(
        f'<field name="{name}"><editWidget type="Hidden"/></field>' for name in hidden
    )
    listed = "".join(
        f'<column type="field" name="{name}" width="-1" hidden="{1 if name in hidden else 0}"/>'
        for name in columns
    )
    form = f"""<fieldConfiguration>{widgets}</fieldConfiguration>
<attributetableconfig><columns>{listed}</columns></attributetableconfig>
<previewExpression>"{fields.POINT}"</previewExpression>"""
    return _style("marker", rules, form)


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
    return _style("fill", rules)


def _style(kind: str, rules: Sequence[tuple[str, str, str]], form: str = "") -> str:
    """A style of rules, each a filter, a label and symbol layers. `form` lays out the fields."""
    parts = "LayerConfiguration|Symbology|Fields|Forms|AttributeTable" if form else "Symbology"
    listed = "".join(
        f'<rule key="{key}" symbol="{key}" filter="{attribute(test)}" label="{attribute(label)}"/>'
        for key, (test, label, _) in enumerate(rules)
    )
    symbols = "".join(
        f'<symbol type="{kind}" name="{key}">{rule[2]}</symbol>' for key, rule in enumerate(rules)
    )
    return f"""{QML_SIGNATURE}
<qgis version="3.22.0" styleCategories="{parts}">
<renderer-v2 type="RuleRenderer"><rules key="all">{listed}</rules>
<symbols>{symbols}</symbols></renderer-v2>
<layerGeometryType>{0 if kind == "marker" else 2}</layerGeometryType>
{form}</qgis>
"""


def _ring(colour: str, millimetres: float) -> str:
    return _symbol_layer("SimpleMarker", colour, millimetres, color="0,0,0,0", size=4)


def _fill(colour: str, pattern: str = "solid") -> str:
    return _symbol_layer("SimpleFill", _BLACK, 0.15, color=colour, style=pattern)


def _symbol_layer(kind: str, outline: str, millimetres: float, **options: object) -> str:
    options |= {"outline_color": outline, "outline_width": millimetres}
    listed = (f'<Option type="QString" name="{one}" value="{options[one]}"/>' for one in options)
    return f'<layer class="{kind}"><Option type="Map">{"".join(listed)}</Option></layer>'
