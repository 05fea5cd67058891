import os
import subprocess
import sys

import pytest

# Prints the result and the number of cache hits.
SCRIPT = """
import sys, jax
from experiments.execution.compilation_cache import configure_compilation_cache
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
configure_compilation_cache(sys.argv[1] == "True")
print(jax.jit(lambda x: x + 1)(1), events.count("/jax/compilation_cache/cache_hits"))
"""


@pytest.fixture
def compile_once(tmp_path):
    def run(is_enabled=True, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
        environment |= {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path), **variables}
        command = [sys.executable, "-c", SCRIPT, str(is_enabled)]
        return subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    return run


@pytest.mark.slow
def test_default_cache_is_private_and_recovers_from_damage(compile_once, tmp_path):
    assert [compile_once(), compile_once()] == ["2 0\n", "2 1\n"]
    (entry,) = tmp_path.rglob("*-cache")
    assert entry.parent.stat().st_mode & 0o777 == 0o700
    entry.write_bytes(entry.read_bytes()[:50])
    assert [compile_once(), compile_once()] == ["2 0\n", "2 1\n"]
    entry.parent.chmod(0o777)
    assert compile_once() == "2 0\n"


@pytest.mark.slow
def test_cache_can_be_disabled_moved_or_unavailable(compile_once, tmp_path):
    assert compile_once(is_enabled=False) == "2 0\n" and not list(tmp_path.iterdir())
    compile_once(JAX_COMPILATION_CACHE_DIR=str(tmp_path / "mine"), JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0")
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
    (tmp_path / "file").touch()
    assert compile_once(XDG_CACHE_HOME=str(tmp_path / "file"), HOME=str(tmp_path / "file")) == "2 0\n"
