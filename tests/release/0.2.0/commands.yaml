# What version 0.2.0 was asked to do. ../record.py ran it all in this folder, and explains the sections.

finished:
  search_violated: --config-dir examples experiment=search claim=step_is_free search.problems=40
  search_holds: experiment=search search.claims=[theorem1_sharp] search.problems=40
  particles: experiment=theorem1 schedule=theorem1_sharp data.d=4 data.law=sphere steps=16 trials=16
  tail: >-
    --config-dir examples experiment=trajectories algorithm=oja schedule=falling claim=oja_tail delta=0.3
    steps=10 trials=32
  compiled: --config-dir examples experiment=trajectories algorithm=adaoja data.law=sphere steps=24 trials=3
  sweep: -m experiment=trajectories data.law=sphere data.condition=2,8 schedule=two_phase schedule.switch=5 steps=10 trials=3
  exact: >-
    --config-dir examples experiment=trajectories claim=step_is_free judge=[step_is_free,theorem1_sharp]
    schedule=theorem1_sharp exact=true steps=4 trials=8
  arrival: experiment=arrival arrival.d=[10] arrival.extra_rows=[2] arrival.distance=1e-2 steps=20 trials=12
  audit: experiment=audit audit.claims=[lemma3,lemma3_last_step] audit.instances=200

violated: [search_violated, exact]

stopped: {search_violated: 3, search_holds: 10, particles: 20, compiled: 9}

quick_suite:
  command: --suite theorem1 --quick trials=8
  kept: gaussian_start

estimators:
  fit: {n_components: 2, batch_size: 32, random_state: 0}
  partial_fit: {n_components: 2, batch_size: 32, whiten: true, random_state: 0}

documented:
  experiment=search dry_run=true: 0
  experiment=arrival --cfg job: 0
  -m schedule=theorem1_sharp data.condition=2,8 data.law=signs,sphere steps=3 trials=32 hydra.sweep.dir=results/laws: 0
  experiment=trajectories data=atoms init.shares=[0,1] metrics=[tangents] data.d=4 steps=4 trials=4: 0
  --config-dir examples experiment=trajectories algorithm=oja schedule=falling claim=oja_tail steps=20: 0
  --config-dir examples experiment=trajectories algorithm=grouse claim=zhang_balzano_isotropic data.d=20 data.k=4 data.law=sphere steps=4 trials=64: 0
  --config-dir examples experiment=trajectories algorithm=oja claim=huang_niles_weed_ward data=spectrum data.eigenvalues=[1,0.25,0.1] init.distance=0.3333 schedule.eta=1e-5 steps=100 trials=16: 0
  --config-dir examples experiment=trajectories claim=step_is_free judge=step_is_free data=padded_spectrum data.eigenvalues=[1,1] data.k=2 data.d=3 init.distance=0.5 init.shares=[0,1] schedule.eta=0.5 steps=6 trials=8 exact=true: 3
  --config-dir examples claim=calm_any_rank --replay counterexamples/calm_any_rank.json: 3
