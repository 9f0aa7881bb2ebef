"""Starts real QGIS with this checkout as its plugin: in this process, or in one of its own."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]

# No news feed, update check or font download: nothing here needs a network.
_SETTINGS = r"""
[qgis]
checkVersion=false
allowVersionCheck=false
[core]
NewsFeed\httpsfeedqgisorg\disabled=true
httpsfeedqgisorg\disabled=true
[app]
news-feed\items\httpsfeedqgisorg\disabled=true
plugin_installer\checkOnStart=false
[plugin-manager]
automatically-check-for-updates=false
[plugins]
automatically-check-for-updates=false
[fonts]
downloadMissingFonts=false
[PythonPlugins]
pixeluq=true
processing=true
"""


def make_profile(folder: Path, plugin: Path = ROOT) -> Path:
    """A profile of its own, so that the user's is left alone. Gives its plugins folder."""
    profile = folder / "profiles" / "default"
    plugins = profile / "python" / "plugins"
    if not plugins.exists():
        plugins.mkdir(parents=True)
        (plugins / "pixeluq").symlink_to(plugin)
        (profile / "QGIS").mkdir()
        (profile / "QGIS" / "QGIS3.ini").write_text(_SETTINGS)
    return plugins


def start_headless(folder: Path) -> Any:
    """QGIS in this process, with Processing and the plugin. Keep what it returns alive."""
    sys.path.insert(0, str(make_profile(folder)))
    os.environ.update(process_environment(folder))
    from qgis.analysis import QgsNativeAlgorithms
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    import pixeluq
    from processing.core.Processing import Processing

    Processing.initialize()
    if not application.processingRegistry().providerById("native"):
        application.processingRegistry().addProvider(QgsNativeAlgorithms())
    plugin = pixeluq.classFactory(None)
    plugin.initProcessing()
    return application, plugin


def process_command() -> str:
    # Debian 12's wrapper passes a flag that the program rejects.
    program = Path(shutil.which("qgis_process") or "qgis_process")
    return shutil.which(f"{program}.bin") or str(program)


def process_environment(folder: Path) -> dict[str, str]:
    """Sources are remembered beside the profile, unless the caller has chosen a place."""
    make_profile(folder)
    return {
        "PIXELUQ_STATE": str(folder / "state"),
        **os.environ,
        "QT_QPA_PLATFORM": "offscreen",
        "QGIS_CUSTOM_CONFIG_PATH": str(folder),
    }


def qgis_process(
    folder: Path, *arguments: object, **options: Any
) -> subprocess.CompletedProcess[str]:
    options.setdefault("env", process_environment(folder))
    command = [process_command(), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def has_desktop() -> bool:
    return all(map(shutil.which, ("xvfb-run", "xdotool", "qgis")))


def run_desktop(
    folder: Path, function: str, variables: Mapping[str, str] | None = None, timeout: int = 300
) -> tuple[int, str]:
    """Call "module:function" in the desktop, on a virtual screen. Gives its status and output."""
    environment = {**process_environment(folder), "QT_QPA_PLATFORM": "xcb", **(variables or {})}
    del environment["QGIS_CUSTOM_CONFIG_PATH"]
    module, name = function.split(":")
    log, script = folder / "desktop.log", folder / "start.py"
    script.write_text(f"""
from qgis.PyQt.QtCore import QTimer

def _pixeluq_main():
    import importlib, os, sys, traceback
    sys.stdout = sys.stderr = open({str(log)!r}, "w", encoding="utf-8", buffering=1)
    sys.path.insert(0, {str(ROOT)!r})
    try:
        status = int(getattr(importlib.import_module({module!r}), {name!r})() or 0)
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)

QTimer.singleShot(0, _pixeluq_main)
""")
    log.write_text("")
    screen = ["xvfb-run", "-a", "-s", "-screen 0 2800x1800x24", "timeout", str(timeout)]
    qgis = [
        "qgis",
        "--nologo",
        "--noversioncheck",
        "--profiles-path",
        str(folder),
        "--code",
        str(script),
    ]
    done = subprocess.run(
        [*screen, *qgis], env=environment, capture_output=True, text=True, cwd=ROOT
    )
    complaints = (done.stdout + done.stderr)[-2000:] if done.returncode else ""
    return done.returncode, log.read_text(encoding="utf-8") + complaints
