"""The episodes that a policy learns from, and their source in the real world."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from courtyard._internal.arrays import Action, Key, clip_norm
from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws
from courtyard._internal.validation import validate_integer
from courtyard.decision.episode import Decision, run_episode
from courtyard.decision.estimation import estimate_belief
from courtyard.ball.environment import Environment
from courtyard.ball.launch import compute_real_ending, draw_launch
from courtyard.ball.task import Task
from courtyard.errors import InputError
from courtyard.protocols import Belief, Known
from courtyard.protocols.checks import require_shape
from courtyard.training.learner import Params
from courtyard.training.policy import PolicyLearner
from courtyard.training.trained import withhold_constants

MAX_DECISIONS_PER_BATCH = 500_000


class Experience(NamedTuple):
    """Episodes along the first axis, and their decisions along the second. The nudge task has one decision.

    Attributes:
        beliefs: The mean of the belief at each decision, shape (n, decisions, belief_size).
        actions: What `sample_action` returned, before it was scaled down to the limit, shape (n, decisions, 2).
        rewards: Minus the distance in metres to the goal's centre, at the ending or after the step, shape
            (n, decisions).
        valid: Whether the decision took place, shape (n, decisions). Where it did not, all else is zero.
    """

    beliefs: Float[Array, "n decisions size"]
    actions: Float[Array, "n decisions 2"]
    rewards: Float[Array, "n decisions"]
    valid: Bool[Array, "n decisions"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExploringPolicy:
    """The `Policy` that acts during training: the learner's `sample_action`, with its parameters."""

    params: Params
    learner: PolicyLearner = field(metadata={"static": True})

    def select_action(self, belief: Belief, known: Known, key: Key) -> Action:
        """Return the action, which may exceed the task's limit."""
        known = known._replace(world=withhold_constants(known.world))
        return require_shape("policy", self.learner.sample_action(self.params, belief, known, key), (2,))


class RealEpisodes:
    """Runs a policy on training launches in the real world, within a budget of trials.

    Attributes:
        trial_count: The budget.
        remaining: The part of it that is unspent.
        max_batch_size: The most episodes that `collect` holds in memory at once.
    """

    def __init__(
        self, learner: PolicyLearner, agent: Any, environment: Environment, draws: Draws, trial_count: int
    ) -> None:
        self.trial_count = self.remaining = trial_count
        task = environment.task
        self.max_batch_size = MAX_DECISIONS_PER_BATCH // (1 if isinstance(task, Task) else task.max_steps)
        self._learner, self._agent, self._environment, self._draws = learner, agent, environment, draws

    def collect(self, params: Params, count: int) -> Experience:
        """Spend `count` trials, each on a new launch. If fewer remain, the further rows are not valid.

        Args:
            params: The parameters for the learner's `sample_action`.
            count: The number of episodes. Each new value is compiled.

        Raises:
            InputError: If no trial remains.
        """
        count = validate_integer("count", count, 1, self.max_batch_size)
        if not self.remaining:
            name = type(self._learner).__name__
            raise InputError(f"{name}.fit has spent all {self.trial_count:,} trials. Loop while episodes.remaining.")
        indices = self.trial_count - self.remaining + np.arange(count, dtype=np.int32)
        self.remaining = max(0, self.remaining - count)
        agent = replace(self._agent, planner=ExploringPolicy(params, self._learner))
        return _run_trials(agent, self._environment, self._draws, indices, indices < self.trial_count)


@jit
def _run_trials(agent: Any, environment: Environment, draws: Draws, indices: Any, is_in_budget: Any) -> Experience:
    run_trial = _run_nudge_trial if isinstance(environment.task, Task) else _run_control_trial

    def run_masked_trial(index: Array, is_in_budget: Array) -> Experience:
        experience = run_trial(agent, environment, draws, index)
        return jax.tree.map(lambda values: jnp.where(is_in_budget, values, jnp.zeros_like(values)), experience)

    return jax.lax.map(lambda inputs: run_masked_trial(*inputs), (indices, is_in_budget), batch_size=256)


def _run_nudge_trial(agent: Any, environment: Environment, draws: Draws, index: Array) -> Experience:
    world, task = environment.world, environment.task
    assert isinstance(task, Task)
    known = agent.get_known(world, task, environment.sigma)
    launch, keys = draw_launch(draws, index, world, task)
    belief = estimate_belief(agent.get_estimator(), launch, world, known, keys.estimator)
    action = agent.planner.select_action(belief, known, keys.planner)
    miss = task.miss(compute_real_ending(launch, clip_norm(action, task.max_action), world, task))
    return Experience(belief.mean[None], action[None], -miss[None], jnp.ones(1, bool))


def _run_control_trial(agent: Any, environment: Environment, draws: Draws, index: Array) -> Experience:
    known = agent.get_known(environment.world, environment.task, environment.sigma)

    def record(decision: Decision) -> tuple[Array, Action, Array]:
        action = agent.planner.select_action(decision.belief, known, decision.planner_key)
        return decision.belief.mean, action, -environment.step(decision.state, action)[1].miss

    episode = run_episode(agent, environment, draws, index, 1, 1, record)
    beliefs, actions, rewards = episode.records
    return Experience(beliefs, actions, rewards, episode.valid)
