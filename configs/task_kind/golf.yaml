# @package _global_
# The defaults of a task with a few strokes. The search is that of agent=mpc, and plans all remaining strokes.
defaults:
  - override /estimator: [true_state, particle_filter]
  - override /planner: best/golf
  - override /score: best/golf

k: 2048
horizon: ${task.strokes}
mpc:
  warm_start: true
  knots: null
  min_noise: 0.4
  max_noise: 1.0

train:
  max_nudge: ${task.max_action}

diagnosis:
  launches: 60
