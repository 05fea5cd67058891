# @package _global_
# The lesson's planner: CEM from the true state, restarted from zero at every step.
defaults:
  - override /estimator: [true_state]
  - override /model: [simulator]
  - override /planner: [diagonal_cem]
  - override /score: [path_cost]

k: 300
horizon: 60
mpc:
  warm_start: false
  knots: null
  min_noise: 0.5
  max_noise: 0.5
