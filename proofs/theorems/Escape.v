(** The chance of leaving the basin under the step c/(t + t₀): sharp Proposition 4, and Proposition 4 with
    the drift.

    Both follow from one maximal inequality, for a supermartingale of the form exp(uΔ + what is left of Σηₜ²).
    They differ in how they bound the mean of exp(−2uηg). *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Inequalities Means Run.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** The size of the step that follows t earlier ones. *)
Lemma next_step_size {values : symbols} t : decaying_step t.+1 = c / (t0 + INR t + 1).
Proof. by rewrite /decaying_step S_INR; congr (c / _); ring. Qed.

Section Escape.
Context {values : symbols} (r : run decaying_step).
Hypothesis basin : basin_hypotheses.
Implicit Types (w : Omega (data r)) (h : seq (Omega (data r))).

Let mu_gt0 : 0 < mu := basin.1.
Let c_gt0 : 0 < c := basin.2.1.
Let t0_gt0 : 0 < t0 := basin.2.2.
Let b_gt0 := b_positive (assumptions r).

(** v divides, in the sharp tail. *)
Lemma v_gt0 : 0 < v.
Proof. by rewrite /v; positive. Qed.

(** The size of the step after the history h. It is at most that of the first step. *)
Let size_after h := decaying_step (size h).+1.

Lemma size_after_range h : 0 < size_after h <= c / (t0 + 1).
Proof.
  have := pos_INR (size h); rewrite /size_after next_step_size => ?.
  by split; [positive | apply: div_le_div; lra].
Qed.

(** * The maximal inequality *)

Section Supermartingale.
Variables (u growth : R).
Hypotheses (u_gt0 : 0 < u) (growth_ge0 : 0 <= growth).

(** exp(−2uηg), where g is that of the next outcome. *)
Definition tilt h w := exp (- 2 * u * size_after h * g w h).

Hypothesis tilt_mean : forall h, E (tilt h) <= exp (growth * (size_after h * b) ^ 2).

(** It is bounded, since |g| ≤ b/4. *)
Lemma bounded_tilt h : bounded (tilt h).
Proof.
  apply: (@bounded_within _ 0 (exp (u * size_after h * b))) => w; split; first exact/Rlt_le/exp_pos.
  have : 0 < u * size_after h by have := size_after_range h; nra.
  by have := g_range w h => ? ?; apply: exp_monotone; nra.
Qed.

(** A bound on all that the steps after the first t can add to uΔ on average. *)
Let reserve t := (u / 4 + growth) * (b * c) ^ 2 / (t0 + INR t).

(** It is never negative, and is largest at the start. *)
Lemma reserve_range t : 0 <= reserve t <= reserve 0.
Proof.
  have t_ge0 := pos_INR t; rewrite /reserve; split; first positive.
  by apply: div_le_div => /=; positive.
Qed.

(** It pays for a step, since 1/(n + 1)² ≤ 1/n − 1/(n + 1). *)
Lemma reserve_pays h : (u / 4 + growth) * (size_after h * b) ^ 2 + reserve (size h).+1 <= reserve (size h).
Proof.
  have := pos_INR (size h); rewrite /reserve /size_after next_step_size S_INR -Rplus_assoc => ?.
  have : 0 < t0 + INR (size h) by lra.
  move: (t0 + INR (size h)) => n n_gt0; apply: Rminus_le; apply: Ropp_le_cancel; rewrite Ropp_0.
  have -> : forall A, - (A * (c / (n + 1) * b) ^ 2 + A * (b * c) ^ 2 / (n + 1) - A * (b * c) ^ 2 / n)
                      = A * (b * c) ^ 2 / (n * (n + 1) ^ 2).
    by move=> A; field; lra.
  by positive.
Qed.

(** The supermartingale. It is stopped at 1 after an escape, so its mean bounds the chance of one. *)
Let level h := exp (u * (Delta h - (1 - tau)) + reserve (size h)).
Let M h := if G h then level h else 1.

(** It is bounded. *)
Lemma M_range h : 0 <= M h <= exp (reserve 0).
Proof.
  have := reserve_range (size h); rewrite /M /level => ?; case stays: (G h).
  - by have := G_basin stays => ?; split; [positive | apply: exp_monotone; nra].
  - by split; [|apply: exp_ge1]; lra.
Qed.

Let bounded_M : bounded M := bounded_within M_range.

(** Stopping only lowers it: at the step that escapes, the level is over 1. *)
Lemma M_le_level w h : G h -> M (w :: h) <= level (w :: h).
Proof.
  rewrite /M G_next => ->; rewrite andbT; case: RlebP => [_ | escapes]; first exact: Rle_refl.
  by have := reserve_range (size (w :: h)) => ?; apply: exp_ge1; nra.
Qed.

