# The lesson's cross-entropy method, with one spread per coordinate.
diagonal_cem:
  _target_: courtyard.DiagonalCEM
  population: 60
  generations: 5
  elites: 10
  min_spread: 0.02
