"""How each raster is coloured, in QGIS and in figures alike."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass
from typing import Union

import numpy as np

from .arrays import Array
from .errors import require

# The first eight are from the palettes of Okabe and Ito, and of Tol. Each later one is the colour
# farthest from those before it, in the worst of normal vision and the three dichromacies.
_PALETTE = (
    "#332288 #56b4e9 #009e73 #f0e442 #d55e00 #cc79a7 #0072b2 #882255 #443300 #aadd77 #776633 "
    "#00eeaa #9988ff #661166 #aa9955 #ffbbdd #ff9944 #6655cc #995588 #880033 #ff4477 #aa2299 "
    "#774400 #cc9999 #333322 #eeaa88 #ccccff #666655 #99aacc #660044 #7788dd #cc2233"
).split()

MAGMA = tuple("#000004 #1d1147 #51127c #832681 #b73779 #e75263 #fc8961 #fec488 #fcfdbf".split())
VIRIDIS = tuple("#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725".split())
CIVIDIS = tuple("#00224e #1a386f #434e6c #61656f #7d7c78 #9b9476 #bcae6c #dec958 #fee838".split())
DIVERGING = tuple("#2d004b #5f3a91 #9990bf #cfcfe5 #f7f7f6 #fed59f #ee9b39 #bd6109 #7f3b08".split())

#: Marks a style file as one that may be replaced.
QML_SIGNATURE = "<!-- Written by PixelUQ -->"

_LARGEST_CODE = 2**31 - 2


class Subject:
    """What a model maps: categories, or a quantity."""


@dataclass(frozen=True)
class Quantity(Subject):
    """A continuous target: its name, and the range and deviation of its training values."""

    name: str
    low: float
    high: float
    deviation: float

    def __post_init__(self) -> None:
        require(
            -1e18 < self.low < self.high < 1e18 and 0 < self.deviation < 1e18,
            f"The values of “{self.name}” must vary, and lie within ±1e18.",
        )


@dataclass(frozen=True)
class Legend(Subject):
    """Each category's value in the raster, its name and its colour.

    `named` tells classes, which are named things, from categories, which are clusters.
    """

    codes: tuple[int, ...]
    names: tuple[str, ...]
    colours: tuple[str, ...]
    named: bool = False

    def __post_init__(self) -> None:
        require(
            len(set(self.codes)) == len(self.codes) == len(self.names) == len(self.colours) > 0
            and all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in self.colours),
            "The legend is not valid.",
        )
        require(
            max(map(abs, self.codes)) <= _LARGEST_CODE,
            f"Class codes must lie within ±{_LARGEST_CODE:,}.",
        )

    @classmethod
    def of_categories(cls, count: int) -> Legend:
        codes = tuple(range(1, count + 1))
        return cls(codes, tuple(f"Category {code}" for code in codes), palette(count))

    @property
    def noun(self) -> str:
        return "class" if self.named else "category"

    @property
    def storage(self) -> tuple[str, int]:
        """The smallest type that holds the codes, and a nodata value that is none of them."""
        for dtype in ("uint8", "uint16"):
            top = int(np.iinfo(dtype).max)
            free = [value for value in (0, top) if value not in self.codes]
            if free and min(self.codes) >= 0 and max(self.codes) <= top:
                return dtype, free[0]
        return "int32", _LARGEST_CODE + 1


@dataclass(frozen=True)
class Ramp:
    """Colours spread evenly from low to high. Of several bands, it shows the first."""

    colours: tuple[str, ...]
    low: float
    high: float
    unit: str = ""


@dataclass(frozen=True)
class Picture:
    """Red, green, blue and alpha, shown as they are."""


Style = Union[Legend, Ramp, Picture]


def palette(count: int) -> tuple[str, ...]:
    return tuple(_PALETTE[index % len(_PALETTE)] for index in range(count))


def to_rgb(colours: tuple[str, ...]) -> Array:
    """(n, 3) bytes."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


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


def _attribute(text: str) -> str:
    # XML cannot hold control characters, even escaped.
    return html.escape(re.sub("[\x00-\x1f\ufffe\uffff]", " ", text))


def _paletted(legend: Legend) -> str:
    entries = "\n".join(
        f'<paletteEntry value="{code}" color="{colour}" alpha="255" label="{_attribute(name)}"/>'
        for code, name, colour in zip(legend.codes, legend.names, legend.colours)
    )
    return (
        '<rasterrenderer type="paletted" band="1" opacity="1" alphaBand="-1">\n'
        f"<colorPalette>\n{entries}\n</colorPalette>\n</rasterrenderer>"
    )


def _pseudocolour(ramp: Ramp) -> str:
    shares = np.linspace(0, 1, len(ramp.colours))
    values = ramp.low + shares * (ramp.high - ramp.low)
    unit = _attribute(f" {ramp.unit}" if ramp.unit else "")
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


def short_number(value: float) -> str:
    """Three significant digits, and no exponent for everyday sizes."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
