# A Kalman filter from the launcher's moments.
kalman:
  _target_: courtyard.Kalman
  control_noise: 0.3
