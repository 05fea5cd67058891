# @package _global_
# Three strokes through the maze. The ball must be inside the goal at the end, at any speed.
defaults:
  - /task/posts/wall@_global_
  - override /task_kind: golf

task:
  name: golf
  goal: [7, 1]
  goal_radius: 0.45
  max_action: 3.0
  strokes: 3
  interval: 20
  launcher:
    x: [0.9, 1.1]
    y: [0.9, 1.1]
    speed: [0, 0]
    direction: [0, 0]
