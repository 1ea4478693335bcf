(** On rank-k data a step is a relaxed Kaczmarz step. This is fact D of docs/proofs.md.

    It is written with no coordinates: the rows of [I, Z] there are the rows of U + Z here. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Krasulina Require Import Definitions Vectors Step Spectrum Drift.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Kaczmarz.
Variables (K : realFieldType) (d m : nat) (U : 'M[K]_d).
Hypothesis projU : projector U.
Implicit Types (Z : 'M[K]_d) (W V : 'M[K]_(m, d)) (x : 'rV[K]_d).

(** The row space of W holds the graph of Z, which maps the range of U to its complement.
    T is the least ‖Z‖² of such a map. The proofs work for any one, so that is not needed. *)
Definition holds_graph W Z := [/\ U *m Z = Z, Z *m U = 0 & ((U + Z)%R <= W)%MS].

(** Z⁺ = (I − γxᵀx) Z. *)
Definition kaczmarz gamma x Z := Z - gamma *: (x^T *m (x *m Z)).

(** Fact D: with γ = η/(1 + η‖r‖²), a step takes the graph of Z to the graph of Z⁺. *)
Theorem graph_after_step eta gamma x W V Z :
  orthonormal W -> step eta x W V -> x *m U = x -> gamma * (1 + eta * residual2 W x) = eta ->
  holds_graph W Z -> holds_graph V (kaczmarz gamma x Z).
Proof.
  move=> orthoW [_ /andP[_ new_span]] x_in_U gamma_eta [UZ ZU graph_in_W].
  have Ux : U *m x^T = x^T by rewrite -projU.1 -trmx_mul x_in_U.
  have Zx : Z *m x^T = 0 by rewrite -Ux mulmxA ZU mul0mx.
  split; rewrite /kaczmarz.
  - by rewrite mulmxBr -scalemxAr (mulmxA U) Ux UZ.
  - by rewrite mulmxBl -scalemxAl -!mulmxA ZU !mulmx0 scaler0 subr0.
  apply: submx_trans new_span.
  move: gamma_eta; rewrite /residual2; set p := x *m W^T *m W => gamma_eta.

  (* The rows of Y lie in the old row space, and the step takes them to those of U + Z⁺. *)
  pose Y := U + Z + (gamma *: x^T) *m (p - x *m (U + Z)).
  have /(projector_on_fixes orthoW) Y_fixed : (Y <= W)%MS.
    apply/(addmx_sub graph_in_W)/mulmx_sub/addmx_sub; first exact: submxMl.
    by rewrite eqmx_opp mulmx_sub.
  have residual_x : dot (p - x) x = - norm2 (x - p).
    have := dot_rp x orthoW; rewrite -/p /norm2; move: (p) => ?.
    by rewrite !dot_linear => /subr0_eq->; name_scalars; ring.
  have Yx : eta *: (Y *m x^T) = gamma *: x^T.
    rewrite /Y mulmxDl (mulmxDl U) Ux Zx addr0 -(mulmxA (_ *: _)) (mulmxBl p) -(mulmxA x).
    rewrite (mulmxDl U) Ux Zx addr0 -mulmxBl row_times_column residual_x mul_mx_scalar.
    move: (norm2 _) x^T gamma_eta => ? ? gamma_eta.
    by apply/matrixP => i j; rewrite !mxE mulrDr -{1}gamma_eta; name_scalars; ring.

  apply/submxP; exists (Y *m W^T).
  rewrite (mulmxDr _ W) Y_fixed -(scalemxAr eta) (mulmxA (Y *m W^T)) (trmx_mul x) trmxK.
  rewrite (mulmxA _ W x^T) Y_fixed (scalemxAl eta) Yx.
  rewrite /Y -(addrA (U + Z)) -mulmxDr (mulmxDr x) x_in_U (addrC (p - _)) subrKA.
  by rewrite opprD (addrA x) subrr sub0r mulmxN -scalemxAl addrA.
Qed.

(** ‖A − aB‖² = ‖A‖² − 2a·tr(ABᵀ) + a²‖B‖². *)
Lemma frobenius2_difference a (A B : 'M[K]_d) :
  frobenius2 (A - a *: B) = frobenius2 A - 2%:R * a * \tr (A *m B^T) + a ^+ 2 * frobenius2 B.
Proof.
  rewrite /frobenius2 [_^T]linearB /= [(_ *: B)^T]linearZ /= mulmxBl !mulmxBr.
  rewrite -!scalemxAl -!scalemxAr !raddfB /= !mxtraceZ -(mxtrace_tr (B *m A^T)) trmx_mul trmxK.
  by name_scalars; ring.
Qed.

(** T⁺ = T − γ(2 − γ‖x‖²) ‖xZ‖². *)
Lemma frobenius2_after_step gamma x Z :
  frobenius2 (kaczmarz gamma x Z) = frobenius2 Z - gamma * (2%:R - gamma * norm2 x) * norm2 (x *m Z).
Proof.
  rewrite frobenius2_difference; set y := x *m Z; set M := x^T *m y.
  have -> : \tr (Z *m M^T) = norm2 y.
    by rewrite trmx_mul trmxK trace_outer.
  have -> : frobenius2 M = norm2 x * norm2 y.
    rewrite /frobenius2 mxtrace_mulC trace_outer dot_transpose trmxK.
    by rewrite mulmxA row_times_column mul_scalar_mx dotZr.
  by move: (frobenius2 Z) (norm2 x) (norm2 y) => ? ? ?; ring.
Qed.

(** ‖r‖² ≤ ‖x‖² min(1, Δ). *)
Lemma residual2_le W x : orthonormal W -> x *m U = x ->
  residual2 W x <= norm2 x /\ residual2 W x <= norm2 x * distance U W.
Proof.
  move=> orthoW x_in_U; split; first by rewrite (pythagoras x orthoW) ler_addr norm2_ge0.
  have := stretch_le (U *m (1%:M - projector_on W)) x.
  by rewrite -distance_frobenius // mulmxA x_in_U mulmxBr mulmx1 mulmxA.
Qed.

(** ‖U + Z‖² = k + ‖Z‖². *)
Lemma frobenius2_graph Z : Z *m U = 0 -> frobenius2 (U + Z) = \tr U + frobenius2 Z.
Proof.
  have [symU idemU] := projU => ZU.
  rewrite /frobenius2 [_^T]linearD /= mulmxDr !mulmxDl symU idemU ZU addr0.
  by rewrite -{2}symU -trmx_mul ZU trmx0 add0r mxtraceD.
Qed.

(** Δ ≤ a²T + k(1 − a)² for every a. These are the tangents of the concave T/(1 + T/k), so they stand for both
    uses of Jensen's inequality: over the angles, and over the samples. *)
Lemma distance_le_tangent W Z a : orthonormal W -> holds_graph W Z ->
  distance U W <= a ^+ 2 * frobenius2 Z + \tr U * (1 - a) ^+ 2.
Proof.
  move=> orthoW [_ ZU /(projector_on_fixes orthoW)]; rewrite -mulmxA /distance -/(projector_on W).
  move: (projector_on W) (orthonormal_projector orthoW) => P projP graph_fixed.
  have cross : \tr (U *m P *m (U + Z)^T) = \tr U.
    rewrite -mxtrace_tr trmx_mul trmxK (trmx_mul U) projP.1 projU.1 mulmxA graph_fixed.
    by rewrite mulmxDl projU.2 ZU addr0.
  apply: (le_with_slack (frobenius2_ge0 (U *m P - a *: (U + Z)))).
  rewrite frobenius2_difference cross frobenius2_projectors // frobenius2_graph //.
  by move: (frobenius2 Z) => ?; name_scalars; ring.
Qed.

(** ‖xZ‖² is a quadratic form, whose mean is at least λₖ‖Z‖². *)
Lemma image_quadratic Z x : norm2 (x *m Z) = quadratic (Z *m Z^T) x.
Proof. by rewrite /quadratic mulmxA [RHS]dot_transpose trmxK. Qed.

Lemma image_mean Sigma high low Z : separates Sigma U high low -> U *m Z = Z ->
  high * frobenius2 Z <= trace_product (Z *m Z^T) Sigma.
Proof.
  move=> top UZ.
  have /(high_on_rows top) : Z^T *m U = Z^T by rewrite -projU.1 -trmx_mul UZ.
  by rewrite /frobenius2 trmxK !(mxtrace_mulC _ Z) mulmxA.
Qed.

End Kaczmarz.

(** With no right angle, the row space holds the graph of a Z with ‖Z‖² = Σ tan²θ. *)
Theorem graph_of_start (K : realFieldType) d k m (Y : 'M[K]_(k, d)) (W : 'M[K]_(m, d)) :
  orthonormal Y -> orthonormal W -> no_right_angle Y W ->
  exists2 Z, holds_graph (projector_on Y) W Z & frobenius2 Z = squared_tangents Y W.
Proof.
  move=> orthoY orthoW /mulVmx; rewrite /squared_tangents.
  have projU := orthonormal_projector orthoY.
  have [symP idemP] := orthonormal_projector orthoW.
  move: (invmx _) => N; rewrite /squared_cosines => inverse.
  set U := projector_on Y in projU *; set P := projector_on W in symP idemP inverse *.

  (* The graph is Yᵀ (Y P Yᵀ)⁻¹ Y P. *)
  pose graph := Y^T *m N *m Y *m P.
  have graph_Y : graph *m Y^T = Y^T.
    by rewrite -[RHS]mulmx1 -inverse /graph; move: (P) => Q; rewrite !mulmxA.
  have U_graph : U *m graph = graph.
    by rewrite /graph; move: (P) => Q; rewrite !mulmxA -(mulmxA Y^T Y) orthoY mulmx1.
  have ZU : (graph - U) *m U = 0.
    by rewrite mulmxBl projU.2 mulmxA graph_Y subrr.
  exists (graph - U).
  - split=> //; first by rewrite mulmxBr U_graph projU.2.
    by rewrite addrC subrK /graph mulmxA submxMl.
  - apply: (addrI (\tr U)); rewrite -frobenius2_graph // [U + _]addrC subrK.
    rewrite linearB /= mxtrace1 trace_projector_on // addrC subrK.
    rewrite /frobenius2 {2}/graph (trmx_mul _ P) symP mulmxA -(mulmxA _ P P) idemP -/graph.
    rewrite (trmx_mul _ Y) mulmxA graph_Y -trmx_mul mxtrace_tr mxtrace_mulC.
    by rewrite mulmxA orthoY mul1mx.
Qed.
