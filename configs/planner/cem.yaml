# The cross-entropy method, with restarts.
cem:
  _target_: courtyard.CEM
  population: 16
  generations: 4
  elites: 2
