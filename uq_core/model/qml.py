"""A style as QGIS stores it."""

from __future__ import annotations

import html
import re

import numpy as np

from ..wording import short_number
from .palette import to_rgb
from .styles import Ramp, Style
from .subject import Legend

#: Marks a style file as one that may be replaced.
QML_SIGNATURE = "<!-- Written by PixelUQ -->"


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
