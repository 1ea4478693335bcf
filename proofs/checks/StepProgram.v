(** A step of Algorithm 1 as a program on fractions, and the proof that it is a step on the real numbers.

    The program gives the projector after the step, which is rational although a basis may not be.
    `make proofs` runs it, and compares the result with the Python and the kernels: see step.py. *)

From Coq Require Import QArith Qreals Reals.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Step.
Import GRing.Theory.

(** * The program *)

Section Program.
Local Open Scope Q_scope.

(** A matrix is the list of its rows. Qred cancels a fraction, which keeps the numbers short. *)
Definition table := seq (seq Q).
Definition entry (A : table) (i j : nat) : Q := nth 0 (nth [::] A i) j.
Definition tabulate (m n : nat) (f : nat -> nat -> Q) : table :=
  mkseq (fun i => mkseq (fun j => Qred (f i j)) n) m.

(** f 0 + … + f (n − 1). *)
Fixpoint total (n : nat) (f : nat -> Q) : Q :=
  if n is earlier.+1 then Qred (total earlier f + f earlier) else 0.

(** Each operation is given the size m × n of its result, and a product also the length l of its sums. *)
Definition plus m n A B := tabulate m n (fun i j => entry A i j + entry B i j).
Definition minus m n A B := tabulate m n (fun i j => entry A i j - entry B i j).
Definition scaled m n a A := tabulate m n (fun i j => a * entry A i j).
Definition transposed m n A := tabulate m n (fun i j => entry A j i).
Definition times m l n A B := tabulate m n (fun i j => total l (fun h => entry A i h * entry B h j)).

(** ‖u‖² and uᵀv, for rows of length d. *)
Definition square d u := entry (times 1 d 1 u (transposed d 1 u)) 0 0.
Definition outer d u v := times d 1 d (transposed d 1 u) v.

(** P + [ η(pᵀr + rᵀp) + η²(‖p‖² rᵀr − ‖r‖² pᵀp) ] / (1 + q), where W is m × d and x is 1 × d. *)
Definition next_projector (m d : nat) (eta : Q) (x W : table) : table :=
  let P := times d m d (transposed d m W) W in
  let s := times 1 d m x (transposed d m W) in
  let p := times 1 m d s W in
  let r := minus 1 d x p in
  let q := eta * eta * square d p * square d r in
  let first := plus d d (outer d p r) (outer d r p) in
  let second := minus d d (scaled d d (square d p) (outer d r r)) (scaled d d (square d r) (outer d p p)) in
  let change := plus d d (scaled d d eta first) (scaled d d (eta * eta) second) in
  plus d d P (scaled d d (/ (1 + q)) change).

(** The numerator and the denominator of each entry, for printing. *)
Definition as_integers (A : table) := [seq (Qnum a, Zpos (Qden a)) | a <- flatten A].

End Program.

(** * What it computes on the real numbers *)

Local Open Scope ring_scope.

(** The real m × n matrix that a table stands for. Q2R is the real number that a fraction stands for. *)
Definition real (m n : nat) (A : table) : 'M[R]_(m, n) := \matrix_(i, j) Q2R (entry A i j).

(** Q2R respects the operations, which are here written as MathComp writes them. *)
Lemma real_cancelled a : Q2R (Qred a) = Q2R a.
Proof. exact/Qeq_eqR/Qred_correct. Qed.

Lemma real_one : Q2R 1 = 1.
Proof. exact: RMicromega.Q2R_1. Qed.

Lemma real_sum a b : Q2R (Qplus a b) = Q2R a + Q2R b.
Proof. exact: Q2R_plus. Qed.

Lemma real_product a b : Q2R (Qmult a b) = Q2R a * Q2R b.
Proof. exact: Q2R_mult. Qed.

(** The inverse of 0 is 0 on both sides. *)
Lemma real_inverse a : Q2R (Qinv a) = (Q2R a)^-1.
Proof.
  have [zero | nonzero] := Qeq_dec a 0.
    by rewrite (Qeq_eqR _ _ (Qinv_comp _ _ zero)) (Qeq_eqR _ _ zero) RMicromega.Q2R_0 invr0.
  rewrite Q2R_inv // RinvE //.
  by apply/eqP => zero; apply/nonzero/eqR_Qeq; rewrite RMicromega.Q2R_0.
Qed.

(** [total] is the sum. *)
Lemma real_total n f : Q2R (total n f) = \sum_(i < n) Q2R (f i).
Proof.
  elim: n => [|n earlier]; first by rewrite big_ord0 RMicromega.Q2R_0.
  by rewrite big_ord_recr [LHS]real_cancelled real_sum earlier.
Qed.

(** A tabulated matrix has the entries that it was given. *)
Lemma real_tabulate m n f : real m n (tabulate m n f) = \matrix_(i, j) Q2R (f i j).
Proof. by apply/matrixP => i j; rewrite !mxE /entry !nth_mkseq // real_cancelled. Qed.

(** So each operation on tables is the operation on matrices of that name. *)
Lemma real_plus m n A B : real m n (plus m n A B) = real m n A + real m n B.
Proof. by apply/matrixP => i j; rewrite real_tabulate !mxE real_sum. Qed.

Lemma real_minus m n A B : real m n (minus m n A B) = real m n A - real m n B.
Proof. by apply/matrixP => i j; rewrite real_tabulate !mxE Q2R_minus. Qed.

Lemma real_scaled m n a A : real m n (scaled m n a A) = Q2R a *: real m n A.
Proof. by apply/matrixP => i j; rewrite real_tabulate !mxE real_product. Qed.

Lemma real_transposed m n A : real m n (transposed m n A) = (real n m A)^T.
Proof. by apply/matrixP => i j; rewrite real_tabulate !mxE. Qed.

Lemma real_times m l n A B : real m n (times m l n A B) = real m l A *m real l n B.
Proof.
  apply/matrixP => i j; rewrite real_tabulate !mxE real_total.
  by apply: eq_bigr => h _; rewrite !mxE real_product.
Qed.

Lemma real_square d u : Q2R (square d u) = norm2 (real 1 d u).
Proof. by rewrite /norm2 /dot -real_transposed -real_times mxE. Qed.

Lemma real_outer d u v : real d d (outer d u v) = (real 1 d u)^T *m real 1 d v.
Proof. by rewrite real_times real_transposed. Qed.

(* The proof below needs only these lemmas, and is slow if Coq may look inside the operations. *)
Local Opaque plus minus scaled transposed times square outer real Q2R.

(** Whichever orthonormal basis V a step chooses, its projector is the one that the program gives. *)
Theorem step_program_is_step (m d : nat) (eta : Q) (x W : table) (V : 'M[R]_(m, d)) :
  orthonormal (real m d W) ->
  step (Q2R eta) (real 1 d x) (real m d W) V ->
  projector_on V = real d d (next_projector m d eta x W).
Proof.
  move=> orthoW stepV; rewrite /projector_on (projector_update orthoW stepV) /next_projector.
  set s := times 1 d m _ _; set p := times 1 m d _ _; set r := minus 1 d _ _.
  have <- : real 1 d p = real 1 d x *m (real m d W)^T *m real m d W.
    by rewrite real_times real_times real_transposed.
  rewrite -real_minus -/r; clearbody r p.

  (* The matrices from the outside in, and then the numbers. *)
  rewrite real_plus real_times real_transposed real_scaled real_plus 2!real_scaled real_plus real_minus.
  rewrite 2!real_scaled 4!real_outer.
  by rewrite real_inverse real_sum real_one 3!real_product 2!real_square expr2.
Qed.
