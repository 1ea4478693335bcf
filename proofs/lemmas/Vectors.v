(** Inner products, projectors and the Frobenius norm, over any ordered field. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Krasulina Require Import Definitions.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** MathComp's fields have no solver for inequalities. So x ≤ y is proved by naming its slack y − x as a sum
    of products of terms that are known not to be negative, and leaving that identity to [ring]. *)
Lemma le_with_slack (K : realFieldType) (slack x y : K) : 0 <= slack -> y - x = slack -> x <= y.
Proof. by move=> slack_ge0 difference; rewrite -subr_ge0 difference. Qed.

(** [ring] and [field] tell apart terms that differ only in hidden arguments. This makes each trace, inner
    product and entry a variable first. *)
Ltac name_scalars :=
  repeat match goal with
  | |- context [@mxtrace ?K ?n ?A] => move: (@mxtrace K n A) => ?
  | |- context [@dot ?K ?n ?u ?v] => move: (@dot K n u v) => ?
  | |- context [@fun_of_matrix ?K ?m ?n ?A ?i ?j] => move: (@fun_of_matrix K m n A i j) => ?
  end.

Section Vectors.
Variables (K : realFieldType) (n : nat).
Implicit Types (u v w : 'rV[K]_n) (U : 'M[K]_n).

(** * The inner product *)

(** ⟨u, v⟩ in coordinates. *)
Lemma dot_sum u v : dot u v = \sum_j u 0 j * v 0 j.
Proof. by rewrite /dot mxE; apply: eq_bigr => j _; rewrite mxE. Qed.

(** It is symmetric. *)
Lemma dotC u v : dot u v = dot v u.
Proof. by rewrite !dot_sum; apply: eq_bigr => j _; rewrite mulrC. Qed.

(** It is linear on the left and on the right: in a sum (D), a multiple (Z) and a negative (N). *)
Lemma dotDl u v w : dot (u + v) w = dot u w + dot v w.
Proof. by rewrite /dot mulmxDl mxE. Qed.

Lemma dotZl a u v : dot (a *: u) v = a * dot u v.
Proof. by rewrite /dot -scalemxAl mxE. Qed.

Lemma dotNl u v : dot (- u) v = - dot u v.
Proof. by rewrite -scaleN1r dotZl mulN1r. Qed.

Lemma dotDr u v w : dot w (u + v) = dot w u + dot w v.
Proof. by rewrite !(dotC w) dotDl. Qed.

Lemma dotZr a u v : dot v (a *: u) = a * dot v u.
Proof. by rewrite !(dotC v) dotZl. Qed.

Lemma dotNr u v : dot v (- u) = - dot v u.
Proof. by rewrite !(dotC v) dotNl. Qed.

(** Rewriting with this expands an inner product fully. *)
Definition dot_linear := (dotDl, dotDr, dotNl, dotNr, dotZl, dotZr).

