# @package _global_
defaults:
  - override /schedule: constant

experiment: escape
trials: 1024
escape:
  values: null
  method: monte_carlo
  particles: 500
  repeats: 20
