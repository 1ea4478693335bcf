(** From eigenvalues and eigenvectors to the few facts about Σ and U that the proofs use. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Krasulina Require Import Definitions Vectors.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** U projects on an invariant subspace of Σ. The eigenvalues are at least [high] on it, and at most [low]
    off it. *)
Record separates (K : realFieldType) d (Sigma U : 'M[K]_d) (high low : K) : Prop := {
  top_projector : projector U;
  top_commutes : U *m Sigma = Sigma *m U;
  high_on_top : forall y, y *m U = y -> high * norm2 y <= quadratic Sigma y;
  low_off_top : forall y, y *m U = 0 -> quadratic Sigma y <= low * norm2 y
}.

Section Spectrum.
Variables (K : realFieldType) (d k : nat) (O : 'M[K]_d) (lambda : nat -> K).
Hypotheses (orthoO : orthonormal O) (k_le_d : (k <= d)%N).

Let U := projector_on (first_rows k O).

(** The top k eigenvectors are orthonormal. *)
Lemma first_rows_orthonormal : orthonormal (first_rows k O).
Proof.
  rewrite /orthonormal trmx_mul mulmxA -(mulmxA _ O) orthoO mulmx1.
  by rewrite tr_pid_mx pid_mx_id // pid_mx_1.
Qed.

(** U has the eigenvectors of Σ, with the eigenvalue 1 on the first k of them and 0 on the rest. *)
Lemma top_spectrum : U = with_spectrum O (fun i => (i <= k)%N%:R).
Proof.
  rewrite /U /projector_on trmx_mul mulmxA -(mulmxA O^T) tr_pid_mx pid_mx_id //.
  congr (_ *m _ *m _); apply/matrixP => i j; rewrite !mxE.
  by rewrite -[i == j]/(i == j :> nat); case: (_ == _).
Qed.

(** Matrices with the same eigenvectors commute. *)
Lemma with_spectrum_commute f g :
  with_spectrum O f *m with_spectrum O g = with_spectrum O g *m with_spectrum O f.
Proof.
  rewrite !mulmxA -!(mulmxA _ O O^T) orthoO !mulmx1 -!(mulmxA O^T) !mulmx_diag.
  by congr (_ *m (diag_mx _ *m _)); apply/rowP => j; rewrite !mxE mulrC.
Qed.

(** The coordinate of y along the eigenvector of λᵢ₊₁; Coq counts the rows from 0. *)
Let coordinate (y : 'rV_d) (i : 'I_d) := (y *m O^T) 0 i.

(** In these coordinates, a matrix with those eigenvectors scales each one. *)
Lemma coordinate_scaled f y i : coordinate (y *m with_spectrum O f) i = coordinate y i * f i.+1.
Proof. by rewrite /coordinate !mulmxA -(mulmxA _ O) orthoO mulmx1 mul_mx_diag mxE [X in _ * X]mxE. Qed.

(** And they give the inner product. *)
Lemma dot_by_coordinates y z : dot y z = \sum_i coordinate y i * coordinate z i.
Proof. by rewrite -{1}[y]mulmx1 -(mulmx1C orthoO) mulmxA dot_transpose dot_sum. Qed.

(** U separates the top k eigenvalues from the others. *)
Theorem top_separates high low :
  (forall i, (0 < i <= k)%N -> high <= lambda i) -> (forall i, (k < i)%N -> lambda i <= low) ->
  separates (with_spectrum O lambda) U high low.
Proof.
  move=> above below; split.
  - exact: orthonormal_projector first_rows_orthonormal.
  - by rewrite top_spectrum with_spectrum_commute.
  - move=> y on_top; rewrite /quadratic /norm2 !dot_by_coordinates mulr_sumr.
    apply: ler_sum => i _; rewrite coordinate_scaled [X in _ <= X]mulrAC -expr2 !(mulrC _ (lambda _)).
    case: (ltnP i k) => [in_top | past_top]; first by rewrite ler_wpmul2r ?sqr_ge0 ?above.
    by rewrite -on_top top_spectrum coordinate_scaled ltnNge past_top expr2 !(mulr0, mul0r).
  - move=> y off_top; rewrite /quadratic /norm2 !dot_by_coordinates mulr_sumr.
    apply: ler_sum => i _; rewrite coordinate_scaled mulrAC -expr2 !(mulrC _ (lambda _)).
    case: (ltnP i k) => [in_top | past_top]; last by rewrite ler_wpmul2r ?sqr_ge0 ?below.
    have := coordinate_scaled (fun i => (i <= k)%N%:R) y i.
    rewrite -top_spectrum off_top in_top mulr1 => <-.
    by rewrite /coordinate mul0mx mxE expr2 !mulr0.
Qed.

(** A vector with no part along the other eigenvectors lies in the range of U. *)
Lemma in_top_span (x : 'rV_d) : (forall i : 'I_d, (k <= i)%N -> dot x (row i O) = 0) -> x *m U = x.
Proof.
  move=> no_other_part.
  suff same_coordinates : x *m U *m O^T = x *m O^T.
    by rewrite -[LHS]mulmx1 -(mulmx1C orthoO) mulmxA same_coordinates -mulmxA (mulmx1C orthoO) mulmx1.
  apply/rowP => i; rewrite -/(coordinate _ i) top_spectrum coordinate_scaled.
  case: (ltnP i k) => [_ | past_top]; first by rewrite mulr1.
  by rewrite mulr0 gram_entry row_id no_other_part.
Qed.

End Spectrum.
