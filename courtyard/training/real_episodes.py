"""A policy's training episodes in the real world."""

from typing import Any

import jax
import numpy as np

from courtyard._internal.backend import jit
from courtyard._internal.rng import Draws
from courtyard._internal.trees import mask
from courtyard._internal.validation import validate_integer
from courtyard.decision.episode import draw_start, validate_faults
from courtyard.decision.observer import Observer
from courtyard.errors import InputError
from courtyard.protocols import Problem
from courtyard.training.experience import Experience, ExploringPolicy, record_experience
from courtyard.training.learner import Params
from courtyard.training.policy import PolicyLearner

MAX_DECISIONS_PER_BATCH = 500_000


class RealEpisodes:
    """Runs a policy on training launches in the real world, within a budget of trials.

    Attributes:
        trial_count: The budget.
        remaining: The part of it that is unspent.
        max_batch_size: The most episodes that `collect` holds in memory at once.
    """

    def __init__(
        self,
        learner: PolicyLearner,
        observer: Observer,
        problem: Problem,
        known: Problem,
        draws: Draws,
        trial_count: int,
    ) -> None:
        self.trial_count = self.remaining = trial_count
        self.max_batch_size = MAX_DECISIONS_PER_BATCH // known.schedule.decision_count
        self._learner, self._problem, self._inputs = learner, problem, (observer, known, draws)

    def collect(self, params: Params, count: int) -> Experience:
        """Spend `count` trials, each on a new launch. If fewer remain, the further rows are not valid.

        Args:
            params: The parameters for the learner's `sample_action`.
            count: The number of episodes. Each new value is compiled.

        Raises:
            InputError: If no trial remains, or an action, a state or a reward is not finite.
        """
        count = validate_integer("count", count, 1, self.max_batch_size)
        if not self.remaining:
            name = type(self._learner).__name__
            raise InputError(f"{name}.fit has spent all {self.trial_count:,} trials. Loop while episodes.remaining.")
        indices = self.trial_count - self.remaining + np.arange(count, dtype=np.int32)
        self.remaining = max(0, self.remaining - count)
        policy = ExploringPolicy(params, self._learner)
        experience, faults = run_trials(policy, self._problem, *self._inputs, indices, indices < self.trial_count)
        validate_faults(np.asarray(faults), self._problem)
        return experience


@jit
def run_trials(
    policy: ExploringPolicy,
    problem: Problem,
    observer: Observer,
    known: Problem,
    draws: Draws,
    indices: Any,
    is_used: Any,
) -> tuple[Experience, Any]:
    """Return the experience and the fault of each of the episodes numbered `indices`; zeros unless it `is_used`."""

    def run_trial(inputs: tuple[Any, Any]) -> tuple[Experience, Any]:
        start = draw_start(problem, draws, inputs[0])
        return mask(inputs[1], record_experience(problem, observer, policy, known, start, stops_early=True))

    return jax.lax.map(run_trial, (indices, is_used), batch_size=min(256, len(indices)))
