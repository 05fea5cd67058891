"""From Hydra's config to validated records, components and the grid of settings."""

from pathlib import Path

# A wheel ships the configs inside `experiments`; a checkout keeps them beside it.
_PACKAGED = Path(__file__).resolve().parents[1] / "configs"
CONFIG_DIRECTORY = _PACKAGED if _PACKAGED.is_dir() else _PACKAGED.parent.with_name("configs")
