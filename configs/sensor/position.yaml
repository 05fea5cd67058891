# The position with Gaussian noise of noise.sigma, except behind the curtain.
position:
  _target_: courtyard.position_sensor
