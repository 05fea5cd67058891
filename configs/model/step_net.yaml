# A one-step ensemble with a contact mode.
step_net:
  _target_: courtyard.StepNet
  members: 3
  hidden: 4
  steps: 4000
  learning_rate: 0.01
