# Privileged: the true state at the nudge.
true_state:
  _target_: courtyard.true_state
