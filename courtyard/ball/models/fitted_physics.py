"""The simulator, with friction, restitution and wind fitted to noisy readings alone."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Scalar
from courtyard._internal.backend import jit
from courtyard.ball.models.constants_error import ConstantsErrorObserver, replace_constants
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
MIN_RESIDUAL = 1e-3  # metres: below this, the optimiser's tolerance limits the fit, and not the sensor


@dataclass(frozen=True)
class FittedPhysics(BallMethod, Learner):
    """Fits the constants along with each trial's launch. Posts and jolts stay as assumed.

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
        members = constants, jnp.full((len(constants), len(trials.readings), 4), 0.5)
        fits = train_ensemble(_compute_loss, members, (trials, known), key, report, self.steps, self.learning_rate)
        return _summarise_best_fit(fits, trials, known)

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


def _compute_residuals(constants: Array, launch: Array, trial: Trials, known: Courtyard) -> tuple[Array, Array]:
    """Return one trial's predicted minus read positions, shape (steps, 2), and which of them exist."""
    world, start = replace_constants(known.world, constants), known.task.launcher.compute_state(launch)
    states = scan_states(
        lambda state, i: advance(apply_impulse(state, trial.actions[i]), world), start, len(trial.actions)
    )
    exists = ~jnp.isnan(trial.readings) & jnp.append(trial.valid[0], trial.valid)[:, None]
    return states[1][:, :2] - jnp.nan_to_num(trial.readings), exists


def _get_tolerance(known: Courtyard) -> Scalar:
    """Return the residual in metres beyond which a trial with a wrongly placed bounce stops pulling on the fit."""
    return 3 * known.sigma + 0.1


def _compute_loss(fit: tuple[Array, Array], data: tuple[Trials, Courtyard], key: Key | None, progress: Array) -> Array:
    trials, known = data
    residuals, exists = jax.vmap(_compute_residuals, (None, 0, 0, None))(_constrain(fit[0]), fit[1], trials, known)
    # The horizon grows, so that each bounce is met with the flight before it already fitted.
    step_count = residuals.shape[1]
    counted = exists & (jnp.arange(step_count)[:, None] < step_count * (0.15 + 1.7 * progress))
    return jnp.sum(jnp.log1p((residuals / _get_tolerance(known)) ** 2), where=counted) / jnp.maximum(counted.sum(), 1)


@jit
def _summarise_best_fit(fits: tuple[Array, Array], trials: Trials, known: Courtyard) -> Params:
    """Return the constants, and as `scale` a square root of their covariance in the Laplace approximation."""
    best = jnp.nanargmin(jax.vmap(lambda fit: _compute_loss(fit, (trials, known), None, jnp.ones(())))(fits))
    constants = _constrain(fits[0][best])

    def compute_information(launch: Array, trial: Trials) -> tuple[Array, Array, Array]:
        residuals, exists = _compute_residuals(constants, launch, trial, known)
        weights = (exists / (1 + (residuals / _get_tolerance(known)) ** 2)).ravel()
        jacobians = jax.jacfwd(lambda shared, own: _compute_residuals(shared, own, trial, known)[0].ravel(), (0, 1))
        shared, own = (jnp.sqrt(weights)[:, None] * jacobian for jacobian in jacobians(constants, launch))
        # Marginalise the trial's launch: remove the part of each constant's effect that the launch can mimic.
        shared = shared - own @ jnp.linalg.solve(own.T @ own + 1e-3 * jnp.eye(4), own.T @ shared)
        return shared.T @ shared, weights @ residuals.ravel() ** 2, weights.sum()

    information, squared_error, count = (x.sum(axis=0) for x in jax.vmap(compute_information)(fits[1][best], trials))
    variance = jnp.maximum(squared_error / jnp.maximum(count, 1), MIN_RESIDUAL**2)
    values, vectors = jnp.linalg.eigh(information / variance)
    scale = vectors / jnp.sqrt(jnp.maximum(values, 0) + 4)  # the prior's standard deviation is 0.5
    return {"friction": constants[0], "restitution": constants[1], "wind": constants[2:], "scale": scale}
