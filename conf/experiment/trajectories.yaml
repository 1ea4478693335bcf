# @package _global_
defaults:
  - override /schedule: constant

experiment: trajectories
