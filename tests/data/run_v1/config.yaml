launches: 10
k: [16, 128]
seed: lesson
chunk: null
world:
  friction: 0.35
  restitution: 0.9
  curtain: [2.6, 3.4]
  wind: [0, 0]
  jolt: 0
  posts: []
assumed:
  friction: 0.35
  restitution: 0.9
  curtain: [2.6, 3.4]
  wind: [0, 0]
  jolt: 0
  posts: []
task:
  goal: [6.6, 2.5]
  goal_radius: 0.5
  max_nudge: 3.0
  nudge_step: 12
  coast_steps: 80
train: {trials: 5, max_nudge: 3.0, seed: 0, data: null}
baselines: {launches: 1000}
diagnosis: {launches: 1000, search_factor: 8, every_sigma: false}
wandb: {project: null, entity: null, mode: disabled}
estimator:
  kalman: {_target_: courtyard.kalman}
model:
  fitted_physics: {_target_: courtyard.FittedPhysics, steps: 2000, learning_rate: 0.02}
planner:
  shooting: {_target_: courtyard.shooting}
score:
  miss: {_target_: courtyard.miss}
noise: {sigma: 0.1}