(** Its mean does not grow in a step. *)
Lemma M_supermartingale h : next_mean M h <= 1 * M h.
Proof.
  rewrite Rmult_1_l {2}/M; case stays: (G h); last first.
    apply: (proj2 (@E_within _ 1 1 _ _)) => w.
    by rewrite /M G_next stays andbF; lra.
  pose (exponent := u * (Delta h + (size_after h * b) ^ 2 / 4 - (1 - tau)) + reserve (size h).+1).
  have : next_mean M h <= exp exponent * E (tilt h) + 0.
    apply: E_le_affine (bounded_next h bounded_M) (bounded_tilt h) _ => [|w]; first positive.
    apply: Rle_trans (M_le_level w stays) _.
    rewrite Rplus_0_r /tilt -exp_plus; apply: exp_monotone.
    by have := Delta_step w h; rewrite /exponent -/(size_after h) [size (w :: h)]/=; nra.
  have : exp exponent * exp (growth * (size_after h * b) ^ 2) <= level h.
    rewrite -exp_plus; apply: exp_monotone.
    by have := reserve_pays h; rewrite /exponent; lra.
  by have := tilt_mean h; have := exp_pos exponent; nra.
Qed.

(** Ville's inequality. *)
Theorem escape_le_exp t : chance_of_escape r t <= exp (- u * (mu - v / 4) + growth * v).
Proof.
  apply: (Rle_trans _ (mean t M)).
    apply: mean_le (bounded_choice _ _ _) bounded_M _ => h.
    by have := M_range h; rewrite /M; case: (G h); lra.
  apply: Rle_trans (mean_geometric bounded_M Rle_0_1 M_supermartingale t) _.
  rewrite pow1 Rmult_1_r /M G_start; last by move: mu_gt0; rewrite /mu; lra.
  by right; congr exp; rewrite Delta_start /reserve /mu /v /=; field; lra.
Qed.

End Supermartingale.

(** A chance is at most 1, which is what both bounds say when μ ≤ v/4. *)
Lemma escape_le1 t : chance_of_escape r t <= 1.
Proof. by apply: (proj2 (@mean_within _ 0 1 _ _ _)) => h; case: (G h); lra. Qed.

(** * With no drift: |g| ≤ b/4 and E g ≥ 0 *)

(** Hoeffding's lemma bounds the mean of exp(−2uηg). *)
Lemma tilt_by_range u h : 0 < u -> E (tilt u h) <= exp (u ^ 2 / 8 * (size_after h * b) ^ 2).
Proof.
  move=> u_gt0; have [size_gt0 _] := size_after_range h.
  have scale_gt0 : 0 < u * size_after h by positive.
  have [|a a_ge0 chord] := hoeffding (u * size_after h * b / 2); first positive.
  have -> : u ^ 2 / 8 * (size_after h * b) ^ 2 = (u * size_after h * b / 2) ^ 2 / 2 by field.
  move: (exp (_ ^ 2 / 2)) chord => top chord.
  have slope_ge0 : 0 <= a * (2 * u * size_after h) by positive.
  have : E (tilt u h) <= top - a * (2 * u * size_after h) * (gap * spread h).
    apply: drift => // w; split; first exact/Rlt_le/exp_pos.
    apply: Rle_trans (chord _ _) _; last lra.
    by have := g_range w h; nra.
  have : 0 <= a * (2 * u * size_after h) * (gap * spread h).
    by have := gap_range r; have := (spread_range h).1 => ? ?; positive.
  by lra.
Qed.

(** The best u is 4(μ − v/4)/v. *)
Theorem sharp_tail t : chance_of_escape r t <= proposition4_sharp_tail_bound.
Proof.
  have v_gt0 := v_gt0; rewrite /proposition4_sharp_tail_bound /net_margin.
  case: (Rle_lt_dec (mu - v / 4) 0) => margin.
    by rewrite Rmax_left //; apply: Rle_trans (escape_le1 t) (exp_ge1 _ _); lra.
  rewrite Rmax_right; last lra.
  pose (u := 4 * (mu - v / 4) / v).
  have u_gt0 : 0 < u by rewrite /u; positive.
  apply: Rle_trans (escape_le_exp u_gt0 _ (fun h => tilt_by_range h u_gt0) t) _; first positive.
  by right; congr exp; rewrite /u; field; lra.
Qed.

(** * With the drift: g² ≤ b²S/4 and E g ≥ gap·S *)

(** If uηb² ≤ 4·gap, the drift pays for the noise, whatever S is. *)
Lemma tilt_by_drift u h : 0 < u -> u * size_after h * b ^ 2 <= 4 * gap -> E (tilt u h) <= 1.
Proof.
  move=> u_gt0 small; have [size_gt0 _] := size_after_range h.
  have [gap_ge0 _] := gap_range r; have [spread_ge0 _] := spread_range h.
  pose (scale := 2 * u * size_after h).
  have scale_gt0 : 0 < scale by rewrite /scale; positive.
  have [|a a_ge0 chord] := hoeffding_with_drift (scale * (gap * spread h)); first positive.
  enough (E (tilt u h) <= 1 + a * scale * (gap * spread h) - a * scale * (gap * spread h)) by lra.
  apply: drift => [|w]; first positive.
  split; first exact/Rlt_le/exp_pos.
  apply: Rle_trans (chord _ _) _; last by rewrite /scale; lra.
  have g_small : g w h ^ 2 <= b ^ 2 / 4 * spread h by have := g_squared w h; have := noise_range w h; nra.
  have : 0 <= scale ^ 2 * (b ^ 2 / 4 * spread h - g w h ^ 2) by positive.
  have : 0 <= scale * spread h * (4 * gap - u * size_after h * b ^ 2) by positive.
  by rewrite /scale; lra.
Qed.

(** The largest u that the first step allows serves for all of them. *)
Theorem drift_tail t : 0 < gap -> chance_of_escape r t <= proposition4_drift_tail_bound.
Proof.
  move=> gap_gt0; rewrite /proposition4_drift_tail_bound /net_margin.
  case: (Rle_lt_dec (mu - v / 4) 0) => margin.
    by rewrite Rmax_left //; apply: Rle_trans (escape_le1 t) (exp_ge1 _ _); lra.
  rewrite Rmax_right; last lra.
  pose (u := 4 * gap * (t0 + 1) / (c * b ^ 2)).
  have u_gt0 : 0 < u by rewrite /u; positive.
  apply: Rle_trans (escape_le_exp u_gt0 (Rle_refl 0) _ t) _; last first.
    by right; congr exp; rewrite /u; field; lra.
  move=> h; rewrite Rmult_0_l exp_0; apply: tilt_by_drift => //.
  have -> : 4 * gap = u * (c / (t0 + 1)) * b ^ 2 by rewrite /u; field; lra.
  by apply/(Rmult_le_compat_r _ _ _ (pow2_ge_0 b))/Rmult_le_compat_l; have := size_after_range h; lra.
Qed.

(** * From a tail to a least t₀ *)

(** exp x ≤ δ if x ≤ −L. *)
Lemma exp_le_delta x : L <= - x -> exp x <= delta.
Proof.
  have [delta_gt0 _] := delta_range (assumptions r).
  by rewrite /L ln_reciprocal // => ?; rewrite -(exp_ln delta) //; apply: exp_monotone; lra.
Qed.

(** At the sharp least t₀, v·max(1, L) ≤ μ². *)
Lemma v_small : proposition4_sharp_least_t0 <= t0 -> v <= mu ^ 2 /\ L * v <= mu ^ 2.
Proof.
  move/div_le_iff => late.
  have : v * Rmax 1 L <= mu ^ 2.
    have -> : v * Rmax 1 L = b ^ 2 * c ^ 2 * Rmax 1 L / t0 by rewrite /v; field; lra.
    by apply/div_le_iff => //; rewrite (Rmult_comm (mu ^ 2)); apply: late; positive.
  by generalize (Rmax_l 1 L); generalize (Rmax_r 1 L); have := v_gt0; nra.
Qed.

(** So the sharp tail is at most δ there. *)
Theorem sharp_escape t : proposition4_sharp_least_t0 <= t0 -> chance_of_escape r t <= delta.
Proof.
  move=> /v_small [v_le Lv_le]; have v_gt0 := v_gt0.
  have v_le_mu : v <= mu.
    have : mu <= 1 by have := Delta0_ge0 r; have := tau_range (assumptions r); rewrite /mu; lra.
    by nra.
  apply: Rle_trans (sharp_tail t) (exp_le_delta _).
  rewrite /net_margin Rmax_right; last lra.
  rewrite -Ropp_div; apply/le_div_iff => //.
  by nra.
Qed.

(** The tail with the drift is at most δ from its own least t₀, as (t₀ + 1)(μ − v/4) ≥ t₀μ − b²c²/4. *)
Theorem drift_escape t : 0 < gap -> proposition4_drift_least_t0 <= t0 -> chance_of_escape r t <= delta.
Proof.
  move=> gap_gt0 /div_le_iff late; have v_gt0 := v_gt0.
  have {}late : c * b ^ 2 * (L + c * gap) <= t0 * (4 * gap * mu) by apply: late; positive.
  have margin : t0 * mu - b ^ 2 * c ^ 2 / 4 <= (t0 + 1) * net_margin.
    have -> : b ^ 2 * c ^ 2 = t0 * v by rewrite /v; field; lra.
    by generalize (Rmax_l 0 (mu - v / 4)); generalize (Rmax_r 0 (mu - v / 4)); rewrite -/net_margin; nra.
  apply: Rle_trans (drift_tail t gap_gt0) (exp_le_delta _).
  rewrite -Ropp_div; apply/le_div_iff; first positive.
  by nra.
Qed.

End Escape.

(** * The results, as Statements.v has them *)

Theorem proposition4_sharp_tail_proved {values : symbols} : proposition4_sharp_tail.
Proof. by move=> [basin _] r t; apply: sharp_tail. Qed.

Theorem proposition4_sharp_proved {values : symbols} : proposition4_sharp.
Proof. by move=> [basin late] r t; apply: sharp_escape. Qed.

Theorem proposition4_drift_tail_proved {values : symbols} : proposition4_drift_tail.
Proof. by move=> [has_gap basin] r t; apply: drift_tail. Qed.

Theorem proposition4_drift_proved {values : symbols} : proposition4_drift.
Proof. by move=> [has_gap [basin late]] r t; apply: drift_escape. Qed.
