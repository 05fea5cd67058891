# The distances to the goal along a plan, for control tasks.
path_cost:
  _target_: courtyard.PathCost
  running_weight: 0.2
  final_weight: 3.0
  samples: 0
