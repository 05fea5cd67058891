# The last reading, and the velocity from the one before.
two_readings:
  _target_: courtyard.two_readings
