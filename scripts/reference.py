"""Writes docs/parameters.md from the algorithms themselves, so that the two cannot differ."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from harness import ROOT, start_headless

PAGE = ROOT / "docs" / "parameters.md"
_INTRODUCTION = """\
# Parameters

`make docs` writes this page from the algorithms. Starred parameters are advanced. A choice is
given by its number. An optional output that a script or a batch row leaves blank is skipped.
A parameter that several algorithms share is described once, where it first appears.
"""
_KINDS = {
    "raster": "raster",
    "multilayer": "rasters",
    "source": "vector layer",
    "band": "band numbers",
    "string": "text",
    "rasterDestination": "GeoTIFF output",
    "fileDestination": "file output",
    "sink": "table output",
}


def _kind(parameter: Any) -> str:
    kind, default = parameter.type(), parameter.defaultValue()
    if kind == "number" and default is None:
        return "number, optional"
    if kind == "number":
        return f"{parameter.minimum():,.10g} to {parameter.maximum():,.10g}; default {default:g}"
    if kind == "enum":
        return (
            ", ".join(f"{n} {text}" for n, text in enumerate(parameter.options()))
            + f"; default {default}"
        )
    if kind == "boolean":
        return f"default {str(default).lower()}"
    return _KINDS.get(kind, kind) + ", optional" * bool(
        parameter.flags() & parameter.Flag.FlagOptional
    )


def reference() -> str:
    from pixeluq.ui.toolbox.provider import ALGORITHMS

    lines, seen = [_INTRODUCTION], set()
    for kind in ALGORITHMS:
        algorithm = kind().create()
        lines += [f"## `pixeluq:{algorithm.name()}`: {kind.TITLE}\n", f"{kind.HELP[0]}\n"]
        rows, repeated = [], []
        for parameter in algorithm.parameterDefinitions():
            name = f"`{parameter.name()}`" + r"\*" * bool(
                parameter.flags() & parameter.Flag.FlagAdvanced
            )
            row = f"| {name} | {_kind(parameter)} | {parameter.description()}. {parameter.help()} |"
            if row in seen:
                repeated.append(name)
            else:
                rows.append(row)
            seen.add(row)
        for output in algorithm.outputDefinitions():
            if not algorithm.parameterDefinition(output.name()):
                row = f"| `{output.name()}` | value returned | {output.description()}. |"
                rows += [] if row in seen else [row]
                repeated += [f"`{output.name()}`"] if row in seen else []
                seen.add(row)
        lines += ["| Name | Type | Meaning |\n|---|---|---|\n" + "\n".join(rows) + "\n"]
        lines += [f"Also, as above: {', '.join(repeated)}.\n"] if repeated else []
    return "\n".join(lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as profile:
        alive = start_headless(Path(profile))
        PAGE.write_text(reference(), encoding="utf-8")
    os._exit(0)
