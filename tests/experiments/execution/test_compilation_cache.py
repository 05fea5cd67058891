import os
import subprocess
import sys
from compression import zstd
from contextlib import suppress

import filelock
import matplotlib
import pytest

# Prints the result and the number of cache hits.
SCRIPT = """
import sys, jax
from experiments.execution import compilation_cache
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
compilation_cache.MAX_CACHE_BYTES = int(sys.argv[2])
compilation_cache.configure_compilation_cache(sys.argv[1] == "True")
print(jax.jit(lambda x: x + int(sys.argv[3]))(1), events.count("/jax/compilation_cache/cache_hits"))
"""


@pytest.fixture
def compile_once(tmp_path):
    def run(is_enabled=True, max_bytes=2**20, increment=1, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
        environment |= {"XDG_CACHE_HOME": str(tmp_path), "HOME": str(tmp_path), **variables}
        command = [sys.executable, "-c", SCRIPT, str(is_enabled), str(max_bytes), str(increment)]
        return subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    return run


@pytest.mark.slow
def test_default_cache_is_private_and_recovers_from_damage(compile_once, tmp_path):
    assert [compile_once(), compile_once()] == ["2 0\n", "2 1\n"]
    (entry,) = tmp_path.rglob("*-cache")
    assert entry.parent.stat().st_mode & 0o777 == 0o700
    for byte_count in (50, 0):
        entry.write_bytes(entry.read_bytes()[:byte_count])
        assert [compile_once(), compile_once()] == ["2 0\n", "2 1\n"]
    entry.parent.chmod(0o777)
    assert compile_once() == "2 0\n"


@pytest.mark.slow
def test_entry_with_a_flipped_bit_is_never_executed(compile_once, tmp_path):
    compile_once()
    (entry,) = tmp_path.rglob("*-cache")
    content, status = entry.read_bytes(), entry.stat()

    def flip_bit(index):
        return content[:index] + bytes([content[index] ^ 1]) + content[index + 1 :]

    for index in range(len(content)):  # JAX decompresses an entry before it uses it
        with suppress(zstd.ZstdError):
            assert zstd.decompress(flip_bit(index)) == zstd.decompress(content)
    entry.write_bytes(flip_bit(len(content) // 2))
    os.utime(entry, ns=(status.st_atime_ns, status.st_mtime_ns))  # as after a fault of the disk
    assert compile_once() == "2 0\n"


@pytest.mark.slow
def test_entries_are_kept_and_used_while_another_process_holds_the_lock(compile_once, tmp_path):
    compile_once()
    (entry,) = tmp_path.rglob("*-cache")
    with filelock.FileLock(entry.parent / ".lockfile"):
        assert compile_once() == "2 1\n"
    assert entry.exists()


@pytest.mark.slow
def test_least_recently_read_entry_is_deleted_beyond_the_size_limit(compile_once, tmp_path):
    compile_once()
    (oldest,) = tmp_path.rglob("*-cache")
    os.utime(oldest, (1, oldest.stat().st_mtime))
    assert compile_once(max_bytes=oldest.stat().st_size * 3 // 2, increment=2) == "3 0\n"
    (remaining,) = tmp_path.rglob("*-cache")
    assert remaining != oldest


@pytest.mark.slow
def test_command_gives_the_same_results_from_cached_code(cli, small, tmp_path):
    environment = {name: None for name in os.environ if name.startswith("JAX_")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path / "cache")}
    environment["MPLCONFIGDIR"] = matplotlib.get_cachedir()  # spares rebuilding the list of fonts

    def run_command(name):
        cli(*small, f"hydra.run.dir={name}", cwd=tmp_path, env=environment)
        return (tmp_path / name / "results.csv").read_bytes(), set(tmp_path.glob("cache/**/*-cache"))

    results, entries = run_command("first")
    assert entries and run_command("second") == (results, entries)


@pytest.mark.slow
def test_cache_can_be_disabled_moved_or_unavailable(compile_once, tmp_path):
    assert compile_once(is_enabled=False) == "2 0\n" and not list(tmp_path.iterdir())
    compile_once(JAX_COMPILATION_CACHE_DIR=str(tmp_path / "mine"), JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0")
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
    (tmp_path / "file").touch()
    assert compile_once(XDG_CACHE_HOME=str(tmp_path / "file"), HOME=str(tmp_path / "file")) == "2 0\n"
