# @package _global_
# An action at every step, from rest and around a wall of posts, until the ball docks.
defaults:
  - /task/posts/wall@_global_
  - override /task_kind: control

task:
  name: maze
  goal: [7, 1]
  goal_radius: 0.45
  docking_speed: 0.5
  max_action: 0.6
  max_steps: 160
  launcher:
    x: [0.9, 1.1]
    y: [0.9, 1.1]
    speed: [0, 0]
    direction: [0, 0]
