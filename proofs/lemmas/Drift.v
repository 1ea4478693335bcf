(** The mean and the size of g, in terms of Δ and S = Σ sin²θ cos²θ. This is fact B of docs/proofs.md. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Krasulina Require Import Definitions Vectors Step Spectrum.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** S, for the angles between the ranges of two projectors, with no mention of the angles. *)
Definition mixing (K : realFieldType) d (U P : 'M[K]_d) : K := frobenius2 (U *m P *m (1%:M - U)).

Section Mixing.
Variables (K : realFieldType) (d : nat) (U P : 'M[K]_d).
Hypotheses (projU : projector U) (projP : projector P).

(** The matrix whose trace is S. *)
Lemma mixing_matrix (B := U *m P *m (1%:M - U)) : B *m B^T = U *m P *m U - U *m P *m U *m P *m U.
Proof.
  have [[symU _] [symP idemP]] := (projU, projP).
  have [symV idemV] := complement_projector projU.
  rewrite /B 2!trmx_mul symV symP symU !mulmxA -(mulmxA _ (1%:M - U) (1%:M - U)) idemV.
  by rewrite mulmxBr mulmx1 !mulmxBl -(mulmxA U P P) idemP.
Qed.

(** S = tr(UP) − tr(UPUP). *)
Lemma mixing_by_traces : mixing U P = \tr (U *m P) - \tr (U *m P *m U *m P).
Proof.
  by rewrite /mixing /frobenius2 mixing_matrix linearB /= !(mxtrace_mulC _ U) !mulmxA projU.2.
Qed.

End Mixing.

(** So the two projectors may change places. *)
Lemma mixingC (K : realFieldType) d (U P : 'M[K]_d) : projector U -> projector P -> mixing U P = mixing P U.
Proof.
  move=> projU projP; rewrite !mixing_by_traces //.
  by rewrite !(mxtrace_mulC _ P) !mulmxA.
Qed.

Section Drift.
Variables (K : realFieldType) (d m : nat) (U : 'M[K]_d) (W : 'M[K]_(m, d)).
Hypotheses (projU : projector U) (orthoW : orthonormal W).

Let P := projector_on W.
Let projP : projector P := orthonormal_projector orthoW.
Let Delta := distance U W.
Let S := mixing U P.

(** * The ranges of Δ and S *)

(** Δ = ‖U(I − P)‖². *)
Lemma distance_frobenius : Delta = frobenius2 (U *m (1%:M - P)).
Proof.
  rewrite frobenius2_projectors //; last exact: complement_projector.
  by rewrite mulmxBr mulmx1 linearB.
Qed.

(** 0 ≤ Δ ≤ k. *)
Lemma distance_ge0 : 0 <= Delta.
Proof. by rewrite distance_frobenius frobenius2_ge0. Qed.

Lemma distance_le_trace : Delta <= \tr U.
Proof. by rewrite ler_subl_addr ler_addl -frobenius2_projectors ?frobenius2_ge0. Qed.

(** Δ(1 − Δ) ≤ S ≤ Δ, since S = tr M − tr M² for a matrix M ≥ 0 whose trace is Δ. *)
Lemma mixing_range : Delta * (1 - Delta) <= S <= Delta.
Proof.
  have [symU idemU] := projU.
  have [symQ idemQ] := complement_projector projP.
  pose A := U *m (1%:M - P); pose M := A *m A^T.
  have M_explicit : M = U - U *m P *m U.
    rewrite /M /A trmx_mul symQ symU (mulmxA _ _ U) -(mulmxA U (_ - _)) idemQ.
    by rewrite mulmxBr mulmx1 mulmxBl idemU.
  have -> : S = \tr (M - M *m M).
    rewrite /S /mixing /frobenius2 mixing_matrix // M_explicit; move: (P) => Q.
    by rewrite !(mulmxBl, mulmxBr) !mulmxA idemU -!(mulmxA _ U U) idemU subKr.
  rewrite linearB /= distance_frobenius -/A; apply/andP; split.
  - by rewrite mulrBr mulr1 ler_sub // -expr2 trace_of_square.
  - have symM : M^T = M by rewrite trmx_mul trmxK.
    by rewrite ler_subl_addr ler_addl -{2}symM frobenius2_ge0.
Qed.

(** * The size of g *)

(** g is a quadratic form in the sample. *)
Definition slope_matrix := P *m U *m (1%:M - P).

Lemma slope_quadratic x : slope W x U = quadratic slope_matrix x.
Proof.
  rewrite /quadratic /slope_matrix (mulmxA _ (P *m U)) [RHS]dot_transpose (complement_projector projP).1.
  by rewrite mulmxBr mulmx1 (mulmxA _ P) (mulmxA _ W^T).
Qed.

(** g² ≤ ‖p‖²‖r‖² S. *)
Theorem slope_squared x : slope W x U ^+ 2 <= step_noise W x * S.
Proof.
  rewrite /slope /step_noise /S mixingC // mulrAC.
  have r_off_W := residual_rows x orthoW.
  have p_in_W : x *m W^T *m W *m P = x *m W^T *m W.
    by rewrite mulmxA projector_on_fixes ?submxMl.
  move: (x *m W^T *m W) r_off_W p_in_W => p; move: (x - p) => r r_off_W p_in_W.
  have -> : dot (p *m U) r = dot (p *m (P *m U *m (1%:M - P))) r.
    rewrite (mulmxA p) [RHS]dot_transpose (complement_projector projP).1 (mulmxA p) p_in_W.
    by rewrite mulmxBr mulmx1 (mulmxA r) r_off_W mul0mx subr0.
  exact: bilinear_le.
Qed.

(** * The mean of g *)

Variables (Sigma : 'M[K]_d) (high low : K).
Hypothesis top : separates Sigma U high low.

(** The bounds on the eigenvalues, summed over the rows of a matrix. *)
Lemma high_on_rows l (A : 'M_(l, d)) : A *m U = A -> high * frobenius2 A <= \tr (A *m Sigma *m A^T).
Proof.
  move=> on_top; rewrite /frobenius2 !trace_by_rows mulr_sumr; apply: ler_sum => i _.
  by rewrite row_mul; apply: (high_on_top top); rewrite -row_mul on_top.
Qed.

Lemma low_on_rows l (A : 'M_(l, d)) : A *m U = 0 -> \tr (A *m Sigma *m A^T) <= low * frobenius2 A.
Proof.
  move=> off_top; rewrite /frobenius2 !trace_by_rows mulr_sumr; apply: ler_sum => i _.
  by rewrite row_mul; apply: (low_off_top top); rewrite -row_mul off_top row0.
Qed.

(** Fact B: Γ ≥ gap·S, where Γ = E g. With B = UP(I − U), Γ = tr(BᵀΣB) − tr(BΣBᵀ). *)
Theorem drift_lower : (high - low) * S <= trace_product slope_matrix Sigma.
Proof.
  have [[symU idemU] [symP _]] := (projU, projP).
  have absorb l (A : 'M_(l, d)) : A *m U *m U = A *m U by rewrite -mulmxA idemU.
  pose B := U *m P *m (1%:M - U).
  have B_transposed : B^T = (1%:M - U) *m P *m U.
    by rewrite 2!trmx_mul (complement_projector projU).1 symP symU mulmxA.

  have -> : trace_product slope_matrix Sigma = \tr (B^T *m Sigma *m B^T^T) - \tr (B *m Sigma *m B^T).
    have rotate A : \tr (U *m A *m Sigma) = \tr (A *m U *m Sigma).
      by rewrite -mulmxA mxtrace_mulC -!mulmxA (top_commutes top).
    rewrite trmxK (mxtrace_mulC _ B) (mxtrace_mulC _ B^T) (mulmxA B) (mulmxA B^T).
    rewrite (mixing_matrix projU projP) B_transposed /B /trace_product /slope_matrix; move: (P) => Q.
    rewrite !(mulmxBl, mulmxBr, mul1mx, mulmx1) !mulmxA !absorb !linearB /=.
    move: (rotate (Q *m U)) (rotate (Q *m U *m Q)) (rotate (Q *m U *m Q *m U)).
    by rewrite !mulmxA !absorb => -> -> ->; name_scalars; ring.

  have rows_off_top : B *m U = 0 by rewrite -mulmxA mulmxBl mul1mx idemU subrr mulmx0.
  have columns_on_top : B^T *m U = B^T by rewrite B_transposed absorb.
  apply: le_trans (ler_sub (high_on_rows columns_on_top) (low_on_rows rows_off_top)).
  by rewrite {1}/frobenius2 trmxK (mxtrace_mulC B^T) mulrBl.
Qed.

End Drift.
