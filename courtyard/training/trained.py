"""A learner with its parameters, as a component of an agent."""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.trees import flatten
from courtyard.errors import InputError
from courtyard.protocols import Belief, Problem
from courtyard.training.learner import Params
from courtyard.training.policy import PolicyLearner

_ROLE_METHODS = frozenset(
    {"sample_next", "sample_transition", "predict_reward", "predict_termination", "predict_value", "log_likelihood"}
    | {"decode_position", "decode_reading", "revise_observer", "estimate", "init", "update", "get_belief"}
)
_ATTRIBUTES = frozenset({"width", "sample_count", "ensemble_size", "is_latent"})


@dataclass(frozen=True)
class TemplateInputs:
    """The arguments of `Learner.build_template`. All instances are equal, so that models share compiled code."""

    example: dict[str, Any] = field(compare=False)
    known: Any = field(compare=False)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Trained:
    """The result of `learn`: a pytree that follows the protocol of each role that its learner has.

    Attributes:
        params: What `fit` returned.
        learner: The learner.
        horizon: `task.horizon` after training in the nudge task, and else 0.
        template_inputs: What a checkpoint needs in order to rebuild the structure of `params`.
        belief_size: The size of the flattened beliefs that a policy was trained on.
    """

    params: Params
    learner: Any = field(metadata={"static": True})
    horizon: int = field(metadata={"static": True})
    template_inputs: TemplateInputs | None = field(default=None, repr=False, metadata={"static": True})
    belief_size: int | None = field(default=None, metadata={"static": True})

    @property
    def has_ending(self) -> bool:
        """Whether the learner goes straight to the ending."""
        return hasattr(self.learner, "ending")

    @property
    def follows_impulse(self) -> bool:
        """Whether the learner's one step is `step`, which takes no action."""
        return hasattr(self.learner, "step") and not hasattr(self.learner, "sample_next")

    def __call__(self, state: Tree, nudge: Action, known: Any, key: Key) -> Array:
        """Return the endings, as a `Model` of the nudge task."""
        self.validate_support(known)
        if self.has_ending:
            return self.learner.ending(self.params, state, nudge, self._restrict(known), key)
        return known.predict_endings(self, state, nudge, key)

    def __getattr__(self, name: str) -> Any:
        """Bind the parameters to the learner's method `name`, and withhold the constants from it."""
        if name in _ATTRIBUTES:
            return getattr(self.learner, name)
        if name == "select_action" and isinstance(self.learner, PolicyLearner):
            return self._select_action
        if name == "sample_next" and self.follows_impulse:
            return self._step_after_impulse
        if name not in _ROLE_METHODS:
            raise AttributeError(name)
        method = getattr(self.learner, name)
        return lambda *arguments: method(self.params, *map(self._restrict, arguments))

    def validate_support(self, known: Problem) -> None:
        """Refuse a problem that the learner refuses, and one that a policy or a model of endings was not trained for.

        Args:
            known: The assumed problem.
        """
        self.learner.validate_support(known.withhold_constants())
        horizon, is_policy = get_horizon(known), isinstance(self.learner, PolicyLearner)
        if is_policy and bool(horizon) != bool(self.horizon):
            tasks = ["the nudge task" if each else "a control task or environment" for each in (self.horizon, horizon)]
            raise InputError(f"This policy was trained in {tasks[0]}, and cannot be used in {tasks[1]}.")
        is_direct = self.has_ending and not hasattr(self, "sample_next")
        if is_direct and horizon and horizon != self.horizon:
            raise InputError(f"This model predicts the ending only for task.coast_steps={self.horizon - 1}.")

    def revise(self, world: Any) -> Any:
        """Return the world with what the learner has found out about it.

        Args:
            world: The assumed world.
        """
        return world if isinstance(self.learner, PolicyLearner) else self.learner.revise(self.params, world)

    def _select_action(self, belief: Belief, known: Problem, key: Key) -> Action:
        belief = flatten_belief(belief)
        if self.belief_size not in (None, len(belief.mean)):
            raise InputError(
                f"This policy was trained on beliefs of size {self.belief_size}, but the estimator's have size "
                f"{len(belief.mean)}. Use the estimator that it was trained with."
            )
        return self.learner.select_action(self.params, belief, self._restrict(known), key)

    def _step_after_impulse(self, state: Tree, action: Action, known: Problem, key: Key) -> Tree:
        return self.learner.step(self.params, known.apply_impulse(state, action), self._restrict(known))

    def _restrict(self, argument: Any) -> Any:
        if not isinstance(argument, Problem):
            return argument
        known = argument.withhold_constants()
        return replace(known, world=self.revise(known.world))


def get_horizon(known: Problem) -> int:
    """Return the steps from the one decision to the ending, or 0 where an episode has no ending."""
    return known.schedule.interval if known.schedule.is_one_shot else 0


def flatten_belief(belief: Belief) -> Belief:
    """Return `belief` over vectors, as a `PolicyLearner` sees it."""
    return Belief(flatten(belief.mean), jax.vmap(flatten)(belief.samples))
