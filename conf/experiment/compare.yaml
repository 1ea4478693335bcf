# @package _global_
defaults:
  - override /data: full_rank_20
  - override /init: gaussian

experiment: compare
trials: 16
compare:
  algorithms: null
  # The grid: ηₜ·tr Σ = size, or size·t₀/(t + t₀).
  sizes: [0.01, 0.03, 0.1, 0.3, 1, 3, 30, 1000]
  t0s: [100]
  tuning_trials: 4
