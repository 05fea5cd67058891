"""An agent never sees the true state, the real constants or the real future noise."""

from dataclasses import dataclass, field, replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import courtyard as cy


@pytest.fixture(scope="module")
def blind_grid(create_grid):
    """Its observations are the same whatever its state and its constants."""
    return create_grid(observe=lambda self, state, key: jax.random.normal(key), log_likelihood=lambda *_: 0.0)


class BlindSensor(eqx.Module):
    def observe(self, state, known, key):
        return jax.random.normal(key)

    def log_likelihood(self, observation, state, known):
        return 0.0


@pytest.mark.parametrize("estimator", [cy.ParticleFilter(64), cy.true_state], ids=type)
def test_the_real_environment_reaches_an_agent_only_through_observations(estimator, blind_grid, grid_agent):
    agent = replace(grid_agent, estimator=estimator, assumed=blind_grid)
    first, second = (
        cy.collect_trials(4, cy.Experiment(k=8, environment=environment), agent=agent)
        for environment in (blind_grid, replace(blind_grid, gain=0.5, process_sigma=0.3))
    )
    assert not np.allclose(first.states.levels, second.states.levels)
    assert np.array_equal(first.actions, second.actions) == (estimator is not cy.true_state)


def test_the_real_courtyard_reaches_an_agent_only_through_its_sensor():
    agent = cy.Agent(cy.ParticleFilter(64), assumed=cy.World(jolt=0.0), mpc=cy.MPC(4))
    worlds = cy.World(jolt=0.0), cy.World(1.0, 0.5, jolt=0.1)
    first, second = (
        cy.evaluate(agent, cy.Experiment(4, 8, 7, world, sensor=BlindSensor())).outcomes for world in worlds
    )
    assert not np.allclose(first["real_miss"], second["real_miss"])
    assert all(np.array_equal(first[name], second[name]) for name in ("nudge_x", "nudge_y", "claimed"))
    experiment = cy.Experiment(4, 8, 7, task=cy.ControlTask(max_steps=6), sensor=BlindSensor())
    first, second = (cy.collect_trials(4, replace(experiment, world=world), agent=agent) for world in worlds)
    assert not np.allclose(first.states, second.states) and np.array_equal(first.actions, second.actions)


class KeyRecorder:
    """An environment, a sensor and every kind of component, which records each key that it is given."""

    max_steps, action_space = 4, cy.Box(-1, 1)

    def __init__(self):
        self.keys = {"world": set(), "agent": set()}

    def record(self, role, key):
        """Record `key`, and the keys that a component would derive from it first."""
        keys = jnp.concatenate([key[None], jax.random.split(key, 8)])
        add_keys = lambda data: self.keys[role].update(map(tuple, data.tolist()))  # noqa: E731
        jax.debug.callback(add_keys, jax.random.key_data(keys))

    def assert_independent(self):
        assert self.keys["world"] and self.keys["agent"] and self.keys["world"].isdisjoint(self.keys["agent"])

    def reset(self, key):
        self.record("world", key)
        return jnp.zeros(())

    def step(self, state, action, key):
        self.record("world", key)
        return state, 0.0, False

    def observe(self, state, *arguments):
        self.record("world", arguments[-1])
        return jnp.zeros(())

    def init(self, reading, known, key):
        self.record("agent", key)
        return known.state_layout.create_zeros()

    def update(self, carry, previous_action, reading, known, key):
        return self.init(reading, known, key)

    def get_belief(self, carry, known, key):
        return self.init(None, known, key)

    def sample_transition(self, state, action, known, key):
        return self.init(None, known, key), 0.0, False

    def plan(self, search):
        self.record("agent", search.key)
        return cy.shooting(search)


