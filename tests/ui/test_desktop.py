"""Runs the checks in desktop/ inside the real QGIS desktop, on a virtual screen.

The desktop starts once, for all the checks that were selected. Each is then reported on its own.
"""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import harness

FOLDER = Path(__file__).parent / "desktop"
CHECKS = [
    f"{file.name}::{name}"
    for file in sorted(FOLDER.glob("check_*.py"))
    for name in re.findall(r"^def (test_\w+)", file.read_text(encoding="utf-8"), re.MULTILINE)
]

pytestmark = pytest.mark.skipif(not harness.has_desktop(), reason="needs xvfb-run and xdotool")


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """The cases of the desktop's own report, and all that it printed."""
    items = [one for one in request.session.items if one.module is request.module]
    checks = [f"{FOLDER}/{one.callspec.params['check']}" for one in items]
    folder = tmp_path_factory.mktemp("desktop")
    report = folder / "report.xml"
    variables = {"CHECKS": "\n".join([f"--junitxml={report}", *checks])}
    _, output = harness.run_desktop(folder, "tests.ui.desktop.start:main", variables, timeout=600)
    assert report.exists(), f"the desktop ended early:\n{output}"
    return list(ElementTree.parse(report).iter("testcase")), output


@pytest.mark.parametrize("check", CHECKS)
def test_in_the_desktop(check, outcomes):
    (cases, output), (file, name) = outcomes, check.split(".py::")
    own = [
        case
        for case in cases
        if case.get("classname").endswith(file) and case.get("name").split("[")[0] == name
    ]
    assert own, f"it did not run:\n{output}"
    if faults := [one.text for case in own for one in case if one.tag in ("failure", "error")]:
        pytest.fail("\n".join(faults), pytrace=False)
    if all(case.find("skipped") is not None for case in own):
        pytest.skip(own[0].find("skipped").get("message"))
