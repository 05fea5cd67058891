# A line through the last ten readings.
line_fit:
  _target_: courtyard.line_fit
