"""The constants of the physics. Units are metres and seconds."""

from typing import Any, NamedTuple

from courtyard._internal.arrays import Scalar
from courtyard._internal.validation import has_tracer, is_list, validate_interval, validate_number, validate_numbers
from courtyard.ball.shapes import Pair
from courtyard.errors import ArgumentError

FLOOR = (8.0, 5.0)
BALL_RADIUS = 0.1
LOW = BALL_RADIUS  # the limits of the ball's centre
HIGH = (FLOOR[0] - BALL_RADIUS, FLOOR[1] - BALL_RADIUS)
DT = 0.1
SUBSTEP_COUNT = 5
SUBSTEP = DT / SUBSTEP_COUNT
POST_RESTITUTION = 0.95
MAX_POSTS = 64

type Post = tuple[Scalar, Scalar, Scalar]


class World(NamedTuple):
    """The constants of the physics. Changing a number never recompiles, and a feature that is off costs nothing.

    Attributes:
        friction: The decay rate of the velocity, per second.
        restitution: The share of its speed towards a wall that the ball keeps after hitting it.
        curtain: The interval of x in metres where the sensor gives no reading, or None.
        wind: A constant acceleration (wx, wy) in m/s², or None.
        jolt: The standard deviation in m/s of a random impulse on each axis after each step, or None.
        posts: Round obstacles, each (x, y, radius) in metres.
    """

    friction: Scalar = 0.35
    restitution: Scalar = 0.9
    curtain: Pair | None = (2.6, 3.4)
    wind: Pair | None = None
    jolt: Scalar | None = None
    posts: tuple[Post, ...] = ()


def validate_world(world: World, name: str = "world") -> World:
    """Return `world` with floats and tuples, and None for zero wind or jolt. Errors name its fields `name.FIELD`."""
    if not isinstance(world, World):
        raise ArgumentError(name, world, "a World")
    curtain = wind = jolt = None
    if world.curtain is not None:
        curtain = validate_interval(f"{name}.curtain", world.curtain, -100, 100)
    if world.wind is not None:
        wind = validate_numbers(f"{name}.wind", world.wind, wx=(-100, 100), wy=(-100, 100))
    if world.jolt is not None:
        jolt = validate_number(f"{name}.jolt", world.jolt, 0, 10)
    return World(
        friction=validate_number(f"{name}.friction", world.friction, 0, 1000),
        restitution=validate_number(f"{name}.restitution", world.restitution, 0, 1),
        curtain=curtain,
        wind=wind if has_tracer(wind) or wind != (0, 0) else None,
        jolt=jolt if has_tracer(jolt) or jolt else None,
        posts=_validate_posts(f"{name}.posts", () if world.posts is None else world.posts),
    )


def _validate_posts(name: str, posts: Any) -> tuple[Post, ...]:
    if not is_list(posts) or len(posts) > MAX_POSTS or not all(map(is_list, posts)):
        raise ArgumentError(name, posts, f"a list of at most {MAX_POSTS} posts, as in [[x, y, radius]]")
    ranges = {"x": (0, FLOOR[0]), "y": (0, FLOOR[1]), "radius": (0, 2)}
    return tuple(validate_numbers(f"{name}[{index}]", post, **ranges) for index, post in enumerate(posts))
