(** Sharp Theorem 1 and Proposition 1. On rank-k data with ηb ≤ 2, fact C says that Δ never increases. So
    nothing escapes, and in the drift of fact B the factor 1 − Δ is at least 1 − Δ⁰. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Step Spectrum Inequalities Means Run.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** * Δ never increases, even if the step size varies *)

Section Monotone.
Context {values : symbols} {step_size : nat -> R} (r : run step_size).
Hypothesis rank : rank_k.
Hypothesis moderate : forall t, 0 <= step_size t /\ step_size t * b <= 2.
Implicit Types (w : Omega (data r)) (h : seq (Omega (data r))).

(** Every sample lies in the span of the top k eigenvectors. *)
Lemma sample_on_top w : mulmx (sample w) (U (data r)) = sample w.
Proof.
  apply: (in_top_span (eigenvectors_orthonormal (data r))) => i past_top.
  apply: sample_in_range; apply: Rle_antisym; last by apply: (lambda_ge0 r); rewrite addn1.
  by rewrite -rank.2; apply: (lambda_ordered r); rewrite plusE !addn1.
Qed.

(** Fact C. *)
Lemma gain_at_least w h (size_now := step_size (size h).+1) :
  0 <= g w h /\ size_now * (2 - size_now * b) * g w h <= Delta h - Delta (w :: h).
Proof.
  have /RleP x_bounded := sample_bounded w.
  have := gain_on_rank_k (W_orthonormal h) (takes_steps w h) (U_projector r) x_bounded (sample_on_top w).
  by case=> /RleP ? /RleP ?.
Qed.

(** So Δ stays under Δ⁰. *)
Lemma below_start h : Delta h <= Delta0.
Proof.
  elim: h => [|w h]; first by rewrite Delta_start; apply: Rle_refl.
  have : 0 <= step_size (size h).+1 * (2 - step_size (size h).+1 * b).
    by case: (moderate (size h).+1) => ? ?; positive.
  by have := gain_at_least w h; nra.
Qed.

(** And a run that starts in the basin stays there. *)
Lemma always_stays h : Delta0 <= 1 - tau -> G h.
Proof.
  move=> start; elim: h => [|w h stayed]; first exact: G_start.
  by rewrite G_next stayed andbT; apply/RleP/(Rle_trans _ _ _ (below_start _)).
Qed.

(** So the chance of escape is 0. *)
Lemma never_escapes t : Delta0 <= 1 - tau -> chance_of_escape r t = 0.
Proof.
  move=> start; enough (0 <= chance_of_escape r t <= 0) by lra.
  by apply: mean_within => h; rewrite always_stays //; lra.
Qed.

End Monotone.

(** * The rate under a constant step *)

(** A constant step with ηb ≤ 2 is moderate at every t. *)
Lemma always_moderate {values : symbols} :
  moderate_step -> forall t, 0 <= constant_step t /\ constant_step t * b <= 2.
Proof. by []. Qed.

Section Rate.
Context {values : symbols} (r : run constant_step).
Hypotheses (rank : rank_k) (moderate : moderate_step).
Implicit Types h : seq (Omega (data r)).

Let gain_factor_ge0 : 0 <= eta * (2 - eta * b).
Proof. by case: moderate => ? ?; positive. Qed.

(** The factor by which a step shrinks E Δ. It is not negative, because λₖ ≤ b. *)
Definition sharp_factor := 1 - eta * (2 - eta * b) * lambda k * (1 - Delta0).

Lemma sharp_factor_ge0 : 0 <= sharp_factor.
Proof.
  have spectrum := lambda_k_range r; have start := Delta0_ge0 r.
  have -> : sharp_factor = (1 - eta * b) ^ 2 + eta * (2 - eta * b) * (b - lambda k + lambda k * Delta0).
    by rewrite /sharp_factor; ring.
  by positive.
Qed.

(** Facts B and C give the recursion, and so the bound. *)
Lemma error_contracts h : next_mean (Delta (r := r)) h <= sharp_factor * Delta h.
Proof.
  have : next_mean (Delta (r := r)) h <= Delta h - eta * (2 - eta * b) * (gap * spread h).
    apply: drift => // w.
    by have := gain_at_least rank w h; have := Delta_ge0 (w :: h); rewrite /constant_step; lra.
  have -> : gap = lambda k by rewrite /gap rank.2; ring.
  have : 0 <= eta * (2 - eta * b) * lambda k * (spread h - Delta h * (1 - Delta0)).
    have : Delta h * (1 - Delta0) <= spread h.
      have := below_start rank (always_moderate moderate) h.
      by have := spread_range h; have := Delta_ge0 h; nra.
    by have := rank.1 => ? ?; positive.
  by rewrite /sharp_factor; lra.
Qed.

Lemma mean_error_falls t : mean_error r t <= Delta0 * sharp_factor ^ t.
Proof.
  rewrite -{1}(Delta_start r).
  exact: mean_geometric (bounded_Delta r) sharp_factor_ge0 error_contracts t.
Qed.

End Rate.

(** * The results, as Statements.v has them *)

Theorem proposition1_sharp_proved {values : symbols} : proposition1_sharp.
Proof. by move=> [rank [moderate start]] r t; apply: never_escapes. Qed.

Theorem theorem1_sharp_proved {values : symbols} : theorem1_sharp.
Proof. by move=> [rank [moderate _]] r t; apply: mean_error_falls. Qed.
