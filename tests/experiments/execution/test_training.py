import numpy as np
import pytest

import courtyard as cy
from experiments.execution import fitting, model_store
from experiments.execution.user_files import UserFiles
from experiments.results import load_runs

LEARNER = """
import jax, jax.numpy as jnp
import courtyard as cy

class Mine(cy.Learner):
    needs = ("{needs}",)

    def fit(self, trials, known, key, report):
        print(f"fitting {{trials.trial_count}} trials at sigma {{float(known.sigma):.2f}}")
        report({{"train": jnp.arange(3.0), "validation": jnp.ones(2)}}, 1.0)
        return jax.random.uniform(key, minval=0.9)

    def step(self, params, state, known):
        return jnp.concatenate([state[:2] + 0.1 * state[2:], params * state[2:]])
"""

ESTIMATOR = """
import equinox as eqx
import courtyard as cy

class Mine(cy.Learner):
    def fit(self, trials, known, key, report):
        layer = eqx.nn.Linear(2, 4, key=key)
        return eqx.tree_at(lambda layer: layer.bias, layer, trials.states[:, known.task.nudge_step].mean(axis=0))

    def estimate(self, params, readings, known, key):
        return params(0.1 * readings.positions[0])
"""

POLICY = """
import jax
import courtyard as cy

class Mine(cy.PolicyLearner):
    def init_params(self, belief_size, key):
        return jax.random.normal(key, (belief_size, 2))

    def select_action(self, params, belief, known, key):
        return 0.1 * belief.mean @ params

    def fit(self, params, episodes, known, key, report):
        return 2 * params
"""


@pytest.fixture
def learner_arguments(write_component):
    return write_component("model", LEARNER.format(needs="states"))


def test_trained_model_is_saved_resumed_and_reused(run_main, learner_arguments, fail_after_evaluation, tmp_path):
    arguments = *learner_arguments, "train.trials=[3,5]", "hydra.run.dir=first"
    fail_after_evaluation()
    assert run_main(*arguments, status=1).count("fitting") == 2
    (tmp_path / "first/models/mine-3.npz").write_bytes(b"damaged")
    output = run_main(*arguments)
    assert "fitting 3 trials" in output and "fitting 5" not in output
    losses = np.load(tmp_path / "first/losses/mine-5.npz")
    assert {name: curve.tolist() for name, curve in losses.items()} == {"train": [0, 1, 2], "validation": [1, 1]}

    reuse = "model=[mine,saved]", "model.saved.path=first/models/mine-5.npz", "train.data=first/trials/sigma0.1.npz"
    run_main("--config-dir", "conf", *reuse, "hydra.run.dir=second")
    misses = load_runs(tmp_path, table="outcomes").query("trials == 5").imagined_miss.to_numpy().reshape(3, 4)
    assert (misses == misses[0]).all()


def test_learner_of_a_saved_model_counts_as_user_code(run_main, learner_arguments, monkeypatch, tmp_path):
    run_main(*learner_arguments, "train.trials=3", "hydra.run.dir=first")
    monkeypatch.setattr(UserFiles, "has_user_code", False)
    run_main("--config-dir", "conf", "model=saved", "model.saved.path=first/models/mine-3.npz", "hydra.run.dir=second")
    assert UserFiles.has_user_code and "plugin.py" in (tmp_path / "second/record.json").read_text()


def test_each_training_seed_gives_its_own_model(run_main, learner_arguments, tmp_path):
    run_main(*learner_arguments, "train.trials=3", "train.seed=[1,2]", "hydra.run.dir=both")
    run_main(*learner_arguments, "train.trials=3", "train.seed=2", "hydra.run.dir=one")
    misses = load_runs("both").query("k == 8").set_index("train_seed").imagined_miss
    assert misses[1] != misses[2] == load_runs("one").imagined_miss.iloc[-1]
    assert sorted(path.name for path in tmp_path.glob("both/models/*")) == ["mine-3-seed1.npz", "mine-3-seed2.npz"]


def test_summary_says_that_the_estimator_was_given_the_true_constants(run_main, learner_arguments):
    summary = " ".join(run_main(*learner_arguments, "estimator=kalman", "train.trials=3").split())
    assert (
        "true states of its trials" in summary
        and "true friction, restitution and wind (in estimator=kalman)" in summary
    )


