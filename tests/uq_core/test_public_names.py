"""The lazy names and the typed ones are the same."""

from __future__ import annotations

import ast
import inspect
from pathlib import Path

import uq_core


def test_every_public_name_is_typed_and_comes_from_where_its_type_does():
    tree = ast.parse(Path(uq_core.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]
    typed = {alias.name: f"uq_core.{node.module}" for node in imports for alias in node.names}
    found = {name: inspect.unwrap(getattr(uq_core, name)).__module__ for name in uq_core.__all__}
    assert typed == found
