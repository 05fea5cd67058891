# How soon a plan docks. For control tasks.
time_to_dock:
  _target_: courtyard.TimeToDock
  step_cost: 0.01
  speed_weight: 0.12
  margin: 0.3
  samples: 0
