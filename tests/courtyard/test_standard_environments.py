import importlib.util
import subprocess
import sys
from dataclasses import replace

import equinox as eqx
import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnasium.envs.phys2d.cartpole import CartPoleFunctional
from gymnasium.experimental.functional import FuncEnv

import courtyard as cy
from courtyard.environments import GymnasiumAdapter, Pendulum, Playground, PlaygroundAdapter

KEY = jax.random.key(0)
MPC = cy.MPC(horizon=20, knots=4, min_noise=0.02, max_noise=2.0)  # the search of configs/task_kind/general.yaml
ENSEMBLE = cy.Ensemble(steps=1000, needs=("readings", "rewards"), activation="hard_silu")
PENDULUM = cy.Experiment(launches=12, k=32, seed=1, environment=Pendulum())

requires_playground = pytest.mark.skipif(
    not importlib.util.find_spec("mujoco_playground"), reason="needs the extra mujoco"
)


class RandomWalk(FuncEnv):
    """Keeps its key in its state, and terminates at 3."""

    action_space = gymnasium.spaces.Box(0, 2, (1,))

    def initial(self, rng, params):
        return {"position": jnp.zeros(()), "key": rng}

    def transition(self, state, action, rng, params):
        key, noise_key = jax.random.split(state["key"])
        return {"position": state["position"] + action[0] + params * jax.random.normal(noise_key), "key": key}

    def observation(self, state, rng, params):
        return state["position"]

    def reward(self, state, action, next_state, rng, params):
        return -1.0

    def terminal(self, state, rng, params):
        return state["position"] >= 3


class RescaledPendulum(eqx.Module):
    """The pendulum in other units, with a constant among its observations."""

    unit: float
    pendulum = Pendulum()
    max_steps = 200

    @property
    def action_space(self):
        return cy.Box(-2 * self.unit, 2 * self.unit, (1,))

    def reset(self, key):
        return self.pendulum.reset(key)

    def step(self, state, action, key):
        state, reward, terminated = self.pendulum.step(state, action / self.unit, key)
        return state, self.unit * reward, terminated

    def observe(self, state, key):
        return self.unit * jnp.append(self.pendulum.observe(state, key), 1.0)


def measure_return(agent, experiment):
    return cy.evaluate(agent, experiment).outcomes["return"].mean()


def train_pets(experiment, episode_count, seed, mpc=MPC):
    agent = cy.Agent(cy.learned, mpc=mpc)
    *_, last = cy.learn_in_rounds(ENSEMBLE, agent, experiment, episode_count, episode_count, seed=seed)
    return replace(agent, model=last.model)


@pytest.mark.parametrize("gravity", [10.0, 4.0])
def test_pendulum_agrees_with_pendulum_v1_at_every_step(gravity):
    trials = cy.collect_trials(3, cy.Experiment(environment=Pendulum(gravity)), persistent=True)
    reference = gymnasium.make("Pendulum-v1", g=gravity)
    np.testing.assert_array_equal(Pendulum().action_space.high, reference.action_space.high)
    for episode in range(3):
        reference.reset(seed=0)
        for step, action in enumerate(trials.actions[episode]):
            reference.unwrapped.state = trials.states[episode, step].astype(float)  # float32 errors would compound
            observation, reward, *flags, _ = reference.step(action)
            np.testing.assert_allclose(trials.readings[episode, step + 1], observation, atol=2e-5)
            np.testing.assert_allclose(trials.rewards[episode, step], reward, atol=1e-4)
            assert [trials.terminated[episode, step], trials.truncated[episode, step]] == flags
        assert flags == [False, True]


def test_another_assumed_gravity_compiles_nothing(forbid_compilation):
    agent = cy.Agent(cy.true_state, mpc=MPC)
    correct = measure_return(agent, PENDULUM)
    with forbid_compilation():
        assert measure_return(replace(agent, assumed=Pendulum(gravity=1)), PENDULUM) < correct - 50


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [({"assumed": Pendulum(gravity=2)}, "true_world"), ({"mpc": replace(MPC, horizon=5)}, "longer_horizon")],
)
def test_diagnosis_blames_the_wrong_gravity_or_the_short_horizon(options, expected):
    agent = replace(cy.Agent(cy.true_state, mpc=MPC), **options)
    returns = cy.diagnose([cy.Setting(agent, 0)], PENDULUM)._asdict()
    assert max(returns, key=lambda remedy: returns[remedy].mean()) == expected


def test_key_in_a_state_is_replaced_by_the_steps_key():
    environment = GymnasiumAdapter(RandomWalk(), max_steps=10, params=0.1)
    state = environment.reset(KEY)
    assert len(jax.tree.leaves(state)) == 1
    positions = [environment.step(state, jnp.zeros(1), jax.random.key(seed))[0]["position"] for seed in (1, 1, 2)]
    assert positions[0] == positions[1] != positions[2]


def test_mpc_solves_a_users_functional_environment():
    experiment = cy.Experiment(4, 16, 0, environment=GymnasiumAdapter(RandomWalk(), max_steps=10, params=0.01))
    outcomes = cy.evaluate(cy.Agent(cy.true_state, mpc=cy.MPC(horizon=3)), experiment).outcomes
    assert outcomes["steps"].tolist() == [2] * 4 and outcomes["return"].tolist() == [-2] * 4


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: GymnasiumAdapter(CartPoleFunctional(), 200), r"CartPoleFunctional.action_space .* Discrete\(2\)"),
        (lambda: GymnasiumAdapter(gymnasium.make("Pendulum-v1"), 200), "FuncEnv"),
        (lambda: Pendulum(gravity=float("nan")), "gravity"),
        (lambda: cy.Ensemble(activation="tanh"), "activation must be relu or hard_silu"),
    ],
)
def test_invalid_argument_is_named(create, message):
    with pytest.raises(cy.InputError, match=message):
        create()


