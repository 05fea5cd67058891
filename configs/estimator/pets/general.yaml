# The estimator of agent=pets in an environment other than the courtyard.
defaults:
  - /estimator/learned@_here_
