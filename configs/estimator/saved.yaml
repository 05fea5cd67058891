# A learned estimator from an earlier run's models/ directory.
saved:
  path: null
