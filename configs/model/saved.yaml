# A file from an earlier run's models/ folder.
saved:
  path: null
