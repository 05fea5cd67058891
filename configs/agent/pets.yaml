# @package _global_
# A probabilistic ensemble learned in rounds: act with the current model, add the episodes, refit.
# It learns from true states in the courtyard, and from observations and rewards elsewhere.
defaults:
  - override /estimator: pets/${task_kind}
  - override /model: pets/${task_kind}
  - override /planner: pets/${task_kind}
  - override /score: pets/${task_kind}

train:
  trials: 30
  rounds: 15
