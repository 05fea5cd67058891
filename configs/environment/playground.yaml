# @package _global_
# A control-suite task of MuJoCo Playground. It needs the extra mujoco.
environment:
  playground:
    _target_: courtyard.environments.Playground
    name: CartpoleSwingup
    action_repeat: 8

horizon: 15
k: 128

diagnosis:
  launches: 0  # it plans in MuJoCo, which takes minutes per episode on a CPU
