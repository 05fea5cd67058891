# @package _global_
# The ball on its floor, with the settings world.*, randomize.*, task.* and sensor.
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

# A range [low, high] from which each episode draws that constant.
randomize:
  friction: null
  restitution: null
  wind_x: null
  wind_y: null

assumed:
  friction: ${world.friction}
  restitution: ${world.restitution}
  curtain: ${world.curtain}
  wind: ${world.wind}
  jolt: ${world.jolt}
  posts: ${world.posts}

# Where the learners collect their trials.
train:
  world:
    friction: ${world.friction}
    restitution: ${world.restitution}
    curtain: ${world.curtain}
    wind: ${world.wind}
    jolt: ${world.jolt}
    posts: ${world.posts}
  randomize:
    friction: ${randomize.friction}
    restitution: ${randomize.restitution}
    wind_x: ${randomize.wind_x}
    wind_y: ${randomize.wind_y}
