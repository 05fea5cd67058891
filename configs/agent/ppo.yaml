# @package _global_
# A policy learned from real trials alone, with no model.
defaults:
  - override /estimator: [raw_readings]
  - override /model: [none]
  - override /planner: [ppo]

k: 1

train:
  trials: 100000
