import ast
import re
import sys
import tomllib
from importlib import metadata

SOURCE_PACKAGES = ("courtyard", "courtyard_cli", "experiments")
EXTRAS_BY_MODULE = {"gymnasium": "gym", "mujoco_playground": "mujoco"}  # the imports that only an extra provides


def get_project_name(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def list_imported_modules(path):
    """Yields the top-level module of each absolute import, including lazy and local imports."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_every_third_party_import_is_declared(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    paths = [*(root / package).rglob("*.py") for package in SOURCE_PACKAGES]
    modules = {*list_imported_modules(path) for path in paths} - {*sys.stdlib_module_names, *SOURCE_PACKAGES}
    assert {"jax", "yaml"} <= modules

    distributions = {"mujoco_playground": ["playground"], **metadata.packages_distributions()}  # CI omits that extra

    def is_declared(module):
        requirements = project["dependencies"] + project["optional-dependencies"].get(EXTRAS_BY_MODULE.get(module), [])
        providers = map(get_project_name, distributions.get(module, [module]))
        return not set(providers).isdisjoint(map(get_project_name, requirements))

    assert sorted(module for module in modules if not is_declared(module)) == []
