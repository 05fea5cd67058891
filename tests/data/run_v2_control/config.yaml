launches: 4
k: 8
horizon: 8
mpc: {warm_start: true, knots: 6, min_noise: 0.2, max_noise: 2.5}
seed: lesson
chunk: null
compilation_cache: false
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
train: {trials: 4, seed: 0, rounds: 2, data: null, max_nudge: 0.6}
baselines: {launches: 4}
diagnosis: {launches: 2, search_factor: 8, every_sigma: false}
wandb: {project: null, entity: null, mode: disabled, name: null, group: null, tags: null}
estimator:
  true_state: {_target_: courtyard.true_state}
model:
  ensemble: {_target_: courtyard.Ensemble, members: 2, hidden: 8, layers: 1, steps: 20,
    learning_rate: 0.01}
planner:
  shooting: {_target_: courtyard.shooting}
score:
  time_to_dock: {_target_: courtyard.TimeToDock, step_cost: 0.01, speed_weight: 0.12,
    margin: 0.3, samples: 0}
noise: {sigma: 0.1}
task:
  name: dock
  goal: [6.6, 2.5]
  goal_radius: 0.5
  docking_speed: 0.5
  max_action: 0.6
  max_steps: 24
  launcher:
    x: [0.5, 0.5]
    y: [1, 4]
    speed: [2, 3]
    direction: [-0.3, 0.3]
