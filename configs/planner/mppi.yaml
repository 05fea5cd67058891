# Exponentially weighted sampling, with restarts.
mppi:
  _target_: courtyard.MPPI
  population: 16
  generations: 4
  temperature: 0.05
  shrinkage: 0.35
