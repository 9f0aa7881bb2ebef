"""A self-contained HTML page. Any string that is not `Html` is escaped on its way in."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

from ..model.styles import Ramp
from ..model.subject import Legend
from ..wording import short_number

_STYLE = """
body{font:16px/1.5 system-ui,sans-serif;color:#1f2328;background:#fff;max-width:1080px;
margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
h1{font-size:1.7rem;line-height:1.2}h2{font-size:1.25rem;margin-top:2.5rem;
border-bottom:1px solid #d0d7de}p{max-width:48rem}
.cards,.figures{display:grid;gap:1rem;margin:1rem 0}
.cards{grid-template-columns:repeat(auto-fit,minmax(170px,1fr))}
.figures{grid-template-columns:repeat(auto-fit,minmax(235px,1fr))}
.wide{grid-template-columns:repeat(auto-fill,minmax(min(100%,330px),1fr))}
.card{background:#f3f5f7;border-radius:8px;padding:.8rem 1rem}
.card b{display:block;font-size:1.9rem}
figure{margin:0;max-width:26rem;break-inside:avoid}
figcaption,.key{font-size:.87rem}img{width:100%;display:block}
.map{position:relative;outline:1px solid #d0d7de;background:#e6e8eb;margin-bottom:.3rem}
.map img{image-rendering:pixelated}
.pin{position:absolute;transform:translate(-50%,-50%);background:#fff;border:2px solid #000;
border-radius:50%;width:1.2rem;line-height:1.2rem;text-align:center;font-size:.8rem;font-weight:700}
.swatch{display:inline-block;width:.85em;height:.85em;margin-right:.35em;outline:1px solid #0003}
.key>span{display:inline-block;margin-right:1em}.ramp{height:.55rem;outline:1px solid #0003}
.ends{display:flex;justify-content:space-between;font-size:.8rem}
.scroll{overflow-x:auto}table{border-collapse:collapse;font-size:.9rem;margin:.8rem 0;
overflow-wrap:normal}th,td{padding:.25rem .7rem;border-bottom:1px solid #d0d7de;text-align:right}
th:first-child,td:first-child,.text td,.text th{text-align:left}td:first-child{white-space:nowrap}
@media(max-width:600px){table{font-size:.72rem}th,td{padding:.2rem}}
*{print-color-adjust:exact}
"""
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
        f"{tag('title', title)}<style>{_STYLE}</style></head>\n"
        f"{tag('body', tag('h1', title), *body)}</html>\n"
    )


def section(title: str, *children: object) -> Html:
    """Plain strings among the children become paragraphs."""
    blocks = [child if isinstance(child, Html) else tag("p", child) for child in children if child]
    return tag("section", tag("h2", title), *blocks, Html("\n"))


def cards(*facts: tuple[str, str]) -> Html:
    """Each fact is a large number and what it counts."""
    boxes = [tag("div", tag("b", number), " ", text, class_="card") for number, text in facts]
    return tag("div", *boxes, class_="cards")


def table(header: Sequence[object], rows: Iterable[Sequence[object]], text: bool = False) -> Html:
    head = tag("tr", *(tag("th", cell) for cell in header))
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    return tag(
        "div", tag("table", head, *body, class_="text" if text else "numbers"), class_="scroll"
    )


def image(png: bytes, description: str) -> Html:
    return tag(
        "img", src=f"data:image/png;base64,{base64.b64encode(png).decode()}", alt=description
    )


def figure(picture: Html, *caption: object) -> Html:
    return tag("figure", picture, tag("figcaption", *caption))


def gallery(figures: Iterable[Html], wide: bool = False) -> Html:
    return tag("div", *figures, class_="figures wide" if wide else "figures")


def framed_map(png: bytes, description: str, pins: Sequence[tuple[str, float, float]] = ()) -> Html:
    """A pin is a label, and how far right and down it lies, from 0 to 1."""
    marks = [
        tag("span", text, class_="pin", style=f"left:{x:.1%};top:{y:.1%}") for text, x, y in pins
    ]
    return tag("div", image(png, description), *marks, class_="map")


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
        "With the same inputs, these parameters repeat the run. A choice is given by its number "
        "in the list, from 0.",
        table(("Parameter", "Value"), settings, text=True),
    )
