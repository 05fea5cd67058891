# @package _global_
# One decision: a single nudge must bring the ball to rest in the goal.
defaults:
  - override /task_kind: nudge

task:
  name: nudge
  goal: [6.6, 2.5]
  goal_radius: 0.5
  max_nudge: 3.0
  nudge_step: 12
  coast_steps: 80
  launcher:
    x: [0.5, 0.5]
    y: [1, 4]
    speed: [2, 3]
    direction: [-0.3, 0.3]
