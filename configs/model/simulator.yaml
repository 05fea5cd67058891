# The assumed world, step by step.
simulator:
  _target_: courtyard.simulator
