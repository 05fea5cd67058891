# @package _global_
# The defaults of a task with an action at every step. The search is that of agent=mpc.
defaults:
  - override /estimator: [true_state, particle_filter]
  - override /planner: best/control
  - override /score: best/control

k: 25
horizon: 36
mpc:
  warm_start: true
  knots: 6
  min_noise: 0.2
  max_noise: 2.5

train:
  max_nudge: ${task.max_action}

diagnosis:
  launches: 60