(** ⟨uA, y⟩ = ⟨u, yAᵀ⟩. *)
Lemma dot_transpose m (A : 'M[K]_(n, m)) u y : dot (u *m A) y = dot u (y *m A^T).
Proof. by rewrite /dot trmx_mul trmxK mulmxA. Qed.

(** A row times a column is their inner product, as a 1 × 1 matrix. *)
Lemma row_times_column u v : u *m v^T = (dot u v)%:M.
Proof. exact: mx11_scalar. Qed.

(** The entries of a column times a row. *)
Lemma outer_entry u v i j : (u^T *m v) i j = u 0 i * v 0 j.
Proof. by rewrite mxE big_ord1 mxE. Qed.

(** tr(U uᵀv) = v U uᵀ. *)
Lemma trace_outer U u v : \tr (U *m (u^T *m v)) = dot (v *m U) u.
Proof. by rewrite mulmxA mxtrace_mulC mulmxA /mxtrace big_ord1. Qed.

(** The norm is positive, except at 0. *)
Lemma norm2_ge0 u : 0 <= norm2 u.
Proof. by rewrite /norm2 dot_sum sumr_ge0 // => j _; rewrite -expr2 sqr_ge0. Qed.

Lemma norm2_eq0 u : norm2 u = 0 -> u = 0.
Proof.
  rewrite /norm2 dot_sum => /psumr_eq0P terms_vanish.
  apply/rowP => j; apply/eqP.
  rewrite mxE -sqrf_eq0 expr2 terms_vanish // => i _.
  by rewrite -expr2 sqr_ge0.
Qed.

(** The Cauchy–Schwarz inequality. *)
Lemma cauchy_schwarz u v : dot u v ^+ 2 <= norm2 u * norm2 v.
Proof.
  have := norm2_ge0 v; rewrite le0r => /orP[/eqP/norm2_eq0-> | v_nonzero].
    by rewrite /norm2 /dot trmx0 !mulmx0 mxE expr2 !mulr0.
  rewrite -(ler_pmul2l v_nonzero).
  apply: (le_with_slack (norm2_ge0 (norm2 v *: u - dot u v *: v))).
  by rewrite /norm2 !dot_linear (dotC v u); ring.
Qed.

(** * Orthogonal projectors *)

Definition projector U := U^T = U /\ U *m U = U.

(** WᵀW is one, if W has orthonormal rows. *)
Lemma orthonormal_projector m (W : 'M[K]_(m, n)) : orthonormal W -> projector (projector_on W).
Proof.
  move=> orthoW; rewrite /projector_on; split; first by rewrite trmx_mul trmxK.
  by rewrite mulmxA -(mulmxA _ W) orthoW mulmx1.
Qed.

(** Its trace is the number of those rows. *)
Lemma trace_projector_on m (W : 'M[K]_(m, n)) : orthonormal W -> \tr (projector_on W) = m%:R.
Proof. by move=> orthoW; rewrite mxtrace_mulC orthoW mxtrace1. Qed.

(** It leaves alone whatever lies in their span. *)
Lemma projector_on_fixes m l (W : 'M[K]_(m, n)) (Y : 'M_(l, n)) :
  orthonormal W -> (Y <= W)%MS -> Y *m W^T *m W = Y.
Proof. by move=> orthoW /submxP[C ->]; rewrite -(mulmxA C) orthoW mulmx1. Qed.

(** I − U is one, if U is. *)
Lemma complement_projector U : projector U -> projector (1%:M - U).
Proof.
  case=> symmetric idempotent; split; first by rewrite linearB /= trmx1 symmetric.
  by rewrite mulmxBl mul1mx mulmxBr mulmx1 idempotent subrr subr0.
Qed.

(** ⟨uU, v⟩ is symmetric in u and v. *)
Lemma projector_dotC U u v : projector U -> dot (u *m U) v = dot (v *m U) u.
Proof. by case=> symmetric _; rewrite dot_transpose symmetric dotC. Qed.

(** ‖uU‖² = ⟨uU, u⟩, which lies between 0 and ‖u‖². *)
Lemma projected_norm2 U u : projector U -> norm2 (u *m U) = dot (u *m U) u.
Proof. by move=> projU; rewrite /norm2 projector_dotC // -mulmxA projU.2. Qed.

Lemma projected_ge0 U u : projector U -> 0 <= dot (u *m U) u.
Proof. by move=> projU; rewrite -projected_norm2 ?norm2_ge0. Qed.

Lemma rejected_ge0 U u : projector U -> 0 <= norm2 u - dot (u *m U) u.
Proof. by move/complement_projector/(projected_ge0 u); rewrite mulmxBr mulmx1 !dot_linear. Qed.

(** * The squared Frobenius norm *)

Definition frobenius2 m (A : 'M[K]_(m, n)) : K := \tr (A *m A^T).

(** The entries of ABᵀ are the inner products of the rows. *)
Lemma gram_entry m l (A : 'M[K]_(m, n)) (B : 'M_(l, n)) i j : (A *m B^T) i j = dot (row i A) (row j B).
Proof. by rewrite dot_sum mxE; apply: eq_bigr => column _; rewrite !mxE. Qed.

(** So its trace is a sum over the rows. *)
Lemma trace_by_rows m (A B : 'M[K]_(m, n)) : \tr (A *m B^T) = \sum_i dot (row i A) (row i B).
Proof. by apply: eq_bigr => i _; rewrite gram_entry. Qed.

(** The norm is never negative. *)
Lemma frobenius2_ge0 m (A : 'M[K]_(m, n)) : 0 <= frobenius2 A.
Proof. by rewrite /frobenius2 trace_by_rows sumr_ge0 // => i _; apply: norm2_ge0. Qed.

(** tr(M²) ≤ (tr M)² for M = AAᵀ. *)
Lemma trace_of_square m (A : 'M[K]_(m, n)) : \tr (A *m A^T *m (A *m A^T)) <= frobenius2 A ^+ 2.
Proof.
  rewrite /frobenius2 trace_by_rows expr2 mulr_suml; apply: ler_sum => i _.
  rewrite mxE mulr_sumr; apply: ler_sum => j _.
  by rewrite !gram_entry (dotC (row j A)) -expr2 cauchy_schwarz.
Qed.

End Vectors.

(** A matrix stretches a vector by at most its Frobenius norm. *)
Lemma stretch_le (K : realFieldType) n m (A : 'M[K]_(n, m)) u : norm2 (u *m A) <= norm2 u * frobenius2 A.
Proof.
  rewrite /frobenius2 mxtrace_mulC -[A]trmxK; move: A^T => B.
  rewrite trmxK trace_by_rows mulr_sumr {1}/norm2 dot_sum; apply: ler_sum => j _.
  by rewrite gram_entry row_id -expr2 cauchy_schwarz.
Qed.

(** So ⟨uA, v⟩² ≤ ‖u‖² ‖A‖² ‖v‖². *)
Lemma bilinear_le (K : realFieldType) n (A : 'M[K]_n) u v :
  dot (u *m A) v ^+ 2 <= norm2 u * frobenius2 A * norm2 v.
Proof. exact: le_trans (cauchy_schwarz _ _) (ler_wpmul2r (norm2_ge0 v) (stretch_le A u)). Qed.

(** For two projectors, ‖UP‖² = tr(UP). *)
Lemma frobenius2_projectors (K : realFieldType) n (U P : 'M[K]_n) :
  projector U -> projector P -> frobenius2 (U *m P) = \tr (U *m P).
Proof.
  move=> [symU idemU] [symP idemP].
  rewrite /frobenius2 trmx_mul symU symP mulmxA -(mulmxA U P P) idemP.
  by rewrite mxtrace_mulC mulmxA idemU.
Qed.
