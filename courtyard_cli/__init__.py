"""The `courtyard` console script, which must run even if the user has a regular package named `experiments`."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Runs `experiments.run`, with this package's `experiments` first on the import path of every process."""
    directory = str(Path(__file__).resolve().parent)
    sys.path.insert(0, directory)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [directory, os.environ.get("PYTHONPATH")]))
    os.environ["PYTHONSAFEPATH"] = "1"  # `python -m` in a launcher's process would search the working directory first

    from experiments import run

    run.main()
