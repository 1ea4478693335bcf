(** The two problems that Instances.v uses: their laws, their runs, and the values of the bounds on them.

    Both have d = 3, k = k′ = 2, τ = ½, δ = ¼, and the start

        W = ( 1    0      0   )      for which Δ⁰ = 25/169 and T⁰ = 25/144.
            ( 0  12/13  5/13 )

    rank k      x = (±2, ±1, 0)     λ = (4, 1, 0)    b = 5     η = 1/10,000
    full rank   x = (±3, ±2, ±1)    λ = (9, 4, 1)    b = 14    c = 1, t₀ = 300,000,000, σ² = 13

    The signs are independent and fair. The paper's hypotheses ask for so small an η and so large a t₀. *)

From Coq Require Import Reals Lra.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements FiniteLaws RunsExist.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** * Rough bounds on exp, ln and √ *)

(** exp(−x) ≤ 1/(1 + x), in the form in which it is used. *)
Lemma exp_small x y : 0 < y -> x <= 1 - / y -> exp x <= y.
Proof.
  move=> y_gt0 x_low; rewrite -[x]Ropp_involutive exp_Ropp -[y]Rinv_inv.
  apply: Rinv_le_contravar; first exact: Rinv_0_lt_compat.
  by have := exp_ineq1_le (- x); lra.
Qed.

(** 0 < ln(1/δ) ≤ 3 at δ = ¼. *)
Lemma log_confidence_range : 0 < ln (1 / (1 / 4)) <= 3.
Proof.
  split; first by rewrite -ln_1; apply: ln_increasing; lra.
  by have := exp_ineq1_le (ln (1 / (1 / 4))); rewrite exp_ln; lra.
Qed.

(** A square root lies between two numbers if its square lies between their squares. *)
Lemma sqrt_between low high x : 0 <= low <= high -> low ^ 2 <= x <= high ^ 2 -> low <= sqrt x <= high.
Proof.
  move=> ordered squares; rewrite -[low]sqrt_pow2; last lra.
  rewrite -[high]sqrt_pow2; last lra.
  by split; apply: sqrt_le_1_alt; lra.
Qed.

(** Compares a number with a fraction. *)
Lemma le_fraction x y z : 0 < z -> x * z <= y -> x <= y / z.
Proof.
  move=> z_gt0 cleared; apply: (Rmult_le_reg_r z) => //.
  by rewrite /Rdiv Rmult_assoc Rinv_l; lra.
Qed.

(** y/(1 + z) ≤ y. *)
Lemma damped_le y z : 0 <= y -> 0 <= z -> y / (1 + z) <= y.
Proof.
  move=> y_ge0 z_ge0; apply: (Rmult_le_reg_r (1 + z)); first lra.
  by rewrite /Rdiv Rmult_assoc Rinv_l; nra.
Qed.

