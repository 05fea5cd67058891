# @package _global_
# The defaults of an environment other than the courtyard. The search is that of agent=mpc.
defaults:
  - override /estimator: [true_state]
  - override /planner: best/general
  - override /score: best/general

k: 32
horizon: 20
mpc:
  warm_start: true
  knots: 6
  min_noise: 0.2
  max_noise: 2.5
noise:
  sigma: 0  # the environment's own `observe` adds any noise
train:
  max_nudge: null
diagnosis:
  launches: 60
baselines:
  launches: 200
