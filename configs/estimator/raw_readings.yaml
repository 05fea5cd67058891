# The last readings as a feature vector, for a policy with no model.
raw_readings:
  _target_: courtyard.RawReadings
  history: 13
