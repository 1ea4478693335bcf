(** Tactics for the goals that formulas.py and hypotheses.py write, in which every symbol has a numeric value.

    They unfold the definitions of Statements.v until only numbers are left, and then compare those. *)

From Coq Require Import Reals Lra Lia List.
From mathcomp Require ssrbool ssrnat.
From Interval Require Import Tactic.
From Krasulina Require Import Definitions.
Local Open Scope R_scope.

(** * Eigenvalues from a list *)

(** λ₁, λ₂, … are the entries of the list, and then 0. *)
Definition listed (eigenvalues : list R) (i : nat) : R := nth (i - 1) eigenvalues 0.

Fixpoint decreasing (eigenvalues : list R) : Prop :=
  match eigenvalues with
  | nil => True
  | first :: rest => nth 0 rest 0 <= first /\ decreasing rest
  end.

(** The entries of a decreasing list decrease, and so does the step to the zeros after it. *)
Lemma decreasing_entries eigenvalues :
  decreasing eigenvalues -> forall i, nth (S i) eigenvalues 0 <= nth i eigenvalues 0.
Proof.
  induction eigenvalues as [|first rest later]; intros ordered [|i]; try apply Rle_refl.
  - apply ordered.
  - apply later, ordered.
Qed.

(** The standing assumptions, for eigenvalues from a list, as finitely many comparisons. *)
Lemma standing_when_listed {values : symbols} eigenvalues :
  lambda = listed eigenvalues -> length eigenvalues = d -> (1 <= k /\ k <= k' /\ k' <= d)%nat ->
  decreasing eigenvalues /\ 0 < b /\ 0 < tau < 1 /\ 0 < delta < 1 ->
  standing_assumptions.
Proof.
  intros from_list has_length ordered_sizes (ordered & ? & ? & ?).
  split; try assumption; rewrite ?from_list; unfold listed.
  - repeat split; apply (ssrbool.introT ssrnat.leP); lia.
  - intros i positive%(ssrbool.elimT ssrnat.leP); rewrite <- ssrnat.plusE.
    replace (i + 1 - 1)%nat with (S (i - 1)) by lia.
    now apply decreasing_entries.
  - intros i beyond%(ssrbool.elimT ssrnat.leP).
    apply nth_overflow; lia.
Qed.

(** * Comparing numbers *)

(** Compute everything but the operations on real numbers. *)
Ltac unfold_to_numbers :=
  cbv -[Rplus Rminus Rmult Rdiv Rinv Ropp IZR pow sqrt exp ln Rmin Rmax Rabs Rle Rlt not].

(** [lra] is quick and exact on fractions, so it can show a ≤ b where a = b. The rest needs intervals. *)
Ltac compare :=
  lazymatch goal with
  | |- context [sqrt] => interval
  | |- context [exp] => interval
  | |- context [ln] => interval
  | |- Rabs _ <= _ => apply Rabs_le; lra
  | |- _ => lra
  end.

(** Fail if the term has a min or a max. *)
Ltac has_no_choice term :=
  lazymatch term with
  | context [Rmin] => fail
  | context [Rmax] => fail
  | _ => idtac
  end.

(** Replace each min and max by the argument that it chooses, from the inside out.
    If the two are too close to be told apart, go on with each. *)
Ltac choose :=
  repeat match goal with
  | |- context [Rmin ?x ?y] =>
      has_no_choice (x, y);
      first [ rewrite (Rmin_left x y) by compare
            | rewrite (Rmin_right x y) by compare
            | apply (Rmin_case x y) ]
  | |- context [Rmax ?x ?y] =>
      has_no_choice (x, y);
      first [ rewrite (Rmax_left x y) by compare
            | rewrite (Rmax_right x y) by compare
            | apply (Rmax_case x y) ]
  end.

(** Prove a conjunction of comparisons. The second try is for terms like exp 1000, which no float holds. *)
Ltac confirm :=
  unfold_to_numbers;
  repeat apply conj;
  lazymatch goal with
  | |- True => exact I
  | |- _ = _ => reflexivity
  | |- _ => choose; first [ compare | interval with (i_prec 60) ]
  end.

(** A conjunction is false if either part is. *)
Lemma first_is_false (P Q : Prop) : ~ P -> ~ (P /\ Q).
Proof. tauto. Qed.

Lemma second_is_false (P Q : Prop) : ~ Q -> ~ (P /\ Q).
Proof. tauto. Qed.

(** Prove the negation of a conjunction of comparisons, by finding one that is false. *)
Ltac find_false :=
  lazymatch goal with
  | |- ~ (_ /\ _) => first [ apply first_is_false; find_false | apply second_is_false; find_false ]
  | |- ~ (_ <= _) => apply Rlt_not_le; choose; compare
  | |- ~ (_ < _) => apply Rle_not_lt; choose; compare
  | |- _ <> _ => first [ discriminate | lra ]
  end.

(** * The kinds of goal *)

(** A formula is within a relative tolerance of a number, which must not be negative. *)
Definition close (tolerance x y : R) := Rabs (x - y) <= tolerance * y.

(** For the goal [standing_assumptions /\ hypotheses], or that for each of two starts. *)
Ltac confirm_hypotheses :=
  cbv zeta;
  lazymatch goal with
  | |- standing_assumptions => eapply standing_when_listed; [ reflexivity | reflexivity | cbv; lia | confirm ]
  | |- _ /\ _ => split; confirm_hypotheses
  | |- _ => confirm
  end.

(** The standing assumptions on real numbers, as a conjunction. *)
Lemma standing_comparisons {values : symbols} (hypotheses : Prop) :
  ~ (hypotheses /\ 0 < tau < 1 /\ 0 < delta < 1 /\ 0 < b) -> ~ (standing_assumptions /\ hypotheses).
Proof. intros one_is_false [[] ?]; tauto. Qed.

(** For the negation of that goal. *)
Ltac refute_hypotheses :=
  cbv zeta;
  lazymatch goal with
  | |- ~ (standing_assumptions /\ _) => apply standing_comparisons; unfold_to_numbers; find_false
  | |- _ => first [ apply first_is_false; refute_hypotheses | apply second_is_false; refute_hypotheses ]
  end.

(** For the goal that a statement, its hypotheses and a proviso imply one of its conclusions. *)
Ltac use_statement :=
  intros values r t epsilon statement hypotheses proviso;
  specialize (statement hypotheses r t); cbv zeta in statement;
  try specialize (statement epsilon);
  try specialize (statement proviso);
  first [ exact statement | exact (proj2 statement) | exact (Req_le _ _ statement) ].
