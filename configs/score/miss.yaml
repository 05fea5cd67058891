# The miss imagined from the belief's mean.
miss:
  _target_: courtyard.miss
