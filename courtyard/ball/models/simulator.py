"""The assumed world's own `step`, as a model."""

import equinox as eqx

from courtyard._internal.arrays import Action, Key
from courtyard.ball.shapes import Position, State
from courtyard.ball.physics import advance, apply_impulse
from courtyard.ball.rollout import JoltNoise, sample_jolt_noise, simulate_ending, simulate_ending_fast
from courtyard.protocols import Known


class Simulator(eqx.Module):
    """The physics of the assumed world: both a `Model` and a `Dynamics`."""

    def __call__(self, state: State, nudge: Action, known: Known, key: Key) -> Position:
        """Return the ending, under one draw of the jolts."""
        return simulate_ending(
            apply_impulse(state, nudge), known.world, self.sample_noise(known, key), known.task.horizon
        )

    def sample_noise(self, known: Known, key: Key) -> JoltNoise:
        """Draw the jolts of one rollout, which all candidates of a search share."""
        return sample_jolt_noise(known.world, key, known.task.horizon)

    def predict_in_bulk(self, state: State, nudge: Action, known: Known, noise: JoltNoise) -> Position:
        """Return the same ending to rounding, with code that runs faster and takes longer to compile."""
        return simulate_ending_fast(apply_impulse(state, nudge), known.world, noise, known.task.horizon)

    def sample_next(self, state: State, action: Action, known: Known, key: Key) -> State:
        """Return the state one step later."""
        noise = sample_jolt_noise(known.world, key, 1)
        return advance(apply_impulse(state, action), known.world, None if noise is None else noise[0])


simulator = Simulator()
"""The assumed world, step by step."""
