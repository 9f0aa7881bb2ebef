"""How each raster is coloured, in figures and in the styles that QGIS stores."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass
from typing import Union

import numpy as np

from ..arrays import Array
from ..raster.spec import Encoding
from ..wording import short_number
from .palette import to_rgb
from .subject import Legend

#: Marks a style file as one that may be replaced.
QML_SIGNATURE = "<!-- Written by PixelUQ -->"

# Magma at each share's power of 0.6. Even a tie of two categories in eight has only a third of the
# greatest entropy, and on the plain ramp a map's real doubts are all but black.
MAGMA = tuple(
    "#000004 #36106b #5f187f #7e2482 #9b2e7f #b5367a #cd4071 #e04c67 #ef5d5e #f8745c #fc8a62 "
    "#fe9f6d #feb47b #fec88c #fdda9c #fcecae #fcfdbf".split()
)
VIRIDIS = tuple("#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725".split())
CIVIDIS = tuple("#00224e #1a386f #434e6c #61656f #7d7c78 #9b9476 #bcae6c #dec958 #fee838".split())
DIVERGING = tuple("#2d004b #5f3a91 #9990bf #cfcfe5 #f7f7f6 #fed59f #ee9b39 #bd6109 #7f3b08".split())


@dataclass(frozen=True)
class Ramp:
    """Colours spread evenly from low to high. Of several bands, it shows the first."""

    encoding = Encoding()

    colours: tuple[str, ...]
    low: float
    high: float
    unit: str = ""


@dataclass(frozen=True)
class Picture:
    """Red, green, blue and alpha, shown as they are."""

    encoding = Encoding("uint8", 0, is_picture=True)


Style = Union[Legend, Ramp, Picture]


def ramp_colours(ramp: Ramp, values: Array) -> Array:
    """(...) values -> (..., 3) bytes."""
    stops = np.linspace(ramp.low, ramp.high, len(ramp.colours))
    channels = [np.interp(np.nan_to_num(values), stops, one) for one in to_rgb(ramp.colours).T]
    return np.rint(np.stack(channels, axis=-1)).astype(np.uint8)


def fade_to_white(colours: Array, doubt: Array) -> Array:
    """(..., 3) colour bytes, whiter as the (...) doubt goes from 0 to 1."""
    share = np.clip(doubt, 0, 1)[..., None]
    return np.rint(colours + (255 - colours) * share).astype(np.uint8)


def to_qml(style: Style) -> str:
    """The style as QGIS stores it, which QGIS applies when it lies beside a raster."""
    if isinstance(style, Legend):
        renderer = _paletted(style)
    elif isinstance(style, Ramp):
        renderer = _pseudocolour(style)
    else:
        renderer = (
            '<rasterrenderer type="multibandcolor" opacity="1" '
            'redBand="1" greenBand="2" blueBand="3" alphaBand="4"/>'
        )
    return (
        f'{QML_SIGNATURE}\n<qgis version="3.22.0" styleCategories="Symbology">\n'
        f"<pipe>\n{renderer}\n</pipe>\n</qgis>\n"
    )


def attribute(text: str) -> str:
    # XML cannot hold control characters, even escaped.
    return html.escape(re.sub("[\x00-\x1f\ufffe\uffff]", " ", text))


def _paletted(legend: Legend) -> str:
    entries = "\n".join(
        f'<paletteEntry value="{code}" color="{colour}" alpha="255" label="{attribute(name)}"/>'
        for code, name, colour in zip(legend.codes, legend.names, legend.colours)
    )
    return (
        '<rasterrenderer type="paletted" band="1" opacity="1" alphaBand="-1">\n'
        f"<colorPalette>\n{entries}\n</colorPalette>\n</rasterrenderer>"
    )


def _pseudocolour(ramp: Ramp) -> str:
    shares = np.linspace(0, 1, len(ramp.colours))
    values = ramp.low + shares * (ramp.high - ramp.low)
    unit = attribute(f" {ramp.unit}" if ramp.unit else "")
    items = "\n".join(
        f'<item value="{value:.9g}" color="{colour}" alpha="255" label="{value:.4g}{unit}"/>'
        for value, colour in zip(values, ramp.colours)
    )
    rgba = [f"{red},{green},{blue},255" for red, green, blue in to_rgb(ramp.colours)]
    stops = ":".join(f"{share:g};{colour}" for share, colour in list(zip(shares, rgba))[1:-1])
    low, high = f"{ramp.low:.9g}", f"{ramp.high:.9g}"
    return f"""\
<rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1"
  classificationMin="{low}" classificationMax="{high}">
<minMaxOrigin><limits>None</limits></minMaxOrigin>
<rastershader>
<colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0" labelPrecision="2"
  minimumValue="{low}" maximumValue="{high}">
<colorramp type="gradient" name="[source]"><Option type="Map">
<Option name="color1" type="QString" value="{rgba[0]}"/>
<Option name="color2" type="QString" value="{rgba[-1]}"/>
<Option name="stops" type="QString" value="{stops}"/>
</Option></colorramp>
{items}
<rampLegendSettings useContinuousLegend="1" orientation="2" direction="0"
  minimumLabel="{short_number(ramp.low)}{unit}" maximumLabel="{short_number(ramp.high)}{unit}"/>
</colorrampshader>
</rastershader>
</rasterrenderer>"""
