# The estimator of agent=pets in a control task.
defaults:
  - /estimator/true_state@_here_
