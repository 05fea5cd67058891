# A Weights & Biases sweep: `wandb sweep configs/wandb_sweep.yaml`, then the `wandb agent` command that it prints.
method: bayes
run_cap: 30
metric:
  name: success
  goal: maximize
parameters:
  assumed.friction:
    min: 0.1
    max: 0.6
command:
  - ${env}
  - ${interpreter}
  - -m
  - experiments.run
  - estimator=kalman
  - launches=2000
  - seed=1
  - diagnosis.launches=0
  - ${args_no_hyphens}
