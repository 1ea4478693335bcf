# What versions 0.1.0 and 0.2.0 looked up whenever they showed a run, and so did not save with it.
# These lists describe files that are already written. A new claim or suite is never added here.

# The source of each built-in claim, by id. A claim of an old run that is not listed with its source is a user's.
claims_about_runs:
  theorem1: sections A and D
  proposition1: sections A.3 and B
  theorem2: sections G and H.2
  proposition4: section G.1
  theorem1_sharp: this project
  proposition1_sharp: this project
  theorem1_any_start: this project
  theorem1_gaussian_start: this project
  theorem2_sharp: this project
  theorem2_variance: this project
  proposition4_sharp: this project
  proposition4_sharp_tail: this project
  proposition4_drift: this project
  proposition4_drift_tail: this project

claims_about_a_step_or_a_start:
  lemma1: sections A.2 and B.1
  proposition2_v1: sections A.4 and C
  proposition2_v2: sections A.4 and C
  lemma2: sections A.4 and C.1
  lemma3: sections A.4 and C.1
  eq_b3: section B
  proposition1_last_step: section B
  eq_c5: section C
  eq_c6: section C
  proposition2_v2_printed_z: sections B.1 and C
  z_bound: sections C and H
  lemma3_last_step: sections C and C.1
  proposition3: section E
  lemma4: section F
  lemma4_wishart_step: section F
  row_sampling: section F, under "Proof of Lemma 1"
  proposition4_t0_step: section G.1
  lemma5: section G.2
  proposition5_v1: section H
  proposition5_v2: section H
  lemma6: section H.1
  lemma7: section H.1
  lemma8: section H.2
  lemma4_sharp: this project
  proposition5_v2_repaired: this project
  monotone: this project
  kaczmarz_step: this project
  tangent_contraction: this project
  drift_by_angles: this project
  noise_by_angles: this project
  exponential_moment: this project
  noise_near_solution: this project
  odds_recursion: this project

# The keys of each run that a quick suite shortened, and that suite's caveat in the words of version 0.2.0.
quick_suites:
  - caveat: >-
      Suite theorem1. Quick run: it leaves out the problems with k = 10, with condition number 20 and with spikes,
      and d over 100. It follows the Gaussian starts for under half of their steps.
    shortened_runs:
      - experiment=theorem1 data.d=100 data.k=3 data.condition=2 schedule=theorem1_sharp init=gaussian steps=35
      - experiment=theorem1 data.d=100 data.k=3 data.condition=2 schedule=theorem1_sharp init=gaussian init.rows=5 steps=35
      - experiment=arrival data.k=3 data.condition=2 steps=80 arrival.d=[10,100]
      - experiment=dimension data.condition=2 trials=80 dimension.values=[10,100]
      - experiment=escape data=spectrum data.eigenvalues=[1,0.7,0.4,0,0,0] data.k=3 data.law=sphere steps=200 trials=256

  - caveat: >-
      Suite theorem2. Quick run: at the paper's t₀ it sees the transient alone, and so cannot show the 1/t rate or
      test the bound's 1/t term. It leaves out k = 2, d = 100 and splitting.
    shortened_runs:
      - experiment=theorem2 data.d=3 data.k=1 steps=3e6 trials=32
      - experiment=escape data=spectrum data.eigenvalues=[1,0.5] data.law=spikes schedule=theorem2 steps=1000 escape.method=monte_carlo escape.values=[10,20,28,40,80]

  - caveat: >-
      Suite audit. Quick run: it tries 300 instances of each statement in place of 10,000, so a rare failure may be
      missed, and it leaves out the search over the bounds.
    shortened_runs:
      - experiment=audit audit.instances=300

  - caveat: >-
      Suite beyond. Quick run: its noise and compare runs end before their plateaus, and digits are left out.
    shortened_runs:
      - experiment=noise noise.d=[100] trials=4 steps=2000
      # The comparison of version 0.1.0, and then that of 0.2.0.
      - experiment=compare data=rank_k data.d=20 data.k=3 data.condition=4 steps=60 trials=4 compare.tuning_trials=2
      - experiment=compare data=rank_k data.d=20 data.k=3 data.condition=4 steps=60 trials=16 compare.sizes=[0.3,1,3] compare.t0s=[] compare.algorithms=[krasulina,oja,grouse]

  - caveat: >-
      Suite papers. Quick run: it stops the run of Oja's rule while its bound is still falling, and leaves out the
      searches.
    shortened_runs:
      - experiment=trajectories algorithm=oja claim=huang_niles_weed_ward data=spectrum data.eigenvalues=[1,0.25,0.1] init.distance=0.3333 schedule.eta=1e-5 steps=3e5 trials=16
