"""A self-contained HTML page. Any string that is not `Html` is escaped on its way in."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

from ..model.styles import Ramp
from ..model.subject import Legend
from ..wording import short_number
from .stylesheet import STYLE

# A table of more columns than this is printed small, to fit the page.
_MANY_COLUMNS = 8
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup that is already safe."""


def join(*parts: object) -> Html:
    return Html(
        "".join(part if isinstance(part, Html) else html.escape(str(part)) for part in parts)
    )


def tag(name: str, *children: object, **attributes: str) -> Html:
    """A trailing underscore is dropped from an attribute's name, as in `class_`."""
    listed = "".join(
        f' {key.rstrip("_")}="{html.escape(value)}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{listed}>" + ("" if name == "img" else f"{join(*children)}</{name}>"))


def page(title: str, *body: object) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f"{tag('title', title)}<style>{STYLE}</style></head>\n"
        f"{tag('body', tag('h1', title), *body)}</html>\n"
    )


def section(title: str, *children: object) -> Html:
    """Plain strings among the children become paragraphs."""
    blocks = [child if isinstance(child, Html) else tag("p", child) for child in children if child]
    return tag("section", tag("h2", title), *blocks, Html("\n"))


def small(text: str) -> Html:
    """A paragraph of small print."""
    return tag("p", text, class_="small")


def lead(number: str, text: str) -> Html:
    """A sentence that begins with a large number."""
    return tag("p", tag("b", number, class_="lead"), " ", text)


def cards(*facts: tuple[str, str]) -> Html:
    """Each fact is a large number and what it counts."""
    boxes = [tag("div", tag("b", number), " ", text, class_="card") for number, text in facts]
    return tag("div", *boxes, class_="cards")


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    text: bool = False,
    total: Sequence[object] = (),
) -> Html:
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header)))
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    body += [tag("tr", *(tag("td", cell) for cell in total), class_="total")] if total else []
    whole = tag("table", head, *body, class_="text" if text else "numbers")
    return tag("div", whole, class_="scroll many" if len(header) > _MANY_COLUMNS else "scroll")


def image(png: bytes, description: str) -> Html:
    return tag(
        "img", src=f"data:image/png;base64,{base64.b64encode(png).decode()}", alt=description
    )


def figure(picture: Html, *caption: object) -> Html:
    return tag("figure", picture, tag("figcaption", *caption))


def gallery(figures: Iterable[Html], wide: bool = False) -> Html:
    return tag("div", *figures, class_="figures wide" if wide else "figures")


def framed_map(png: bytes, description: str, aspect: float, *marks: Html) -> Html:
    """`aspect` is its width over its height, and `marks` are pins and outlines."""
    shape = f"aspect-ratio:{aspect:.4f};max-width:calc(var(--map-height)*{aspect:.4f})"
    return tag("div", image(png, description), *marks, class_="map", style=shape)


def pin(text: str, left: float, top: float) -> Html:
    """In shares of a map's width and height."""
    return tag("span", text, class_="pin", style=f"left:{left:.1%};top:{top:.1%}")


def outline(left: float, top: float, width: float, height: float) -> Html:
    """In shares of a map's width and height."""
    box = f"left:{left:.1%};top:{top:.1%};width:{width:.1%};height:{height:.1%}"
    return tag("span", class_="outline", style=box)


def swatches(legend: Legend) -> list[Html]:
    """Each category's colour and name."""
    return [
        tag("span", tag("i", class_="swatch", style=f"background:{colour}"), name)
        for colour, name in zip(legend.colours, legend.names)
    ]


def legend_key(legend: Legend) -> Html:
    return tag("p", *swatches(legend), class_="key")


def ramp_key(ramp: Ramp) -> Html:
    bar = tag(
        "div", class_="ramp", style=f"background:linear-gradient(90deg,{','.join(ramp.colours)})"
    )
    ends = [tag("span", f"{short_number(end)} {ramp.unit}") for end in (ramp.low, ramp.high)]
    return join(bar, tag("div", *ends, class_="ends"))


def settings_section(settings: Iterable[tuple[str, str]]) -> Html:
    return section(
        "Settings",
        "With the same inputs, these parameters of the PixelUQ plugin for QGIS repeat the run. A "
        "choice is given by its number in the list, from 0.",
        table(("Parameter", "Value"), settings, text=True),
    )
