"""The arguments of `experiments.run`: split them, and format commands that can be pasted."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from experiments.config import CONFIG_DIRECTORY

COMMAND_VARIABLE = "COURTYARD_COMMAND"  # passes the command line to jobs in other processes
_OPTIONS_WITH_VALUE = {
    "config-path": "cp",
    "config-name": "cn",
    "config-dir": "cd",
    "cfg": "c",
    "package": "p",
    "info": "i",
}


class Arguments(NamedTuple):
    """A command line, split into Hydra's options by long name, its other flags, and the overrides."""

    options: dict[str, str]
    flags: list[str]
    overrides: list[str]

    def to_list(self) -> list[str]:
        """Returns the arguments with the overrides last and adjacent, which Hydra's parser requires."""
        return [*(*(f"--{name}", value) for name, value in self.options.items()), *self.flags, *self.overrides]

    @property
    def config_directories(self) -> list[Path]:
        """Courtyard's config directory, then the user's."""
        paths = (self.options.get(name) for name in ("config-path", "config-dir"))
        return [CONFIG_DIRECTORY, *(Path(path) for path in paths if path)]


def parse_arguments(arguments: Sequence[str]) -> Arguments:
    """Splits a command line. Hydra validates the options later."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name, abbreviation in _OPTIONS_WITH_VALUE.items():
        parser.add_argument(
            f"--{name}",
            f"-{abbreviation}",
            dest=name,
            nargs="?" if name == "info" else None,
            const="all" if name == "info" else None,
        )
    options, others = parser.parse_known_args(arguments)
    return Arguments(
        {name: value for name, value in vars(options).items() if value is not None},
        [argument for argument in others if argument.startswith("-")],
        [argument for argument in others if not argument.startswith("-")],
    )


def allow_assumed_options(arguments: Arguments) -> Arguments:
    """Lets `assumed.OPTION` go without Hydra's plus sign. No config lists the options of a user's environment."""
    choices = [override for override in arguments.overrides if get_override_key(override) == "environment"]
    if not choices or choices[-1] == "environment=courtyard":
        return arguments
    return arguments._replace(overrides=["++" * each.startswith("assumed.") + each for each in arguments.overrides])


def format_override(key: str, value: Any) -> str:
    """Returns an override that sets `key` to exactly `value`, whatever characters it holds."""
    return f"{key}={_format_value(value)}"


def get_command() -> str:
    """Returns this process's command line for a shell, with its overrides last."""
    program = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    return shlex.join([*program, *parse_arguments(sys.argv[1:]).to_list()])


def format_resume_command(key: str, directory: Path) -> str:
    """Returns the command line as it was started, with the config key `key` set to `directory`."""
    words = [word for word in shlex.split(os.environ[COMMAND_VARIABLE]) if get_override_key(word) != key]
    return shlex.join([*words, format_override(key, str(directory))])


def get_override_key(override: str) -> str:
    """Returns the config key or group that an override sets."""
    return override.partition("=")[0].lstrip("+~")


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_value, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{name}:{_format_value(item)}' for name, item in value.items())}}}"
    if not isinstance(value, str):
        return "null" if value is None else repr(value)
    with suppress(HydraException):
        if "$" not in value and OverridesParser.create().parse_override(f"key={value}").value() == value:
            return value
    return QuotedString(value.replace("${", r"\${"), Quote.double).with_quotes()
