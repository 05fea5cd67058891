"""A recurrent latent model, learned from readings and actions alone. It is both the filter and the dynamics."""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
lazy import optax

from courtyard._internal.arrays import Action, Key
from courtyard._internal.backend import jit
from courtyard._internal.distributions import sample_normals
from courtyard._internal.rng import create_fast_stream
from courtyard._internal.validation import validate_integer, validate_number
from courtyard.ball.models.latent_loss import TrialSequence, compute_batch_loss, create_dataset
from courtyard.ball.models.latent_network import Gaussian, LatentNetwork, LatentState
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.sensor import Readings
from courtyard.ball.shapes import Position
from courtyard.ball.task import Task
from courtyard.protocols import Belief
from courtyard.protocols.records import BELIEF_SAMPLE_COUNT
from courtyard.training.learner import Learner, Report
from courtyard.training.optimization import create_adam, train_ensemble, validate_schedule
from courtyard.training.trials import Trials

LINEAR_TOLERANCE = 0.05  # a transition counts as linear if its ReLU layer's output weights have a smaller L1 norm
RELAXATION = 0.05  # the second training's share of `sparsity`
OVERFITTING_MARGIN = 30.0  # the gain in loss that it must show, times the number of trials


@dataclass(frozen=True)
class Latent(BallMethod, Learner):
    """A state-space model with a learned state, for an agent's `model` with the estimator `learned`.

    Its filter is an extended Kalman filter through the learned networks, so it has no weights of its own to overfit.

    Attributes:
        latent_size: The size of the state.
        transition_hidden: The number of ReLU units in the transition, beside its linear part.
        decoder_hidden: The number of ReLU units in the decoder.
        steps: The number of gradient steps.
        learning_rate: Adam's first learning rate.
        sparsity: The weight of an L1 penalty on the transition's ReLU layer, or in a control task on the decoder's.
    """

    latent_size: int = 6
    transition_hidden: int = 16
    decoder_hidden: int = 32
    steps: int = 3000
    learning_rate: float = 0.01
    sparsity: float = 0.1
    needs: ClassVar[tuple[str, ...]] = ("readings",)
    reads_positions: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.set_options(
            latent_size=validate_integer("latent_size", self.latent_size, 2, 32),
            transition_hidden=validate_integer("transition_hidden", self.transition_hidden, 1, 256),
            decoder_hidden=validate_integer("decoder_hidden", self.decoder_hidden, 1, 256),
            sparsity=validate_number("sparsity", self.sparsity, 0, 100),
            **validate_schedule(self.steps, self.learning_rate),
        )

    def fit(self, trials: Trials, known: Courtyard, key: Key, report: Report) -> LatentNetwork:
        """Train the networks end to end, through the filter and through open-loop rollouts.

        In the nudge task the penalty normally leaves the transition linear. If it does not, as in wind or among posts,
        a second training with a weaker penalty replaces the first, provided that its loss is clearly lower.
        """
        dataset = create_dataset(trials, known.task)
        network, loss = self._train(dataset, known, self.sparsity, key, report)
        if isinstance(known.task, Task) and np.abs(network.transition_output).sum() > LINEAR_TOLERANCE:
            relaxed_network, relaxed_loss = self._train(dataset, known, RELAXATION * self.sparsity, key, report)
            if relaxed_loss + OVERFITTING_MARGIN / trials.valid[:, 0].sum() < loss:
                return relaxed_network
        return network

    def build_template(self, example: dict[str, Any], known: Courtyard, key: Key) -> LatentNetwork:
        """Return untrained networks."""
        return _create_network(self.latent_size, self.transition_hidden, self.decoder_hidden, key)

    def sample_next(
        self, params: LatentNetwork, state: LatentState, action: Action, known: Courtyard, key: Key
    ) -> LatentState:
        """Return a sample of the latent state one step after `action`."""
        mean, scale = params.transition(state, action)
        return mean + scale * sample_normals(create_fast_stream(key), 0, len(state))

    def decode_position(self, params: LatentNetwork, state: LatentState) -> Position:
        """Return the position in metres."""
        return params.decode(state)

    def init(self, params: LatentNetwork, reading: Readings, known: Courtyard, key: Key) -> Gaussian:
        """Return the learned distribution of launches, given the first reading."""
        return params.correct(params.get_prior(), reading, known.sigma)[0]

    def update(
        self,
        params: LatentNetwork,
        carry: Gaussian,
        previous_action: Action,
        reading: Readings,
        known: Courtyard,
        key: Key,
    ) -> Gaussian:
        """Predict one step, and correct with `reading` if it is visible."""
        return params.correct(params.predict(carry, previous_action), reading, known.sigma)[0]

    def get_belief(self, params: LatentNetwork, carry: Gaussian, known: Courtyard, key: Key) -> Belief:
        """Return the mean, and samples in antithetic pairs, so that a few of them are centred on it."""
        samples = carry.sample(key, BELIEF_SAMPLE_COUNT // 2)
        return Belief(carry.mean, jnp.stack([samples, 2 * carry.mean - samples], axis=1).reshape(-1, len(carry.mean)))

    def _train(
        self, dataset: TrialSequence, known: Courtyard, sparsity: float, key: Key, report: Report
    ) -> tuple[LatentNetwork, float]:
        """Return the trained networks, and their mean loss over the last reported steps."""
        init_key, key = jax.random.split(key)
        mean_losses = []

        def record_losses(losses: Any, progress: float) -> None:
            mean_losses.append(float(losses.mean()))
            report(losses, progress)

        members = jax.tree.map(lambda values: np.asarray(values)[None], self.build_template({}, known, init_key))
        schedule = self.steps, self.learning_rate, _create_optimizer
        members = train_ensemble(compute_batch_loss, members, (dataset, known, sparsity), key, record_losses, *schedule)
        return jax.tree.map(lambda values: np.asarray(values)[0], members), mean_losses[-1]


@jit
def _create_network(latent_size: int, transition_hidden: int, decoder_hidden: int, key: Key) -> LatentNetwork:
    return LatentNetwork(latent_size, transition_hidden, decoder_hidden, key)


def _create_optimizer(schedule: Any) -> Any:
    return optax.chain(optax.clip_by_global_norm(1.0), create_adam(schedule))
