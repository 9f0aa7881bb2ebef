"""Finds in the shipped code what the QGIS plugin repository's check for Qt 6 would flag.

Run it where there is QGIS: it asks the real classes which of their names are members of an enum.
"""

from __future__ import annotations

import ast
import enum
import importlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Matched against each import, name, attribute, subscript and call, written out in full.
_GONE = {
    r"(from|import) PyQt[56]\b.*": "import through qgis.PyQt",
    r"from qgis\.PyQt\.Qt import .*": "import Qt from qgis.PyQt.QtCore",
    r"(from|import) .*\bresources(_rc)?\b.*": "load icons by path",
    r"(.*\.)?QRegExp": "use QRegularExpression",
    r"(.*\.)?qApp": "use QApplication.instance()",
    r"(.*\.)?QDesktopWidget|.*\.desktop\(\)": "use QScreen",
    r".*\.exec_": "use exec",
    r"QVariant\.Type": "write QVariant.Int and the like",
    r"QVariant\((QVariant\.\w+)?\)": "use NULL",
    r"QDateTime\(QDate\([^()]*\)\)": "give a QTime too",
    r".*([fF]ontMetricsF?\(.*\)|metrics)\.width": "use horizontalAdvance",
    r".*\.activated\[str\]": "use textActivated",
}
_MOST_ARGUMENTS = {"addAction": 3, "QDateTime": 7}


def findings(source: str) -> Iterator[tuple[int, str]]:
    """The line and the remedy of each."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = _qgis_names(nodes)
    for node in nodes:
        if isinstance(
            node, (ast.Import, ast.ImportFrom, ast.Name, ast.Attribute, ast.Subscript, ast.Call)
        ):
            text = ast.unparse(node)
            for pattern, remedy in _GONE.items():
                if re.fullmatch(pattern, text):
                    yield node.lineno, f"{text}: {remedy}"
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            if len(node.args) > _MOST_ARGUMENTS.get(name, len(node.args)):
                yield node.lineno, f"{name} takes these arguments in another order in Qt 6"
        if isinstance(node, ast.FunctionDef) and node.name == "exec_":
            yield node.lineno, "call it exec"
        if isinstance(node, ast.Attribute) and _is_unscoped_member(node, imported):
            yield node.lineno, f"{ast.unparse(node)}: name its enum too"


def _qgis_names(nodes: list[ast.AST]) -> dict[str, object]:
    return {
        alias.asname or alias.name: getattr(importlib.import_module(node.module), alias.name, None)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("qgis.")
        for alias in node.names
    }


def _is_unscoped_member(node: ast.Attribute, imported: dict[str, object]) -> bool:
    # QGIS 4 keeps QVariant.Int and the like.
    if not isinstance(node.value, ast.Name) or node.value.id == "QVariant":
        return False
    member = getattr(imported.get(node.value.id), node.attr, None)
    return isinstance(member, enum.Enum) or type(type(member)).__name__ == "enumtype"


def main() -> int:
    files = [ROOT / "__init__.py", ROOT / "plugin.py", *sorted((ROOT / "ui").rglob("*.py"))]
    lines = [
        f"{file.relative_to(ROOT)}:{line}: {remedy}"
        for file in files
        for line, remedy in findings(file.read_text(encoding="utf-8"))
    ]
    print("\n".join(lines) or "Nothing that Qt 6 has dropped.")
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main())
