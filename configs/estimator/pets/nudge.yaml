# The estimator of agent=pets in the nudge task.
defaults:
  - /estimator/true_state@_here_
