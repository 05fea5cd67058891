# @package _global_
defaults:
  - override /estimator: [particle]
  - override /model: [simulator]
  - override /planner: [evolution]
  - override /score: [chance]

k: 256
