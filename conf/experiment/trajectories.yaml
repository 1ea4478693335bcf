# @package _global_
defaults:
  - override /schedule: constant

experiment: trajectories
judge: null
exact: false
logged: 100
