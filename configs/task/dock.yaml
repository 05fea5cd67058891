# @package _global_
# An action at every step, from the nudge task's launcher and through its curtain, until the ball docks.
defaults:
  - override /task_kind: control

task:
  name: dock
  goal: [6.6, 2.5]
  goal_radius: 0.5
  docking_speed: 0.5
  max_action: 0.6
  max_steps: 160
  launcher:
    x: [0.5, 0.5]
    y: [1, 4]
    speed: [2, 3]
    direction: [-0.3, 0.3]
