defaults:
  - _self_
  - estimator: [true_state, two_readings, line_fit, kalman, particle]
  - model: [simulator]
  - planner: [shooting]
  - score: [miss]
  - noise: real
  - task_kind: general
  - environment: courtyard
  - agent: null
  - optional agent_budget: ${task_kind}/${agent}
  - override hydra/help: courtyard
  - override hydra/job_logging: none

launches: 60
k: 512
horizon: null  # with mpc.*, set by a control task or an environment
mpc: null
seed: lesson
chunk: null
compilation_cache: true

world: null  # with randomize.*, task.* and sensor, set by the courtyard
randomize: null
assumed: {}
task: null
sensor: null
train:
  trials: null
  seed: 0
  rounds: 1
  data: null
  world: null
  randomize: null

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
