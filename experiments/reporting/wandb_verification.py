"""Check that an online run reached the server. W&B's `finish` does not raise when the server refuses an upload."""

import os
import time
from pathlib import Path

import wandb

POLL_INTERVAL_SECONDS = 0.5


def find_missing_upload(run_path: str, files_directory: Path, timeout: float) -> str | None:
    """Return what the server still lacks after `timeout` seconds, or None as soon as it has all figures and tables.

    Args:
        run_path: The finished run's `path`.
        files_directory: Its `dir`.
        timeout: How long the server may take to list what it has received.
    """
    paths = (path for path in files_directory.glob("media/**") if path.is_file())
    expected_files = {path.relative_to(files_directory).as_posix() for path in paths}
    table_count = sum(name.endswith(".table.json") for name in expected_files)  # each also has an artifact
    deadline = time.monotonic() + timeout
    os.environ["WANDB_DIR"] = str(files_directory.parent)  # `Api.run` creates ENTITY/PROJECT/ID there
    run = wandb.Api(timeout=round(timeout)).run(run_path)
    while True:
        missing_files = expected_files - {file.name for file in run.files() if file.size}
        artifact_count = sum(item.type == "run_table" and item.state == "COMMITTED" for item in run.logged_artifacts())
        if not missing_files and artifact_count >= table_count:
            return None
        if time.monotonic() >= deadline:
            missing_artifact_count = max(0, table_count - artifact_count)
            return f"the server lacks {len(missing_files)} files and {missing_artifact_count} table artifacts"
        time.sleep(POLL_INTERVAL_SECONDS)
