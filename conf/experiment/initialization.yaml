# @package _global_
defaults:
  - override /data: rank_k_200
  - override /init: gaussian_half

experiment: initialization
trials: 10000
lemma4:
  epsilon: 0.6666666666666666
  slack: 3
