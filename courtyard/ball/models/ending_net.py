"""An ensemble of networks from the state just after the nudge straight to the ending."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, compute_norm
from courtyard._internal.validation import validate_integer, validate_number
from courtyard.ball.models.mlp import apply_mlp, init_mlp
from courtyard.ball.physics import apply_impulse
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.shapes import Positions, State
from courtyard.training.learner import Learner, Params, Report
from courtyard.training.optimization import sample_minibatch, train_ensemble, validate_schedule
from courtyard.training.trials import Trials


@dataclass(frozen=True)
class EndingNet(BallMethod, Learner):
    """Learns the ending from true states. It holds for the nudge task, and only for the horizon that it learned.

    Attributes:
        members: The number of networks.
        hidden: The number of units in each of two hidden layers.
        steps: The number of gradient steps.
        learning_rate: Adam's peak rate.
        sparsity: The weight of an L1 penalty. The true map is piecewise linear, so sparse weights need fewer trials.
    """

    members: int = 5
    hidden: int = 48
    steps: int = 4000
    learning_rate: float = 0.02
    sparsity: float = 0.003
    width: ClassVar[int] = 32

    def __post_init__(self) -> None:
        self.set_options(
            members=validate_integer("members", self.members, 1, 64),
            hidden=validate_integer("hidden", self.hidden, 1, 1024),
            sparsity=validate_number("sparsity", self.sparsity, 0, 1),
            **validate_schedule(self.steps, self.learning_rate),
        )

    def fit(self, trials: Trials, known: Courtyard, key: Key, report: Report) -> Params:
        """Minimise the mean distance to the true endings."""
        starts = jax.vmap(apply_impulse)(trials.states[:, known.task.nudge_step], trials.nudges)
        endings, valid = trials.states[:, -1, :2], trials.valid[:, -1:]
        # One scale for all inputs keeps the narrow range of positions from being magnified into noise.
        scaling = {"centre": starts.mean(axis=0, where=valid), "offset": endings.mean(axis=0, where=valid)}
        init_key, key = jax.random.split(key)
        nets = _init_nets(jax.random.split(init_key, self.members), self.hidden)
        data = (starts, endings, valid[:, 0]), scaling
        nets = train_ensemble(self._compute_loss, nets, data, key, report, self.steps, self.learning_rate)
        return {"nets": nets, "scaling": scaling}

    def ending(self, params: Params, state: State, nudge: Action, known: Courtyard, key: Key) -> Positions:
        """Return each member's ending."""
        nets = [jax.tree.map(lambda values, i=i: values[i], params["nets"]) for i in range(self.members)]
        return jnp.stack([_predict(net, params["scaling"], apply_impulse(state, nudge)) for net in nets])

    def _compute_loss(self, net: Params, data: tuple, key: Key, progress: Array) -> Array:
        rows, scaling = data
        starts, endings, valid = sample_minibatch(rows, key, 512)
        errors = compute_norm(*(_predict(net, scaling, starts) - endings).T)
        return errors.mean(where=valid) + self.sparsity * sum(jnp.abs(weights).sum() for weights in net["weights"])


@jax.jit(static_argnums=1)
def _init_nets(keys: Key, hidden: int) -> Params:
    return jax.vmap(lambda key: init_mlp(key, (4, hidden, hidden, 2)))(keys)


def _predict(net: Params, scaling: Params, starts: Array) -> Array:
    return scaling["offset"] + apply_mlp(net, starts - scaling["centre"])
