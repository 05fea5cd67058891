# The assumed world, bounce by bounce. No wind, jolts or posts.
closed_form:
  _target_: courtyard.closed_form
