# @package _global_
# A policy trained inside a learned model. It searches nothing when it acts.
defaults:
  - override /estimator: [learned]
  - override /model: imagination/${task_kind}
  - override /planner: [imagination]

k: 1

train:
  trials: 1000
