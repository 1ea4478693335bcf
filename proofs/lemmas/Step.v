(** One step of Algorithm 1: the new projector, and what the step gains. These are facts A and C of
    docs/proofs.md.

    The sample x has the part p in the row space of W and the residual r. As there, q = η²‖p‖²‖r‖² and
    g = ⟨pU, r⟩, and the gain J is the fall of Δ. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Krasulina Require Import Definitions Vectors.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Step.
Variables (K : realFieldType) (d m : nat) (W V : 'M[K]_(m, d)) (x : 'rV[K]_d) (eta : K).
Hypothesis orthoW : orthonormal W.

Let s := x *m W^T.
Let p := s *m W.
Let r := x - p.
Let q := eta ^+ 2 * norm2 p * norm2 r.

(** Names for use outside this file: ‖r‖², ‖p‖²‖r‖², and g, which is the slope of J at η = 0 up to a factor
    2. *)
Definition residual2 := norm2 r.
Definition step_noise := norm2 p * norm2 r.
Definition slope (U : 'M[K]_d) := dot (p *m U) r.

(** * The two parts of the sample *)

(** r is orthogonal to the rows of W, and so to p. *)
Lemma residual_rows : r *m W^T = 0.
Proof. by rewrite mulmxBl -mulmxA orthoW mulmx1 subrr. Qed.

Lemma dot_rp : dot r p = 0.
Proof. by rewrite dotC dot_transpose residual_rows /dot trmx0 mulmx0 mxE. Qed.

Lemma dot_pr : dot p r = 0.
Proof. by rewrite dotC dot_rp. Qed.

(** ‖s‖ = ‖p‖. *)
Lemma dot_ss : dot s s = norm2 p.
Proof. by rewrite /norm2 [RHS]dot_transpose -mulmxA orthoW mulmx1. Qed.

(** x = p + r, and so ‖x‖² = ‖p‖² + ‖r‖². *)
Lemma sample_split : x = p + r.
Proof. by rewrite addrC subrK. Qed.

Lemma pythagoras : norm2 x = norm2 p + norm2 r.
Proof. by rewrite sample_split /norm2 dotDl !(dotDr p r) dot_pr dot_rp addr0 add0r. Qed.

(** 1 + q is positive, so it can divide. *)
Lemma one_plus_q_gt0 : 0 < 1 + q.
Proof. exact: ltr_paddr (mulr_ge0 (mulr_ge0 (sqr_ge0 _) (norm2_ge0 _)) (norm2_ge0 _)) ltr01. Qed.

Let one_plus_q_neq0 : 1 + q != 0 := lt0r_neq0 one_plus_q_gt0.

(** The Gram matrix of the rows after any update of the form W + sᵀy. *)
Lemma gram_after (y : 'rV_d) :
  (W + s^T *m y) *m (W + s^T *m y)^T =
  1%:M + (y *m W^T)^T *m s + s^T *m (y *m W^T) + norm2 y *: (s^T *m s).
Proof.
  rewrite linearD /= !(trmx_mul _ y) (trmx_mul y) !trmxK.
  rewrite mulmxDl !mulmxDr orthoW !addrA.
  by rewrite -!(mulmxA s^T) (mulmxA y) row_times_column mul_scalar_mx -scalemxAr (mulmxA W).
Qed.

(** * The compiled kernels' update, which needs no QR, is a step *)

(** The formula of docs/theory.md, where h = √(1 + q). *)
Definition kernel h := W + s^T *m ((eta / h) *: r - (eta ^+ 2 * norm2 r / (h * (1 + h))) *: p).

(** Its rows are orthonormal, and span what Algorithm 1 asks for. *)
Theorem kernel_step h : 0 < h -> h ^+ 2 = 1 + q -> step eta x W (kernel h).
Proof.
  move=> h_gt0 h_squared.
  have h_neq0 := lt0r_neq0 h_gt0.
  have h1_neq0 := lt0r_neq0 (addr_gt0 ltr01 h_gt0).
  rewrite /kernel; set shrink := _ / (h * _); set y := _ - _.

  have shrink_p : shrink * norm2 p = 1 - h^-1.
    have -> : shrink * norm2 p = (h ^+ 2 - 1) / (h * (1 + h)).
      by rewrite h_squared /shrink /q; field; rewrite h_neq0 h1_neq0.
    by field; rewrite h_neq0 h1_neq0.

  (* The rows are orthonormal, since the terms of [gram_after] cancel. *)
  have y_rows : y *m W^T = - shrink *: s.
    rewrite mulmxBl -!(scalemxAl _ _ W^T) residual_rows -(mulmxA s) orthoW mulmx1.
    by rewrite scaler0 sub0r scaleNr.
  have y_norm : norm2 y = 2%:R * shrink.
    have -> : norm2 y = (eta / h) ^+ 2 * norm2 r + shrink * (shrink * norm2 p).
      move: dot_pr dot_rp; rewrite /y /norm2; move: (shrink) (eta / h) r p => ? ? ? ? pr rp.
      by rewrite !dot_linear pr rp; name_scalars; ring.
    by rewrite shrink_p /shrink; field; rewrite h_neq0 h1_neq0.
  have orthoV : orthonormal (W + s^T *m y).
    rewrite /orthonormal gram_after y_rows y_norm; move: s (shrink) 1%:M => ? ? ?.
    by apply/matrixP => i j; rewrite !(outer_entry, mxE); name_scalars; ring.
  split=> //.

  (* They are combinations of the rows of A = W + η sᵀr, and have the full rank. *)
  rewrite -/s -/p -/r scalemxAr; set A := W + _ *m (_ *: _).
  have combination : (W + s^T *m y)%R = (1%:M - shrink *: (s^T *m s)) *m A.
    rewrite mulmxBl mul1mx -(scalemxAl shrink) -(mulmxA s^T) (mulmxDr s) (mulmxA s).
    rewrite row_times_column dot_ss mul_scalar_mx (scalemxAr shrink) -addrA -mulmxBr.
    rewrite (scalerDr shrink) (scalerA shrink (norm2 p)) shrink_p -/p /y.
    congr (_ + _ *m _); move: (shrink) r p => ? ? ?.
    by apply/matrixP => i j; rewrite !mxE; name_scalars; field.
  have within : ((W + s^T *m y)%R <= A)%MS by rewrite combination submxMl.
  have [rank_le <-] := mxrank_leqif_eq within.
  rewrite eqn_leq rank_le (leq_trans (rank_leq_row A)) //.
  by rewrite -{1}(mxrank1 K m) -orthoV mxrankM_maxl.
Qed.

(** * The projector after a step *)

(** The projector on the row space of A is Aᵀ(AAᵀ)⁻¹A, whichever orthonormal basis V is chosen. *)
Lemma projector_on_span (A : 'M_(m, d)) inverse :
  orthonormal V -> (A <= V)%MS -> A *m A^T *m inverse = 1%:M -> V^T *m V = A^T *m inverse *m A.
Proof.
  move=> orthoV /submxP[C ->].
  rewrite trmx_mul !mulmxA -(mulmxA C V) orthoV mulmx1 -(mulmxA C) => /mulmx1C cancels.
  by rewrite -(mulmxA _ C^T) -(mulmxA _ _ C) cancels mulmx1.
Qed.

Hypothesis stepV : step eta x W V.

(** P⁺ = P + [ η(pᵀr + rᵀp) + η²(‖p‖² rᵀr − ‖r‖² pᵀp) ] / (1 + q). *)
Theorem projector_update :
  V^T *m V = W^T *m W + (1 + q)^-1 *:
    (eta *: (p^T *m r + r^T *m p) + eta ^+ 2 *: (norm2 p *: (r^T *m r) - norm2 r *: (p^T *m p))).
Proof.
  have [orthoV /andP[_]] := stepV.
  rewrite -/s -/p -/r scalemxAr; set A := W + _ => same_span.

  (* AAᵀ is I plus a matrix of rank one, so its inverse is too. *)
  pose a := eta ^+ 2 * norm2 r / (1 + q).
  have inverse : A *m A^T *m (1%:M - a *: (s^T *m s)) = 1%:M.
    rewrite gram_after -scalemxAl residual_rows scaler0 trmx0 mul0mx mulmx0 !addr0.
    rewrite mulmxBr mulmx1 -scalemxAr mulmxDl mul1mx -(scalemxAl (norm2 _)).
    rewrite (mulmxA (s^T *m s)) -(mulmxA s^T) row_times_column dot_ss mul_mx_scalar -(scalemxAl (norm2 p)).
    rewrite [norm2 (_ *: _)]/norm2 dotZl dotZr -/(norm2 r); move: (s^T *m s) 1%:M => ? ?.
    by apply/matrixP => i j; rewrite !mxE /a /q; name_scalars; field.
  rewrite (projector_on_span orthoV same_span inverse).

  have sA : s *m A = p + (norm2 p * eta) *: r.
    by rewrite mulmxDr mulmxA row_times_column dot_ss mul_scalar_mx scalerA.
  have AA : A^T *m A = W^T *m W + p^T *m (eta *: r) + (eta *: r)^T *m (s *m A).
    rewrite [A^T]linearD /= mulmxDl (trmx_mul s^T) trmxK -(mulmxA _ s).
    by rewrite (mulmxDr W^T) (mulmxA W^T) -trmx_mul.
  rewrite mulmxBr mulmx1 mulmxBl AA -(scalemxAr a) -(scalemxAl a) (mulmxA A^T) -trmx_mul -(mulmxA _ s) sA.
  have := one_plus_q_neq0; rewrite /a /q; move: (W^T *m W) r p => ? ? ? ?.
  by apply/matrixP => i j; rewrite !(outer_entry, mxE); name_scalars; field.
Qed.

(** * The gain *)

Variable U : 'M[K]_d.
Hypothesis projU : projector U.

Let J := distance U W - distance U V.
Let g := slope U.

(** Fact A: J = [ 2ηg + η²(‖p‖² ⟨rU, r⟩ − ‖r‖² ⟨pU, p⟩) ] / (1 + q). *)
Theorem exact_gain :
  J = (2%:R * eta * g + eta ^+ 2 * (norm2 p * dot (r *m U) r - norm2 r * dot (p *m U) p)) / (1 + q).
Proof.
  rewrite /J /distance /projector_on projector_update /g /slope.
  have := one_plus_q_neq0; move: (W^T *m W) q r p => P q' r' p' ?.
  rewrite !(mulmxDr, mulmxN, =^~ scalemxAr) !(mxtraceD, mxtraceZ, linearN) /= !(mxtraceZ, trace_outer).
  by rewrite (projector_dotC r' p' projU); name_scalars; field.
Qed.

(** J is within q of its first-order part 2ηg: from below, and from above. *)
Theorem gain_lower : 2%:R * eta * g - eta ^+ 2 * step_noise <= J.
Proof.
  rewrite exact_gain ler_pdivl_mulr ?one_plus_q_gt0 //.
  have off_U := mulr_ge0 (norm2_ge0 r) (rejected_ge0 (p + (eta * norm2 p) *: r) projU).
  have on_U := mulr_ge0 (mulr_ge0 (norm2_ge0 p) (ltW one_plus_q_gt0)) (projected_ge0 r projU).
  apply: (le_with_slack (mulr_ge0 (sqr_ge0 eta) (addr_ge0 off_U on_U))).
  move: dot_pr dot_rp; rewrite /g /slope /step_noise /q /norm2; move: r p => r' p' pr rp.
  by rewrite mulmxDl -scalemxAl !dot_linear pr rp (projector_dotC r' p' projU); ring.
Qed.

Theorem gain_upper : J <= 2%:R * eta * g + eta ^+ 2 * step_noise.
Proof.
  rewrite exact_gain ler_pdivr_mulr ?one_plus_q_gt0 //.
  have on_U := mulr_ge0 (norm2_ge0 r) (projected_ge0 (p + (eta * norm2 p) *: r) projU).
  have off_U := mulr_ge0 (mulr_ge0 (norm2_ge0 p) (ltW one_plus_q_gt0)) (rejected_ge0 r projU).
  apply: (le_with_slack (mulr_ge0 (sqr_ge0 eta) (addr_ge0 on_U off_U))).
  move: dot_pr dot_rp; rewrite /g /slope /step_noise /q /norm2; move: r p => r' p' pr rp.
  by rewrite mulmxDl -scalemxAl !dot_linear (projector_dotC r' p' projU); ring.
Qed.

Variable b : K.
Hypothesis x_bounded : norm2 x <= b.

Let room_in_b : 0 <= b - (norm2 p + norm2 r).
Proof. by rewrite subr_ge0 -pythagoras. Qed.

(** ‖p‖‖r‖ ≤ b/2. *)
Lemma step_noise_le : 4%:R * step_noise <= b ^+ 2.
Proof.
  have x_ge0 := addr_ge0 (norm2_ge0 p) (norm2_ge0 r).
  have up_to_b := mulr_ge0 room_in_b (addr_ge0 room_in_b (addr_ge0 x_ge0 x_ge0)).
  apply: (le_with_slack (addr_ge0 (sqr_ge0 (norm2 p - norm2 r)) up_to_b)).
  by rewrite /step_noise; ring.
Qed.

(** |g| ≤ b/4. *)
Lemma slope_range : - b <= 4%:R * g <= b.
Proof.
  move: dot_pr dot_rp room_in_b; rewrite /g /slope; move: r p => r' p' pr rp room.
  have slack u v := addr_ge0 room (addr_ge0 (projected_ge0 u projU) (rejected_ge0 v projU)).
  apply/andP; split.
  - apply: (le_with_slack (slack (p' + r') (p' - r'))).
    by rewrite /norm2 !mulmxDl mulNmx !dot_linear pr rp (projector_dotC r' p' projU); ring.
  - apply: (le_with_slack (slack (p' - r') (p' + r'))).
    by rewrite /norm2 !mulmxDl mulNmx !dot_linear pr rp (projector_dotC r' p' projU); ring.
Qed.

(** Fact C: if x lies in the range of U, then g ≥ 0 and J ≥ η(2 − ηb)g. *)
Theorem gain_on_rank_k : x *m U = x -> 0 <= g /\ eta * (2%:R - eta * b) * g <= J.
Proof.
  move=> x_in_U.
  have along y : dot (y *m U) p + dot (y *m U) r = dot p y + dot r y.
    by rewrite -dotDr -dotDl -sample_split projector_dotC // x_in_U.
  have p_on_U : dot (p *m U) p = norm2 p - g.
    by apply: (canRL (addrK _)); rewrite along dot_rp addr0.
  have r_on_U : dot (r *m U) r = norm2 r - g.
    by apply: (canRL (addrK _)); rewrite addrC /g /slope (projector_dotC p) // along dot_pr add0r.
  have g_ge0 : 0 <= g.
    by have := rejected_ge0 p projU; rewrite p_on_U opprB addrC subrK.
  split=> //.

  rewrite exact_gain p_on_U r_on_U ler_pdivl_mulr ?one_plus_q_gt0 //.
  have from_b := mulr_ge0 room_in_b (ltW one_plus_q_gt0).
  have from_r := mulr_ge0 (norm2_ge0 r) (addr_ge0 (ltW one_plus_q_gt0) (sqr_ge0 (1 - eta * norm2 p))).
  apply: (le_with_slack (mulr_ge0 (mulr_ge0 (sqr_ge0 eta) g_ge0) (addr_ge0 from_b from_r))).
  by rewrite /q; ring.
Qed.

End Step.
