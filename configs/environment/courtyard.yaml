# @package _global_
# The ball on its floor, with the settings world.*, task.* and sensor.
defaults:
  - _self_
  - /sensor: position
  - /task: nudge

environment:
  courtyard: {}

world:
  friction: 0.35
  restitution: 0.9
  curtain: [2.6, 3.4]
  wind: [0, 0]
  jolt: 0
  posts: []

assumed:
  friction: ${world.friction}
  restitution: ${world.restitution}
  curtain: ${world.curtain}
  wind: ${world.wind}
  jolt: ${world.jolt}
  posts: ${world.posts}

