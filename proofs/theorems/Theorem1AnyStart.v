(** Theorem 1 from any start. By fact D, T = ‖Z‖² follows a relaxed Kaczmarz iteration, so a step multiplies
    its mean by at most 1 − κηλₖ. Jensen's inequality turns that into a bound on E Δ. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Vectors Step Kaczmarz.
From Krasulina Require Import Inequalities Means Run Theorem1Sharp.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** The function (room + 2z)/(1 + z)² has no minimum inside an interval [0, far]. *)
Lemma least_at_an_end room far z : 0 <= room -> 0 <= z <= far ->
  Rmin room ((room + 2 * far) / (1 + far) ^ 2) <= (room + 2 * z) / (1 + z) ^ 2.
Proof.
  move=> room_ge0 z_range; set least := Rmin _ _.
  have least_ge0 : 0 <= least by apply: Rmin_glb; positive.
  have at_0 : least <= room by apply: Rmin_l.
  have at_far : least * (1 + far) ^ 2 <= room + 2 * far by apply/le_div_iff/Rmin_r; positive.
  apply/le_div_iff; first positive.
  case: (Rle_dec (least * (2 + z)) 2) => [rising | falling]; first nra.
  have : 0 <= (far - z) * (least * (2 + z + far) - 2) by apply: Rmult_le_pos; nra.
  by lra.
Qed.

