import gc
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import jax
import pytest
from absl import logging as absl_logging
from jax.experimental.compilation_cache import compilation_cache

ROOT = Path(__file__).parents[1]

gc.set_threshold(200_000, 20, 20)  # tracing makes millions of objects

# Hydra closes all log handlers, and absl's would then close the stream that pytest captures into.
absl_logging.get_absl_handler().python_handler.setStream(sys.__stderr__)


@pytest.fixture(scope="session", autouse=True)
def keep_wandb_local(tmp_path_factory):
    home = tmp_path_factory.mktemp("wandb")
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        del os.environ[name]
    os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", NETRC=str(home / "netrc"))
    os.environ.update({f"WANDB_{name}_DIR": str(home / name) for name in ("CACHE", "CONFIG", "DATA")})


@pytest.fixture(scope="session", autouse=True)
def share_compilation_cache(tmp_path_factory, worker_id):
    """Shares compiled code among workers and commands, and with `COURTYARD_TEST_CACHE_DIR` among pytest runs."""
    base_directory = tmp_path_factory.getbasetemp()
    default_directory = (base_directory if worker_id == "master" else base_directory.parent) / "compiled"
    options = {
        "jax_compilation_cache_dir": os.environ.get("COURTYARD_TEST_CACHE_DIR", str(default_directory)),
        "jax_compilation_cache_max_size": -1,  # with a limit, JAX locks and scans the directory at every write
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    for name, value in options.items():
        jax.config.update(name, value)
        os.environ[name.upper()] = str(value)
    compilation_cache.reset_cache()  # JAX may already have opened a directory that the shell names


@pytest.fixture(scope="session", autouse=True)
def require_installed_package():
    """With `COURTYARD_TEST_WHEEL` set, fails unless only the installed package can be imported."""
    if "COURTYARD_TEST_WHEEL" in os.environ:
        assert ROOT.resolve() not in [Path(path).resolve() for path in sys.path]
        for package in ("courtyard", "courtyard_cli", "experiments"):
            assert all(Path(path).is_relative_to(sys.prefix) for path in find_spec(package).submodule_search_locations)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    return lambda name: json.loads((ROOT / "tests" / "data" / f"{name}.json").read_text())


@pytest.fixture(scope="session")
def cli():
    """Runs `python -m experiments.MODULE`, checks its exit status and returns all that it printed."""

    def run(*arguments, cwd, module="run", status=0, env=None):
        environment = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        command = [sys.executable, "-m", f"experiments.{module}", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=cwd, env=environment, text=True, timeout=280, **pipes)
        assert done.returncode == status, done.stdout
        return done.stdout

    return run
