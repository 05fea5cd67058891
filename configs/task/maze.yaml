# @package _global_
# An action at every step, from rest and around a wall of posts, until the ball docks.
defaults:
  - override /task_kind: control

world:
  curtain: null
  posts:
    - [4, 0.2, 0.2]
    - [4, 0.55, 0.2]
    - [4, 0.9, 0.2]
    - [4, 1.25, 0.2]
    - [4, 1.6, 0.2]
    - [4, 1.95, 0.2]
    - [4, 2.3, 0.2]
    - [4, 2.65, 0.2]
    - [4, 3.0, 0.2]
    - [4, 3.35, 0.2]
    - [4, 3.7, 0.2]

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
