# @package _global_
defaults:
  - override /init: gaussian

experiment: noise
trials: 32
noise:
  d: [100, 500]
  k: [1, 10]
  rho: [0, 0.01, 0.1, 0.5]
  # A row for each k and an entry for each ρ. The paper records no steps; these give its plateaus.
  etas: [[0.1, 0.01, 0.001, 0.001], [0.01, 0.001, 0.001, 0.001]]
  fixed_eta: 0.01
