# @package _global_
# The best planner of a control task or an environment, from the true state. Its k, horizon and mpc.* are the task's defaults.
defaults:
  - override /estimator: [true_state]
  - override /model: [simulator]
  - override /planner: best/${task_kind}
  - override /score: mpc/${task_kind}