@dataclass(frozen=True)
class RecordingLearner(cy.PolicyLearner):
    """Keeps what `fit` is given, and one batch of experience."""

    recorder: KeyRecorder | None = None
    seen: dict = field(default_factory=dict, compare=False)
    imagined_steps: int = 3

    def init_params(self, belief_size, key):
        return jnp.zeros(())

    def select_action(self, params, belief, known, key):
        if self.recorder:
            self.recorder.record("agent", key)
        return known.action_space.sample(key)

    def fit(self, params, episodes, known, key, report):
        experience = episodes.roll_out(params, key, 4) if self.uses_model else episodes.collect(params, 4)
        self.seen.update(episodes=episodes, known=known, experience=experience)
        return params


class ImaginingLearner(RecordingLearner):
    uses_model = True


@pytest.mark.parametrize("seed", ["lesson", 0])
@pytest.mark.parametrize("role", ["environment", "sensor"])
def test_no_key_of_the_world_reaches_a_component(role, seed):
    recorder = KeyRecorder()
    options = {"task": cy.ControlTask(max_steps=4)} if role == "sensor" else {}
    agent = cy.Agent(recorder, recorder, recorder.plan, cy.Return(), mpc=cy.MPC(2))
    cy.evaluate(agent, cy.Experiment(3, 1, seed, **options, **{role: recorder}))
    recorder.assert_independent()


def test_no_key_of_the_world_reaches_a_policy_in_training():
    recorder = KeyRecorder()
    cy.learn_policy(RecordingLearner(recorder), cy.Agent(recorder, None), cy.Experiment(environment=recorder), 4)
    recorder.assert_independent()


@pytest.mark.parametrize("create_learner", [RecordingLearner, ImaginingLearner])
def test_a_policy_in_training_sees_neither_the_state_nor_the_constants(create_learner, blind_grid):
    agent, learners = cy.Agent(cy.ParticleFilter(64), assumed=blind_grid), (create_learner(), create_learner())
    for learner, environment in zip(learners, (blind_grid, replace(blind_grid, gain=0.5)), strict=True):
        cy.learn_policy(learner, agent, cy.Experiment(environment=environment), 4)
    first, second = (learner.seen["experience"] for learner in learners)
    assert np.array_equal(first.beliefs, second.beliefs) and np.array_equal(first.actions, second.actions)
    assert np.array_equal(first.rewards, second.rewards) == learner.uses_model  # a real reward is an observation
    for known in (learner.seen["known"], getattr(learner.seen["episodes"], "known", learner.seen["known"])):
        for read_constant in (lambda known: known.world.gain, lambda known: known.task.gain):
            with pytest.raises(cy.InputError, match="unavailable in Learner methods"):
                read_constant(known)


class ReadingLearner(cy.Learner):
    needs = ("readings",)

    def __init__(self, read):
        self.read = read

    def fit(self, trials, known, key, report):
        assert trials.states is None and trials.rewards is None
        return jnp.zeros(())

    def sample_next(self, params, state, action, known, key):
        return self.read(known, state, action, key)


@pytest.mark.parametrize(
    "read",
    [
        lambda known, state, action, key: known.world.gain,
        lambda known, state, action, key: known.step(state, action, key)[0],
        lambda known, state, action, key: known.reset(key),
    ],
    ids=["constant", "step", "reset"],
)
def test_a_learned_model_cannot_read_the_environment(read, grid_agent, grid_experiment):
    model = cy.learn(ReadingLearner(read), cy.collect_trials(24, grid_experiment), task=grid_experiment)
    with pytest.raises(cy.InputError, match="unavailable in Learner methods"):
        cy.validate_agent(replace(grid_agent, model=model), grid_experiment)


def test_a_learned_model_cannot_read_a_users_sensor(range_bearing_sensor):
    experiment = cy.Experiment(task=cy.ControlTask(max_steps=6), sensor=range_bearing_sensor)
    learner = ReadingLearner(lambda known, state, action, key: known.sensor.range_sigma * state)
    model = cy.learn(learner, cy.collect_trials(100, experiment), task=experiment)
    with pytest.raises(cy.InputError, match="known.sensor is unavailable"):
        cy.validate_agent(cy.Agent(cy.true_state, model), experiment)
