"""An agent: an estimator, a model, a planner and a score."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax

from courtyard._internal.arrays import Scalar
from courtyard.decision.estimation import is_filter, is_latent
from courtyard.decision.mpc import MPC
from courtyard.ball.nudge.search import is_policy
from courtyard.decision.prediction import is_dynamics
from courtyard.ball.task import AnyTask, ControlTask
from courtyard.ball.world import World, validate_world
from courtyard.errors import ArgumentError, InputError
from courtyard.ball.estimators.kalman import kalman
from courtyard.ball.models.simulator import simulator
from courtyard.planners.shooting import shooting
from courtyard.protocols import Known, Privileged
from courtyard.ball.scores.miss import miss
from courtyard.training.trained import Trained

_PROTOCOL_METHODS = {
    "estimator": "get_belief",
    "model": "sample_next",
    "planner": "select_action",
    "score": "compute_cost",
}


@jax.tree_util.register_static
@dataclass(frozen=True)
class ModelFilter:
    """In the estimator's place, selects the filter of the agent's own model."""


learned = ModelFilter()
"""The filter of the agent's own model, such as a trained `Latent`."""


class Agent(eqx.Module):
    """The components of a decision.

    Attributes:
        estimator: An `Estimator`, a `Filter`, a privileged control, or `learned`.
        model: A `Model` or a `Dynamics`. An agent with a policy may have None.
        planner: A `Planner`, or a `Policy`, which needs no score.
        score: A `Score`, or in a control task a `TrajectoryScore`.
        assumed: The world that it believes in; by default the real one.
        mpc: The horizon, and how plans are proposed, in a control task.
    """

    estimator: Any = kalman
    model: Any = simulator
    planner: Any = shooting
    score: Any = miss
    assumed: World | None = None
    mpc: MPC = MPC()

    def __post_init__(self) -> None:
        for kind, method in _PROTOCOL_METHODS.items():
            component = getattr(self, kind)
            is_special = isinstance(component, Privileged | ModelFilter) or (kind == "model" and component is None)
            if hasattr(component, "build_template"):
                raise ArgumentError(kind, component, "trained first, with learn or learn_policy")
            if isinstance(component, type) or not (is_special or callable(component) or hasattr(component, method)):
                raise ArgumentError(kind, component, f"a function, a callable instance or an instance with {method}")
        self.assumed = None if self.assumed is None else validate_world(self.assumed, "assumed")

    def get_known(self, world: World, task: AnyTask, sigma: Scalar) -> Known:
        """Return what the agent is told. A model that has fitted the physics revises it, for the estimator too.

        Args:
            world: The real world, which the agent assumes unless `assumed` is set.
            task: The task.
            sigma: The sensor's standard deviation in metres.
        """
        assumed = self.assumed or world
        return Known(self.model.revise(assumed) if hasattr(self.model, "revise") else assumed, task, sigma)

    def get_estimator(self) -> Any:
        """Return the component that turns readings into beliefs, as an `Estimator`, `Filter` or control."""
        estimator = self.model if isinstance(self.estimator, ModelFilter) else self.estimator
        if isinstance(estimator, Trained) and not is_filter(estimator):
            return jax.tree_util.Partial(_call_trained_estimator, estimator)
        return estimator

    def validate_support(self, world: World, task: AnyTask) -> None:
        """Raise `InputError` unless the components work together, in this world and task.

        Args:
            world: The real world.
            task: The task.
        """
        _validate_pairing(self)
        if isinstance(task, ControlTask):
            _validate_closed_loop(self)
        elif not callable(self.score) and not is_policy(self.planner):
            raise ArgumentError("score", self.score, "a score of endings in the nudge task: miss, chance or cautious")
        for component in (self.estimator, self.model):
            if hasattr(component, "validate_support"):
                component.validate_support(self.get_known(world, task, 0.0))


def _validate_pairing(agent: Agent) -> None:
    uses_model_filter = isinstance(agent.estimator, ModelFilter) or agent.estimator is agent.model
    if uses_model_filter and not is_filter(agent.model):
        raise InputError("The estimator learned needs a model with a filter of its own, such as latent.")
    if is_latent(agent.model) and is_filter(agent.model) and not uses_model_filter:
        raise InputError("A latent model predicts from its own states, so its estimator must be learned.")
    if is_latent(agent.estimator) and agent.model is not None and not is_latent(agent.model):
        raise InputError("This estimator's states are not (x, y, vx, vy), so it needs a policy and no model.")
    if agent.model is None and not is_policy(agent.planner):
        raise InputError("An agent without a model needs a policy as its planner, such as ppo.")
    if isinstance(agent.estimator, Trained) and not (
        is_filter(agent.estimator) or hasattr(agent.estimator, "estimate")
    ):
        raise InputError("As an estimator, a learner must define estimate, or init, update and get_belief.")


def _validate_closed_loop(agent: Agent) -> None:
    if not (is_filter(estimator := agent.get_estimator()) or isinstance(estimator, Privileged)):
        allowed = "true_state, noisy_position, noisy_velocity, two_readings, kalman, particle_filter or learned"
        raise ArgumentError("estimator", agent.estimator, f"a Filter in a control task: {allowed}")
    if agent.model is not None and not is_dynamics(agent.model):
        allowed = "simulator, step_net, fitted_physics, ensemble or latent"
        raise ArgumentError("model", agent.model, f"a one-step model in a control task: {allowed}")
    if not (is_policy(agent.planner) or hasattr(agent.score, "compute_cost")):
        raise ArgumentError("score", agent.score, "a TrajectoryScore in a control task: path_cost or time_to_dock")


def _call_trained_estimator(estimator: Trained, *arguments: Any) -> Any:
    return estimator.estimate(*arguments)
