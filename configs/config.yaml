defaults:
  - _self_
  - estimator: [true_state, two_readings, line_fit, kalman, particle]
  - model: [simulator]
  - planner: [shooting]
  - score: [miss]
  - noise: real
  - task: nudge
  - agent: null
  - override hydra/help: courtyard
  - override hydra/job_logging: none

launches: 60
k: 512
horizon: null  # with mpc.*, set by a control task
mpc: null
seed: lesson
chunk: null
compilation_cache: true

world:
  friction: 0.35
  restitution: 0.9
  curtain: [2.6, 3.4]
  wind: [0, 0]
  jolt: 0
  posts: []

assumed:
  friction: ${world.friction}
  restitution: ${world.restitution}
  curtain: ${world.curtain}
  wind: ${world.wind}
  jolt: ${world.jolt}
  posts: ${world.posts}

train:
  trials: null
  seed: 0
  rounds: 1
  data: null

baselines:
  launches: 1000

diagnosis:
  launches: 1000
  search_factor: 8
  every_sigma: false

wandb:
  project: null
  entity: null
  mode: null
  name: null
  group: null
  tags: null

hydra:
  # Hydra writes nothing into the run directory, so that a refused run leaves it as it was.
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  job:
    name: courtyard
    chdir: false
  callbacks:
    sweeps:
      _target_: experiments.execution.sweeps.SweepCallback
