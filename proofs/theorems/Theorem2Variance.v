(** Theorem 2 with the true variance. It follows the odds φ = Δ/(1 − Δ), whose drift does not weaken towards
    the edge of the basin. The numbered steps are those of docs/proofs.md. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Vectors Noise.
From Krasulina Require Import Inequalities Means Run Escape Theorem2Sharp.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** * The odds, as a function of a number *)

(** φ = Δ/(1 − Δ). *)
Definition odds error := error / (1 - error).

(** In the basin, φ ≥ Δ and 1 + φ ≤ 1/τ. *)
Lemma odds_range error tau : 0 < tau -> 0 <= error <= 1 - tau ->
  error <= odds error /\ 1 + odds error <= / tau.
Proof.
  move=> tau_gt0 in_basin; rewrite /odds; split; first by apply/le_div_iff; nra.
  have -> : 1 + error / (1 - error) = / (1 - error) by field; lra.
  by apply: Rinv_le_contravar; lra.
Qed.

(** Step 1: a step of gain J from the basin has φ⁺·1(Δ⁺ ≤ 1 − τ) ≤ φ + (1 + φ)²(−J + J²/τ). *)
Lemma odds_after error next tau (J := error - next) : 0 < tau -> 0 <= error <= 1 - tau ->
  (if Rleb next (1 - tau) then odds next else 0) <= odds error + (1 + odds error) ^ 2 * (- J + J ^ 2 / tau).
Proof.
  move=> tau_gt0 in_basin; case: RlebP => [stays | escapes].
  - have -> : odds next = odds error + (1 + odds error) ^ 2 * (- J + J ^ 2 / (1 - next)).
      by rewrite /odds /J; field; lra.
    have : J ^ 2 / (1 - next) <= J ^ 2 / tau by apply: div_le_div; positive.
    by have := pow2_ge_0 (1 + odds error); nra.
  - have loses : 0 <= - J by rewrite /J; lra.
    by rewrite {1}/odds; positive.
Qed.

