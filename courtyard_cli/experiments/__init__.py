"""Stands in for the namespace package `experiments`: Courtyard's modules come first, then the user's."""

import sys
from pathlib import Path

_roots = [Path(__file__).resolve().parents[2], *map(Path, sys.path), Path.cwd()]
__path__ = list(dict.fromkeys(str(root / "experiments") for root in _roots if (root / "experiments").is_dir()))
