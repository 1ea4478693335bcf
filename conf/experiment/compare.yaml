# @package _global_
defaults:
  - override /data: full_rank_20
  - override /init: gaussian

experiment: compare
trials: 64
compare:
  algorithms: null
  # The grid: ηₜ·tr Σ = size, size·t₀/(t + t₀), or size/t^power.
  sizes: [0.01, 0.03, 0.1, 0.3, 1, 3, 30, 1000]
  t0s: [100]
  powers: []
  tuning_trials: 16
