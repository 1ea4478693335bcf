# @package _global_
defaults:
  - override /init: gaussian
  - override /schedule: theorem1_sharp

experiment: arrival
trials: 32
arrival:
  d: [10, 100, 1000, 10000]
  extra_rows: [0, 2]
  distance: 1.0e-6