(** A large number of steps can be named without writing it in unary, as Coq's [nat] would. *)
Lemma at_step (P : R -> Prop) (steps : positive) : P (IZR (Z.pos steps)) -> exists t : nat, P (INR t).
Proof. by exists (Pos.to_nat steps); rewrite INR_IPR. Qed.

(** * What the two problems share *)

Definition start : 'M[R]_(2, 3) := table 2 3 (entries [:: [:: 1; 0; 0]; [:: 0; 12 / 13; 5 / 13]]).

(** Its rows are orthonormal. *)
Lemma start_is_orthonormal : orthonormal start.
Proof. by rewrite /orthonormal /start; calculate. Qed.

(** The top two eigenvectors are the first two axes, and the start is at the distance 25/169 from them. *)
Definition axes : 'M[R]_(2, 3) := table 2 3 (diagonal (fun _ => 1)).

Lemma start_at_distance : distance (projector_on axes) start = 25 / 169.
Proof. by rewrite /distance /projector_on /axes /start; calculate. Qed.

(** It makes no right angle with them, and T⁰ = (5/12)². *)
Lemma start_angles : no_right_angle axes start /\ squared_tangents axes start = 25 / 144.
Proof.
  pose inverse := table 2 2 (entries [:: [:: 1; 0]; [:: 0; 169 / 144]]).
  have inverts : (squared_cosines axes start *m inverse = 1%:M)%R.
    by rewrite /squared_cosines /projector_on /axes /start /inverse; calculate.
  have [invertible _] := mulmx1_unit inverts.
  split=> //.
  rewrite /squared_tangents -[invmx _]mulmx1 -{1}inverts mulKmx //.
  by rewrite /inverse; calculate.
Qed.

(** The symbols of a problem with these three eigenvalues and this b. Each schedule reads only its own. *)
Definition problem (lambda1 lambda2 lambda3 bound : R) : symbols := {|
  d := 3;
  k := 2;
  k' := 2;
  lambda := fun i => nth 0 [:: lambda1; lambda2; lambda3] i.-1;
  b := bound;
  Delta0 := 25 / 169;
  tau := 1 / 2;
  delta := 1 / 4;
  eta := 1 / 10000;
  c := 1;
  t0 := 300000000
|}.

(** They meet the standing assumptions. *)
Lemma problem_standing lambda1 lambda2 lambda3 bound :
  0 <= lambda3 <= lambda2 -> lambda2 <= lambda1 -> 0 < bound ->
  @standing_assumptions (problem lambda1 lambda2 lambda3 bound).
Proof.
  move=> low_end high_end bound_gt0; split=> //=; try lra.
  - by case=> [|[|[|[|i]]]] //= _; rewrite ?nth_nil; lra.
  - by case=> [|[|[|[|i]]]] //= _; rewrite nth_nil.
Qed.

(** So any atoms that fit them have a run from the start, on any schedule. *)
Lemma problem_runs lambda1 lambda2 lambda3 bound (values := problem lambda1 lambda2 lambda3 bound)
    weights atoms (fit : atoms_fit weights atoms) step_size :
  standing_assumptions -> exists r : run step_size, data r = finite_law fit /\ W r [::] = start.
Proof.
  move=> standing; apply: (runs_exist _ standing start_is_orthonormal).
  by rewrite finite_U; apply: start_at_distance.
Qed.

(** * The problem of rank k *)

Definition rank_k_problem := problem 4 1 0 5.

Section RankK.
Local Existing Instance rank_k_problem.

(** Each atom is also drawn with the other sign. *)
Lemma rank_k_atoms : atoms_fit [:: 1 / 2; 1 / 2] [:: [:: 2; 1; 0]; [:: 2; -1; 0]].
Proof. by split; rewrite /is_distribution; arithmetic. Qed.

(** It has a run, whose start makes no right angle and has T⁰ = 25/144. *)
Lemma rank_k_run :
  exists r : run constant_step,
    no_right_angle (top (data r)) (W r [::]) /\ squared_tangents (top (data r)) (W r [::]) = 25 / 144.
Proof.
  have [|r [on_atoms from_start]] := problem_runs rank_k_atoms constant_step.
  - by apply: problem_standing; lra.
  - by exists r; rewrite from_start on_atoms finite_top; apply: start_angles.
Qed.

(** The same, for statements that ask nothing of the start. *)
Lemma rank_k_runs : inhabited (run constant_step).
Proof. by have [r _] := rank_k_run. Qed.

(** Its rank is k, and ηb ≤ 2. *)
Lemma rank_k_basics : rank_k /\ moderate_step.
Proof. by rewrite /rank_k /moderate_step; arithmetic. Qed.

(** η is within Proposition 1's limit, which is at least 1/9,660. *)
Lemma within_proposition1_limit : eta <= proposition1_largest_step.
Proof.
  have root2 : 5 / 4 <= sqrt 2 <= 2 by apply: sqrt_between; lra.
  have F_range : 4 <= F <= 5 by apply: sqrt_between; rewrite /sum_f /=; lra.
  have L_range : 0 < L <= 3 by exact: log_confidence_range.
  have noise : 0 <= L * (5 + F) ^ 2 <= 3 * 100.
    by split; [apply: Rmult_le_pos | apply: Rmult_le_compat]; nra.
  apply: Rmin_glb; first by rewrite /=; lra.
  by apply: le_fraction; rewrite /= in noise *; lra.
Qed.

(** Theorem 1's bound is under Δ⁰ after 200,000 steps. *)
Lemma theorem1_bound_falls : exists t : nat, theorem1_bound (INR t) < Delta0.
Proof.
  apply: (@at_step (fun t => theorem1_bound t < Delta0) 200000).
  rewrite /theorem1_bound; set exponent := (X in exp X).
  have : exp exponent <= 1 / 10 by apply: exp_small; rewrite /exponent /=; lra.
  by rewrite /=; lra.
Qed.

(** The bound from any start tends to 0, since 1 ≤ κ ≤ 2. *)
Lemma any_start_bound_falls : exists t, theorem1_any_start_bound (25 / 144) t < Delta0.
Proof.
  have kappa_range : 1 <= kappa <= 2.
    rewrite /kappa (Rmin_right 1) /=; last lra.
    split; first by apply: Rmin_glb; lra.
    by apply: Rle_trans (Rmin_l _ _) _; lra.
  rewrite /theorem1_any_start_bound; set factor := 1 - _.
  have factor_range : 0 <= factor < 1 by rewrite /factor /=; lra.
  have [||t small] := pow_lt_1_zero factor _ (1 / 2); rewrite ?Rabs_pos_eq; try lra.
  have power_ge0 : 0 <= factor ^ t by apply: pow_le; lra.
  have := small t (le_n t); rewrite Rabs_pos_eq // => power_small.
  by exists t; apply: Rle_lt_trans (damped_le _ _) _; rewrite /=; lra.
Qed.

End RankK.

(** * The problem of full rank *)

Definition full_rank_problem := problem 9 4 1 14.

Section FullRank.
Local Existing Instance full_rank_problem.

(** Each atom is also drawn with the other sign. *)
Lemma full_rank_atoms :
  atoms_fit [:: 1 / 4; 1 / 4; 1 / 4; 1 / 4] [:: [:: 3; 2; 1]; [:: 3; 2; -1]; [:: 3; -2; 1]; [:: 3; -2; -1]].
Proof. by split; rewrite /is_distribution; arithmetic. Qed.

(** There is noise at the solution: ‖Ux‖² ‖(I − U)x‖² = 13 for every sample. *)
Lemma full_rank_noise : sigma2 (finite_law full_rank_atoms) = 13.
Proof.
  rewrite -[RHS](E_constant (Omega (finite_law full_rank_atoms))) /sigma2 finite_U.
  congr E; apply: FunctionalExtensionality.functional_extensionality => -[sign [i below]].
  rewrite /cross_noise /norm2 /projector_on [sample _]/= /signed_sample; multiply_out.
  by case: sign; case: i below => [|[|[|[|i]]]] // below; arithmetic.
Qed.

(** It has a run, with that σ². *)
Lemma full_rank_run : exists r : run decaying_step, sigma2 (data r) = 13.
Proof.
  have [|r [on_atoms _]] := problem_runs full_rank_atoms decaying_step.
  - by apply: problem_standing; lra.
  - by exists r; rewrite on_atoms full_rank_noise.
Qed.

(** The same, for statements that do not read σ². *)
Lemma full_rank_runs : inhabited (run decaying_step).
Proof. by have [r _] := full_rank_run. Qed.

(** The constants of the statements. *)
Lemma gap_value : gap = 3.
Proof. by rewrite /gap /=; lra. Qed.

Lemma beta_value : beta = INR 3.
Proof. by rewrite /beta gap_value /=; lra. Qed.

Lemma beta'_value : beta' = INR 6.
Proof. by rewrite /beta' gap_value /=; lra. Qed.

Lemma mu_value : mu = 119 / 338.
Proof. by rewrite /mu /=; lra. Qed.

Lemma v_value : v = 196 / 300000000.
Proof. by rewrite /v /=; lra. Qed.

Lemma B_value : B = 28476.
Proof.
  have F_range : 9 <= F <= 10 by apply: sqrt_between; rewrite /sum_f /=; lra.
  by rewrite /B /C Rmax_right /=; nra.
Qed.

Lemma L_range : 0 < L <= 3.
Proof. exact: log_confidence_range. Qed.

(** The hypotheses that several statements share. *)
Lemma meets_basin : basin_hypotheses.
Proof. by rewrite /basin_hypotheses mu_value; arithmetic. Qed.

Lemma meets_theorem2 : theorem2_hypotheses.
Proof.
  have small_delta : 1 / 4 <= 1 / exp 1.
    by apply: le_fraction; [apply: exp_pos | have := exp_le_3; lra].
  have large_t0 : theorem2_least_t0 <= t0.
    by apply: Rmax_lub; rewrite ?B_value /=; have := L_range; lra.
  by move: large_t0; rewrite /theorem2_hypotheses /theorem2_least_c gap_value; arithmetic.
Qed.

Lemma meets_proposition4_sharp : proposition4_sharp_hypotheses.
Proof.
  split; first exact: meets_basin.
  have : Rmax 1 L <= 3 by apply: Rmax_lub; have := L_range; lra.
  by rewrite /proposition4_sharp_least_t0 mu_value /=; lra.
Qed.

(** Both bounds on the chance of escape are under 1/1,000, and so is their minimum π. *)
Lemma net_margin_large : 1 / 3 <= net_margin.
Proof. by apply: Rle_trans (Rmax_r _ _); rewrite mu_value v_value; lra. Qed.

Lemma sharp_tail_small : proposition4_sharp_tail_bound <= 1 / 1000.
Proof. by apply: exp_small; rewrite ?v_value; have := net_margin_large; nra. Qed.

Lemma drift_tail_small : proposition4_drift_tail_bound <= 1 / 1000.
Proof. by apply: exp_small; rewrite ?gap_value /=; have := net_margin_large; lra. Qed.

Lemma pi_small : pi <= 1 / 1000.
Proof. exact: Rle_trans (Rmin_l _ _) sharp_tail_small. Qed.

(** The three bounds on the error are under Δ⁰ after 9t₀ steps. *)
Let steps := 2700000000%positive.

Lemma theorem2_bound_falls : exists t : nat, theorem2_bound (INR t) < Delta0.
Proof.
  apply: (@at_step (fun t => theorem2_bound t < Delta0) steps).
  rewrite /theorem2_bound /rho /steps B_value gap_value beta_value -S_INR Rpower_pow /=; lra.
Qed.

Lemma theorem2_sharp_bound_falls : exists t : nat, theorem2_sharp_bound (INR t) < Delta0.
Proof.
  apply: (@at_step (fun t => theorem2_sharp_bound t < Delta0) steps).
  rewrite /theorem2_sharp_bound /rho /steps beta_value Rpower_pow /=; lra.
Qed.

Lemma theorem2_variance_bound_falls : exists t : nat, theorem2_variance_bound 13 1 (INR t) < Delta0.
Proof.
  apply: (@at_step (fun t => theorem2_variance_bound 13 1 t < Delta0) steps).
  have growth : 0 < exp (K 1 * v) <= 3.
    split; first exact: exp_pos.
    by apply/(Rle_trans _ _ _ _ exp_le_3)/Rlt_le/exp_increasing; rewrite v_value /K /=; lra.
  have conditioning : 0 < / (1 - pi) <= / (1 / 2).
    by split; [apply: Rinv_0_lt_compat | apply: Rinv_le_contravar]; have := pi_small; lra.

  rewrite /theorem2_variance_bound; set bracket := (X in exp _ * X).
  have bracket_range : 0 <= bracket <= 1 / 1000.
    rewrite /bracket /rho /steps beta'_value Rmax_right ?Rpower_pow /=; lra.
  set y := exp _ * bracket / _.
  have y_range : 0 <= y <= 1 / 100.
    have : 0 <= exp (K 1 * v) * bracket <= 3 / 1000 by nra.
    by rewrite /y {2 3}/Rdiv; nra.
  by apply: Rle_lt_trans (damped_le _ _) _; rewrite /=; lra.
Qed.

End FullRank.
