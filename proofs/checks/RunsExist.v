(** There is a run for every law, every schedule and every start. So a statement about every run is never
    true for want of one.

    The run that is built here takes each step by the formula of the compiled kernels. *)

From Coq Require Import Reals.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Step.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory Num.Theory.

Section OneStep.
Local Open Scope ring_scope.
Variables (d m : nat) (eta : R) (x : 'rV[R]_d) (W : 'M[R]_(m, d)).

(** The kernels' update, with h = √(1 + q) and q = η²‖p‖²‖r‖². *)
Definition next_iterate : 'M[R]_(m, d) :=
  let p := x *m W^T *m W in
  let q := eta ^+ 2 * norm2 p * norm2 (x - p) in
  kernel W x eta (Num.sqrt (1 + q)).

(** A step can be taken from every orthonormal W, whatever the sample and the step size. *)
Lemma next_iterate_is_step : orthonormal W -> step eta x W next_iterate.
Proof.
  move=> orthoW; apply: (kernel_step orthoW).
  - by rewrite sqrtr_gt0 one_plus_q_gt0.
  - by rewrite sqr_sqrtr // ltW // one_plus_q_gt0.
Qed.

End OneStep.

Section Runs.
Context {values : symbols}.
Variables (X : law) (step_size : nat -> R) (start : 'M[R]_(k', d)).

(** The iterate after a history. *)
Fixpoint iterate (h : seq (Omega X)) : 'M[R]_(k', d) :=
  match h with
  | [::] => start
  | w :: earlier => next_iterate (step_size (size h)) (sample w) (iterate earlier)
  end.

(** Every iterate is orthonormal, so the next step can always be taken. *)
Lemma iterate_orthonormal h : orthonormal start -> orthonormal (iterate h).
Proof.
  move=> ortho_start; elim: h => // w earlier ortho_earlier.
  exact: (next_iterate_is_step _ _ ortho_earlier).1.
Qed.

(** Under the standing assumptions, an orthonormal start at the distance Δ⁰ is the start of a run on X. *)
Theorem runs_exist :
  standing_assumptions -> orthonormal start -> distance (U X) start = Delta0 ->
  exists r : run step_size, data r = X /\ W r [::] = start.
Proof.
  move=> standing ortho_start at_Delta0.
  have steps w h : step (step_size (size h).+1) (sample w) (iterate h) (iterate (w :: h)).
    exact/next_iterate_is_step/iterate_orthonormal.
  by exists (@Build_run values step_size standing X iterate ortho_start at_Delta0 steps).
Qed.

End Runs.
