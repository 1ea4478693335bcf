# @package _global_
defaults:
  - override /data: full_rank
  - override /schedule: theorem2

experiment: theorem2
# The paper's t₀ is least at δ = 1/e, and a small τ shortens the transient.
tau: 0.3
delta: 0.36787944117144233
check_leaps: false
