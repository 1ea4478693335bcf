# @package _global_
experiment: audit
audit:
  claims: null
  instances: 10000
  # The claims about whole trajectories are judged on these runs, at the paper's own constants.
  runs:
    rank_k: [experiment=theorem1, data.d=4, data.condition=2]
    full_rank: [experiment=theorem2, data=spectrum, data.law=sphere, "data.eigenvalues=[1,0.1]", steps=3e5]
    gaussian_start: [experiment=initialization, trials=4000]
