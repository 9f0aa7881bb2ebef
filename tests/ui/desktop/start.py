import os
from pathlib import Path

import pytest


def main():
    options = [
        "-v",
        "--tb=short",
        "--capture=sys",
        "-p",
        "no:faulthandler",
        "-o",
        "python_files=check_*.py",
    ]
    return pytest.main([*options, "-k", os.environ.get("CHECKS", ""), str(Path(__file__).parent)])