(** Jensen's inequality for Δ = φ/(1 + φ), as its tangents: Δ ≤ a²φ + (1 − a)² for every a. *)
Lemma error_le_tangent error a : error < 1 -> error <= a ^ 2 * odds error + (1 - a) ^ 2.
Proof.
  move=> below_1.
  have -> : a ^ 2 * odds error + (1 - a) ^ 2 = error + (a - (1 - error)) ^ 2 / (1 - error).
    by rewrite /odds; field; lra.
  enough (0 <= (a - (1 - error)) ^ 2 / (1 - error)) by lra.
  by positive.
Qed.

(** For step 5: with x = (n + 1)/n, the noise 1/n² is covered if (p − 1)x(x − 1) ≤ x^max(2, p) (1 − x^(1 −
    p)). *)
Lemma noise_is_covered x p : 1 <= x -> 1 < p ->
  (p - 1) * x * (x - 1) <= Rpower x (Rmax 2 p) * (1 - Rpower (/ x) (p - 1)).
Proof.
  move=> x_ge1 p_gt1; have x_gt0 : 0 < x by lra.
  case: (Rle_lt_dec p 2) => [p_le2 | p_gt2].
  - rewrite Rmax_left // (Rpower_pow 2) //.
    have : Rpower (/ x) (p - 1) <= 1 + (p - 1) * (/ x - 1) by apply: bernoulli_concave; positive.
    have -> : (p - 1) * x * (x - 1) = x ^ 2 * (- (p - 1) * (/ x - 1)) by field; lra.
    by have := pow2_ge_0 x; nra.
  - rewrite Rmax_right; last lra.
    have -> : Rpower x p = x * Rpower x (p - 1).
      by rewrite -{2}(Rpower_1 x) // -Rpower_plus; congr Rpower; ring.
    have inverse : Rpower x (p - 1) * Rpower (/ x) (p - 1) = 1.
      by rewrite Rpower_mult_distr ?Rinv_r ?Rpower_one; positive.
    have : 1 + (p - 1) * (x - 1) <= Rpower x (p - 1) by apply: bernoulli_convex; lra.
    by nra.
Qed.

Section Variance.
Context {values : symbols} (r : run decaying_step) (epsilon : R).
Hypothesis hypotheses : theorem2_variance_hypotheses.
Hypothesis epsilon_range : theorem2_variance_least_epsilon <= epsilon <= 1.
Implicit Types (w : Omega (data r)) (h : seq (Omega (data r))) (t : nat).

Let basin : basin_hypotheses := hypotheses.2.1.
Let beta'_gt1 : 1 < beta' := hypotheses.2.2.1.
Let pi_lt1 : pi < 1 := hypotheses.2.2.2.2.
Let c_gt0 : 0 < c := basin.2.1.
Let t0_gt0 : 0 < t0 := basin.2.2.
Let b_gt0 := b_positive (assumptions r).
Let tau_gt0 := (tau_range (assumptions r)).1.
Let tau_lt1 := (tau_range (assumptions r)).2.

Let epsilon_gt0 : 0 < epsilon.
Proof. by apply: Rlt_le_trans epsilon_range.1; rewrite /theorem2_variance_least_epsilon; positive. Qed.

Let K_ge0 : 0 <= K epsilon.
Proof. by rewrite /K; positive. Qed.

(** * The recursion for the odds *)

(** The size of the step that follows t earlier ones. Each one has η²b²/(2τ) ≤ ε, since the first has. *)
Let step_after t := c / (t0 + INR t + 1).

Lemma step_after_range t : 0 < step_after t /\ step_after t ^ 2 * b ^ 2 / (2 * tau) <= epsilon.
Proof.
  have t_ge0 := pos_INR t.
  have step_gt0 : 0 < step_after t by rewrite /step_after; positive.
  split=> //; apply: Rle_trans epsilon_range.1.
  do 2!(apply: Rmult_le_compat_r; first positive).
  by apply: pow_incr; split; [|apply: div_le_div]; lra.
Qed.

(** The noise at the solution, whose mean is σ². *)
Let at_solution w : R := cross_noise (U (data r)) (sample w).

(** It is bounded, as the noise of a step from the solution. *)
Lemma at_solution_range w : 0 <= at_solution w <= b ^ 2 / 4.
Proof.
  have -> : at_solution w = Step.step_noise (top (data r)) (sample w).
    by rewrite /at_solution /cross_noise mulmxA.
  split; first by apply: Rmult_le_pos; apply/RleP/norm2_ge0.
  enough (4 * Step.step_noise (top (data r)) (sample w) <= b ^ 2) by lra.
  rewrite four_as_natural RpowE.
  by apply/RleP/(Step.step_noise_le (top_orthonormal r))/RleP/sample_bounded.
Qed.

(** So σ² is not negative. *)
Lemma sigma2_ge0 : 0 <= sigma2 (data r).
Proof. exact: (E_within at_solution_range).1. Qed.

(** Step 2: −J + J²/τ ≤ −2ηg + (1 + ε + 8Δ/τ) q. *)
Lemma loss_le w h (J := Delta h - Delta (w :: h)) (size_now := step_after (size h)) :
  - J + J ^ 2 / tau <=
  - 2 * size_now * g w h + (1 + epsilon + 8 * Delta h / tau) * (size_now ^ 2 * noise w h).
Proof.
  have [size_gt0 small] := step_after_range (size h).
  have := gain_range w h; cbv zeta; rewrite next_step_size -/(step_after _) -/size_now -/J.
  have noise_within := noise_range w h.
  have size2_ge0 := pow2_ge_0 size_now.
  have q_within : 0 <= size_now ^ 2 * noise w h <= size_now ^ 2 * b ^ 2 / 4 by nra.
  have first_order : (size_now * g w h) ^ 2 <= size_now ^ 2 * noise w h * Delta h.
    have : g w h ^ 2 <= noise w h * Delta h by have := g_squared w h; have := spread_range h; nra.
    by nra.
  move: (size_now ^ 2 * noise w h) q_within first_order => q q_within first_order near.

  have square : J ^ 2 <= 8 * (size_now * g w h) ^ 2 + 2 * q ^ 2.
    have : (J - 2 * size_now * g w h) ^ 2 <= q ^ 2 by nra.
    by have := pow2_ge_0 (J - 4 * size_now * g w h); lra.
  have q_small : 2 * q <= epsilon * tau.
    have : size_now ^ 2 * b ^ 2 <= epsilon * (2 * tau) by apply/div_le_iff => //; lra.
    by lra.
  have : J ^ 2 / tau <= (epsilon + 8 * Delta h / tau) * q.
    have -> : (epsilon + 8 * Delta h / tau) * q = (epsilon * tau + 8 * Delta h) * q / tau by field; lra.
    by apply: Rmult_le_compat_r; [positive | nra].
  by lra.
Qed.

(** Step 3: ‖p‖²‖r‖² ≤ (1 + ε)‖Ux‖²‖(I − U)x‖² + (1 + 1/ε)b²Δ. This is where k′ = k is needed. *)
Lemma noise_split w h : noise w h <= (1 + epsilon) * at_solution w + (1 + / epsilon) * (b ^ 2 * Delta h).
Proof.
  have same_rank : mxtrace (U (data r)) = GRing.natmul (GRing.one _) k'.
    by rewrite (trace_U r) INRE; congr GRing.natmul; rewrite hypotheses.1.
  have : noise w h <= (1 + epsilon) * at_solution w
                      + (1 + / epsilon) * (norm2 (sample w) * Delta h * norm2 (sample w)).
    rewrite RinvE; last by apply/eqP; change (epsilon <> 0); lra.
    exact/RleP/(noise_near_solution _ (U_projector r) (W_orthonormal h) same_rank)/RltP.
  have : 0 <= (1 + / epsilon) * Delta h * ((b - norm2 (sample w)) * (b + norm2 (sample w))).
    by have := sample_range w; have := Delta_ge0 h => ? ?; positive.
  by lra.
Qed.

(** Step 4: what multiplies η² is at most Kb²φ + (1 + ε)²‖Ux‖²‖(I − U)x‖². *)
Lemma second_order_le w h (phi := odds (Delta h)) : G h ->
  (1 + phi) ^ 2 * (1 + epsilon + 8 * Delta h / tau) * noise w h
  <= K epsilon * b ^ 2 * phi + (1 + epsilon) ^ 2 * at_solution w.
Proof.
  move=> /G_basin in_basin.
  have [] := odds_range tau_gt0 in_basin; rewrite -/phi => phi_ge phi_le.
  have noise_within := noise_range w h.
  have tau_inverse : 1 <= / tau by lra.

  have weight_of_error : (1 + phi) ^ 2 * Delta h <= phi * / tau.
    have -> : (1 + phi) ^ 2 * Delta h = phi * (1 + phi) by rewrite /phi /odds; field; lra.
    by nra.
  have weight_of_one : (1 + phi) ^ 2 * (1 + epsilon) <= 1 + epsilon + 4 * phi * (/ tau) ^ 2.
    have : (1 + phi) ^ 2 <= 1 + 2 * phi * (/ tau) ^ 2.
      have : 2 + phi <= 2 * (/ tau) ^ 2 by nra.
      by nra.
    have : 0 <= phi * (/ tau) ^ 2 by positive.
    by nra.
  have weight : (1 + phi) ^ 2 * (1 + epsilon + 8 * Delta h / tau) <= 1 + epsilon + 12 * phi * (/ tau) ^ 2.
    have : 0 <= / tau * (phi * / tau - (1 + phi) ^ 2 * Delta h) by positive.
    by lra.
  apply: Rle_trans (Rmult_le_compat_r _ _ _ noise_within.1 weight) _.

  have -> : K epsilon = 3 * (/ tau) ^ 2 + (1 + epsilon) * (1 + / epsilon) by rewrite /K; field; lra.
  have split_noise := noise_split w h.
  have : 0 <= phi * (/ tau) ^ 2 * (b ^ 2 / 4 - noise w h) by positive.
  have : 0 <= (1 + epsilon) * (1 + / epsilon) * b ^ 2 * (phi - Delta h) by positive.
  have := Rmult_le_compat_l (1 + epsilon) _ _ _ split_noise.
  by lra.
Qed.

(** φ·1(G). *)
Let kept_odds h := if G h then odds (Delta h) else 0.

(** It is bounded, so the rules for means apply to it. *)
Lemma kept_odds_range h : 0 <= kept_odds h <= / tau.
Proof.
  rewrite /kept_odds; case stays: (G h); last by split; positive.
  by have in_basin := G_basin stays; have := odds_range tau_gt0 in_basin; lra.
Qed.

(** The recursion: E[φ⁺ 1(G)] ≤ (1 − 2η·gap + Kη²b²) φ + (1 + ε)²η²σ². *)
Let first_factor t := 1 - 2 * step_after t * gap + K epsilon * (step_after t * b) ^ 2.
Let added t := (step_after t * (1 + epsilon)) ^ 2 * sigma2 (data r).

Theorem odds_recursion h : next_mean kept_odds h <= first_factor (size h) * kept_odds h + added (size h).
Proof.
  have [size_gt0 _] := step_after_range (size h).
  rewrite {2}/kept_odds /first_factor /added; case stays: (G h); last first.
    have : 0 <= (step_after (size h) * (1 + epsilon)) ^ 2 * sigma2 (data r).
      by have := sigma2_ge0 => ?; positive.
    enough (0 <= next_mean kept_odds h <= 0) by lra.
    by apply: E_within => w; rewrite /kept_odds G_next stays andbF; lra.
  have in_basin := G_basin stays.
  set size_now := step_after _ in size_gt0 *; set phi := odds _.

  have : next_mean kept_odds h <=
         phi + K epsilon * (size_now * b) ^ 2 * phi - 2 * size_now * (1 + phi) ^ 2 * (gap * spread h)
         + (size_now * (1 + epsilon)) ^ 2 * sigma2 (data r).
    apply: drift_with_extra (pow2_ge_0 _) (bounded_within at_solution_range) _ => [|w]; first positive.
    split; first exact: (kept_odds_range _).1.
    rewrite /kept_odds G_next stays andbT; apply: Rle_trans (odds_after _ tau_gt0 in_basin) _.
    have := Rmult_le_compat_l _ _ _ (pow2_ge_0 (1 + phi)) (loss_le w h).
    have := Rmult_le_compat_l _ _ _ (pow2_ge_0 size_now) (second_order_le w stays).
    by rewrite -/phi -/size_now -/(at_solution w); lra.

  (* The drift is linear in φ, since (1 + φ)²Δ(1 − Δ) = φ. *)
  have pull : phi <= (1 + phi) ^ 2 * spread h.
    have {1}-> : phi = (1 + phi) ^ 2 * (Delta h * (1 - Delta h)) by rewrite /phi /odds; field; lra.
    exact: Rmult_le_compat_l (pow2_ge_0 _) (spread_range h).2.1.
  have : 0 <= 2 * size_now * gap * ((1 + phi) ^ 2 * spread h - phi) by have := gap_range r => ?; positive.
  by lra.
Qed.

(** * Step 5: unrolling it *)

(** With n = t₀ + t + 1, the factor is at most (n/(n + 1))^β′ exp(Kη²b²), which is never negative. *)
Let decay t := Rpower ((t0 + INR t + 1) / (t0 + INR t + 1 + 1)) beta'.
Let factor t := decay t * exp (K epsilon * (step_after t * b) ^ 2).

Lemma first_factor_le t : first_factor t <= factor t.
Proof.
  have t_ge0 := pos_INR t.
  have -> : first_factor t = 1 + (- (beta' / (t0 + INR t + 1)) + K epsilon * (step_after t * b) ^ 2).
    by rewrite /first_factor /step_after /beta'; field; lra.
  apply: Rle_trans (exp_ineq1_le _) _; rewrite exp_plus.
  by apply: Rmult_le_compat_r; [positive | apply: exp_le_Rpower; lra].
Qed.

(** The exponentials multiply to at most exp(Kv). This is their share after t steps. *)
Let inflation t := exp (K epsilon * (v - b ^ 2 * c ^ 2 / (t0 + INR t))).

(** That share lies between 1 and exp(Kv). *)
Lemma inflation_range t : 1 <= inflation t <= exp (K epsilon * v).
Proof.
  have t_ge0 := pos_INR t.
  have left_ge0 : 0 <= b ^ 2 * c ^ 2 / (t0 + INR t) by positive.
  have left_le : b ^ 2 * c ^ 2 / (t0 + INR t) <= v by apply: div_le_div; positive.
  by split; [apply: exp_ge1 | apply: exp_monotone]; nra.
Qed.

(** A step's exponential fits in it, since 1/(n + 1)² ≤ 1/n − 1/(n + 1). *)
Lemma inflation_grows t : exp (K epsilon * (step_after t * b) ^ 2) * inflation t <= inflation t.+1.
Proof.
  have t_ge0 := pos_INR t; pose (n := t0 + INR t).
  rewrite -exp_plus; apply: exp_monotone.
  have -> : b ^ 2 * c ^ 2 / (t0 + INR t.+1)
            = b ^ 2 * c ^ 2 / n - (step_after t * b) ^ 2 - b ^ 2 * c ^ 2 / (n * (n + 1) ^ 2).
    by rewrite /n /step_after S_INR; field; lra.
  enough (0 <= K epsilon * (b ^ 2 * c ^ 2 / (n * (n + 1) ^ 2))) by (rewrite -/n; lra).
  by rewrite /n; positive.
Qed.

(** The two terms in the bound's brackets. *)
Let ratio := Rpower ((t0 + 2) / (t0 + 1)) (Rmax 2 beta').
Let transient t := Rpower (rho (INR t)) beta' * Delta0 / (1 - Delta0).
Let floor t := (1 + epsilon) ^ 2 * ratio * c ^ 2 * sigma2 (data r) / ((beta' - 1) * (t0 + INR t + 1)).

Let start_range : 0 <= Delta0 <= 1 - tau.
Proof. by have := Delta0_ge0 r; have := basin.1; rewrite /mu; lra. Qed.

(** Neither is negative. *)
Lemma terms_ge0 t : 0 <= transient t /\ 0 <= floor t.
Proof.
  have := sigma2_ge0; have := pos_INR t => ? ?.
  by rewrite /transient /floor /ratio; split; positive.
Qed.

(** The first follows the decay exactly, and the second keeps up with the decay and the noise. *)
Lemma transient_decays t : transient t.+1 = decay t * transient t.
Proof. by rewrite /transient /decay S_INR rho_next //; [field; lra | apply: pos_INR]. Qed.

Lemma floor_covers t : decay t * floor t + added t <= floor t.+1.
Proof.
  have t_ge0 := pos_INR t; have sigma2_ge0 := sigma2_ge0.
  pose (n := t0 + INR t + 1); pose (x := (n + 1) / n).
  have n_ge : t0 + 1 <= n by rewrite /n; lra.
  have x_ge1 : 1 <= x by apply/le_div_iff; lra.
  pose (shrink := Rpower (/ x) (beta' - 1)).

  have covered : (beta' - 1) * x * (x - 1) <= ratio * (1 - shrink).
    have := noise_is_covered x_ge1 beta'_gt1; rewrite -/shrink.
    have : Rpower x (Rmax 2 beta') <= ratio.
      apply: Rle_Rpower_l; first by generalize (Rmax_l 2 beta'); lra.
      have -> : (t0 + 2) / (t0 + 1) = 1 + / (t0 + 1) by field; lra.
      have -> : x = 1 + / n by rewrite /x; field; lra.
      have : 0 < / n <= / (t0 + 1) by split; [positive | apply: Rinv_le_contravar; lra].
      by lra.
    have : 0 < Rpower x (Rmax 2 beta') by positive.
    have : 0 <= (beta' - 1) * x * (x - 1) by positive.
    by move=> ? ? ? ?; have : 0 <= 1 - shrink; nra.

  have -> : decay t = / x * shrink.
    rewrite -{1}(Rpower_1 (/ x)) -?Rpower_plus; last positive.
    by congr Rpower; rewrite /x /n; field; lra.
  pose (level := (1 + epsilon) ^ 2 * c ^ 2 * sigma2 (data r) / ((beta' - 1) * (n + 1))).
  have -> : floor t.+1 = / x * shrink * floor t + added t
                         + level * (ratio * (1 - shrink) - (beta' - 1) * x * (x - 1)).
    by rewrite /floor /added /step_after /level /x /n S_INR; field; lra.
  have : 0 <= level by rewrite /level; positive.
  by nra.
Qed.

(** So their sum, times exp(Kv), bounds E[φᵗ 1(Gₜ)]. *)
Theorem mean_kept_odds t : mean t kept_odds <= exp (K epsilon * v) * (transient t + floor t).
Proof.
  pose (y t := inflation t * (transient t + floor t)).
  apply: (Rle_trans _ (y t)); last by have := inflation_range t; have := terms_ge0 t; rewrite /y; nra.
  apply: (@mean_recursion _ _ factor added y (bounded_within kept_odds_range)) => [s | h | | s].
  - by rewrite /factor /decay; positive.
  - by have := odds_recursion h; have := first_factor_le (size h); have := kept_odds_range h; nra.
  - have : kept_odds [::] = transient 0.
      rewrite /kept_odds (G_start r start_range.2) Delta_start.
      by rewrite /transient [INR 0]/= rho_start // Rmult_1_l.
    by have := inflation_range 0; have := terms_ge0 0; rewrite /y; nra.
  - have decayed_ge0 : 0 <= decay s * (transient s + floor s).
      by have := terms_ge0 s; rewrite /decay => ?; positive.
    have added_ge0 : 0 <= added s by have := sigma2_ge0; rewrite /added => ?; positive.
    have := Rmult_le_compat_r _ _ _ decayed_ge0 (inflation_grows s).
    have [inflation_ge1 _] := inflation_range s.+1.
    have : 0 <= (inflation s.+1 - 1) * added s by positive.
    have : 0 <= inflation s.+1 * (floor s.+1 - (decay s * floor s + added s)).
      by have := floor_covers s => ?; positive.
    by rewrite /y /factor transient_decays; lra.
Qed.

(** * From the odds to the error *)

(** Both tail bounds apply. *)
Lemma escape_le_pi t : chance_of_escape r t <= pi.
Proof.
  apply: Rmin_glb; first exact: sharp_tail.
  by apply: drift_tail => //; move: beta'_gt1; rewrite /beta'; nra.
Qed.

(** Divide by P(Gₜ) ≥ 1 − π, and take the tangent at y. *)
Theorem variance_mean t : mean_error_given_G r t <= theorem2_variance_bound (sigma2 (data r)) epsilon (INR t).
Proof.
  have staying : 1 - pi <= chance_of_staying r t.
    by have := staying_or_escape r t; have := escape_le_pi t; lra.
  pose (y := exp (K epsilon * v) * (transient t + floor t) / (1 - pi)).
  have y_ge0 : 0 <= y by have := terms_ge0 t; rewrite /y => ?; positive.
  have odds_le : mean t kept_odds <= y * chance_of_staying r t.
    apply: Rle_trans (mean_kept_odds t) _.
    have -> : exp (K epsilon * v) * (transient t + floor t) = y * (1 - pi) by rewrite /y; field; lra.
    by nra.
  change (mean t (kept_error (r := r)) / chance_of_staying r t <= y / (1 + y)).

  pose (a := / (1 + y)).
  have -> : y / (1 + y) = a ^ 2 * y + (1 - a) ^ 2 by rewrite /a; field; lra.
  apply/div_le_iff; first lra.
  pose (scaled h := a ^ 2 * kept_odds h).
  have odds_bounded := bounded_within kept_odds_range.
  have scaled_bounded : bounded scaled.
    apply: (@bounded_within _ 0 (a ^ 2 * / tau)) => h.
    by have := kept_odds_range h; have := pow2_ge_0 a; rewrite /scaled; nra.
  have : mean t scaled <= a ^ 2 * mean t kept_odds + 0.
    by apply: mean_le_affine (pow2_ge_0 a) _ _ _ => // h _; rewrite /scaled; lra.
  have : mean t (kept_error (r := r)) <= (1 - a) ^ 2 * chance_of_staying r t + mean t scaled.
    apply: mean_monotone (pow2_ge_0 _) (bounded_kept_error r) (bounded_choice _ _ _) scaled_bounded _ => h _.
    rewrite /kept_error /scaled /kept_odds; case stays: (G h); last lra.
    by have := @error_le_tangent (Delta h) a; have := G_basin stays; lra.
  by have := pow2_ge_0 a; nra.
Qed.

End Variance.

(** * The result, as Statements.v has it *)

Theorem theorem2_variance_proved {values : symbols} : theorem2_variance.
Proof.
  move=> hypotheses r t epsilon epsilon_range.
  by split; [apply: escape_le_pi | apply: variance_mean].
Qed.
