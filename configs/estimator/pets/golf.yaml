# The estimator of agent=pets in golf.
defaults:
  - /estimator/true_state@_here_
