"""JAX's persistent compilation cache, in a per-user directory with a size limit.

JAX's own size limit is not used: it needs a lock, and while another process holds that, each compilation waits 20 s.
"""

import atexit
import hashlib
import os
import platform
import tempfile
import warnings
from compression import zstd
from contextlib import suppress
from pathlib import Path

import jax
import platformdirs

MAX_CACHE_BYTES = 128 * 2**20
_VERIFIED_MTIME = 0  # the modification time that marks an entry as verified, until anything writes to it


def configure_compilation_cache(is_enabled: bool) -> None:
    """Keeps compiled code between runs. Call it before the first compilation.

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
            # After either error JAX compiles the function, so the result is unaffected.
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache entry")
            _maintain_entries(directory)
            atexit.register(_maintain_entries, directory)


def _maintain_entries(directory: Path) -> None:
    """Verifies new and modified entries, and deletes the least recently read beyond `MAX_CACHE_BYTES`."""
    statuses = {}
    for path in directory.glob("*-cache"):
        with suppress(OSError):  # a full disk, or a parallel job that has deleted the entry
            if path.stat().st_mtime != _VERIFIED_MTIME:
                _verify_entry(path)
            statuses[path] = path.stat()
    byte_count = 0
    for path in sorted(statuses, key=lambda path: statuses[path].st_atime, reverse=True):
        byte_count += statuses[path].st_size
        if byte_count > MAX_CACHE_BYTES:
            with suppress(OSError):
                path.unlink()


def _verify_entry(path: Path) -> None:
    """Deletes a damaged entry, which JAX would never replace, and adds a checksum to an intact one.

    JAX writes Zstandard frames without a checksum, so it would execute altered code. It does verify one that is there.
    """
    try:
        content = zstd.decompress(path.read_bytes())
    except zstd.ZstdError:
        path.unlink()
        return
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".tmp", delete_on_close=False) as file:
        file.write(zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: 1}))
        file.close()
        os.utime(file.name, (os.stat(file.name).st_atime, _VERIFIED_MTIME))
        os.replace(file.name, path)


def _compute_cpu_fingerprint() -> str:
    """Machine code is specific to the CPU, so hosts that share a home directory each get their own cache."""
    description = [platform.machine(), platform.processor() if platform.system() != "Linux" else ""]
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        description += sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
    return hashlib.sha256("\n".join(description).encode()).hexdigest()[:16]
