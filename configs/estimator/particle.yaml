# Weighted particles rolled through the assumed world.
particle:
  _target_: courtyard.Particle
  particles: 192
  clouds: null
