launches: 4
k: 1
horizon: null
mpc: null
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
train: {trials: 4, seed: 0, rounds: 1, data: null, max_nudge: 3.0}
baselines: {launches: 4}
diagnosis: {launches: 2, search_factor: 8, every_sigma: false}
wandb: {project: null, entity: null, mode: disabled, name: null, group: null, tags: null}
estimator:
  learned: {_target_: courtyard.learned}
model:
  latent: {_target_: courtyard.Latent, latent_size: 4, transition_hidden: 4, decoder_hidden: 4,
    steps: 20, learning_rate: 0.01, sparsity: 0.1}
planner:
  imagination: {_target_: courtyard.Imagination, restarts: 2, hidden: 4, steps: 10,
    learning_rate: 0.01, imagined_steps: 32}
score:
  miss: {_target_: courtyard.miss}
noise: {sigma: 0.1}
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
