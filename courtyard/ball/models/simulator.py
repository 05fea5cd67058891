"""The courtyard's form of `simulator`, which draws its jolts once for all candidates and can merge sub-steps."""

import equinox as eqx

from courtyard._internal.arrays import Action, Key
from courtyard.ball.physics import apply_impulse
from courtyard.ball.problem import Courtyard
from courtyard.ball.rollout import JoltNoise, sample_jolt_noise, simulate_ending, simulate_ending_fast
from courtyard.ball.shapes import Position, State


class BallSimulator(eqx.Module):
    """The physics of the assumed world: both a `Model` and a `Dynamics`."""

    def __call__(self, state: State, nudge: Action, known: Courtyard, key: Key) -> Position:
        """Return the ending, under one draw of the jolts."""
        ball, world = known.split_state(state)
        return simulate_ending(apply_impulse(ball, nudge), world, self.sample_noise(known, key), known.task.horizon)

    def sample_noise(self, known: Courtyard, key: Key) -> JoltNoise:
        """Draw the jolts of one rollout, which all candidates of a search share."""
        return sample_jolt_noise(known.world, key, known.task.horizon)

    def predict_in_bulk(self, state: State, nudge: Action, known: Courtyard, noise: JoltNoise) -> Position:
        """Return the same ending to rounding, with code that runs faster and takes longer to compile."""
        ball, world = known.split_state(state)
        return simulate_ending_fast(apply_impulse(ball, nudge), world, noise, known.task.horizon)

    def sample_next(self, state: State, action: Action, known: Courtyard, key: Key) -> State:
        """Return the state one step later."""
        noise = sample_jolt_noise(known.world, key, 1)
        return known.advance(state, action, None if noise is None else noise[0])


ball_simulator = BallSimulator()
