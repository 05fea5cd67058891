# A recursive particle filter, for any task.
particle_filter:
  _target_: courtyard.ParticleFilter
  particles: 256
  bandwidth: 0.35
