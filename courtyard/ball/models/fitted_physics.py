"""The simulator, with friction, restitution and wind fitted to noisy readings alone."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.backend import jit
from courtyard.ball.models.constants_error import ConstantsErrorObserver, replace_constants
from courtyard.ball.models.segments import Segment, cut_segments
from courtyard.ball.models.simulator import ball_simulator
from courtyard.ball.physics import advance, apply_impulse
from courtyard.ball.problem import BallMethod, Courtyard
from courtyard.ball.rollout import scan_states
from courtyard.ball.shapes import Position, State
from courtyard.ball.world import World
from courtyard.decision.observer import Observer
from courtyard.training.learner import Learner, Params, Report
from courtyard.training.optimization import train_ensemble, validate_schedule
from courtyard.training.trials import Trials

# Neutral initial values of (friction, restitution), with no wind. The best fit is kept.
INITIAL_VALUES = ((0.1, 0.25), (0.1, 0.75), (1.0, 0.25), (1.0, 0.75))
WIND_UNIT = 0.25  # a small wind moves the ending far, so it takes smaller steps
MAX_RELATIVE_LOSS, CAP_PROGRESS = 1.7, 0.65  # a segment's cap over the median, and the training done before it applies
SHIFT_FACTOR = 1.5  # a linearised shift understates the distance to another local minimum
PRIOR_PRECISION = 4  # of each constant, whose standard deviation is then 0.5
MIN_RESIDUAL = 1e-3  # metres: below this, the optimiser's tolerance limits the fit, and not the sensor


@dataclass(frozen=True)
class FittedPhysics(BallMethod, Learner):
    """Fits the constants along with the start of each segment of a trial. Posts and jolts stay as assumed.

    The estimator assumes the fitted constants, and the belief's samples carry their uncertainty.

    Attributes:
        steps: The number of gradient steps.
        learning_rate: Adam's peak rate.
    """

    steps: int = 2000
    learning_rate: float = 0.02
    needs: ClassVar[tuple[str, ...]] = ("readings",)
    reads_positions: ClassVar[bool] = True
    width: ClassVar[int] = 1
    max_trial_steps: ClassVar[int] = 200_000  # every gradient step stores the rollouts of all trials

    def __post_init__(self) -> None:
        self.set_options(**validate_schedule(self.steps, self.learning_rate))

    def fit(self, trials: Trials, known: Courtyard, key: Key, report: Report) -> Params:
        """Minimise a robust error of the readings, from each of four initial values."""
        constants = jnp.pad(jnp.array(INITIAL_VALUES), ((0, 0), (0, 2)))
        segments = cut_segments(trials, known.schedule)
        members = constants, jnp.full((len(constants), len(segments.readings), 4), 0.5)
        fits = train_ensemble(_compute_loss, members, (segments, known), key, report, self.steps, self.learning_rate)
        return _summarise_best_fit(fits, segments, known)

    def revise(self, params: Params, world: World) -> World:
        """Return `world` with the fitted constants."""
        return world._replace(friction=params["friction"], restitution=params["restitution"], wind=(*params["wind"],))

    def revise_observer(self, params: Params, observer: Observer) -> Observer:
        """Add the uncertainty of the constants to the belief. A checkpoint of format version 1 lacks it."""
        if "scale" not in params or observer.is_latent:
            return observer
        return ConstantsErrorObserver(observer, width=observer.width, scale=params["scale"])

    def ending(self, params: Params, state: State, nudge: Action, known: Courtyard, key: Key) -> Position:
        """Return the simulator's ending in the revised world."""
        return ball_simulator(state, nudge, known, key)

    def sample_next(self, params: Params, state: State, action: Action, known: Courtyard, key: Key) -> State:
        """Return the simulator's next state in the revised world."""
        return ball_simulator.sample_next(state, action, known, key)


def _constrain(raw: Array) -> Array:
    """Reflect into the legal ranges, where clipping would leave no gradient to return by."""
    return jnp.stack([jnp.abs(raw[0]), 1 - jnp.abs(1 - raw[1] % 2), *WIND_UNIT * raw[2:]])


