(** No statement of Statements.v is empty: explicit numbers meet all its hypotheses at once, and have a run.

    The numbers are those of the two problems of Problems.v, one of rank k and one of full rank. Each bound
    also says something there: one on the error falls under Δ⁰, and one on the tail is under δ.

    [inhabited (run s)] says that there is a run on the schedule s, and INR t is t as a real number. *)

From Coq Require Import Reals Lra.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements FiniteLaws Problems.
Local Open Scope R_scope.

(** * Rank-k data, constant step *)

Theorem proposition1_instance :
  exists values : symbols, proposition1_hypotheses /\ inhabited (run constant_step).
Proof.
  exists rank_k_problem; split; last exact: rank_k_runs.
  split; first exact: rank_k_basics.1.
  by have := within_proposition1_limit; arithmetic.
Qed.

Theorem theorem1_instance :
  exists values : symbols,
    theorem1_hypotheses /\ inhabited (run constant_step) /\
    exists t : nat, theorem1_bound (INR t) < Delta0.
Proof.
  exists rank_k_problem; split; last exact: (conj rank_k_runs theorem1_bound_falls).
  split; first exact: rank_k_basics.1.
  do 2!(split; first by arithmetic).
  by apply: Rmin_glb within_proposition1_limit _; arithmetic.
Qed.

Theorem proposition1_sharp_instance :
  exists values : symbols, proposition1_sharp_hypotheses /\ inhabited (run constant_step).
Proof.
  exists rank_k_problem; split; last exact: rank_k_runs.
  by rewrite /proposition1_sharp_hypotheses /rank_k /moderate_step; arithmetic.
Qed.

Theorem theorem1_sharp_instance :
  exists values : symbols,
    theorem1_sharp_hypotheses /\ inhabited (run constant_step) /\
    exists t, theorem1_sharp_bound t < Delta0.
Proof.
  exists rank_k_problem; split.
    by rewrite /theorem1_sharp_hypotheses /rank_k /moderate_step; arithmetic.
  split; first exact: rank_k_runs.
  by exists 1%N; rewrite /theorem1_sharp_bound; arithmetic.
Qed.

(** Its further premise is that the start makes no right angle. *)
Theorem theorem1_any_start_instance :
  exists values : symbols,
    theorem1_any_start_hypotheses /\
    exists r : run constant_step,
      no_right_angle (top (data r)) (W r nil) = true /\
      exists t, theorem1_any_start_bound (squared_tangents (top (data r)) (W r nil)) t < Delta0.
Proof.
  exists rank_k_problem; split; first exact: rank_k_basics.
  have [r [angles T0]] := rank_k_run.
  by exists r; rewrite T0; split; last exact: any_start_bound_falls.
Qed.

(** * Full-rank data, decaying step *)

(** Proposition 4 has the hypotheses of Theorem 2. *)
Theorem proposition4_instance :
  exists values : symbols, theorem2_hypotheses /\ inhabited (run decaying_step).
Proof. by exists full_rank_problem; apply: conj meets_theorem2 full_rank_runs. Qed.

Theorem theorem2_instance :
  exists values : symbols,
    theorem2_hypotheses /\ inhabited (run decaying_step) /\
    exists t : nat, theorem2_bound (INR t) < Delta0.
Proof.
  exists full_rank_problem; split; first exact: meets_theorem2.
  exact: (conj full_rank_runs theorem2_bound_falls).
Qed.

Theorem proposition4_sharp_tail_instance :
  exists values : symbols,
    proposition4_sharp_tail_hypotheses /\ inhabited (run decaying_step) /\
    proposition4_sharp_tail_bound < delta.
Proof.
  exists full_rank_problem; split.
    by split; [exact: meets_basin | rewrite v_value mu_value; lra].
  split; first exact: full_rank_runs.
  by have := sharp_tail_small; arithmetic.
Qed.

Theorem proposition4_sharp_instance :
  exists values : symbols, proposition4_sharp_hypotheses /\ inhabited (run decaying_step).
Proof. by exists full_rank_problem; apply: conj meets_proposition4_sharp full_rank_runs. Qed.

Theorem theorem2_sharp_instance :
  exists values : symbols,
    theorem2_sharp_hypotheses /\ inhabited (run decaying_step) /\
    exists t : nat, theorem2_sharp_bound (INR t) < Delta0.
Proof.
  exists full_rank_problem; split; last exact: (conj full_rank_runs theorem2_sharp_bound_falls).
  split; first exact: meets_proposition4_sharp.
  by rewrite beta_value; arithmetic.
Qed.

Theorem proposition4_drift_tail_instance :
  exists values : symbols,
    proposition4_drift_tail_hypotheses /\ inhabited (run decaying_step) /\
    proposition4_drift_tail_bound < delta.
Proof.
  exists full_rank_problem; split.
    by split; [rewrite gap_value; lra | exact: meets_basin].
  split; first exact: full_rank_runs.
  by have := drift_tail_small; arithmetic.
Qed.

Theorem proposition4_drift_instance :
  exists values : symbols, proposition4_drift_hypotheses /\ inhabited (run decaying_step).
Proof.
  exists full_rank_problem; split; last exact: full_rank_runs.
  split; first by rewrite gap_value; lra.
  split; first exact: meets_basin.
  by rewrite /proposition4_drift_least_t0 gap_value mu_value; have := L_range; arithmetic.
Qed.

(** Its further premise is an ε in range, which is 1 here. *)
Theorem theorem2_variance_instance :
  exists values : symbols,
    theorem2_variance_hypotheses /\
    exists (r : run decaying_step) (epsilon : R),
      theorem2_variance_least_epsilon <= epsilon <= 1 /\ 0 < sigma2 (data r) /\
      exists t : nat, theorem2_variance_bound (sigma2 (data r)) epsilon (INR t) < Delta0.
Proof.
  have epsilon_fits : @theorem2_variance_least_epsilon full_rank_problem <= 1.
    by rewrite /theorem2_variance_least_epsilon; arithmetic.
  exists full_rank_problem; split.
  - split=> //; split; first exact: meets_basin.
    by move: epsilon_fits pi_small; rewrite beta'_value; arithmetic.
  - have [r noise] := full_rank_run.
    exists r, 1; rewrite noise.
    do 2!(split; first lra).
    exact: theorem2_variance_bound_falls.
Qed.
