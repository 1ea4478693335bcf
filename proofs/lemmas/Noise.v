(** Near the solution, a step's noise ‖p‖²‖r‖² is near its value ‖Ux‖²‖(I − U)x‖² at the solution.

    This is step 3 for theorem2_variance in docs/proofs.md. For a projector A, ‖xA‖‖x − xA‖ is ‖x‖ times the
    length of the part of xA that is orthogonal to x. That part is linear in A, and ‖x(P − U)‖² ≤ ‖x‖²Δ. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Krasulina Require Import Definitions Vectors Step Drift.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Noise.
Variables (K : realFieldType) (d m : nat) (U : 'M[K]_d) (W : 'M[K]_(m, d)) (x : 'rV[K]_d).
Hypotheses (projU : projector U) (orthoW : orthonormal W).

(** The squared area of the parallelogram with the sides x and y. *)
Let area2 y := norm2 y * norm2 x - dot y x ^+ 2.

(** The noise of a projector A is the area that x makes with xA. *)
Lemma cross_noise_area A : projector A -> cross_noise A x = area2 (x *m A).
Proof.
  move=> /(projected_norm2 x); rewrite /cross_noise /area2 /norm2; move: (x *m A) => y projected.
  by rewrite !dot_linear (dotC x y) projected; name_scalars; ring.
Qed.

(** The triangle inequality for areas, squared, with its cross term split by ε. *)
Lemma area2_split epsilon y z : 0 < epsilon ->
  area2 y <= (1 + epsilon) * area2 z + (1 + epsilon^-1) * (norm2 (y - z) * norm2 x).
Proof.
  move=> epsilon_gt0.
  have inverse_ge0 : 0 <= epsilon^-1 by rewrite invr_ge0 ltW.
  have area_ge0 : 0 <= area2 (epsilon *: z - (y - z)) by rewrite subr_ge0 cauchy_schwarz.
  have dropped := mulr_ge0 (addr_ge0 ler01 inverse_ge0) (sqr_ge0 (dot (y - z) x)).
  apply: (le_with_slack (addr_ge0 (mulr_ge0 inverse_ge0 area_ge0) dropped)).
  rewrite /area2 /norm2 !dot_linear (dotC z y); name_scalars.
  by field; apply: lt0r_neq0.
Qed.

(** From here on k′ = k. *)
Hypothesis same_rank : \tr U = m%:R.

(** ‖xP − xU‖² ≤ ‖x‖²Δ. *)
Lemma projections_close : norm2 (x *m projector_on W - x *m U) <= norm2 x * distance U W.
Proof.
  have projP := orthonormal_projector orthoW.
  have projV := complement_projector projU.
  have on_top := distance_frobenius projU orthoW.
  have off_top : distance U W = frobenius2 ((1%:M - U) *m projector_on W).
    by rewrite frobenius2_projectors // mulmxBl mul1mx linearB /= trace_projector_on // -same_rank.
  move: (projector_on W) (distance U W) projP on_top off_top => P Delta projP on_top off_top.

  (* With x = y + z split by U, the difference is zP − y(I − P), and those two are orthogonal. *)
  pose y := x *m U; pose z := x *m (1%:M - U).
  have -> : norm2 x = norm2 z + norm2 y.
    by rewrite !projected_norm2 // -dotDl -mulmxDr subrK mulmx1.
  have -> : x *m P - x *m U = z *m P - y *m (1%:M - P).
    by rewrite /z /y !mulmxBr !mulmx1 mulmxBl opprB subrKA.
  have orthogonal : dot (y *m (1%:M - P)) (z *m P) = 0.
    rewrite dot_transpose (complement_projector projP).1 -mulmxA mulmxBr mulmx1 projP.2.
    by rewrite subrr mulmx0 /dot trmx0 mulmx0 mxE.
  rewrite {1}/norm2 dotDl !dotDr !dotNl !dotNr (dotC (z *m P) (y *m _)) orthogonal.
  rewrite oppr0 addr0 add0r opprK mulrDl; apply: ler_add.
  - by have := stretch_le ((1%:M - U) *m P) z; rewrite -off_top mulmxA -(mulmxA x) projV.2.
  - by have := stretch_le (U *m (1%:M - P)) y; rewrite -on_top mulmxA -(mulmxA x) projU.2.
Qed.

(** ‖p‖²‖r‖² ≤ (1 + ε)‖Ux‖²‖(I − U)x‖² + (1 + 1/ε)‖x‖⁴Δ. *)
Theorem noise_near_solution epsilon : 0 < epsilon ->
  step_noise W x <= (1 + epsilon) * cross_noise U x + (1 + epsilon^-1) * (norm2 x * distance U W * norm2 x).
Proof.
  move=> epsilon_gt0.
  have -> : step_noise W x = cross_noise (projector_on W) x by rewrite /cross_noise mulmxA.
  rewrite !cross_noise_area //; last exact: orthonormal_projector.
  apply: le_trans (area2_split _ (x *m U) epsilon_gt0) _.
  rewrite ler_add2l ler_wpmul2l ?ler_wpmul2r ?norm2_ge0 ?projections_close //.
  by rewrite addr_ge0 ?ler01 // invr_ge0 ltW.
Qed.

End Noise.
