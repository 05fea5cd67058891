"""Counter-based random streams, addressed by launch and position, so that a longer run extends a shorter one."""

from enum import IntEnum
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from courtyard._internal.arrays import Key

type Seed = int | Literal["lesson"]

_MULBERRY_INCREMENT = np.uint32(0x6D2B79F5)


class Purpose(IntEnum):
    """What launches are drawn for. No two purposes share a stream, whatever their seeds."""

    EVALUATION = 0
    TRAINING = 1
    HELD_OUT = 2


class Mulberry(NamedTuple):
    """The public-domain mulberry32. Its state is a counter, so any draw can be computed directly."""

    seed: Array

    def skip(self, count: ArrayLike) -> Mulberry:
        """Return the stream that starts `count` draws later."""
        return Mulberry(self.seed + jnp.asarray(count, jnp.uint32) * _MULBERRY_INCREMENT)

    def bits(self, positions: ArrayLike) -> Array:
        """Return the 32-bit outputs at `positions`."""
        t = self.skip(positions).seed + _MULBERRY_INCREMENT
        t = (t ^ (t >> 15)) * (t | 1)
        t = t ^ (t + (t ^ (t >> 7)) * (t | 61))
        return t ^ (t >> 14)

    @jax.jit  # traced once per shape
    def uniform(self, positions: ArrayLike) -> Array:
        """Return the uniforms at `positions`."""
        return self.bits(positions).astype(float) / 2.0**32


class Threefry(NamedTuple):
    """JAX's generator, addressed by position."""

    key: Key

    def uniform(self, positions: ArrayLike) -> Array:
        """Return the uniforms at `positions`."""

        def get_bits(position: Array) -> Array:
            return jax.random.key_data(jax.random.fold_in(self.key, position))[0]

        return jnp.vectorize(get_bits)(positions).astype(float) / 2.0**32


type Stream = Mulberry | Threefry


class LessonDraws(NamedTuple):
    """The lesson's streams, continued for any number of launches."""

    def get_launch_stream(self, index: Array, draws_per_launch: int) -> Stream:
        """Return the stream of the start and the sensor noise."""
        return Mulberry(jnp.uint32(5)).skip(index.astype(jnp.uint32) * draws_per_launch)

    def get_candidate_stream(self, index: Array) -> Stream:
        """Return the stream of the random nudges."""
        return Mulberry(1000 + index.astype(jnp.uint32))

    def get_search_stream(self, index: Array) -> Stream:
        """Return the stream of the evolution strategy."""
        return Mulberry(100 + index.astype(jnp.uint32))

    def get_keys(self, index: Array, count: int) -> Key:
        """Return `count` keys. Changing `count` changes the keys of every launch."""
        words = Mulberry(jnp.uint32(2**31)).bits(2 * count * index + jnp.arange(2 * count))
        return jax.random.wrap_key_data(words.reshape(count, 2), impl="threefry2x32")


class SeededDraws(NamedTuple):
    """The streams of `LessonDraws`, from JAX's generator."""

    key_data: ArrayLike  # two 32-bit words
    purpose: ArrayLike

    def get_launch_stream(self, index: Array, draws_per_launch: int) -> Stream:
        """Return the stream of the start and the sensor noise."""
        return Threefry(self._derive_key(index, 0))

    def get_candidate_stream(self, index: Array) -> Stream:
        """Return the stream of the random nudges."""
        return Threefry(self._derive_key(index, 1))

    def get_search_stream(self, index: Array) -> Stream:
        """Return the stream of the evolution strategy."""
        return Threefry(self._derive_key(index, 2))

    def get_keys(self, index: Array, count: int) -> Key:
        """Return `count` keys."""
        return jax.random.split(self._derive_key(index, 3), count)

    def _derive_key(self, index: Array, stream_index: int) -> Key:
        root = jax.random.wrap_key_data(jnp.asarray(self.key_data), impl="threefry2x32")
        return jax.random.fold_in(jax.random.fold_in(root, 4 * self.purpose + stream_index), index)


type Draws = LessonDraws | SeededDraws


def create_draws(seed: Seed, purpose: Purpose = Purpose.EVALUATION) -> Draws:
    """Return the streams of `seed`. The lesson's serve evaluation only."""
    return LessonDraws() if seed == "lesson" else SeededDraws(np.array([0, seed], np.uint32), np.uint32(purpose))


class AgentKeys(NamedTuple):
    """The agent's own random keys."""

    estimator: Key
    planner: Key
    model: Key
    claim: Key


class AgentDraws(NamedTuple):
    """The agent's randomness in one episode, which is independent of the world's."""

    keys: AgentKeys
    candidate_stream: Stream
    search_stream: Stream


def split_draws(draws: Draws, index: Array) -> tuple[Key, AgentDraws]:
    """Return the world's two keys for episode number `index`, and the agent's draws."""
    keys = draws.get_keys(index, 6)
    return keys[:2], AgentDraws(AgentKeys(*keys[2:]), draws.get_candidate_stream(index), draws.get_search_stream(index))


def split_key(key: Key, count: int) -> Key:
    """Return `count` keys. A single one is `key` itself."""
    return jax.random.split(key, count) if count > 1 else key[None]


def create_fast_stream(key: Key | Mulberry) -> Mulberry:
    """Return a stream seeded by `key`, for inner loops where JAX's generator would cost more than the physics."""
    return key if isinstance(key, Mulberry) else Mulberry(jax.random.key_data(key)[-1])
