"""Collisions with posts, which are resolved one after another, in the order given."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from courtyard._internal.arrays import any_in_batch
from courtyard._internal.backend import get_tuning
from courtyard.ball.world import BALL_RADIUS, POST_RESTITUTION

type Coordinates = tuple[Array, Array, Array, Array]  # x, y, vx, vy


def bounce_off_posts(ball: Coordinates, posts: Float[Array, "n 3"]) -> Coordinates:
    """Move the ball out of each post that it overlaps, and reflect its approach."""
    return (_visit_touching_posts if get_tuning().use_sparse_collisions else _visit_every_post)(ball, posts)


def _bounce_off_post(ball: Coordinates, post: Any) -> Coordinates:
    x, y, vx, vy = ball
    dx, dy = x - post[0], y - post[1]
    dx = jnp.where((dx == 0) & (dy == 0), 1e-9, dx)  # a ball exactly on the centre leaves to the right
    inverse_distance = jax.lax.rsqrt(dx * dx + dy * dy)
    push = jnp.maximum((post[2] + BALL_RADIUS) * inverse_distance - 1, 0)
    approach = jnp.minimum(vx * dx + vy * dy, 0) * inverse_distance * inverse_distance
    kick = jnp.where(push > 0, -(1 + POST_RESTITUTION) * approach, 0)
    return x + push * dx, y + push * dy, vx + kick * dx, vy + kick * dy


def _visit_every_post(ball: Coordinates, posts: Array) -> Coordinates:
    unroll = 1 if get_tuning().unroll == 1 else 16
    return jax.lax.scan(lambda ball, post: (_bounce_off_post(ball, post), None), ball, posts, unroll=unroll)[0]


@jax.custom_jvp
def _visit_touching_posts(ball: Coordinates, posts: Array) -> Coordinates:
    """Return the result of `_visit_every_post`, at the cost of a distance test for most posts."""
    count = len(posts)
    squared_radii = (posts[:, 2] + BALL_RADIUS) ** 2

    def find_next_contact(ball: Coordinates, last_index: Array | int) -> Array:
        found = jnp.array(count)
        for index in reversed(range(count)):
            touches = (ball[0] - posts[index, 0]) ** 2 + (ball[1] - posts[index, 1]) ** 2 < squared_radii[index]
            found = jnp.where(touches & (last_index < index), index, found)
        return found

    def resolve_contact(carry: tuple[Coordinates, Array]) -> tuple[Coordinates, Array]:
        ball, index = carry
        x, y, radius = (column.at[index].get(mode="clip") for column in posts.T)
        # Without the barriers, XLA would repeat the bounce inside the search.
        ball = jax.lax.optimization_barrier(_bounce_off_post(ball, (x, y, jnp.where(index < count, radius, -1))))
        return ball, find_next_contact(ball, index)

    ball = jax.lax.optimization_barrier(ball)
    first = ball, find_next_contact(ball, -1)
    return jax.lax.while_loop(lambda carry: any_in_batch(carry[1] < count), resolve_contact, first)[0]


# A while loop has no reverse-mode derivative.
_visit_touching_posts.defjvp(lambda primals, tangents: jax.jvp(_visit_every_post, primals, tangents))
