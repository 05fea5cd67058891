# A (1+1) evolution strategy.
evolution:
  _target_: courtyard.evolution
