defaults:
  - default

app_name: courtyard
template: |
  Courtyard: an agent imagines K actions on a rolling ball, and tries one for real.
  This command measures how often it wins, for every combination of the settings.

  == Examples ==
  courtyard noise=sweep                          success against K and sensor noise
  courtyard agent=best launches=20000 seed=1     the best agent, with tight intervals
  courtyard estimator=kalman 'planner=[cem,mppi]' k=64
  courtyard estimator=kalman 'world.wind=[-0.2,0]' 'assumed.wind=[0,0]'
  courtyard estimator=true_state model=ending_net 'train.trials=[30,100,300]'
  courtyard task=maze agent=mpc                  replan at every step, around a wall of posts
  courtyard agent=latent 'train.seed=[0,1,2]'    learn a model from raw readings, three times
  courtyard environment=pendulum agent=pets      the same agents, in another environment
  courtyard -m world.friction=0.2,0.35,0.5       one run each, then one table and figure
  courtyard launches=1000000 hydra.run.dir=big   repeat the command to resume it

  == Choices (estimator, model, planner and score take one name or a [list]) ==
  $APP_CONFIG_GROUPS
  == Settings ==
  $CONFIG
  Hydra's own options: --hydra-help
