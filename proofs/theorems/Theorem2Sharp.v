(** Sharp Theorem 2. With n = t₀ + t, the mean eₙ of Δ·1(G) obeys eₙ ≤ (1 − β/n) eₙ₋₁ + c²b²/(4n²), and the
    bound grows by at least as much at each step. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Inequalities Means Run Escape.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** ρ is 1 at the start, and a step multiplies its power by at least exp(−p/n). *)
Lemma rho_start {values : symbols} p : 0 < t0 -> Rpower (rho 0) p = 1.
Proof. by move=> t0_gt0; rewrite (_ : rho 0 = 1) ?Rpower_one // /rho; field; lra. Qed.

Lemma rho_next {values : symbols} t p (n := t0 + t + 1) : 0 < t0 -> 0 <= t ->
  Rpower (rho (t + 1)) p = Rpower (n / (n + 1)) p * Rpower (rho t) p.
Proof.
  move=> t0_gt0 t_ge0; rewrite Rpower_mult_distr /n /rho; try positive.
  by congr Rpower; field; lra.
Qed.

Section Sharp.
Context {values : symbols} (r : run decaying_step).
Hypothesis hypotheses : theorem2_sharp_hypotheses.
Implicit Types (h : seq (Omega (data r))) (t : nat).

Let basin : basin_hypotheses := hypotheses.1.1.
Let late : proposition4_sharp_least_t0 <= t0 := hypotheses.1.2.
Let beta_gt1 : 1 < beta := hypotheses.2.
Let c_gt0 : 0 < c := basin.2.1.
Let t0_gt0 : 0 < t0 := basin.2.2.

(** The factor and the noise of the step that follows t earlier ones. *)
Let factor t := 1 - beta / (t0 + INR t + 1).
Let added t := c ^ 2 * b ^ 2 / 4 / (t0 + INR t + 1) ^ 2.

(** β ≤ t₀, so that no factor is negative. As gap ≤ b, β² ≤ (2τ)²b²c² ≤ (2τμ)² t₀ ≤ t₀, and β > 1. *)
Lemma beta_le_t0 : beta <= t0.
Proof.
  have tau_range := tau_range (assumptions r).
  have [v_le _] := v_small r basin late.
  have beta_le : beta <= 2 * tau * (b * c).
    have : 0 <= c * tau * (b - gap) by have := gap_range r => ?; positive.
    by rewrite /beta; lra.
  have : beta ^ 2 <= (2 * tau * (b * c)) ^ 2 by apply: pow_incr; lra.
  have -> : (2 * tau * (b * c)) ^ 2 = (2 * tau) ^ 2 * t0 * v by rewrite /v; field; lra.
  have : 0 <= (2 * tau) ^ 2 * t0 * (mu ^ 2 - v) by positive.
  have : (2 * tau * mu) ^ 2 <= 1 ^ 2.
    by apply: pow_incr; have := basin.1; have := Delta0_ge0 r; rewrite /mu; nra.
  by move=> ? ? ?; have : beta ^ 2 <= t0; nra.
Qed.

Lemma step_factor_ge0 t : 0 <= factor t.
Proof.
  have t_ge0 := pos_INR t; enough (beta / (t0 + INR t + 1) <= 1) by (rewrite /factor; lra).
  by apply/div_le_iff; have := beta_le_t0; lra.
Qed.

(** The recursion, from facts A and B. In the basin, S ≥ Δ(1 − Δ) ≥ τΔ. *)
Lemma kept_error_step h : next_mean (kept_error (r := r)) h <= factor (size h) * kept_error h + added (size h).
Proof.
  have t_ge0 := pos_INR (size h).
  pose (size_now := c / (t0 + INR (size h) + 1)).
  have size_ge0 : 0 <= 2 * size_now by rewrite /size_now; positive.
  have -> : added (size h) = size_now ^ 2 * b ^ 2 / 4 by rewrite /added /size_now; field; lra.
  have -> : factor (size h) = 1 - 2 * size_now * gap * tau by rewrite /factor /size_now /beta; field; lra.
  rewrite {2}/kept_error; case stays: (G h); last first.
    enough (0 <= next_mean (kept_error (r := r)) h <= 0) by nra.
    by apply: E_within => w; rewrite /kept_error G_next stays andbF; lra.

  have : next_mean (kept_error (r := r)) h <=
         Delta h + size_now ^ 2 * b ^ 2 / 4 - 2 * size_now * (gap * spread h).
    apply: drift => // w.
    by have := Delta_step w h; have := kept_error_range (w :: h); rewrite next_step_size -/size_now; lra.
  have pull : tau * Delta h <= spread h by have := spread_range h; have := G_basin stays; nra.
  have : 0 <= 2 * size_now * gap * (spread h - tau * Delta h) by have := gap_range r => ?; positive.
  by lra.
Qed.

(** The two terms of the bound. *)
Let transient t := Rpower (rho (INR t)) beta * Delta0.
Let floor t := c ^ 2 * b ^ 2 / (4 * (beta - 1) * (t0 + INR t + 1)).

(** The first keeps up with the factor, as 1 − β/n ≤ (n/(n + 1))^β. *)
Lemma transient_grows t : factor t * transient t <= transient t.+1.
Proof.
  have t_ge0 := pos_INR t.
  rewrite /transient S_INR rho_next // Rmult_assoc; apply: Rmult_le_compat_r.
    by have := Delta0_ge0 r => ?; positive.
  apply: Rle_trans (exp_le_Rpower _ _ _ _); [exact: exp_ineq1_le | lra | lra].
Qed.

(** The second keeps up with the factor and the noise. *)
Lemma floor_grows t : factor t * floor t + added t <= floor t.+1.
Proof.
  have t_ge0 := pos_INR t; pose (n := t0 + INR t + 1).
  have -> : floor t.+1 = factor t * floor t + added t + c ^ 2 * b ^ 2 / (4 * (beta - 1) * n ^ 2 * (n + 1)).
    by rewrite /floor /factor /added /n S_INR; field; lra.
  enough (0 <= c ^ 2 * b ^ 2 / (4 * (beta - 1) * n ^ 2 * (n + 1))) by lra.
  by rewrite /n; positive.
Qed.

(** So their sum bounds eₙ. Dividing by 1 − δ gives the conditional mean. *)
Theorem sharp_mean t : mean_error_given_G r t <= theorem2_sharp_bound (INR t).
Proof.
  apply: conditional_le (sharp_escape r basin t late) _.
  pose (y t := transient t + floor t).
  apply: (mean_recursion (y := y) (bounded_kept_error r) step_factor_ge0 kept_error_step) => [|s].
  - have : 0 <= floor 0 by rewrite /floor [INR 0]/=; positive.
    have := kept_error_range (r := r) [::].
    by rewrite /y /transient [INR 0]/= rho_start // Delta_start; lra.
  - by have := transient_grows s; have := floor_grows s; rewrite /y; lra.
Qed.

End Sharp.

(** * The result, as Statements.v has it *)

Theorem theorem2_sharp_proved {values : symbols} : theorem2_sharp.
Proof.
  move=> hypotheses r t; split; last exact: sharp_mean.
  exact: proposition4_sharp_proved hypotheses.1 r t.
Qed.
