"""A self-contained HTML page. Any string that is not `Html` is escaped on its way in."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

from ..model.subject import Legend

# How every report looks: on a screen, on a phone, and on A4.
STYLE = """
:root{--rule:#d0d7de;--quiet:#57606a;--map-height:22rem}
*{print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{font:1rem/1.5 system-ui,sans-serif;color:#1f2328;background:#fff;max-width:1120px;
margin:1.5rem auto 3rem;padding:0 1rem;overflow-wrap:anywhere}
h1{font-size:1.8rem;line-height:1.2;margin:0 0 .7rem}
h2{font-size:1.25rem;margin:2.5rem 0 .6rem;border-bottom:1px solid var(--rule)}
p{max-width:48rem;margin:.6rem 0}.small{font-size:.85rem;color:var(--quiet)}
img{width:100%;display:block}figure{margin:0;max-width:26rem}figcaption,.key{font-size:.87rem}

dl{display:flex;flex-wrap:wrap;margin:0 0 1.2rem;padding-bottom:.4rem;
border-bottom:2px solid #1f2328;font-size:.92rem}dd{margin:0 2.2rem .3rem 0}
dt{margin-right:2.2rem;font-size:.75rem;color:var(--quiet)}
.columns{display:grid;grid-template-columns:minmax(0,4fr) minmax(0,3fr);gap:1rem 2.2rem}
.sheet h2{font-size:1.05rem;margin:0 0 .3rem;border:0}.sheet section{margin-bottom:1.1rem}
.sheet section p{font-size:.92rem;margin:.3rem 0}.sheet section .small{font-size:.82rem}
.sheet table{width:100%;margin:0}
.sheet td:first-child{white-space:normal;overflow-wrap:anywhere;min-width:7.5em}
.sheet td+td{white-space:nowrap}.lead{font-size:1.5rem;line-height:1.1}
.main{max-width:none;--map-height:32rem}.main .ramp,.main .ends{max-width:22rem}
.imagery{display:flex;gap:1rem;margin-top:.8rem}.imagery figure{flex:0 1 16rem;--map-height:11rem}
.margin{display:flex;align-items:center;gap:.5em;margin:.4rem 0;font-size:.82rem;white-space:nowrap}
.bar{flex:none;box-sizing:border-box;height:.45rem;border:1px solid #1f2328;
background:linear-gradient(90deg,#1f2328 50%,#fff 50%)}
.north{margin-left:auto;display:flex;align-items:center;gap:.5em;font-weight:600}
.arrow{width:.8rem;height:1.3rem;background:#1f2328;
clip-path:polygon(50% 0,100% 100%,50% 75%,0 100%)}

.cards,.figures{display:grid;gap:1rem;margin:1rem 0}
.cards{grid-template-columns:repeat(auto-fit,minmax(10.5rem,1fr))}
.figures{grid-template-columns:repeat(auto-fit,minmax(13rem,1fr))}
.wide{grid-template-columns:repeat(auto-fill,minmax(min(100%,17rem),1fr))}
.card{background:#f3f5f7;border-radius:8px;padding:.8rem 1rem}
.card b{display:block;font-size:1.9rem}
.map{position:relative;outline:1px solid var(--rule);background:#e6e8eb;margin-bottom:.3rem;
min-width:3px;min-height:3px}
.map::before{content:"";display:block;padding-top:var(--tall)}
.map img{position:absolute;top:0;height:100%;image-rendering:pixelated}
.pin{position:absolute;transform:translate(-50%,-50%);background:#fff;border:2px solid #000;
border-radius:50%;width:1.2rem;line-height:1.2rem;text-align:center;font-size:.8rem;font-weight:700}
.outline{position:absolute;outline:2px solid #e5372b;box-shadow:inset 0 0 0 1px #fff}
.swatch{display:inline-block;width:.85em;height:.85em;margin-right:.45em;outline:1px solid #0003}
.key>span{display:inline-block;margin-right:1em}.ramp{height:.55rem;outline:1px solid #0003}
.ends{display:flex;justify-content:space-between;font-size:.8rem}

.scroll{overflow-x:auto}
table{border-collapse:collapse;font-size:.9rem;margin:.8rem 0;overflow-wrap:normal;
font-variant-numeric:tabular-nums}
th,td{padding:.22rem .6rem;border-bottom:1px solid var(--rule);text-align:right}
th{vertical-align:bottom;line-height:1.25}.totalled>tbody>tr:last-child{font-weight:700}
th:first-child,td:first-child,.text td,.text th{text-align:left}
th:first-child,td:first-child{padding-left:1px}td:first-child{white-space:nowrap}
.text td:last-child{overflow-wrap:anywhere}

@media screen and (max-width:820px){.columns{display:block}.main{margin-bottom:1.2rem}}
@media screen and (max-width:600px){h1{font-size:1.4rem}table{font-size:.78rem}
th,td{padding:.2rem}}
@page{size:A4;margin:15mm}
@media print{:root{font-size:13px;--map-height:70mm}body{margin:0;padding:1px;max-width:none}
.columns{display:block}.sheet{break-after:page;display:flow-root}
.main{--map-height:clamp(75mm,170mm - var(--classes)*8mm,122mm);margin-bottom:1rem}
.pictured{display:flex;gap:1.2rem}.pictured>div{flex:2}
.pictured>.imagery{flex:1;display:block;margin:0}.imagery figure{--map-height:45mm}
.sheet section{display:flow-root}.sheet th+th{width:1%}.sheet td{padding-block:.15rem}
.sheet section:first-child{float:left;width:54%;margin-right:2rem;break-inside:auto}
.figures{grid-template-columns:repeat(auto-fit,minmax(12rem,1fr))}
.wide{grid-template-columns:repeat(3,1fr)}
section,figure,tr,.cards{break-inside:avoid}h2{break-after:avoid;margin-top:1.6rem}
.scroll{overflow:visible}.many table{font-size:.6rem}.many th,.many td{padding:.15rem .2rem}}
"""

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
    """An element. A trailing underscore is dropped from an attribute's name, as in `class_`."""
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


def table(header: Sequence[object], rows: Iterable[Sequence[object]], kind: str = "") -> Html:
    """A table of numbers. `kind` "totalled" makes the last row bold, and "text" aligns left."""
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header)))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))
    scroll = "scroll many" if len(header) > _MANY_COLUMNS else "scroll"
    return tag("div", tag("table", head, body, class_=kind), class_=scroll)


def image(png: bytes, description: str) -> Html:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return tag("img", src=source, alt=description)


def figure(picture: Html, *caption: object) -> Html:
    return tag("figure", picture, tag("figcaption", *caption))


def gallery(figures: Iterable[Html], wide: bool = False) -> Html:
    return tag("div", *figures, class_="figures wide" if wide else "figures")


def swatches(legend: Legend) -> list[Html]:
    """Each category's colour and name."""
    return [
        tag("span", tag("i", class_="swatch", style=f"background:{colour}"), name)
        for colour, name in zip(legend.colours, legend.names)
    ]


def settings_section(settings: Iterable[tuple[str, str]]) -> Html:
    return section(
        "Settings",
        "With the same inputs, these parameters of the PixelUQ plugin for QGIS repeat the run.",
        table(("Parameter", "Value"), settings, "text"),
    )