def test_given_trials_keep_their_own_sigma(run_main, write_component, tmp_path):
    cy.save_trials(tmp_path / "trials.npz", cy.collect_trials(3, cy.Experiment(), sigma=0.05))
    arguments = write_component("model", LEARNER.format(needs="readings"))
    output = run_main(*arguments, "train.data=trials.npz", "noise.sigma=[0.1,0.2]")
    assert output.count("fitting") == 1 and "fitting 3 trials at sigma 0.05" in output


def test_broken_score_is_found_before_training(run_main, learner_arguments, write_files):
    write_files(
        {
            "scores.py": "def wide(endings, task): return endings",
            "conf/score/wide.yaml": "wide: {_target_: scores.wide}",
        }
    )
    output = run_main(*learner_arguments, "score=[miss,wide]", status=1)
    assert "The score returned shape" in output and "fitting" not in output


def test_training_in_rounds_resumes_after_its_last_round(run_main, learner_arguments, monkeypatch, tmp_path):
    arguments = *learner_arguments, "task=dock", "task.max_steps=20", "horizon=5", "train.trials=6", "train.rounds=3"
    assert run_main(*arguments, "hydra.run.dir=whole").count("fitting") == 3

    def save_until_second_round(run_directory, title, finished, losses):
        if finished.index == 1:
            raise OSError("interrupted")
        model_store.save_round(run_directory, title, finished, losses)

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "save_round", save_until_second_round)
        run_main(*arguments, "hydra.run.dir=cut", status=1)
    output = run_main(*arguments, "hydra.run.dir=cut")
    assert "after round 1" in output and output.count("fitting") == 2
    for name in ("trials/mine-6-sigma0.1.npz", "losses/mine-6-sigma0.1.npz"):
        np.testing.assert_equal(*(dict(np.load(tmp_path / run / name)) for run in ("whole", "cut")))
    assert (tmp_path / "whole/results.csv").read_text() == (tmp_path / "cut/results.csv").read_text()


@pytest.mark.parametrize(
    ("group", "source", "overrides"),
    [("estimator", ESTIMATOR, []), ("planner", POLICY, ["model=none"])],
    ids=["estimator", "policy"],
)
def test_users_learned_component_is_reloaded_through_saved(
    run_main, write_component, tmp_path, group, source, overrides
):
    run_main(*write_component(group, source), *overrides, "train.trials=8", "hydra.run.dir=first")
    (checkpoint,) = tmp_path.glob("first/models/*.npz")
    run_main(
        "--config-dir", "conf", *overrides, f"{group}=saved", f"{group}.saved.path={checkpoint}", "hydra.run.dir=second"
    )
    first, second = (load_runs(run, table="outcomes") for run in ("first", "second"))
    assert first.nudge_x.tolist() == second.nudge_x.tolist() and (second.trials == 8).all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("agent=latent estimator=kalman", "its estimator must be learned"),
        ("agent=ppo estimator=learned model=latent", "spends train.trials on its own real trials"),
        ("agent=imagination train.rounds=2", "train.rounds must be 1"),
    ],
)
def test_incompatible_learners_are_refused_before_training(build_plan_for, overrides, message):
    with pytest.raises(cy.InputError, match=message):
        build_plan_for(*overrides.split(), "train.trials=100")


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", [["task=nudge"], ["task=dock", "task.max_steps=30", "horizon=5"]], ids=["nudge", "dock"]
)
@pytest.mark.parametrize(
    ("overrides", "titles"),
    [
        (["agent=latent", "model.latent.steps=100"], ["latent-16-sigma0.1"]),
        (["agent=ppo"], ["ppo-16-sigma0.1"]),
        (
            ["agent=imagination", "model.latent.steps=100", "planner.imagination.steps=100"],
            ["imagination-16-sigma0.1", "latent-16-sigma0.1"],
        ),
    ],
    ids=["latent", "ppo", "imagination"],
)
def test_learning_preset_resumes_from_its_checkpoints(run_main, take_snapshot, tmp_path, task, overrides, titles):
    arguments = *overrides, *task, "train.trials=16", "hydra.run.dir=run"
    defaults = "k=8", "launches=4", "diagnosis.launches=0", "baselines.launches=1", "wandb.mode=disabled"
    run_main(*arguments, defaults=defaults)
    assert sorted(path.stem for path in tmp_path.glob("run/models/*")) == titles
    results, models = (tmp_path / "run/results.csv").read_text(), take_snapshot("run/models")
    (tmp_path / "run/summary.txt").unlink()
    run_main(*arguments, defaults=defaults)
    assert (tmp_path / "run/results.csv").read_text() == results and take_snapshot("run/models") == models
