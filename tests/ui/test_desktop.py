"""Runs the checks in desktop/ inside the real QGIS desktop, on a virtual screen."""

import pytest

import harness


@pytest.mark.skipif(not harness.has_desktop(), reason="needs xvfb-run and xdotool")
def test_the_desktop_with_real_clicks(tmp_path):
    status, output = harness.run_desktop(tmp_path, "tests.ui.desktop.start:main")
    assert status == 0, output
    assert " passed" in output
