# Minus the sum of the model's rewards, and its value.
return:
  _target_: courtyard.Return
  discount: 1.0
  samples: 0