Section AnyStart.
Context {values : symbols} (r : run constant_step) (Z0 : 'M[R]_d).
Hypotheses (rank : rank_k) (moderate : moderate_step).
Hypothesis start : holds_graph (U (data r)) (W r [::]) Z0.
Implicit Types (w : Omega (data r)) (h : seq (Omega (data r))).

Let eta_ge0 : 0 <= eta := moderate.1.
Let eta_b : eta * b <= 2 := moderate.2.
Let b_gt0 := b_positive (assumptions r).

(** z = η‖r‖², γ = η/(1 + z), and the Kaczmarz iterates with their T. *)
Let z w h : R := eta * residual2 (W r h) (sample w).
Let gamma w h := eta / (1 + z w h).
Fixpoint Z h := if h is w :: earlier then kaczmarz (gamma w earlier) (sample w) (Z earlier) else Z0.
Let T h : R := frobenius2 (Z h).

Let T_ge0 h : 0 <= T h.
Proof. exact/RleP/frobenius2_ge0. Qed.

(** z is at most ηb·min(1, Δ⁰), because Δ never increases. *)
Lemma z_range w h : 0 <= z w h <= eta * b * Rmin 1 Delta0.
Proof.
  split; first by apply: Rmult_le_pos => //; apply/RleP/norm2_ge0.
  rewrite Rmult_assoc; apply: Rmult_le_compat_l => //.
  have [] : residual2 (W r h) (sample w) <= norm2 (sample w) /\
            residual2 (W r h) (sample w) <= norm2 (sample w) * Delta h.
    by case: (residual2_le (U_projector r) (W_orthonormal h) (sample_on_top rank w)) => /RleP ? /RleP.
  have := below_start rank (always_moderate moderate) h.
  have := sample_range w; have := Delta_ge0 h.
  by rewrite /Rmin; case: Rle_dec; nra.
Qed.

(** The row space holds the graph of Z at every step. *)
Lemma graph_holds h : holds_graph (U (data r)) (W r h) (Z h).
Proof.
  elim: h => // w h.
  apply: (graph_after_step (U_projector r) (W_orthonormal h) (takes_steps w h) (sample_on_top rank w)).
  change (gamma w h * (1 + z w h) = eta).
  by have := z_range w h; rewrite /gamma => ?; field; lra.
Qed.

(** 0 ≤ κ ≤ 2 − ηb, and so the factor 1 − κηλₖ is not negative, because λₖ ≤ b. *)
Lemma kappa_range : 0 <= kappa <= 2 - eta * b.
Proof.
  have far_ge0 : 0 <= eta * b * Rmin 1 Delta0.
    by have := Rmin_glb _ _ _ Rle_0_1 (Delta0_ge0 r) => ?; positive.
  by split; [apply: Rmin_glb; positive | apply: Rmin_l].
Qed.

Let factor := 1 - kappa * eta * lambda k.

Lemma tangent_factor_ge0 : 0 <= factor.
Proof.
  have : 0 <= eta * lambda k <= eta * b by have := lambda_k_range r; nra.
  by have := kappa_range; generalize (pow2_ge_0 (1 - eta * b)); rewrite /factor; nra.
Qed.

(** T⁺ ≤ T − κη‖xZ‖². *)
Lemma tangent_step w h : T (w :: h) <= T h - kappa * eta * norm2 (sample w *m Z h).
Proof.
  have z_within := z_range w h; have x_within := sample_range w.
  have image_ge0 : 0 <= norm2 (sample w *m Z h) by apply/RleP/norm2_ge0.
  have -> : T (w :: h) = T h - gamma w h * (2 - gamma w h * norm2 (sample w)) * norm2 (sample w *m Z h).
    exact: frobenius2_after_step.
  enough (kappa * eta <= gamma w h * (2 - gamma w h * norm2 (sample w))) by nra.
  move: (norm2 (sample w) : R) x_within => x2 x_within.
  have -> : gamma w h * (2 - gamma w h * x2) = (2 - eta * x2 + 2 * z w h) / (1 + z w h) ^ 2 * eta.
    by rewrite /gamma; field; lra.
  apply: Rmult_le_compat_r => //.
  apply: Rle_trans (least_at_an_end _ z_within) _; first lra.
  by apply: Rmult_le_compat_r; [positive | nra].
Qed.

(** So T never increases, and its mean contracts. *)
Lemma bounded_tangents : bounded T.
Proof.
  apply: (@bounded_within _ 0 (T [::])) => h; split=> //.
  elim: h => [|w h]; first lra.
  have : 0 <= kappa * eta * norm2 (sample w *m Z h).
    by have := kappa_range => ?; apply: Rmult_le_pos; [positive | apply/RleP/norm2_ge0].
  by have := tangent_step w h; lra.
Qed.

Lemma tangents_contract h : next_mean T h <= factor * T h.
Proof.
  pose (A := mulmx (Z h) (trmx (Z h))).
  have [on_top _ _] := graph_holds h.
  have image : lambda k * T h <= trace_product A (Sigma (data r)).
    exact/RleP/(image_mean (U_projector r) (U_separates r) on_top).
  have : next_mean T h <= T h - kappa * eta * trace_product A (Sigma (data r))
                          + 0 * E (fun _ : Omega (data r) => 0).
    apply: E_le_quadratic (Rle_refl 0) (bounded_constant 0) _ => w.
    by have := tangent_step w h; have := T_ge0 (w :: h); rewrite image_quadratic -/A; lra.
  have : 0 <= kappa * eta by have := kappa_range; nra.
  by rewrite /factor; nra.
Qed.

(** Jensen's inequality, by the tangent at the bound y on E T. *)
Lemma mean_error_by_tangents t : mean_error r t <= theorem1_any_start_bound (frobenius2 Z0) t.
Proof.
  have := mean_geometric bounded_tangents tangent_factor_ge0 tangents_contract t.
  have : 0 <= T [::] * factor ^ t by have := tangent_factor_ge0; have := T_ge0 [::] => ? ?; positive.
  rewrite /theorem1_any_start_bound -/factor -[frobenius2 Z0]/(T [::]).
  move: (T [::] * factor ^ t) (k_ge1 r) => y k_ge1 y_ge0 mean_T.

  pose (a := INR k / (INR k + y)).
  have -> : y / (1 + y / INR k) = a ^ 2 * y + INR k * (1 - a) ^ 2 by rewrite /a; field; lra.
  enough (mean_error r t <= a ^ 2 * mean t T + INR k * (1 - a) ^ 2) by (have := pow2_ge_0 a; nra).
  apply: mean_le_affine (pow2_ge_0 a) (bounded_Delta r) bounded_tangents _ => h _.
  rewrite !RpowE -(trace_U r); apply/RleP.
  exact: (distance_le_tangent (U_projector r) a (W_orthonormal h) (graph_holds h)).
Qed.

End AnyStart.

(** * The result, as Statements.v has it *)

Theorem theorem1_any_start_proved {values : symbols} : theorem1_any_start.
Proof.
  move=> [rank moderate] r t start angles.
  have [Z0 graph <-] := graph_of_start (top_orthonormal r) (start_orthonormal r) angles.
  exact: mean_error_by_tangents.
Qed.
