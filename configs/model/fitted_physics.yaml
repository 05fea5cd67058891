# Friction, restitution and wind fitted to noisy readings.
fitted_physics:
  _target_: courtyard.FittedPhysics
  steps: 2000
  learning_rate: 0.02
