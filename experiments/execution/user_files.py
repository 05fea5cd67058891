"""Track the user's code and files that a run uses, with a digest of each as it was when first used."""

import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, ClassVar

import jax

import courtyard

SOURCE_DIRECTORIES = (Path(courtyard.__file__).resolve().parent, Path(__file__).resolve().parents[1])
_OWN_PREFIXES = tuple(f"{directory}{os.sep}" for directory in SOURCE_DIRECTORIES)
_LIBRARY_DIRECTORIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_LIBRARY_PREFIXES = tuple(f"{os.path.realpath(directory)}{os.sep}" for directory in _LIBRARY_DIRECTORIES)
_SYSTEM_PREFIXES = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_TARGET_IMPORTER = "experiments.config.components"


class UserFiles:
    """The digests of the files that the current job has used.

    Attributes:
        digests: The digest of each file, by absolute path. It is None for a file that the user's code wrote.
        search_roots: The directories in which the user's modules are found, in order.
    """

    active: ClassVar[UserFiles | None] = None
    has_user_code: ClassVar[bool] = False  # whether any job of this process has named a `_target_` outside the library

    def __init__(self, search_roots: Sequence[Path]) -> None:
        """Starts with no files."""
        self.digests: dict[Path, str | None] = {}
        self.search_roots = search_roots
        self._module_paths: set[Path] = set()
        self._installed_plugin_prefixes: tuple[str, ...] = ()

    def add_file(self, path: Path) -> None:
        """Records a file, unless it is already recorded or does not exist."""
        path = Path(os.path.abspath(path))  # not resolved, so that a redirected symbolic link counts as a change
        if path not in self.digests and (digest := compute_digest(path)):
            self.digests[path] = digest

    def add_component(self, node: Any, is_nested: bool = False) -> None:
        """Records the files that a component's config names, and watches what its code imports and opens."""
        if isinstance(node, str):
            self.add_file(Path(os.path.expanduser(node.replace("\0", ""))))
        elif isinstance(node, dict | list):
            target = node.get("_target_") if isinstance(node, dict) else None
            if isinstance(target, str) and not target.startswith("courtyard."):
                self._watch_package(target.partition(".")[0], include_installed=not is_nested)
            for value in node.values() if isinstance(node, dict) else node:
                self.add_component(value, is_nested=True)

    def get_name(self, path: Path) -> str:
        """Returns the name of a file in the run's record: relative to a search root, so that a project can move."""
        names = [str(path.relative_to(root)) for root in self.search_roots if path.is_relative_to(root)]
        return min((name for name in names if self.find_file(name) == path), key=len, default=str(path))

    def find_file(self, name: str) -> Path:
        """Returns the file that a recorded name refers to now."""
        paths = (root / name for root in self.search_roots)
        return next((path for path in paths if os.path.isfile(path)), Path(name))

    def _watch_package(self, package_name: str, include_installed: bool) -> None:
        if not UserFiles.has_user_code:  # the hook cannot be removed and has a cost, so built-in components go without
            UserFiles.has_user_code = True
            sys.addaudithook(_audit)
        module = sys.modules.get(package_name)
        spec = (
            importlib.util.find_spec(package_name)
            if module is None and package_name
            else getattr(module, "__spec__", None)
        )
        origin = getattr(spec, "origin", None) or ""
        is_installed = os.path.realpath(origin).startswith(_LIBRARY_PREFIXES)
        if spec and include_installed and is_installed:
            directories = spec.submodule_search_locations or []
            for directory in directories:
                for path in Path(directory).rglob("*.py"):
                    self.add_file(path)
            if module is None:  # a package that is already imported is a dependency, not a plug-in
                prefixes = [f"{os.path.realpath(directory)}{os.sep}" for directory in directories]
                self._installed_plugin_prefixes += tuple(prefixes or [os.path.realpath(origin)])
        if (include_installed or not is_installed) and package_name != "experiments":
            self.add_file(Path(origin))

    def _is_library_file(self, real_path: str) -> bool:
        """Returns whether a file is installed, and belongs neither to Courtyard nor to a plug-in."""
        excluded_prefixes = (*_OWN_PREFIXES, *self._installed_plugin_prefixes)
        return real_path.startswith(_LIBRARY_PREFIXES) and not real_path.startswith(excluded_prefixes)

    def _is_called_by_user(self, frame: FrameType | None, event: str) -> bool:
        """Returns whether the innermost caller outside the libraries is the user's code, or imports a `_target_`."""
        while frame is not None:
            file_name = frame.f_code.co_filename
            if not file_name.startswith("<") and not self._is_library_file(path := os.path.realpath(file_name)):
                is_target_import = event == "exec" and frame.f_globals.get("__name__") == _TARGET_IMPORTER
                return is_target_import or not path.startswith(_OWN_PREFIXES)
            frame = frame.f_back
        return False

    def _observe(self, path: Path, is_module: bool, is_write: bool) -> None:
        text = os.path.realpath(path)
        ignored = (*_OWN_PREFIXES, *_SYSTEM_PREFIXES)
        if cache_directory := jax.config.jax_compilation_cache_dir:
            ignored += (os.path.realpath(cache_directory),)
        if text.startswith(ignored) or self._is_library_file(text) or "__pycache__" in text or ".dist-info" in text:
            return
        if is_write:
            self.digests[path] = None
        else:
            self.add_file(path)
        if is_module:
            self._module_paths.add(path)

    def _unload_modules(self) -> None:
        for name, module in list(sys.modules.items()):
            file_name = getattr(module, "__dict__", {}).get("__file__")
            if file_name and Path(os.path.abspath(file_name)) in self._module_paths:
                del sys.modules[name]


@contextmanager
def track_user_files(config_directories: Sequence[Path]) -> Iterator[UserFiles]:
    """Makes the working directory and `config_directories` importable, and tracks the files used within the block.

    The user's modules are unloaded at the end, so that each job of a sweep in one process sees its own imports.
    """
    sys.path.extend(path for path in map(str, [Path.cwd(), *config_directories]) if path not in sys.path)
    UserFiles.active = user_files = UserFiles([Path(os.path.abspath(path)) for path in sys.path])
    try:
        yield user_files
    finally:
        UserFiles.active = None
        if user_files._module_paths:
            user_files._unload_modules()


def compute_digest(path: Path) -> str | None:
    """Returns a digest of a file's content, or None if `path` is not a regular file."""
    if not os.path.isfile(path):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Python's audit hook: `exec` is raised for each module that is loaded, and `open` for each file."""
    if event not in ("exec", "open") or (user_files := UserFiles.active) is None:
        return
    name = getattr(arguments[0], "co_filename", None) if event == "exec" else arguments[0]
    if isinstance(name, str | bytes | os.PathLike) and user_files._is_called_by_user(sys._getframe().f_back, event):
        is_write = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        user_files._observe(Path(os.path.abspath(os.fsdecode(name))), event == "exec", is_write)
