# No model, for an agent whose planner is a policy.
none: null