def _compute_residuals(constants: Array, start: Array, segment: Segment, known: Courtyard) -> tuple[Array, Array]:
    """Return one segment's predicted minus read positions, shape (steps, 2), and which of them exist."""
    world, actions = replace_constants(known.world, constants), segment.actions
    state = jnp.where(segment.is_launch, known.task.launcher.compute_state(start), segment.rough_start + start - 0.5)
    states = scan_states(lambda state, index: advance(apply_impulse(state, actions[index]), world), state, len(actions))
    return states[1][:, :2] - segment.readings, segment.exists


def _get_tolerance(known: Courtyard) -> Scalar:
    """Return the residual in metres beyond which a segment with a wrongly placed bounce stops pulling on the fit."""
    return 3 * known.sigma + 0.1


def _compute_loss(fit: tuple[Array, Array], data: tuple[Segment, Courtyard], key: Key | None, progress: Array) -> Array:
    segments, known = data
    residuals, exists = jax.vmap(_compute_residuals, (None, 0, 0, None))(_constrain(fit[0]), fit[1], segments, known)
    # The horizon grows, so that each bounce is met with the flight before it already fitted.
    step_count = residuals.shape[1]
    counted = exists & (jnp.arange(step_count)[:, None] < step_count * (0.15 + 1.7 * progress))
    counts = counted.sum(axis=(1, 2))
    losses = jnp.log1p((residuals / _get_tolerance(known)) ** 2).sum(axis=(1, 2), where=counted)
    # From a rough start, a segment can settle with a bounce on the wrong side of an action. It then stops pulling.
    means = jax.lax.stop_gradient(losses / jnp.maximum(counts, 1))
    median = jnp.sort(jnp.where(counts > 0, means, jnp.inf))[(counts > 0).sum() // 2]
    is_capped = ~segments.is_launch & (counts > 0) & (progress > CAP_PROGRESS)
    caps = jnp.where(is_capped, counts * (MAX_RELATIVE_LOSS * median + 1e-3), jnp.inf)
    return jnp.minimum(losses, caps).sum() / jnp.maximum(counts.sum(), 1)


@jit
def _summarise_best_fit(fits: tuple[Array, Array], segments: Segment, known: Courtyard) -> Params:
    """Return the constants, and as `scale` a square root of their covariance in the Laplace approximation."""
    best = jnp.nanargmin(jax.vmap(lambda fit: _compute_loss(fit, (segments, known), None, jnp.ones(())))(fits))
    constants = _constrain(fits[0][best])

    def compute_information(start: Array, segment: Segment) -> tuple[Array, ...]:
        residuals, exists = _compute_residuals(constants, start, segment, known)
        weights = (exists / (1 + (residuals / _get_tolerance(known)) ** 2)).ravel()
        jacobians = jax.jacfwd(lambda shared, own: _compute_residuals(shared, own, segment, known)[0].ravel(), (0, 1))
        shared, own = (jnp.sqrt(weights)[:, None] * jacobian for jacobian in jacobians(constants, start))
        # Marginalise the segment's start: remove the part of each constant's effect that the start can mimic.
        shared = shared - own @ jnp.linalg.solve(own.T @ own + 1e-3 * jnp.eye(4), own.T @ shared)
        gradient = shared.T @ (jnp.sqrt(weights) * residuals.ravel())
        return shared.T @ shared, gradient, weights @ residuals.ravel() ** 2, weights.sum()

    informations, gradients, squared_errors, counts = jax.vmap(compute_information)(fits[1][best], segments)
    variance = jnp.maximum(squared_errors.sum() / jnp.maximum(counts.sum(), 1), MIN_RESIDUAL**2)
    values, vectors = jnp.linalg.eigh(informations.sum(axis=0) / variance)
    scale = vectors / jnp.sqrt(jnp.maximum(values, 0) + PRIOR_PRECISION)
    # A later segment may lie in a local minimum, so the shift that omitting it would cause counts as error too.
    others = (informations.sum(axis=0) - informations) / variance + PRIOR_PRECISION * jnp.eye(4)
    shifts = jnp.where(
        segments.is_launch[:, None], 0, jnp.linalg.solve(others, gradients[..., None] / variance)[..., 0]
    )
    scale = jnp.linalg.qr(jnp.concatenate([scale.T, SHIFT_FACTOR * shifts]), mode="r").T
    return {"friction": constants[0], "restitution": constants[1], "wind": constants[2:], "scale": scale}
