# K random nudges.
shooting:
  _target_: courtyard.shooting
