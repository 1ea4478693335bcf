# Every key is described in docs/configuration.md.
defaults:
  - _self_
  - data: rank_k
  - init: basin
  - schedule: theorem1
  - algorithm: krasulina
  - claim: none
  - experiment: theorem1

tau: 0.5
delta: 0.1
trials: 128
steps: null
batch: null
seed: 0
metrics: []
method: auto

bound_scale: 1
judge_from: 1
judge_any_algorithm: false
parameters: {}

workers: null
cluster: null
dry_run: false
max_minutes: 30

hydra:
  run:
    dir: ""
  sweep:
    dir: ""
