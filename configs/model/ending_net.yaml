# An ensemble from state and nudge to the ending.
ending_net:
  _target_: courtyard.EndingNet
  members: 5
  hidden: 48
  steps: 4000
  learning_rate: 0.02
  sparsity: 0.003
