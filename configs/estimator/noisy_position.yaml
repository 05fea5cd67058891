# Privileged: the true state with a noisy position.
noisy_position:
  _target_: courtyard.noisy_position
