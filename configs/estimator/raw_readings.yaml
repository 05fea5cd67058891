# The last readings as a feature vector, for a policy with no model.
defaults:
  - _self_
  - optional /estimator/raw_readings@_here_: ${task_kind}

raw_readings:
  _target_: courtyard.RawReadings
  history: 13
