# The coasting curve through all readings.
friction_fit:
  _target_: courtyard.friction_fit
