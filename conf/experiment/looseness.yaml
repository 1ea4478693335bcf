# @package _global_
defaults:
  - override /data: full_rank
  - override /schedule: theorem2

experiment: looseness
# As in experiment=theorem2.
tau: 0.3
delta: 0.36787944117144233
trials: 64
looseness:
  d: [3, 10, 30, 100, 300, 1000]
