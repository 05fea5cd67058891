# Privileged: the true state with a noisy velocity.
noisy_velocity:
  _target_: courtyard.noisy_velocity
