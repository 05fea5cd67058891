"""Instantiate estimators, models, planners and scores, built-in or the user's, from their configs."""

import inspect
import logging
from functools import partial, update_wrapper
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

from courtyard.errors import ArgumentError, InputError
from experiments.config import CONFIG_DIRECTORY
from experiments.config.errors import name_config_keys
from experiments.config.files import list_config_files, read_yaml

_HYDRA_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_", "_args_")


def build_component(key: str, body: Any) -> Any:
    """Instantiates one component.

    A class is constructed from the options. A function is returned with the options bound by name. A nested
    `_target_` is called if its options supply all its required arguments, and is bound otherwise. Lists become tuples.

    Args:
        key: The component's config key, such as "planner.cem", for error messages.
        body: The component's config: `_target_` and the options.
    """
    if not isinstance(body, dict) or not isinstance(body.get("_target_"), str):
        raise InputError(f"{key} needs a _target_. Its file should read 'NAME: {{_target_: module.function}}'.")
    target = _import_target(key, body["_target_"])
    is_bound = not inspect.isclass(target) and body.get("_partial_", True)
    if is_bound and not get_options(body):
        return target
    with name_config_keys(body, f"{key}."):
        try:
            component = instantiate(_prepare_node(key, {**body, "_partial_": is_bound}), _convert_="all")
        except InstantiationException as error:
            cause = error.__cause__ or error
            if isinstance(cause, ArgumentError):
                raise cause from None
            if isinstance(cause, InputError):
                raise InputError(f"{key}: {cause}") from None
            raise InputError(f"{key} cannot be built from its options: {type(cause).__name__}: {cause}") from None
    # The wrapper keeps the function's attributes, such as a score's `samples`.
    return update_wrapper(partial(target, *component.args, **component.keywords), target) if is_bound else component


def build_instance(key: str, body: Any) -> Any:
    """Instantiates an environment or a sensor. Unlike in `build_component`, a function is called with the options."""
    is_function = isinstance(body, dict) and inspect.isroutine(
        _import_target(key, str(body.get("_target_", "builtins.None")))
    )
    return build_component(key, {"_partial_": False, **body} if is_function else body)


def load_builtin_components(group: str) -> dict[str, Any]:
    """Returns the built-in components of a config group by name, with their default options."""
    bodies = {**read_yaml(path) for path in list_config_files(group, [CONFIG_DIRECTORY])}
    return {
        name: build_component(f"{group}.{name}", body) for name, body in bodies.items() if "_target_" in (body or {})
    }


def get_options(body: dict[str, Any]) -> dict[str, Any]:
    """Returns a component's config without Hydra's own keys."""
    return {name: value for name, value in body.items() if name not in _HYDRA_KEYS}


def _prepare_node(key: str, node: Any) -> Any:
    """Rewrites a config node so that `instantiate` follows the rules of `build_component`."""
    if isinstance(node, list):
        return {"_target_": "builtins.tuple", "_args_": [[_prepare_node(key, item) for item in node]]}
    if not isinstance(node, dict):
        return node
    options = {name: _prepare_node(f"{key}.{name}", value) for name, value in get_options(node).items()}
    if "_target_" not in node or "_args_" in node:
        return node | options
    try:
        signature = inspect.signature(_import_target(key, node["_target_"]))
    except InputError:
        raise
    except TypeError, ValueError:  # a constant, or a built-in without a signature
        return node | options if options else {"_target_": "hydra.utils.get_object", "path": node["_target_"]}
    try:
        signature.bind_partial(**options)
    except TypeError as error:
        raise InputError(f"{key} cannot be built from its options: {error}.") from None
    if "_partial_" in node or _supplies_required_arguments(signature, options):
        return node | options
    if not options:
        return {"_target_": "hydra.utils.get_object", "path": node["_target_"]}
    return node | options | {"_partial_": True}


def _supplies_required_arguments(signature: inspect.Signature, options: dict[str, Any]) -> bool:
    try:
        signature.bind(**options)
    except TypeError:
        return False
    return True


def _import_target(key: str, path: str) -> Any:
    logging.getLogger("hydra.utils").disabled = True  # it would print the error a second time
    try:
        return get_object(path)
    except (ImportError, ValueError) as error:
        raise InputError(f"{key}: cannot import {path} ({error.__cause__ or error}).") from None
