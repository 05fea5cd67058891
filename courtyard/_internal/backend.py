"""What differs between CPU, GPU and TPU, and how functions are compiled. Nothing here changes a setting of JAX."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import equinox as eqx
import jax

from courtyard._internal.validation import has_tracer
from courtyard.errors import InputError


class Tuning(NamedTuple):
    """Sizes and compiler options for one platform. Memory is counted in simulator rollouts."""

    unroll: int  # steps per iteration of a rollout
    rollout_batch_size: int  # rollouts in flight at once
    collision_batch_size: int  # collisions take many small kernels, which on a CPU run faster from its cache
    max_rollout_count: int  # the bound on a chunk's memory
    launches: int  # the default limit on the launches in a chunk
    workers: int  # chunks in flight per device
    network_workers: int  # the same, for whole episodes that plan in a network
    use_sparse_collisions: (
        bool  # whether loops with a data-dependent length are cheap enough to resolve only actual contacts
    )
    precision: str | None  # of float32 matrix products
    compiler_options: dict[str, Any]


CPU = Tuning(
    unroll=1,
    rollout_batch_size=512_000,
    collision_batch_size=4_096,
    max_rollout_count=4_000_000,
    launches=1_000,
    workers=2,
    network_workers=1,  # two can occupy all of XLA's threads, and YNNPACK's memory then grows until they end
    use_sparse_collisions=True,
    precision=None,
    # The full vector width, and two options that compile sooner and run no slower.
    compiler_options={
        "xla_cpu_prefer_vector_width": 512,
        "xla_backend_optimization_level": 1,
        "xla_cpu_parallel_codegen_split_count": 1,
    },
)
# A rolled loop launches kernels on every step, and the default matrix precision would spoil a filter.
GPU = Tuning(
    unroll=10,
    rollout_batch_size=32_768_000,
    collision_batch_size=4_096_000,
    max_rollout_count=32_768_000,
    launches=64_000,
    workers=4,
    network_workers=4,
    use_sparse_collisions=False,
    precision="highest",
    compiler_options={},
)
TPU = GPU._replace(rollout_batch_size=8_192_000, max_rollout_count=8_192_000, launches=16_000)  # unmeasured


def get_platform() -> str:
    """Return the platform of `jax.default_device`, or else of JAX's default backend."""
    device = jax.config.jax_default_device
    return device if isinstance(device, str) else device.platform if device else jax.default_backend()


def get_tuning() -> Tuning:
    """Return the tuning of the platform in use."""
    return {"cpu": CPU, "tpu": TPU}.get(get_platform(), GPU)


def apply_precision() -> Any:
    """Return a context with the platform's precision of matrix products, unless the caller has chosen one."""
    return jax.default_matmul_precision(jax.config.jax_default_matmul_precision or get_tuning().precision)


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an outermost call with the platform's tuning.

    Arguments are positional pytrees. Their arrays and Python floats are traced, and all other leaves are static.
    Unlike in `eqx.filter_jit`, a new value of a float therefore compiles nothing.
    """

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        static, traced = _partition(arguments)
        require_concrete(traced)
        with apply_precision():
            result = _create_jitted(function, get_platform())(static, traced)
        require_concrete(result)
        return result

    return cast(Function, call)


def trace_shapes(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return the shapes of `function(*arguments)`, traced as `jit` traces it. It compiles nothing."""
    return _create_jitted(function, None).eval_shape(*_partition(arguments))


@functools.cache
def _create_jitted(function: Callable[..., Any], platform: str | None) -> Any:
    @functools.wraps(function)
    def combine_and_call(static: _StaticArguments, traced: list[Any]) -> Any:
        remaining = iter(traced)
        return function(*static.tree.unflatten(next(remaining) if leaf is None else leaf for leaf in static.leaves))

    del combine_and_call.__wrapped__  # JAX would read the wrapped signature
    options = get_tuning().compiler_options if platform else None
    return jax.jit(combine_and_call, static_argnums=0, compiler_options=options)


def _partition(arguments: Any) -> tuple[_StaticArguments, list[Any]]:
    leaves, tree = jax.tree.flatten(arguments)
    static = tuple(None if is_traceable(leaf) else leaf for leaf in leaves)
    traced = [leaf for leaf, static_leaf in zip(leaves, static, strict=True) if static_leaf is None]
    return _StaticArguments(tree, tuple(map(_get_cache_key, static)), static), traced


def is_traceable(leaf: Any) -> bool:
    """Return whether `jit` traces this pytree leaf."""
    return isinstance(leaf, float) or eqx.is_array(leaf)


def require_concrete(tree: Any) -> None:
    """Raise `InputError` if `tree` holds a tracer, whose derivative or batch axis host code would drop."""
    if has_tracer(tree):
        raise InputError(
            "This function returns NumPy results, so it cannot take a value traced by jax.grad, jax.jit or jax.vmap. "
            "Use evaluate_batch under jit and vmap, and step or simulator under grad."
        )


@dataclass(frozen=True)
class _StaticArguments:
    tree: Any
    cache_keys: tuple[Any, ...]
    leaves: tuple[Any, ...] = field(compare=False)  # keeps each `id` among `cache_keys` alive


def _get_cache_key(leaf: Any) -> Any:
    try:
        hash(leaf)
    except TypeError:
        return id(leaf)
    return type(leaf), leaf
