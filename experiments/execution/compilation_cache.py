"""JAX's persistent compilation cache, in a per-user directory with a size limit."""

import hashlib
import os
import platform
import re
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
import platformdirs

from courtyard._internal import backend
from experiments.execution.identity import describe_environment
from experiments.execution.source_version import SourceVersion
from experiments.execution.trace_cache import TraceCache

MAX_CACHE_BYTES = 128 * 2**20  # JAX lists the directory at every write, so a larger cache slows down a cold run
_CACHE_WARNING = re.compile(r"Error (reading|writing) persistent compilation cache entry for '([^']*)'")


def configure_compilation_cache(is_enabled: bool) -> None:
    """Keeps traced and compiled code between runs. Call it before the first compilation.

    A directory set with `JAX_COMPILATION_CACHE_DIR` is used as JAX is configured. The default directory is skipped if
    it is not writable, or if another user could write to it, because its entries are executed.
    """
    if not is_enabled:
        jax.config.update("jax_enable_compilation_cache", False)
        return
    if jax.config.jax_compilation_cache_dir is not None:
        return
    directory = platformdirs.user_cache_path("courtyard") / f"jax-{_compute_cpu_fingerprint()}"
    with suppress(OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = directory.stat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022 and os.access(directory, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(directory))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
            if jax.config.jax_compilation_cache_max_size < 0:  # with a limit, JAX also locks the directory
                jax.config.update("jax_compilation_cache_max_size", MAX_CACHE_BYTES)
            warnings.filterwarnings("always", _CACHE_WARNING.pattern)
            warnings.showwarning = partial(_handle_warning, directory, warnings.showwarning)
            if SourceVersion.files is not None:
                backend.trace_cache = TraceCache(directory / "traces", (SourceVersion.files, describe_environment()))


def _compute_cpu_fingerprint() -> str:
    """Machine code is specific to the CPU, so hosts that share a home directory each get their own cache."""
    description = [platform.machine(), platform.processor() if platform.system() != "Linux" else ""]
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        description += sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
    return hashlib.sha256("\n".join(description).encode()).hexdigest()[:16]


def _handle_warning(directory: Path, show_warning: Any, message: Any, *arguments: Any, **options: Any) -> None:
    """JAX reports a damaged entry only as a warning, and never replaces it. Deleting it lets JAX write it again."""
    match = _CACHE_WARNING.match(str(message))
    if match is None:
        show_warning(message, *arguments, **options)
        return
    operation, function_name = match.groups()
    with suppress(OSError):
        for path in directory.iterdir():
            if path.name.startswith(f"{function_name}-"):
                path.unlink()
    if operation == "writing":  # a full disk or a stale lock, whose timeout would delay every compilation
        jax.config.update("jax_enable_compilation_cache", False)
