"""The running best along a trace. It changes only about ln K times, so only those picks are tried for real.

Flags are packed 32 to a word, the lowest bit first.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, UInt32

from courtyard._internal.arrays import replace_nan_with_inf
from courtyard._internal.backend import get_tuning

_BITS = np.arange(32, dtype=np.uint32)


class BestCandidates(NamedTuple):
    """Each pick is its launch's best candidate at `budgets[start_index:stop_index]`. Padding has an empty range."""

    launch: Array
    candidate: Array
    start_index: Array
    stop_index: Array


class PickIndex(NamedTuple):
    """A chunk's picks, in a form that finds pick number n by bisection."""

    words: UInt32[Array, "launches words"]  # flags the budgets at which the best has changed
    totals: Array  # the running count of flags, by word
    best: Array | None  # the best candidate by launch and budget; None if every budget up to K is reported


def _flag_new_bests(costs: Float[Array, " k"]) -> UInt32[Array, " words"]:
    """Flag each cost that is below all before it. The first always counts, and the earliest wins a tie."""
    rows = jnp.pad(replace_nan_with_inf(costs), (0, -len(costs) % 32), constant_values=jnp.inf).reshape(-1, 32)

    def flag_column(carry: tuple[Array, Array], inputs: tuple[Array, Array]) -> tuple[tuple[Array, Array], None]:
        (best, words), (cost, bit) = carry, inputs
        return (jnp.minimum(best, cost), words | (cost < best).astype(jnp.uint32) << bit), None

    first = jnp.append(jnp.inf, jax.lax.cummin(rows[:-1].min(axis=1))), (jnp.arange(len(rows)) == 0).astype(jnp.uint32)
    return jax.lax.scan(flag_column, first, (rows.T, jnp.asarray(_BITS)), unroll=get_tuning().unroll > 1)[0][1]


def _find_best(words: UInt32[Array, " words"], budgets: Array) -> Array:
    """Return the index of the best candidate at each of `budgets`: that of the last flag before it."""
    ends = 32 * jnp.arange(len(words)) + 31
    earlier = jnp.append(0, jax.lax.cummax(jnp.where(words != 0, ends - jax.lax.clz(words).astype(int), 0)))
    word_index, bit = jnp.divmod(budgets - 1, 32)
    remaining = words[word_index] << (31 - bit).astype(jnp.uint32)
    return jnp.where(remaining != 0, budgets - 1 - jax.lax.clz(remaining).astype(int), earlier[word_index])


def index_picks(costs: Float[Array, "launches k"], budgets: tuple[int, ...], launch_count: ArrayLike) -> PickIndex:
    """Find the picks of the first `launch_count` launches."""
    words, best = jax.vmap(_flag_new_bests)(costs), None
    if len(budgets) < budgets[-1]:
        best = jax.vmap(_find_best, (0, None))(words, jnp.array(budgets))
        changed = jnp.pad(jnp.diff(best, prepend=-1) != 0, ((0, 0), (0, -len(budgets) % 32)))
        words = (changed.reshape(len(words), -1, 32).astype(jnp.uint32) << _BITS).sum(axis=2, dtype=jnp.uint32)
    words = jnp.where(jnp.arange(len(words))[:, None] < launch_count, words, 0)
    return PickIndex(words, jnp.cumsum(jax.lax.population_count(words).astype(jnp.int32)), best)


def fold_picks[Carry](
    function: Callable[[Carry, BestCandidates], Carry],
    carry: Carry,
    index: PickIndex,
    budget_count: int,
    group_size: int,
) -> Carry:
    """Pass all picks to `function`, in groups of one size."""
    words, totals, best, words_per_launch = index.words.ravel(), index.totals, index.best, index.words.shape[1]

    def process_group(loop: tuple[Array, Carry]) -> tuple[Array, Carry]:
        numbers = loop[0] + jnp.arange(group_size + 1)  # one more, to see where the last pick ends
        word_index = jnp.minimum(jnp.searchsorted(totals, numbers, side="right"), len(words) - 1)
        flags_from_here = (totals[word_index] - numbers).astype(jnp.uint32)[:, None]
        bit = (jax.lax.population_count(words[word_index, None] >> _BITS) >= flags_from_here).sum(axis=1) - 1
        launch, word_in_launch = jnp.divmod(word_index, words_per_launch)
        first = jnp.where(numbers < totals[-1], 32 * word_in_launch + bit, budget_count)
        until = jnp.where(launch[1:] == launch[:-1], first[1:], budget_count)
        budget_index = jnp.minimum(first[:-1], budget_count - 1)
        candidate = budget_index if best is None else best[launch[:-1], budget_index]
        return loop[0] + group_size, function(loop[1], BestCandidates(launch[:-1], candidate, first[:-1], until))

    return jax.lax.while_loop(lambda loop: loop[0] < totals[-1], process_group, (jnp.zeros((), jnp.int32), carry))[1]
