"""Aliases for the array shapes that recur in the ball's signatures."""

from jaxtyping import Array, Float

from courtyard._internal.arrays import Scalar

type Pair = tuple[Scalar, Scalar]
type State = Float[Array, "4"]  # x, y, vx, vy
type States = Float[Array, "n 4"]
type Position = Float[Array, "2"]
type Positions = Float[Array, "n 2"]
