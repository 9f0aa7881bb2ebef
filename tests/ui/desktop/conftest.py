"""These checks run inside the desktop: see ../test_desktop.py."""

import sys
import traceback

import pytest


@pytest.fixture
def desktop(monkeypatch):
    """An empty project in a tidy window. An exception in any slot fails the check."""
    from qgis.core import QgsProject
    from qgis.utils import plugins

    from harness import desktop

    errors = []

    def note(_kind, error, _trace):
        traceback.print_exception(error, file=sys.__stderr__)  # now, in case a dialog then waits
        errors.append(error)

    monkeypatch.setattr(sys, "excepthook", note)
    desktop.arrange_window()
    yield desktop
    if (inspector := plugins["pixeluq"].inspector) is not None:
        inspector.close()
    QgsProject.instance().clear()
    desktop.settle()
    if errors:
        raise errors[0]
