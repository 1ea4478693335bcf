(** The paper's Theorem 2 and Proposition 4, from their sharp forms. The paper's hypotheses imply the sharp
    ones, and its bound is the larger. Of B, only B ≥ b² is used. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Inequalities Run Escape Theorem2Sharp.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

Section Paper.
Context {values : symbols} (r : run decaying_step).
Hypothesis hypotheses : theorem2_hypotheses.

Let gap_gt0 : 0 < gap := hypotheses.1.
Let start : 0 < Delta0 <= (1 - tau) / 2 := hypotheses.2.2.1.
Let c_large : theorem2_least_c <= c := hypotheses.2.2.2.1.
Let late : theorem2_least_t0 <= t0 := hypotheses.2.2.2.2.
Let tau_range := tau_range (assumptions r).
Let delta_range := delta_range (assumptions r).
Let b_gt0 := b_positive (assumptions r).

(** The paper's limits give c > 0, β ≥ 2, t₀ ≥ 1, L ≥ 1 and B ≥ b². *)
Lemma c_gt0 : 0 < c.
Proof. by apply: Rlt_le_trans c_large; rewrite /theorem2_least_c; positive. Qed.

Lemma beta_ge2 : 2 <= beta.
Proof.
  have : 1 <= c * (gap * tau) by apply/div_le_iff => //; positive.
  by rewrite /beta; lra.
Qed.

Lemma t0_ge1 : 1 <= t0.
Proof. exact: Rle_trans (Rmax_r _ _) late. Qed.

Lemma L_ge1 : 1 <= L.
Proof.
  have := ln_monotone _ _ delta_range.1 hypotheses.2.1.
  by rewrite /L !ln_reciprocal ?ln_exp; positive.
Qed.

Lemma B_ge_b2 : b ^ 2 <= B.
Proof.
  apply: Rle_trans (Rmax_l _ _).
  have F_ge0 : 0 <= F by apply: sqrt_pos.
  have : b ^ 2 <= (b + F) ^ 2 by nra.
  by have := k_ge1 r; generalize (pow2_ge_0 b); nra.
Qed.

(** So its hypotheses imply the sharp ones; μ ≥ Δ⁰ by the start condition. *)
Lemma sharp_hypotheses : theorem2_sharp_hypotheses.
Proof.
  have margin : Delta0 <= mu by rewrite /mu; lra.
  move: c_gt0 beta_ge2 t0_ge1 L_ge1 B_ge_b2 => c_gt0 beta_ge2 t0_ge1 L_ge1 B_large.
  split; last lra.
  split; first by rewrite /basin_hypotheses; lra.
  apply: Rle_trans late; apply: Rle_trans (Rmax_l _ _).
  rewrite /proposition4_sharp_least_t0 Rmax_right //.
  have : 0 <= c ^ 2 * L by positive.
  have b2_ge0 := pow2_ge_0 b.
  by move=> ?; apply: div_le_div; nra.
Qed.

(** And its bound is at least the sharp one, term by term. *)
Lemma sharp_bound_le t : 0 <= t -> theorem2_sharp_bound t <= theorem2_bound t.
Proof.
  move: c_gt0 beta_ge2 t0_ge1 => c_gt0 beta_ge2 t0_ge1 t_ge0.
  apply: Rmult_le_compat_r; first positive.
  apply: Rplus_le_compat.
  - apply: Rmult_le_compat_r; first lra.
    apply: Rpower_le_square => //; rewrite /rho; split; first positive.
    by apply/div_le_iff; lra.
  - have : 1 <= Rpower ((t0 + 2) / (t0 + 1)) (beta + 1).
      by apply: Rpower_ge1; [apply/le_div_iff | ]; lra.
    move: (Rpower _ _) => ratio ratio_ge1.
    have -> : c * B / (gap * tau) * ratio / (t0 + t + 1) = c ^ 2 * (B * ratio) / (beta / 2 * (t0 + t + 1)).
      by rewrite /beta; field; lra.
    have : 0 <= b ^ 2 <= B * ratio by have := B_ge_b2; generalize (pow2_ge_0 b); nra.
    by generalize (pow2_ge_0 c) => ? ?; apply: div_le_div; nra.
Qed.

End Paper.

(** * The results, as Statements.v has them *)

Theorem proposition4_proved {values : symbols} : proposition4.
Proof.
  move=> hypotheses r t.
  exact: proposition4_sharp_proved (sharp_hypotheses r hypotheses).1 r t.
Qed.

Theorem theorem2_proved {values : symbols} : theorem2.
Proof.
  move=> hypotheses r t.
  have [escape mean_small] := theorem2_sharp_proved (sharp_hypotheses r hypotheses) r t.
  by split=> //; apply: Rle_trans mean_small (sharp_bound_le r hypotheses (pos_INR t)).
Qed.
