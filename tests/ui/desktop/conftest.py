"""These checks run inside the desktop: see ../test_desktop.py."""

import sys

import pytest


@pytest.fixture
def desktop(monkeypatch):
    """An empty project in a tidy window. An exception in any slot fails the check."""
    from qgis.core import QgsProject

    from scripts import desktop

    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: errors.append(error))
    desktop.arrange_window()
    yield desktop
    QgsProject.instance().clear()
    desktop.pause()
    if errors:
        raise errors[0]
