# @package _global_
# The defaults of a task with one decision. A task selects its kind, and a preset can depend on ${task_kind}.
train:
  max_nudge: ${task.max_nudge}
