# Polyak steps through the model, with restarts.
gradient:
  _target_: courtyard.Gradient
  steps: 8
