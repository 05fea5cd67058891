# The chance of success over the belief's samples.
chance:
  _target_: courtyard.Chance
  samples: 64
  softness: 0.1
