(** Rules for the mean E over one outcome, and for the mean over t of them.

    E is known only to be monotone and sublinear on bounded functions, so each rule is an upper bound. *)

From Coq Require Import Reals Lra Psatz.
From mathcomp Require Import all_ssreflect.
From Krasulina Require Import Definitions.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** * Bounded functions *)

Section Bounded.
Variable T : Type.
Implicit Types f g : T -> R.

(** Any two limits make a function bounded. *)
Lemma bounded_within low high f : (forall w, low <= f w <= high) -> bounded f.
Proof.
  move=> within; exists (Rmax (- low) high) => w.
  by have := within w; have := Rmax_l (- low) high; have := Rmax_r (- low) high; lra.
Qed.

(** So are a constant, and a·f + g for bounded f and g. *)
Lemma bounded_constant a : bounded (fun _ : T => a).
Proof. by apply: (@bounded_within a a) => _; lra. Qed.

Lemma bounded_combination a f g : bounded f -> bounded g -> bounded (fun w => a * f w + g w).
Proof.
  move=> [M f_within] [N g_within]; exists (Rabs a * M + N) => w.
  by have := f_within w; have := g_within w; rewrite /Rabs; case: Rcase_abs; nra.
Qed.

(** And a function between 0 and a bounded one. *)
Lemma bounded_below f g : bounded g -> (forall w, 0 <= f w <= g w) -> bounded f.
Proof.
  move=> [M g_within] below; exists M => w.
  by have := g_within w; have := below w; lra.
Qed.

(** And one that takes two values. *)
Lemma bounded_choice (event : T -> bool) x y : bounded (fun w => if event w then x else y).
Proof.
  apply: (@bounded_within (Rmin x y) (Rmax x y)) => w.
  by case: event; split; auto using Rmin_l, Rmin_r, Rmax_l, Rmax_r.
Qed.

End Bounded.
Arguments bounded_constant {T} a.

Section Means.
Variable Omega : chance.
Implicit Types (f g : Omega -> R) (F G H : seq Omega -> R).

(** * One outcome *)

(** f ≤ a·g + offset gives E f ≤ a·E g + offset. *)
Lemma E_le_affine a offset f g : 0 <= a -> bounded f -> bounded g ->
  (forall w, f w <= a * g w + offset) -> E f <= a * E g + offset.
Proof.
  move=> a_ge0 f_bounded g_bounded le.
  by have := E_monotone a_ge0 f_bounded g_bounded (bounded_constant offset) le; rewrite E_constant.
Qed.

(** A mean lies within the limits of its function. *)
Lemma E_within low high f : (forall w, low <= f w <= high) -> low <= E f <= high.
Proof.
  move=> within; have f_bounded := bounded_within within; split.
  - suff : E (fun _ : Omega => low) <= 1 * E f + 0 by rewrite E_constant; lra.
    apply: E_le_affine (bounded_constant _) f_bounded _ => [|w]; first lra.
    by have := within w; lra.
  - suff : E f <= 0 * E f + high by lra.
    apply: E_le_affine (f_bounded) (f_bounded) _ => [|w]; first lra.
    by have := within w; lra.
Qed.

(** * Histories *)

(** The mean of F one step after the history h. *)
Definition next_mean F h := E (fun w => F (w :: h)).

(** The mean over t + 1 outcomes takes the last one first. *)
Lemma mean_succ t F : mean t.+1 F = mean t (next_mean F).
Proof. by []. Qed.

(** It is bounded if F is, and so is F as a function of the next outcome. *)
Lemma bounded_next_mean F : bounded F -> bounded (next_mean F).
Proof. by case=> M within; exists M => h; apply: E_within. Qed.

Lemma bounded_next F h : bounded F -> bounded (fun w => F (w :: h)).
Proof. by case=> M within; exists M. Qed.

(** The mean over t outcomes has the properties of E. *)
Lemma mean_within low high t F : (forall h, low <= F h <= high) -> low <= mean t F <= high.
Proof.
  elim: t F => [|t IH] F within; first exact: within.
  by apply: IH => h; apply: E_within.
Qed.

Lemma mean_constant t a : mean t (fun _ : seq Omega => a) = a.
Proof. by have := @mean_within a a t (fun _ => a) (fun _ => conj (Rle_refl a) (Rle_refl a)); lra. Qed.

Lemma mean_monotone t a F G H : 0 <= a -> bounded F -> bounded G -> bounded H ->
  (forall h, size h = t -> F h <= a * G h + H h) -> mean t F <= a * mean t G + mean t H.
Proof.
  move=> a_ge0; elim: t F G H => [|t IH] F G H F_bounded G_bounded H_bounded le; first exact: le.
  rewrite !mean_succ; apply: IH; try exact: bounded_next_mean.
  move=> h size_h; apply: E_monotone => //; try exact: bounded_next.
  by move=> w; apply: le; rewrite /= size_h.
Qed.

(** Two special cases: F ≤ a·G + offset, and F ≤ G. *)
Lemma mean_le_affine t a offset F G : 0 <= a -> bounded F -> bounded G ->
  (forall h, size h = t -> F h <= a * G h + offset) -> mean t F <= a * mean t G + offset.
Proof.
  move=> a_ge0 F_bounded G_bounded le.
  by have := mean_monotone a_ge0 F_bounded G_bounded (bounded_constant offset) le; rewrite mean_constant.
Qed.

Lemma mean_le t F G : bounded F -> bounded G -> (forall h, F h <= G h) -> mean t F <= mean t G.
Proof.
  move=> F_bounded G_bounded le; suff : mean t F <= 1 * mean t G + 0 by lra.
  apply: mean_le_affine => // [|h _]; first lra.
  by have := le h; lra.
Qed.

(** Unrolling a recursion, which is how every bound on a mean is proved. Suppose that step t + 1 takes F to
    at most factor·F + noise on average, and that the sequence y grows by at least as much. Then y bounds
    the mean of F. *)
Theorem mean_recursion F (factor noise y : nat -> R) :
  bounded F ->
  (forall t, 0 <= factor t) ->
  (forall h, next_mean F h <= factor (size h) * F h + noise (size h)) ->
  F [::] <= y 0%N ->
  (forall t, factor t * y t + noise t <= y t.+1) ->
  forall t, mean t F <= y t.
Proof.
  move=> F_bounded factor_ge0 one_step at_start y_grows; elim=> [|t IH] //.
  have : mean t.+1 F <= factor t * mean t F + noise t.
    rewrite mean_succ; apply: mean_le_affine => //; first exact: bounded_next_mean.
    by move=> h <-.
  by have := y_grows t; have := factor_ge0 t; nra.
Qed.

(** With a constant factor and no noise, the mean falls geometrically. *)
Corollary mean_geometric F factor : bounded F -> 0 <= factor ->
  (forall h, next_mean F h <= factor * F h) -> forall t, mean t F <= F [::] * factor ^ t.
Proof.
  move=> F_bounded factor_ge0 one_step.
  apply: (@mean_recursion F (fun _ => factor) (fun _ => 0)) => // [h | | t] /=; try lra.
  by have := one_step h; lra.
Qed.

End Means.
