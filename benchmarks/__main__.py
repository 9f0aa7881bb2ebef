"""make bench: every benchmark, or those named. Each prints Markdown, as docs/ holds it."""

from __future__ import annotations

import importlib
import subprocess
import sys

NAMES = (
    "engine steadiness shortcut jobs reading inspector cluster options supervised "
    "uci quantities labelled trust assessment samples "
    "season change zones parcels algorithms tile"
).split()

if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if unknown := set(chosen) - set(NAMES):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
    print(importlib.import_module("benchmarks.measure").hardware(), flush=True)
    for name in chosen:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
