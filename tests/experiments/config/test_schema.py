from dataclasses import replace

import pytest

import courtyard as cy


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("+lanches=3", "Did you mean launches"),
        ("+world.fricton=3", "Did you mean friction"),
        ("world=3", "world is a section"),
        ("k=abc", "k must be a.* (whole number|integer)"),
        ("k=0", "k must be"),
        ("k=[]", "k must be"),
        ("k=5000001", "5,000,000"),
        ("launches=true", "launches must be"),
        ("launches=2.5", "launches must be"),
        ("seed=-1", "seed must be"),
        ("noise.sigma=[0.1,-0.1]", "noise.sigma must be"),
        ("noise.sigma=nan", "noise.sigma must be"),
        ("world.friction=inf", "world.friction must be"),
        ("world.restitution=1.1", "world.restitution must be"),
        ("assumed.curtain=[3,2]", "assumed.curtain must be"),
        ("world.posts=[1,2,0.2]", "world.posts must be"),
        ("task.goal=[9,2]", "task.goal must be"),
        ("task.goal_radius=0", "task.goal_radius must be"),
        ("task.coast_steps=10001", "10,000"),
        ("train.trials=0", "train.trials must be"),
        ("train.data=absent.npz", "absent.npz"),
        ("wandb.mode=on", "wandb.mode.*'online', 'offline' or 'disabled'"),
        ("model=closed_form world.jolt=0.1", "simulator"),
        ("model=saved", "model.saved.path"),
        ("planner=cem planner.cem.elites=17", "planner.cem.elites must be"),
        ("+estimator.kalman.gain=1", "gain"),
        ("world.curtain=None", "write world.curtain=null"),
        ("train.data=None", "write train.data=null"),
        ("estimator.particle.clouds=None", "write estimator.particle.clouds=null"),
        ("train.seed=[0,-1]", "train.seed must be"),
        ("diagnosis.every_sigma=2", "diagnosis.every_sigma"),
        ("diagnosis.search_factor=1", "diagnosis.search_factor must be"),
        ("wandb.project=a/b", "wandb.project must be"),
        ("horizon=20", "horizon applies only to a control task"),
        ("task=maze horizon=[20,0]", "horizon must be"),
        ("task=maze mpc.knots=1", "mpc.knots must be"),
        ("task=dock task.docking_speed=0", "task.docking_speed must be"),
        ("task.launcher.y=[3,1]", "task.launcher.y must be"),
        ("task=maze estimator=line_fit", "estimator must be .*, not 'line_fit'.* usable: kalman, .*particle_filter"),
        ("task=maze model=ending_net", "model must be .*, not 'ending_net'.* usable: .*simulator, step_net"),
        ("task=maze score=miss", "score must be .*path_cost.*, not 'miss'"),
        ("score=path_cost", "score must be .*miss.*, not 'path_cost'"),
        ("model=none", "needs a policy"),
        ("model=fitted_physics train.trials=100000", "train.trials must be"),
        ("~launches", "launches is required"),
    ],
)
def test_invalid_value_names_its_config_key(build_plan_for, overrides, message):
    with pytest.raises(cy.InputError, match=message):
        build_plan_for(*overrides.split())


def test_assumed_follows_world_unless_set(build_plan_for):
    plan = build_plan_for(
        "world.wind=[-0.2,0]", "assumed.wind=[0,0]", "world.friction=0.5", "world.curtain=null", validate=False
    )
    assert plan.experiment.world == cy.World(0.5, curtain=None, wind=(-0.2, 0))
    assert plan.config.assumed == cy.World(0.5, curtain=None)


def test_best_preset_equals_library_agent_and_yields_to_overrides(build_plan_for):
    plan = build_plan_for("agent=best", validate=False)
    assert cy.Agent(**plan.get_components(plan.labels[0])) == cy.BEST
    plan = build_plan_for("agent=best", "estimator=kalman", "k=[5]", validate=False)
    assert list(plan.components["estimator"]) == ["kalman"] and plan.experiment.budgets == (5,)


def test_trial_counts_and_seeds_multiply_only_learned_agents(build_plan_for):
    plan = build_plan_for(
        "estimator=kalman", "model=[simulator,step_net]", "train.trials=[5,3]", "train.seed=[1,2]", validate=False
    )
    assert [(label.model, label.trials, label.train_seed) for label in plan.labels] == [
        ("simulator", 0, 0),
        *(("step_net", count, seed) for count in (3, 5) for seed in (1, 2)),
    ]


def test_too_many_settings_are_refused(build_plan_for):
    with pytest.raises(cy.InputError, match="more than 1,000 settings"):
        build_plan_for(f"noise.sigma={[index / 100 for index in range(201)]}")


@pytest.mark.parametrize(
    ("name", "task", "world"),
    [("nudge", cy.Task(), cy.World()), ("dock", cy.DOCK, cy.World()), ("maze", cy.MAZE, cy.MAZE_WORLD)],
)
def test_task_alone_is_valid_and_equals_the_librarys(build_plan_for, name, task, world):
    experiment = build_plan_for(f"task={name}").experiment
    assert experiment.task == task and experiment.world == world


@pytest.mark.parametrize(("name", "agent"), [("mpc", cy.BEST_MPC), ("lesson_mpc", cy.LESSON_MPC)])
def test_mpc_preset_equals_library_agent(build_plan_for, name, agent):
    plan = build_plan_for("task=maze", f"agent={name}")
    (label,) = plan.labels
    assert replace(plan.build_agent(label), assumed=None) == agent


def test_command_line_wins_over_preset_and_task(build_plan_for):
    overrides = "estimator=kalman", "horizon=[45,25]", "world.friction=0.2", "task.goal=[6,1]", "mpc.knots=3"
    plan = build_plan_for(*overrides, "agent=lesson_mpc", "task=maze")
    assert [(label.estimator, label.planner, label.horizon) for label in plan.labels] == [
        ("kalman", "diagonal_cem", horizon) for horizon in (25, 45)
    ]
    agent = plan.build_agent(plan.labels[0])
    assert agent.assumed is None and plan.experiment.world == cy.MAZE_WORLD._replace(friction=0.2)
    assert (agent.mpc.horizon, agent.mpc.knots, plan.experiment.task.goal, plan.experiment.k) == (25, 3, (6, 1), 300)
