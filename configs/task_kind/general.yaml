# @package _global_
# The defaults of an environment other than the courtyard. The search is that of agent=mpc.
defaults:
  - override /estimator: [true_state]
  - override /planner: best/general
  - override /score: best/general
  - override /noise: none  # the environment's own `observe` adds any

k: 32
horizon: 20
mpc:
  warm_start: true
  knots: 4
  min_noise: 0.02
  max_noise: 2.0
train:
  max_nudge: null
diagnosis:
  launches: 60
baselines:
  launches: 200
