"""Keeps long metadata inside a GeoTIFF, where GDAL before 3.4.2 would put it in an .aux.xml.

Those versions write at most 32,000 bytes to their TIFF tag, but read any length from it.
"""

from __future__ import annotations

import html
import os
import struct
from collections.abc import Mapping
from pathlib import Path

from osgeo import gdal

_IS_LIMITED = int(gdal.VersionInfo()) < 3_04_02_00
_GDAL_METADATA_TAG = 42112
_END = b"</GDALMetadata>"
_BIGTIFF = 43


def what_gdal_can_write(items: Mapping[str, str]) -> dict[str, str]:
    """The items, or stand-ins that make GDAL create the tag for `write_the_rest`."""
    return dict.fromkeys(items, "-") if _IS_LIMITED else dict(items)


def write_the_rest(path: Path, domain: str, items: Mapping[str, str]) -> None:
    """Once GDAL has closed the file: append the whole text, and point the tag at that."""
    if not (_IS_LIMITED and items):
        return
    # GDAL escapes a value twice, and takes the last item of each name.
    added = "".join(
        f'<Item name="{name}" domain="{domain}">{_escaped(_escaped(value))}</Item>'
        for name, value in items.items()
    )
    with open(path, "r+b") as file:
        order = "<" if file.read(2) == b"II" else ">"

        def read(layout: str) -> tuple[int, ...]:
            return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

        is_big = read("H") == (_BIGTIFF,)
        first_directory, entry_count, span = ("4xQ", "Q", "QQ") if is_big else ("I", "H", "II")
        file.seek(*read(first_directory))
        for _ in range(*read(entry_count)):
            tag, _kind = read("HH")
            entry = file.tell()
            length, start = read(span)
            if tag == _GDAL_METADATA_TAG:
                file.seek(start)
                text = file.read(length).replace(_END, added.encode() + _END)
                # TIFF wants a value to begin on an even byte.
                file.write(b"\0" * (file.seek(0, os.SEEK_END) % 2))
                start = file.tell()
                file.write(text)
                file.seek(entry)
                file.write(struct.pack(order + span, len(text), start))
                return


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
