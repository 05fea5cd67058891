# @package _global_
# A policy trained inside the latent model. It searches nothing when it acts.
defaults:
  - override /estimator: [learned]
  - override /model: [latent]
  - override /planner: [imagination]

k: 1

train:
  trials: 1000
