(** The paper's Theorem 1 and Proposition 1, from their sharp forms.

    Of the limits on the step only η ≤ (√2 − 1)/b is used, and of the start only Δ⁰ ≤ 1 − τ. So the two
    results with "any_version" in their names cover every way in which the appendix prints them. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Inequalities Means Run Theorem1Sharp.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** The paper's first limit gives ηb ≤ 1. *)
Lemma step_is_small size bound : 0 < bound -> size <= (sqrt 2 - 1) / bound -> size * bound <= 1.
Proof.
  move=> bound_gt0 /(le_div_iff _ _ _ bound_gt0).
  by have := sqrt_sqrt 2; have := sqrt_pos 2; nra.
Qed.

Section Paper.
Context {values : symbols}.
Hypotheses (rank : rank_k) (start : Delta0 <= 1 - tau).

(** Nothing escapes, even if the step size varies, as section A.3 allows. *)
Theorem proposition1_any_version step_size (r : run step_size) t :
  (forall i, 0 <= step_size i <= (sqrt 2 - 1) / b) -> chance_of_escape r t <= delta.
Proof.
  move=> small; have delta_range := delta_range (assumptions r).
  rewrite never_escapes // => [|i]; first lra.
  by have := step_is_small (b_positive (assumptions r)) (small i).2; have := small i; lra.
Qed.

(** The sharp factor is at most the paper's, 1 − ητλₖ. *)
Lemma factor_le_papers : 0 < tau -> 0 <= eta -> eta * b <= 1 -> sharp_factor <= 1 - eta * tau * lambda k.
Proof.
  move=> tau_gt0 eta_ge0 small.
  have : tau <= (2 - eta * b) * (1 - Delta0) by nra.
  have : 0 <= eta * lambda k by have := rank.1; nra.
  by rewrite /sharp_factor; nra.
Qed.

(** So the sharp bound on the mean is at most the paper's. *)
Theorem theorem1_any_version (r : run constant_step) t :
  0 <= eta <= (sqrt 2 - 1) / b -> mean_error_given_G r t <= theorem1_bound (INR t).
Proof.
  move=> limits; have [tau_gt0 _] := tau_range (assumptions r).
  have small := step_is_small (b_positive (assumptions r)) limits.2.
  have moderate : moderate_step by rewrite /moderate_step; lra.
  apply: conditional_le; first exact: proposition1_any_version.
  apply: (Rle_trans _ (mean_error r t)).
    by apply: mean_le (bounded_kept_error r) (bounded_Delta r) _ => h; case: (kept_error_range h).
  apply: Rle_trans (mean_error_falls r rank moderate t) _.
  have factor_ge0 := sharp_factor_ge0 r moderate.
  have := geometric_le_exp _ _ t (conj factor_ge0 (factor_le_papers tau_gt0 limits.1 small)).
  by have := pow_le _ t factor_ge0; rewrite -!Rmult_assoc; nra.
Qed.

End Paper.

(** * The results, as Statements.v has them *)

Theorem proposition1_proved {values : symbols} : proposition1.
Proof.
  move=> [rank [start [eta_ge0 small]]] r t.
  apply: proposition1_any_version => // [|i]; first by have := tau_range (assumptions r); lra.
  by split=> //; apply: Rle_trans small (Rmin_l _ _).
Qed.

Theorem theorem1_proved {values : symbols} : theorem1.
Proof.
  move=> [rank [start [eta_ge0 /Rle_trans /(_ (Rmin_l _ _)) small]]] r t.
  split; first exact: proposition1_proved.
  apply: theorem1_any_version => //; first by have := tau_range (assumptions r); lra.
  by split=> //; apply: Rle_trans small (Rmin_l _ _).
Qed.
