"""An agent: an estimator, a model, a planner and a score."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax

from courtyard.decision import roles
from courtyard.decision.controller import PolicyController, Scorer
from courtyard.decision.mpc import MPC
from courtyard.decision.observer import HistoryObserver, Observer
from courtyard.decision.world_model import WorldModel, revise_known
from courtyard.errors import ArgumentError, InputError
from courtyard.estimators.particle_filter import ParticleFilter
from courtyard.models.simulator import simulator
from courtyard.planners.shooting import shooting
from courtyard.protocols import Planner, Problem
from courtyard.scores.returns import Return


@jax.tree_util.register_static
@dataclass(frozen=True)
class ModelFilter:
    """In the estimator's place, selects the filter of the agent's own model."""


learned = ModelFilter()
"""The filter of the agent's own model, such as a trained `Latent`."""


class BoundAgent(NamedTuple):
    """An agent in one problem, with the roles of its components resolved. The core works on this form alone.

    Attributes:
        problem: The real problem, which no component is shown.
        known: The problem as the agent assumes it.
        observer: Drives the estimator.
        model: None for an agent without one.
        policy: Drives a policy; None for an agent that plans.
        planner: None for an agent with a policy.
        scorer: The score.
        mpc: How plans are proposed.
    """

    problem: Problem
    known: Problem
    observer: Observer
    model: WorldModel | None
    policy: PolicyController | None
    planner: Planner | None
    scorer: Scorer
    mpc: MPC


class Agent(eqx.Module):
    """The components of a decision.

    Attributes:
        estimator: A `Filter`, an `Estimator`, a privileged control, or `learned`. By default `kalman`, or
            `ParticleFilter()` with another sensor or environment.
        model: A `Dynamics` or a `Model`. An agent with a policy may have None.
        planner: A `Planner`, or a `Policy` or `RecurrentPolicy`, which needs no score.
        score: A `TrajectoryScore` or a `Score`. By default `miss` in the nudge task and in golf, `TimeToDock()` in a
            control task, and `Return()` in another environment.
        assumed: The `World` or the environment that it believes in; by default the real one.
        mpc: The horizon, and how plans are proposed, where an episode has several decisions.
        knows_constants: Whether it is shown the constants drawn for each episode, as an experimental control. Its
            estimator then assumes them, and they follow (x, y, vx, vy) in its belief.
    """

    estimator: Any = None
    model: Any = simulator
    planner: Any = shooting
    score: Any = None
    assumed: Any = None
    mpc: MPC = MPC()
    knows_constants: bool = eqx.field(default=False, static=True)

    def __post_init__(self) -> None:
        for kind in ("estimator", "model", "planner", "score"):
            if roles.is_learner(component := getattr(self, kind)):
                raise ArgumentError(kind, component, "trained first, with learn or learn_policy")
            if isinstance(component, type):
                raise ArgumentError(kind, component, "a function or an instance")

    @property
    def has_policy(self) -> bool:
        """Whether it acts without a search."""
        return roles.resolve_policy(self.planner) is not None

    @property
    def uses_model_filter(self) -> bool:
        """Whether its estimator is its model."""
        return isinstance(self.estimator, ModelFilter) or (self.model is not None and self.estimator is self.model)

    def bind(self, problem: Problem) -> BoundAgent:
        """Resolve the components' roles in the real `problem`.

        Raises:
            InputError: Unless they work together there.
        """
        known = problem if self.assumed is None else problem.assume(self.assumed)
        model = None if self.model is None else roles.resolve_model(known.specialize(self.model))
        known = revise_known(model, known)
        if self.uses_model_filter and not roles.is_filter(self.model):
            raise InputError("The estimator learned needs a model with a filter of its own, such as latent.")
        estimator = self.model if self.uses_model_filter else self.estimator
        estimator = known.specialize(_select_given(estimator, known.default_estimator, ParticleFilter()))
        score, policy = _select_given(self.score, known.default_score, Return()), roles.resolve_policy(self.planner)
        for component in (estimator, self.model, self.planner, *([] if policy else [score])):
            roles.validate_support(component, known)
        observer = roles.resolve_estimator(estimator, has_free_layout=model is None or self.uses_model_filter)
        planner = None if policy else self.planner
        bound = BoundAgent(problem, known, observer, model, policy, planner, roles.resolve_score(score), self.mpc)
        self._validate_roles(bound)
        if known.has_drawn_constants and not (observer.is_latent or self.uses_model_filter):
            return bound._replace(observer=known.adapt_observer(observer, model, bool(policy), self.knows_constants))
        if model and model.has.revise_observer:
            return bound._replace(observer=model.component.revise_observer(observer))
        return bound

    def _validate_roles(self, bound: BoundAgent) -> None:
        model, scorer, schedule = bound.model, bound.scorer, bound.known.schedule
        if model is None and not bound.policy:
            raise InputError("An agent without a model needs a policy as its planner, such as ppo.")
        if model and model.has.is_latent and roles.is_filter(self.model) and not self.uses_model_filter:
            raise InputError("A latent model predicts from its own states, so its estimator must be learned.")
        if model and bound.observer.is_latent and not model.has.is_latent:
            raise InputError("This estimator's states are not the environment's, so it needs a policy and no model.")
        if isinstance(bound.observer, HistoryObserver) and not schedule.is_one_shot:
            requirement = "a Filter outside the nudge task, such as particle_filter, or a control such as true_state"
            raise ArgumentError("estimator", self.estimator, requirement)
        if model and not model.is_one_step and not schedule.is_one_shot:
            raise ArgumentError("model", self.model, "a one-step model outside the nudge task, such as simulator")
        if model and not bound.policy and not (schedule.has_ending and scorer.reads_endings):
            if not scorer.reads_trajectories:
                requirement = (
                    "a TrajectoryScore where an episode has no ending, such as return, path_cost or time_to_dock"
                )
                raise ArgumentError("score", self.score, requirement)
            if not model.is_one_step:
                raise ArgumentError("score", self.score, "a score of endings, such as miss, for a model of endings")


def _select_given(*candidates: Any) -> Any:
    return next(candidate for candidate in candidates if candidate is not None)
