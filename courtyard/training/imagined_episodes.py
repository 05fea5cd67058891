"""Episodes inside an agent's model. They start from its beliefs in recorded trials, and cost no real trial."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from courtyard._internal.arrays import Action, Key, Tree
from courtyard._internal.backend import jit
from courtyard._internal.rng import AgentDraws, AgentKeys, Threefry
from courtyard._internal.trees import count_rows, get_rows, repeat_rows
from courtyard.decision.episode import Start
from courtyard.decision.observer import Observer
from courtyard.decision.world_model import WorldModel
from courtyard.errors import InputError
from courtyard.protocols import Belief, Problem, Schedule
from courtyard.protocols.problem import Transition
from courtyard.training.experience import Experience, ExploringPolicy, record_experience
from courtyard.training.learner import Params
from courtyard.training.policy import PolicyLearner
from courtyard.training.trials import Trials

START_COUNT = 2048
SAMPLES_PER_START = 16


class ImaginedEpisodes(eqx.Module):
    """Runs a policy inside a model. It is a pytree, and `roll_out` is pure and differentiable.

    Attributes:
        starts: The beliefs that episodes start from, along the first axis.
        model: The agent's model.
        learner: The learner whose `sample_action` acts.
    """

    starts: Belief
    model: WorldModel
    _known: Problem  # with the constants, which only the model may read
    learner: PolicyLearner = eqx.field(static=True)

    @property
    def known(self) -> Problem:
        """What the learner is told."""
        return self._known.withhold_constants()

    def roll_out(self, params: Params, key: Key, count: int) -> Experience:
        """Return `count` episodes. The policy sees a random belief, and the state is one of its samples.

        An episode without an ending has `learner.imagined_steps` decisions. After the first, the policy sees its state.

        Args:
            params: The parameters for the learner's `sample_action`.
            key: A random key.
            count: The number of episodes.
        """
        policy, known = ExploringPolicy(params, self.learner), self._known
        schedule = Schedule(
            known.schedule.decision_count if known.schedule.has_ending else self.learner.imagined_steps,
            has_ending=known.schedule.has_ending,
        )

        def imagine(key: Key) -> Experience:
            start_key, sample_key, key = jax.random.split(key, 3)
            agent_key, model_key = jax.random.split(key)
            belief = jax.tree.map(lambda values: jax.random.choice(start_key, values), self.starts)
            state = jax.tree.map(lambda values: jax.random.choice(sample_key, values), belief.samples)
            process = _ImaginedProcess(known.bind_imagination(self.model, agent_key), schedule)
            keys = AgentKeys(*jax.random.split(jax.random.fold_in(key, 2), 4))
            draws = AgentDraws(keys, Threefry(keys.planner), Threefry(keys.model))
            start = Start((belief, state), model_key, draws, {})
            return record_experience(process, _DirectObserver(), policy, known, start, stops_early=False)[0]

        return jax.vmap(imagine)(jax.random.split(key, count))


class _ImaginedProcess(NamedTuple):
    """A model in the place of the real problem. Its state is a belief, which is its reading, and one sample."""

    imagine_step: Callable[[Tree, Action, Key], Transition]
    schedule: Schedule

    def step(self, state: tuple[Belief, Tree], action: Action, key: Key) -> Transition:
        sample, reward, terminated = self.imagine_step(state[1], action, key)
        if reward is None:
            raise InputError("A policy that learns inside a model needs its predict_reward or sample_transition.")
        belief = Belief(sample, repeat_rows(get_rows(sample, None), count_rows(state[0].samples)))
        return (belief, sample), reward, jnp.asarray(terminated) > 0.5

    def observe(self, state: tuple[Belief, Tree], key: Any) -> Belief:
        return state[0]

    def get_step_key(self, source: Key, step_index: Array) -> Key:
        return source if self.schedule.decision_count == 1 else jax.random.fold_in(source, 2 * step_index + 1)

    def get_sensor_key(self, source: Key, step_index: Array) -> None:
        return None


class _DirectObserver(Observer):
    """Believes the latest reading of an `_ImaginedProcess`."""

    def start(self, readings: Belief, known: Problem, key: Key, actions: Array | None = None) -> Belief:
        return get_rows(readings, 0)

    def update(self, carry: Belief, action: Action, reading: Belief, known: Problem, key: Key) -> Belief:
        return reading

    def get_belief(self, carry: Belief, truth: Any, known: Problem, key: Key) -> Belief:
        return carry


@jit
def estimate_start_beliefs(observer: Observer, trials: Trials, known: Problem, key: Key) -> Belief:
    """Return `START_COUNT` beliefs of `observer`, each at a random decision of one of `trials`."""
    schedule = known.schedule

    def estimate_start(index: Array) -> Belief:
        trial, trial_key = get_rows(trials, index % trials.valid[:, 0].sum()), jax.random.fold_in(key, index)
        readings = known.decode_readings(trial.readings)
        step_key, start_key, update_key, belief_key = (
            [trial_key] * 4 if schedule.is_one_shot else jax.random.split(trial_key, 4)
        )

        def update(index: Array, carry: Tree) -> Tree:
            reading, key = get_rows(readings, index + 1), jax.random.fold_in(update_key, index)
            return observer.update(carry, trial.actions[index], reading, known, key)

        carry = observer.start(get_rows(readings, slice(schedule.first_step + 1)), known, start_key)
        # An ending lies a fixed number of decisions after the first, so only that one is a start.
        decision_count = 1 if schedule.has_ending else trial.valid[schedule.first_step :: schedule.interval].sum()
        step_index = schedule.first_step + schedule.interval * jax.random.randint(step_key, (), 0, decision_count)
        belief = observer.get_belief(
            jax.lax.fori_loop(schedule.first_step, step_index, update, carry), None, known, belief_key
        )
        return Belief(belief.mean, get_rows(belief.samples, slice(SAMPLES_PER_START)))

    return jax.lax.map(estimate_start, jnp.arange(START_COUNT), batch_size=128)
