# The runs of each make target. QUICK=1 makes those that have `quick`, with these keys added.
theorem1:
  quick_caveat: >-
    it leaves out the problems with k = 10, with condition number 20 and with spikes, and d over 100.
    It follows the Gaussian starts for under half of their steps.
  runs:
    ten_components:
      keys: experiment=theorem1 data.d=100 data.k=10
    ill_conditioned:
      keys: experiment=theorem1 data.d=10 data.k=2 data.condition=20
    extra_row:
      keys: experiment=theorem1 data=spectrum data.eigenvalues=[1,0.7,0.4,0,0,0,0,0] data.k=3 data.law=sphere init.rows=4
      quick: ""
    spikes:
      keys: experiment=theorem1 data.d=30 data.k=4 data.condition=2 data.law=spikes
    ten_components_large_step:
      keys: experiment=theorem1 data.d=100 data.k=10 schedule=theorem1_sharp trials=1024
    ill_conditioned_large_step:
      keys: experiment=theorem1 data.d=10 data.k=2 data.condition=20 schedule=theorem1_sharp trials=1024
    extra_row_large_step:
      keys: experiment=theorem1 data=spectrum data.eigenvalues=[1,0.7,0.4,0,0,0,0,0] data.k=3 data.law=sphere init.rows=4 schedule=theorem1_sharp trials=1024
      quick: ""
    gaussian_start:
      keys: experiment=theorem1 data.d=100 data.k=3 data.condition=2 schedule=theorem1_sharp init=gaussian steps=80
      quick: steps=35
    gaussian_start_two_extra_rows:
      keys: experiment=theorem1 data.d=100 data.k=3 data.condition=2 schedule=theorem1_sharp init=gaussian init.rows=5 steps=80
      quick: steps=35
    arrival:
      keys: experiment=arrival data.k=3 data.condition=2 steps=80
      quick: arrival.d=[10,100]
    dimension:
      keys: experiment=dimension data.condition=2 trials=80
      quick: dimension.values=[10,100]
    initialization:
      keys: experiment=initialization
      quick: ""
    escape:
      keys: experiment=escape data=spectrum data.eigenvalues=[1,0.7,0.4,0,0,0] data.k=3 data.law=sphere steps=200 trials=4096
      quick: trials=256

theorem2:
  quick_caveat: >-
    with the paper's step sizes it takes many steps at once (leaps, an approximation), and does not check that against
    single steps. It leaves out k over 1, d over 100, widely spread eigenvalues, and the estimates of very rare escapes.
  runs:
    one_component:
      keys: experiment=theorem2 data.d=3 data.k=1 method=steps check_leaps=true
      quick: method=leaps check_leaps=false
    two_components:
      keys: experiment=theorem2 data.d=3 data.k=2 method=leaps
    ten_components:
      keys: experiment=theorem2 data.d=100 data.k=10
    ill_conditioned:
      keys: experiment=theorem2 data.d=20 data.k=3 data.condition=100
    looseness:
      keys: experiment=looseness
      quick: looseness.d=[3,10,30,100]
    able_to_escape:
      keys: experiment=theorem2 data=spectrum data.eigenvalues=[1,0.25] data.law=spikes check_leaps=true
    sharp_t0_small:
      keys: experiment=theorem2 data.d=3 data.k=1 schedule=theorem2_sharp
      quick: ""
    sharp_t0:
      keys: experiment=theorem2 data.d=100 data.k=10 schedule=theorem2_sharp tau=0.5 delta=0.1 trials=68 method=leaps
    escape:
      keys: experiment=escape data=spectrum data.eigenvalues=[1,0.5] data.law=spikes schedule=theorem2 steps=1000 escape.method=splitting escape.values=[10,20,28,40,80,160,320]
      quick: escape.method=monte_carlo escape.values=[10,20,28,40,80]
    escape_d10:
      keys: experiment=escape data=full_rank data.d=10 data.k=2 data.tail=0.25 schedule=theorem2 steps=500 escape.method=splitting escape.particles=1000 escape.values=[10,14,20,28,40]

audit:
  quick_caveat: >-
    it tries 300 instances of each statement in place of 10,000, so a rare failure may be missed, and it
    leaves out the search over the bounds.
  runs:
    audit:
      keys: experiment=audit
      quick: audit.instances=300
    search:
      keys: experiment=search search.problems=600

beyond:
  quick_caveat: >-
    its noise and compare runs end before their plateaus, and digits are left out.
  runs:
    trajectories:
      keys: experiment=trajectories data=full_rank_20 init=gaussian
    theorem2_digits:
      keys: experiment=theorem2 data=digits
    noise:
      keys: experiment=noise
      quick: noise.d=[100] trials=4 steps=2000
    compare_rank_k:
      keys: experiment=compare data=rank_k data.d=20 data.k=3 data.condition=4 steps=400 trials=128 compare.sizes=[0.1,0.3,1,1.5,2,3,30,1e3,1e6] compare.t0s=[]
      quick: steps=60 trials=16 compare.algorithms=[krasulina,oja,grouse] compare.sizes=[0.3,1,3]
    compare_full_rank:
      keys: experiment=compare steps=5000 trials=128 compare.sizes=[0.03,0.1,0.3,1,3,10,30,1e3,1e6] compare.t0s=[20,100,500] compare.powers=[0.8]
    compare_digits:
      keys: experiment=compare data=digits steps=18000 trials=128 compare.sizes=[0.03,0.1,0.3,1,3,10,30,1e3,1e6] compare.t0s=[20,100,500] compare.powers=[0.8]

papers:
  config_dir: examples
  quick_caveat: >-
    it stops the run of Oja's rule while its bound is still falling, takes few trials for Jain et al.'s constant, and
    leaves out Shamir's theorem and the searches.
  runs:
    huang_niles_weed_ward:
      keys: experiment=trajectories algorithm=oja claim=huang_niles_weed_ward data=spectrum data.eigenvalues=[1,0.25,0.1] init.distance=0.3333 schedule.eta=1e-5 steps=1.5e6
      quick: steps=3e5 trials=16
    zhang_balzano_isotropic:
      keys: experiment=trajectories algorithm=grouse claim=zhang_balzano_isotropic data.d=20 data.k=4 data.law=sphere trials=1024
      quick: ""
    zhang_balzano_as_printed:
      keys: experiment=search algorithm=grouse claim=zhang_balzano claim.erratum=true
    zhang_balzano_isotropic_search:
      keys: experiment=search algorithm=grouse claim=zhang_balzano_isotropic search.problems=600
    huang_niles_weed_ward_search:
      keys: experiment=search algorithm=oja claim=huang_niles_weed_ward search.problems=600
    xu_as_printed:
      keys: experiment=search claim=xu claim.erratum=true
    xu_repaired:
      keys: experiment=search claim=xu_repaired
    jain:
      keys: experiment=trajectories algorithm=oja claim=jain data=spectrum data.eigenvalues=[1,0.25] init=gaussian steps=1e25 method=leaps trials=16384
      quick: trials=512
    jain_in_the_limit:
      keys: experiment=trajectories algorithm=oja claim=jain data=spectrum data.eigenvalues=[1,0.25] init=gaussian steps=1e25 method=leaps trials=16384 judge_from=1e25
    jain_search:
      keys: experiment=search algorithm=oja claim=jain
    shamir:
      keys: experiment=trajectories claim=shamir claim.c2=0.55 data=spectrum data.eigenvalues=[1,0.25,0.1] init.distance=0.5 delta=0.02 parameters.eps=1.01e-4 trials=200
