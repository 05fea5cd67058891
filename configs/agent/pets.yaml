# @package _global_
# A probabilistic ensemble learned from true states, in rounds: act with the current model, add the episodes, refit.
defaults:
  - override /estimator: [true_state]
  - override /model: [ensemble]
  - override /planner: best/${task_kind}
  - override /score: pets/${task_kind}

train:
  trials: 30
  rounds: 15
