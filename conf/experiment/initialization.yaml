# @package _global_
defaults:
  - override /data: rank_k_200
  - override /init: gaussian_half

experiment: initialization
trials: 10000
lemma4:
  epsilon: 0.6666666666666666
  slack: 3
  # By default the ε at which the sharp lemma allows δ. At ε = ⅔ it allows 4e-10, which no count can certify.
  sharp_epsilon: null
