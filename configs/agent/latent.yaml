# @package _global_
# A latent model learned from readings and actions, with its own filter. The planner searches in its latent space.
defaults:
  - override /estimator: [learned]
  - override /model: [latent]
  - override /planner: best/${task_kind}
  - override /score: latent/${task_kind}

train:
  trials: 1000
