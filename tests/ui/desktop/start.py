import os

import pytest

OPTIONS = ["-v", "--tb=short", "--capture=sys", "-p", "no:faulthandler"]


def main():
    """CHECKS holds pytest's further arguments, one on each line."""
    return pytest.main([*OPTIONS, *os.environ["CHECKS"].splitlines()])
