"""The episodes that a policy learns from, in the real world or in a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from courtyard._internal.arrays import Action, Key
from courtyard._internal.trees import flatten, mask
from courtyard.decision.controller import PolicyController
from courtyard.decision.episode import Decision, Process, Start, get_belief, run_episode
from courtyard.decision.observer import Observer
from courtyard.protocols import Belief, Problem
from courtyard.training.learner import Params
from courtyard.training.policy import PolicyLearner
from courtyard.training.trained import flatten_belief


class Experience(eqx.Module):
    """Episodes along the first axis, and their decisions along the second. It unpacks into its first four arrays.

    Attributes:
        beliefs: The flattened mean of the belief at each decision, shape (n, decisions, belief_size).
        actions: What `sample_action` returned, before it was clipped, with the leading axes (n, decisions).
        rewards: The sum of the rewards up to the next decision, shape (n, decisions).
        valid: Whether the decision took place, shape (n, decisions). Where it did not, all else is zero.
        truncated: Whether the episode ran out of steps without terminating, shape (n,).
        final_beliefs: The belief after the last step of such an episode, to bootstrap from, shape (n, belief_size).
    """

    beliefs: Float[Array, "n decisions size"]
    actions: Float[Array, "n decisions *action"]
    rewards: Float[Array, "n decisions"]
    valid: Bool[Array, "n decisions"]
    truncated: Bool[Array, " n"]
    final_beliefs: Float[Array, "n size"]

    def __iter__(self) -> Iterator[Array]:
        return iter((self.beliefs, self.actions, self.rewards, self.valid))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExploringPolicy:
    """The `Policy` that acts during training: the learner's `sample_action`, with its parameters."""

    params: Params
    learner: PolicyLearner = field(metadata={"static": True})

    def select_action(self, belief: Belief, known: Problem, key: Key) -> Action:
        """Return the action, which may lie outside the action space."""
        return self.learner.sample_action(self.params, flatten_belief(belief), known.withhold_constants(), key)


def record_experience(
    process: Process, observer: Observer, policy: ExploringPolicy, known: Problem, start: Start, stops_early: bool
) -> tuple[Experience, Array]:
    """Run one episode, and return its experience and its fault."""

    def record(decision: Decision) -> tuple[Any, ...]:
        return flatten(decision.belief.mean), decision.choice.proposal, decision.steps.rewards.sum()

    episode = run_episode(process, observer, PolicyController(policy), known, start, record, stops_early)
    (beliefs, actions, rewards), last = episode.records, episode.last
    final_belief = jnp.zeros_like(beliefs[0])
    if not process.schedule.has_ending:
        final_belief = flatten(
            get_belief(process, observer, known, start, last.state, last.estimate, last.step_count).mean
        )
    truncated = ~last.terminated
    return Experience(beliefs, actions, rewards, episode.valid, truncated, mask(truncated, final_belief)), last.fault
