"""Writes dist/pixeluq-VERSION.zip, for Plugins ▸ Install from ZIP. Needs only Python and git."""

from __future__ import annotations

import configparser
import subprocess
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = (
    "metadata.txt __init__.py plugin.py resources.qrc ui uq_core examples docs "
    "README.md CHANGELOG.md LICENSE"
).split()


def make_zip(folder: Path) -> Path:
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *SHIPPED]
    names = subprocess.check_output(command, cwd=ROOT, encoding="utf-8").split("\0")
    folder.mkdir(exist_ok=True)
    target = folder / f"pixeluq-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in sorted(names):
            if (ROOT / name).is_file() and "/." not in name:
                archive.write(ROOT / name, f"pixeluq/{name}")
    return target


if __name__ == "__main__":
    print(make_zip(ROOT / "dist").relative_to(ROOT))