@pytest.mark.parametrize(
    ("module", "statement", "extra"),
    [
        ("gymnasium", "from courtyard.environments import Pendulum; Pendulum()", "gym"),
        ("gymnasium", "import courtyard.gym", "gym"),
        ("mujoco_playground", "from courtyard.environments import Playground; Playground()", "mujoco"),
    ],
)
def test_missing_extra_gives_the_install_command(module, statement, extra):
    program = f"import sys; sys.modules[{module!r}] = None; {statement}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stderr.strip().endswith(f"pip install '.[{extra}]'")


def test_ensemble_predicts_alike_in_any_units_and_its_rollouts_stay_finite():
    errors = []
    for unit in (1e-7, 1.0, 1e5):
        experiment = cy.Experiment(environment=RescaledPendulum(unit))
        trials = cy.collect_trials(2, experiment, persistent=True)
        model = cy.learn(replace(ENSEMBLE, members=1, steps=200), trials, task=experiment)
        member = jax.tree.map(lambda leaf: leaf[0] if eqx.is_array(leaf) else leaf, model.params)
        predicted = jax.vmap(member)(trials.readings[0, :-1], trials.actions[0]).mean
        errors.append(np.abs(predicted - np.column_stack([trials.readings[0, 1:], trials.rewards[0]])).mean(0) / unit)
    assert np.max(errors) < 0.2
    np.testing.assert_allclose(np.sum(errors, axis=1), np.sum(errors[1]), rtol=0.5)

    unstable = eqx.tree_at(lambda member: member.shortcut, member, member.shortcut + 10)
    last = jax.lax.fori_loop(0, 1000, lambda _, state: unstable(state, jnp.ones(1)).mean[:-1], trials.readings[0, 0])
    assert np.isfinite(last).all()


@pytest.mark.training
@pytest.mark.parametrize("unit", [1e-7, 1e5])
def test_ppo_learns_the_pendulum_in_any_units(unit):
    experiment = replace(PENDULUM, k=1, environment=RescaledPendulum(unit))
    agent = cy.Agent(cy.RawReadings(3), None)
    learner = cy.PPO(32, 8, 10, 0.02, 0.02, initial_noise=1.0, final_noise=0.1, discount=0.98)
    policy = cy.learn_policy(learner, agent, experiment, 3000, seed=1)
    assert measure_return(replace(agent, planner=policy), experiment) / unit > -400  # random actions return -1,200


@pytest.mark.training
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_pets_is_within_10_of_mpc_after_5_pendulum_episodes(seed):
    experiment = replace(PENDULUM, launches=100)
    expected = measure_return(cy.Agent(cy.true_state, mpc=MPC), experiment)
    assert measure_return(train_pets(experiment, 5, seed), experiment) > expected - 10


@pytest.mark.training
@requires_playground
class TestPlayground:
    def test_step_is_action_repeat_steps_of_playground(self):
        adapter, action = Playground(action_repeat=4), jnp.array([0.7])
        assert adapter.max_steps == 250 and Playground().max_steps == 125
        state, reward, terminated = jax.jit(lambda: adapter.step(adapter.reset(KEY), action, KEY))()
        expected, step, rewards = jax.jit(adapter.environment.reset)(KEY), jax.jit(adapter.environment.step), []
        for _ in range(4):
            expected = step(expected, action)
            rewards.append(expected.reward)
        np.testing.assert_allclose(adapter.observe(state, KEY), expected.obs, atol=1e-5)
        np.testing.assert_allclose(reward, sum(rewards), rtol=1e-3)
        assert not terminated and not jax.tree.leaves(state.info["rng"])

    def test_users_environment_gets_fresh_keys_and_stops_at_termination(self):
        from mujoco_playground import MjxEnv, State

        class Counter(MjxEnv):
            xml_path = mj_model = mjx_model = None
            action_size = 2

            def __init__(self):
                pass

            def reset(self, rng):
                return State(jnp.zeros(()), jnp.zeros(()), jnp.zeros(()), jnp.zeros(()), {}, {"rng": rng})

            def step(self, state, action):
                count, noise = state.data + 1, jax.random.normal(state.info["rng"])
                return state.replace(data=count, obs=noise, reward=count, done=(count == 4).astype(float))

        trials = cy.collect_trials(1, cy.Experiment(environment=PlaygroundAdapter(Counter(), 3, episode_length=9)))
        assert trials.rewards.tolist() == [[1 + 2 + 3, 4, 0]] and trials.terminated.tolist() == [[False, True, False]]
        assert trials.states.data.tolist() == [[0, 3, 4, 4]] and len(set(trials.readings[0, :3])) == 3

    def test_invalid_argument_is_named(self):
        with pytest.raises(cy.InputError, match="name must be one of .*CheetahRun"):
            Playground("Cheetah")
        with pytest.raises(cy.InputError, match="action_repeat"):
            Playground(action_repeat=0)

    def test_pets_returns_840_after_10_cartpole_episodes(self):
        experiment = cy.Experiment(launches=10, k=128, seed=1, environment=Playground())
        assert measure_return(train_pets(experiment, 10, 1, replace(MPC, horizon=15)), experiment) >= 840
