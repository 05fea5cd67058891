"""Chunks of launches, distributed over all local devices."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.extend


def map_chunks[Result](function: Callable[[int], Result], starts: range, workers: int) -> Iterator[Result]:
    """Yield `map(function, starts)` in order, with `workers` chunks in flight on each device.

    JAX's context managers are thread-local. Inside one, such as `jax.debug_nans`, the calling thread does all the work.
    """
    # The default device comes first as None, since naming it would compile everything a second time.
    devices = [jax.config.jax_default_device] if jax.config.jax_default_device else [None, *jax.local_devices()[1:]]
    worker_count = workers * len(devices)

    def run_on_device(index: int, start: int) -> Result:
        with jax.default_device(devices[index % len(devices)]):
            return function(start)

    pool = ThreadPoolExecutor(worker_count)
    try:
        if len(starts) == 1 or not _shares_context(pool):
            yield from map(function, starts)
        else:
            yield from pool.map(run_on_device, range(len(starts)), starts, buffersize=worker_count)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def map_from_both_ends[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `map(function, items)`, with a second thread working backwards.

    Compiling releases the interpreter lock, and distant settings share the least code, so two compile at once.
    """
    order = sorted(range(len(items)), key=lambda index: min(index, len(items) - 1 - index))
    pool = ThreadPoolExecutor(2)
    try:
        if len(items) == 1 or not _shares_context(pool):
            return list(map(function, items))
        futures = {index: pool.submit(function, items[index]) for index in order}
        return [futures[index].result() for index in range(len(items))]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _shares_context(pool: ThreadPoolExecutor) -> bool:
    return pool.submit(_get_thread_context).result() == _get_thread_context()


def _get_thread_context() -> Any:
    return jax.config.values, jax.extend.core.get_opaque_trace_state()
