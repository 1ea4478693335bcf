(** What every run satisfies, stated for Coq's real numbers, where [lra] and [nra] solve inequalities.

    The files of algebra work over MathComp's fields, and RleP translates between the two kinds of ≤. From
    here on the proofs use Coq's [enough] and [pose (x := ...)], since SSReflect's [suff] and [pose x :=
    ...] do not fill in the values of the symbols. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Vectors Step Spectrum Drift Inequalities Means.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** MathComp's number 4 is Coq's. *)
Lemma four_as_natural : 4 = GRing.natmul (GRing.one R_ringType) 4.
Proof. by rewrite -INRE /=; lra. Qed.

Section Run.
Context {values : symbols} {step_size : nat -> R} (r : run step_size).

Let standing := assumptions r.
Implicit Types (w : Omega (data r)) (h : seq (Omega (data r))).

(** * The spectrum *)

Let k_le_d : (k <= d)%N.
Proof. by have [_ [k_le k'_le]] := sizes standing; apply: leq_trans k'_le. Qed.

(** The eigenvalues are in order, and none is negative. *)
Lemma lambda_ordered i j : (1 <= i <= j)%N -> lambda j <= lambda i.
Proof.
  case/andP=> i_ge1 /subnK <-; elim: (j - i)%N => [|n IH]; first exact: Rle_refl.
  apply: Rle_trans IH; rewrite addSn -addn1.
  exact/(lambda_decreasing standing)/(leq_trans i_ge1)/leq_addl.
Qed.

Lemma lambda_ge0 i : (1 <= i)%N -> 0 <= lambda i.
Proof.
  move=> i_ge1; rewrite -(@lambda_ends _ standing (d.+1 + i)%N) ?leq_addr //.
  by apply: lambda_ordered; rewrite i_ge1 leq_addl.
Qed.

(** U is a projector of rank k, and separates λₖ from λₖ₊₁. *)
Lemma top_orthonormal : orthonormal (top (data r)).
Proof. exact: first_rows_orthonormal (eigenvectors_orthonormal (data r)) k_le_d. Qed.

Lemma U_projector : projector (U (data r)).
Proof. exact: orthonormal_projector top_orthonormal. Qed.

Lemma trace_U : mxtrace (U (data r)) = INR k.
Proof. by rewrite INRE (trace_projector_on top_orthonormal). Qed.

Lemma k_ge1 : 1 <= INR k.
Proof. by apply: (le_INR 1); apply/leP; case: (sizes standing). Qed.

Lemma U_separates : separates (Sigma (data r)) (U (data r)) (lambda k) (lambda (k + 1)).
Proof.
  apply: top_separates (eigenvectors_orthonormal (data r)) k_le_d _ _ _ _ => i order; apply/RleP.
  - exact: lambda_ordered.
  - by apply: lambda_ordered; rewrite addn1.
Qed.

(** * Means of quadratic forms *)

(** 0 ≤ ‖x‖² ≤ b. *)
Lemma sample_range w : 0 <= norm2 (sample w) <= b.
Proof. by split; [apply/RleP/norm2_ge0 | apply: sample_bounded]. Qed.

(** So a quadratic form in the sample is bounded. *)
Lemma bounded_quadratic A : bounded (fun w => quadratic A (sample w)).
Proof.
  pose size2 : R := frobenius2 A.
  have size2_ge0 : 0 <= size2 by apply/RleP/frobenius2_ge0.
  exists (1 + b * size2 * b) => w; have x_range := sample_range w.
  have : quadratic A (sample w) ^ 2 <= norm2 (sample w) * size2 * norm2 (sample w).
    by rewrite RpowE; apply/RleP/bilinear_le.
  have : norm2 (sample w) * size2 * norm2 (sample w) <= b * size2 * b.
    by apply: Rmult_le_compat; nra.
  by nra.
Qed.

(** The mean of offset − a·xAxᵀ, in the form in which it is used: as a bound on the mean of some f ≥ 0 under
    it. A bounded term [extra] may be added. *)
Lemma E_le_quadratic A a offset (f extra : Omega (data r) -> R) weight : 0 <= weight -> bounded extra ->
  (forall w, 0 <= f w <= offset - a * quadratic A (sample w) + weight * extra w) ->
  E f <= offset - a * trace_product A (Sigma (data r)) + weight * E extra.
Proof.
  move=> weight_ge0 extra_bounded le.
  pose (form w := quadratic (GRing.scale (- a) A) (sample w)).
  have form_scaled w : form w = - a * quadratic A (sample w).
    by rewrite /form /quadratic -scalemxAr dotZl.
  have form_mean : E form = - a * trace_product A (Sigma (data r)).
    by rewrite second_moments /trace_product -scalemxAl mxtraceZ.

  pose (main w := 1 * form w + offset).
  have form_bounded : bounded form := bounded_quadratic _.
  have main_bounded : bounded main := bounded_combination 1 form_bounded (bounded_constant offset).
  have main_mean : E main <= 1 * E form + offset.
    by apply: E_le_affine => // [|w]; rewrite /main; lra.

  have f_below w : 0 <= f w <= weight * extra w + main w.
    by have := le w; rewrite /main form_scaled; lra.
  have f_bounded := bounded_below (bounded_combination weight extra_bounded main_bounded) f_below.
  have := E_monotone weight_ge0 f_bounded extra_bounded main_bounded (fun w => (f_below w).2).
  by lra.
Qed.

(** λₖ ≤ b, since kλₖ ≤ tr(UΣ) = E‖Ux‖² ≤ b. It keeps the factors of the recursions from being negative. *)
Lemma lambda_k_range : 0 <= lambda k <= b.
Proof.
  have [k_positive _] := sizes standing.
  have [symU idemU] := U_projector.
  have lower : lambda k * INR k <= trace_product (U (data r)) (Sigma (data r)).
    apply/RleP; have := high_on_rows U_separates idemU.
    rewrite /frobenius2 symU idemU trace_U.
    by rewrite (mxtrace_mulC _ (U (data r))) (mulmxA (U (data r)) (U (data r))) idemU.
  have : 0 <= trace_product (U (data r)) (Sigma (data r)) <= b.
    rewrite -second_moments; apply: E_within => w.
    have : 0 <= quadratic (U (data r)) (sample w) by apply/RleP/(projected_ge0 _ U_projector).
    have : 0 <= norm2 (sample w) - quadratic (U (data r)) (sample w).
      exact/RleP/(rejected_ge0 _ U_projector).
    by have := sample_range w; lra.
  by have := k_ge1; have := lambda_ge0 k_positive; nra.
Qed.

(** So the gap is at most b too. *)
Lemma gap_range : 0 <= gap <= b.
Proof.
  have : 0 <= lambda (k + 1) by apply: lambda_ge0; rewrite addn1.
  have := lambda_decreasing standing (sizes standing).1.
  by have := lambda_k_range; rewrite /gap plusE; lra.
Qed.

(** * The error and one step *)

(** Every iterate has orthonormal rows. *)
Lemma W_orthonormal h : orthonormal (W r h).
Proof. by case: h => [|w h]; [apply: start_orthonormal | case: (takes_steps w h)]. Qed.

(** Δ starts at Δ⁰, and stays between 0 and k. *)
Lemma Delta_start : Delta (r := r) [::] = Delta0.
Proof. exact: start_distance. Qed.

Lemma Delta_ge0 h : 0 <= Delta h.
Proof. exact/RleP/(distance_ge0 U_projector (W_orthonormal h)). Qed.

Lemma Delta0_ge0 : 0 <= Delta0.
Proof. by rewrite -Delta_start; apply: Delta_ge0. Qed.

Lemma bounded_Delta : bounded (Delta (r := r)).
Proof.
  apply: (@bounded_within _ 0 (INR k)) => h; split; first exact: Delta_ge0.
  by rewrite -trace_U; apply/RleP/(distance_le_trace U_projector (W_orthonormal h)).
Qed.

(** After the history h: S, and for the next outcome w, g and ‖p‖²‖r‖². So q = η²·[noise]. *)
Definition spread h : R := mixing (U (data r)) (projector_on (W r h)).
Definition g w h : R := slope (W r h) (sample w) (U (data r)).
Definition noise w h : R := step_noise (W r h) (sample w).

(** max(0, Δ(1 − Δ)) ≤ S ≤ Δ. *)
Lemma spread_range h : 0 <= spread h /\ Delta h * (1 - Delta h) <= spread h <= Delta h.
Proof.
  split; first exact/RleP/frobenius2_ge0.
  by have /andP[/RleP ? /RleP ?] := mixing_range U_projector (W_orthonormal h).
Qed.

(** ‖p‖²‖r‖² ≤ b²/4. *)
Lemma noise_range w h : 0 <= noise w h <= b ^ 2 / 4.
Proof.
  split; first by apply: Rmult_le_pos; apply/RleP/norm2_ge0.
  enough (4 * noise w h <= b ^ 2) by lra.
  rewrite four_as_natural RpowE.
  by apply/RleP/(step_noise_le (W_orthonormal h))/RleP/sample_bounded.
Qed.

(** |g| ≤ b/4, and g² ≤ ‖p‖²‖r‖² S. *)
Lemma g_range w h : - b <= 4 * g w h <= b.
Proof.
  have /RleP x_bounded := sample_bounded w; rewrite four_as_natural.
  by have /andP[/RleP ? /RleP ?] := slope_range (W_orthonormal h) U_projector x_bounded.
Qed.

Lemma g_squared w h : g w h ^ 2 <= noise w h * spread h.
Proof. by rewrite RpowE; apply/RleP/(slope_squared U_projector (W_orthonormal h)). Qed.

(** |J − 2ηg| ≤ q. *)
Lemma gain_range w h (size_now := step_size (size h).+1) :
  2 * size_now * g w h - size_now ^ 2 * noise w h <= Delta h - Delta (w :: h)
  <= 2 * size_now * g w h + size_now ^ 2 * noise w h.
Proof.
  rewrite RpowE; split; apply/RleP.
  - exact: (gain_lower (W_orthonormal h) (takes_steps w h) U_projector).
  - exact: (gain_upper (W_orthonormal h) (takes_steps w h) U_projector).
Qed.

(** So Δ⁺ ≤ Δ − 2ηg + η²b²/4. *)
Lemma Delta_step w h (size_now := step_size (size h).+1) :
  Delta (w :: h) <= Delta h - 2 * size_now * g w h + size_now ^ 2 * b ^ 2 / 4.
Proof.
  have := gain_range w h; have := noise_range w h; have := pow2_ge_0 size_now.
  by rewrite /size_now; nra.
Qed.

(** Fact B, E g ≥ gap·S, as a bound on the mean of some f ≥ 0 under offset − a·g + weight·extra. *)
Lemma drift_with_extra h a offset (f extra : Omega (data r) -> R) weight :
  0 <= a -> 0 <= weight -> bounded extra ->
  (forall w, 0 <= f w <= offset - a * g w h + weight * extra w) ->
  E f <= offset - a * (gap * spread h) + weight * E extra.
Proof.
  move=> a_ge0 weight_ge0 extra_bounded le.
  pose (A := slope_matrix (U (data r)) (W r h)).
  have fact_B : gap * spread h <= trace_product A (Sigma (data r)).
    exact/RleP/(drift_lower U_projector (W_orthonormal h) U_separates).
  enough (E f <= offset - a * trace_product A (Sigma (data r)) + weight * E extra) by nra.
  apply: E_le_quadratic => // w.
  by rewrite -(slope_quadratic _ (W_orthonormal h)); apply: le.
Qed.

(** The same, with no extra term. *)
Lemma drift h a offset (f : Omega (data r) -> R) :
  0 <= a -> (forall w, 0 <= f w <= offset - a * g w h) -> E f <= offset - a * (gap * spread h).
Proof.
  move=> a_ge0 le.
  enough (E f <= offset - a * (gap * spread h) + 0 * E (fun _ : Omega (data r) => 0)) by lra.
  apply: drift_with_extra (Rle_refl 0) (bounded_constant 0) _ => // w.
  by have := le w; lra.
Qed.

(** * The basin *)

(** G holds at a start in the basin, and goes on holding while the steps end in it. *)
Lemma G_start : Delta0 <= 1 - tau -> G (r := r) [::].
Proof. by rewrite -Delta_start => /RleP. Qed.

Lemma G_next w h : G (w :: h) = Rleb (Delta (w :: h)) (1 - tau) && G h.
Proof. by []. Qed.

(** Where it holds, Δ ≤ 1 − τ. *)
Lemma G_basin h : G h -> 0 <= Delta h <= 1 - tau.
Proof.
  move=> stays; split; first exact: Delta_ge0.
  by case: h stays => [/RleP | w h /andP[/RleP]].
Qed.

(** Δ·1(G). *)
Definition kept_error h := if G h then Delta h else 0.

Lemma kept_error_range h : 0 <= kept_error h <= Delta h.
Proof. by have := Delta_ge0 h; rewrite /kept_error; case: (G h); lra. Qed.

(** So the rules for means apply to it. *)
Lemma bounded_kept_error : bounded kept_error.
Proof. exact: bounded_below bounded_Delta kept_error_range. Qed.

(** P(Gₜ) ≥ 1 − P(Gₜᶜ). *)
Lemma staying_or_escape t : 1 - chance_of_escape r t <= chance_of_staying r t.
Proof.
  enough (1 <= 1 * chance_of_staying r t + chance_of_escape r t) by lra.
  rewrite -{1}(@mean_constant (Omega (data r)) t 1).
  apply: mean_monotone Rle_0_1 (bounded_constant _) (bounded_choice _ _ _) (bounded_choice _ _ _) _ => h _.
  by case: (G h); lra.
Qed.

(** Bounds on P(Gₜᶜ) and on E[Δᵗ 1(Gₜ)] give one on E[Δᵗ | Gₜ]. *)
Lemma conditional_le t bound :
  chance_of_escape r t <= delta -> mean t kept_error <= bound ->
  mean_error_given_G r t <= bound / (1 - delta).
Proof.
  move=> escape_small kept_small.
  have [_ delta_lt1] := delta_range standing.
  have staying := staying_or_escape t.
  have : mean t (fun _ : seq (Omega (data r)) => 0) <= mean t kept_error.
    by apply: mean_le (bounded_constant _) bounded_kept_error _ => h; case: (kept_error_range h).
  by rewrite mean_constant => kept_ge0; apply: div_le_div => //; lra.
Qed.

End Run.
