# What version 0.1.0 was asked to do. ../record.py ran it all in this folder, and explains the sections.

finished:
  theorem1: experiment=theorem1 schedule=theorem1_sharp data.condition=2 steps=24 trials=40
  theorem2: experiment=theorem2 data.law=sphere schedule=inverse_time steps=24 trials=8
  trajectories: experiment=trajectories data=full_rank_20 init=gaussian init.rows=4 steps=20 trials=4
  dimension: experiment=dimension dimension.values=[5,200] data.condition=2 steps=12 trials=4
  initialization: experiment=initialization trials=200
  escape: experiment=escape data.law=sphere data.condition=4 escape.values=[1,4] steps=10 trials=32
  noise: experiment=noise noise.d=[20] noise.k=[2] noise.rho=[0.1] noise.etas=[[0.1]] steps=12 trials=4
  compare: experiment=compare compare.algorithms=[krasulina,oja,batch_pca] steps=8
  audit: experiment=audit audit.claims=[lemma3,lemma3_last_step,proposition1_last_step] audit.instances=200
  laws: -m experiment=trajectories data.law=signs,sphere,spikes,gaussian data.condition=2 seed=7 steps=10 trials=3
  file: experiment=trajectories data=file data.path=samples.csv data.k=1 steps=10 trials=3
  box: --config-dir examples experiment=theorem1 data=box steps=10 trials=3
  oja: experiment=trajectories algorithm=oja data.d=12 data.k=2 init=gaussian schedule.eta=0.1 steps=24 trials=4
  grouse: experiment=trajectories algorithm=grouse data=file data.path=wide.csv data.k=2 data.centre=false steps=24 trials=3
  implicit: experiment=trajectories algorithm=implicit_krasulina data.d=12 data.k=2 init=gaussian steps=24 trials=3
  vr_pca: experiment=trajectories algorithm=vr_pca data=file data.path=wide.csv data.k=2 init=gaussian steps=24 trials=3
  momentum: --config-dir examples experiment=trajectories algorithm=momentum steps=24 trials=3
  splitting: >-
    experiment=escape data.law=sphere escape.method=splitting escape.particles=20 escape.values=[3] steps=6 trials=8

violated: []

stopped:
  {theorem1: 7, oja: 9, grouse: 9, implicit: 9, vr_pca: 8, momentum: 9,
   compare: 20, initialization: 2, audit: 2, splitting: 14, laws: 25}

documented:
  experiment=theorem1 data.d=50 data.k=5 data.law=sphere steps=200 trials=16: 0
  experiment=theorem1 bound_scale=0.1 judge_from=1e4 steps=11000 trials=32: 0
  experiment=theorem2 data=file data.path=samples.csv data.k=2 dry_run=true: 0
  experiment=theorem2 data=digits data.k=2 dry_run=true: 0
  experiment=theorem2 data=spectrum data.eigenvalues=[1,0.25,0.25] data.k=1 dry_run=true: 0
  experiment=theorem2 data.d=10 data.k=2 dry_run=true: 0
  experiment=theorem2 schedule=theorem2_sharp steps=500 trials=16 workers=1: 0
  experiment=theorem1 data.d=20 data.k=3 data.law=sphere schedule=theorem1_sharp steps=10: 0
  experiment=escape --cfg job: 0
  experiment=escape data.law=sphere data.condition=4 escape.values=[1,2,4] steps=50 trials=64: 0
  experiment=compare compare.algorithms=[krasulina,oja] compare.sizes=[0.1,1,10] steps=10 trials=4: 0
  -m experiment=theorem1 schedule=theorem1_sharp data.law=signs,sphere seed=0,1 steps=3 trials=32: 0
  --config-dir examples experiment=theorem1 claim=start_is_free schedule=theorem1_sharp trials=1024 steps=8: 0
  --config-dir examples experiment=theorem1 claim=step_is_free schedule=theorem1_sharp trials=1024 steps=8: 3
  --config-dir examples experiment=theorem1 data=box steps=200 trials=16: 0
  --config-dir examples experiment=trajectories algorithm=momentum algorithm.beta=0.9 steps=20 trials=4: 0
  --config-dir examples experiment=compare algorithm=momentum compare.sizes=[1] steps=10 trials=4: 0
  --config-dir examples experiment=theorem1 algorithm=momentum judge_any_algorithm=true schedule=theorem1_sharp steps=12: 3
  --config-dir examples experiment=audit claim=calm_rank_k audit.instances=200: 0
  --config-dir examples experiment=audit claim=calm_any_rank audit.instances=200: 3
  --config-dir examples claim=calm_any_rank --replay counterexamples/calm_any_rank.json: 3
