(** Laws with finitely many atoms, and matrices of explicit numbers. Problems.v and Errata.v use them.

    As in the suite's audit, a sample is one of the atoms, drawn by weight and given a fair random sign.
    The atoms are written in the eigenbasis of Σ.

    MathComp's matrices do not compute. So each explicit matrix is a [table] of its entries, and the tactic
    [calculate] turns a claim about tables into plain arithmetic. *)

From Coq Require Import Reals Lra.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Vectors.
Set Implicit Arguments.
Unset Strict Implicit.
Import GRing.Theory.
Local Open Scope R_scope.

(** * Sums and conditions over 0, …, n − 1, in a form that computes *)

Fixpoint total (n : nat) (f : nat -> R) : R :=
  if n is last.+1 then total last f + f last else 0.

Fixpoint all_below (n : nat) (P : nat -> Prop) : Prop :=
  if n is last.+1 then all_below last P /\ P last else True.

(** [total] is MathComp's sum. *)
Lemma total_is_sum n f : total n f = (\sum_(i < n) f i)%R.
Proof. by elim: n => [|n IH]; rewrite ?big_ord0 // big_ord_recr -IH. Qed.

(** [all_below] gives its condition at each index. *)
Lemma at_index n P : all_below n P -> forall i : 'I_n, P i.
Proof.
  move=> holds [i /=]; elim: n holds => // n IH [earlier at_n].
  by rewrite ltnS leq_eqVlt => /predU1P[-> // |]; apply: IH.
Qed.

(** * Explicit matrices *)

Definition table m n (f : nat -> nat -> R) : 'M[R]_(m, n) := (\matrix_(i, j) f i j)%R.

(** The entries of a list of rows, and those of a diagonal matrix. Indices start at 0. *)
Definition entries (rows : seq (seq R)) (i j : nat) : R := nth 0 (nth [::] rows i) j.
Definition diagonal (f : nat -> R) (i j : nat) : R := if eqn i j then f i else 0.

Section Tables.
Variables (m n : nat) (f g : nat -> nat -> R).

(** Products, transposes, sums, negatives and multiples of tables are tables. *)
Lemma table_product p :
  (table m n f *m table n p g)%R = table m p (fun i j => total n (fun l => f i l * g l j)).
Proof. by apply/matrixP => i j; rewrite !mxE total_is_sum; apply: eq_bigr => l _; rewrite !mxE. Qed.

Lemma table_transpose : ((table m n f)^T)%R = table n m (fun i j => f j i).
Proof. by apply/matrixP => i j; rewrite !mxE. Qed.

Lemma table_sum : (table m n f + table m n g)%R = table m n (fun i j => f i j + g i j).
Proof. by apply/matrixP => i j; rewrite !mxE. Qed.

Lemma table_negative : (- table m n f)%R = table m n (fun i j => - f i j).
Proof. by apply/matrixP => i j; rewrite !mxE. Qed.

Lemma table_multiple a : (a *: table m n f)%R = table m n (fun i j => a * f i j).
Proof. by apply/matrixP => i j; rewrite !mxE. Qed.

(** So are a row of a table, the identity, [I, 0] and a diagonal matrix. *)
Lemma table_row (i : 'I_m) : row i (table m n f) = table 1 n (fun _ => f i).
Proof. by apply/matrixP => ? j; rewrite !mxE. Qed.

Lemma table_identity : (1%:M)%R = table n n (diagonal (fun _ => 1)).
Proof. by apply/matrixP => i j; rewrite !mxE /diagonal -[i == j]/(eqn i j); case: eqn. Qed.

Lemma table_first_rows : pid_mx m = table m n (diagonal (fun _ => 1)).
Proof. by apply/matrixP => i j; rewrite !mxE ltn_ord andbT /diagonal eqnE; case: eqP. Qed.

Lemma table_diagonal (h : nat -> R) : diag_mx (\row_(i < n) h i.+1)%R = table n n (diagonal (h \o S)).
Proof. by apply/matrixP => i j; rewrite !mxE /diagonal -[i == j]/(eqn i j); case: eqn. Qed.

(** A trace and an inner product are sums of entries. *)
Lemma table_trace : (\tr (table n n f))%R = total n (fun i => f i i).
Proof. by rewrite total_is_sum; apply: eq_bigr => i _; rewrite mxE. Qed.

Lemma table_dot : dot (table 1 n f) (table 1 n g) = total n (fun j => f 0%N j * g 0%N j).
Proof. by rewrite dot_sum total_is_sum; apply: eq_bigr => j _; rewrite !mxE. Qed.

(** Tables with the same entries are equal. *)
Lemma table_equal : all_below m (fun i => all_below n (fun j => f i j = g i j)) -> table m n f = table m n g.
Proof. by move=> same; apply/matrixP => i j; rewrite !mxE (at_index (at_index same i) j). Qed.

End Tables.

(** Carries out all the matrix operations of a goal. *)
Ltac multiply_out :=
  rewrite ?table_identity;
  rewrite ?(table_transpose, table_product, table_negative, table_sum, table_multiple, table_row);
  rewrite ?(table_trace, table_dot).

(** Proves equations and inequalities between explicit numbers. *)
Ltac arithmetic :=
  rewrite /entries /diagonal /= -?(RplusE, RmultE, RoppE) -?[GRing.zero _]/0 -?[GRing.one _]/1;
  lra.

(** Proves a claim about tables: an equation between two of them, or one about their traces and norms. *)
Ltac calculate :=
  multiply_out;
  try apply: table_equal;
  arithmetic.

(** * Weighted atoms are a [chance] *)

Section Atoms.
Variable weights : seq R.
Let n := size weights.
Let weight := nth 0 weights.

Definition is_distribution := all_below n (fun i => 0 < weight i) /\ total n weight = 1.
Hypothesis distribution : is_distribution.

(** An outcome is a sign, where true is +, and the number of an atom. *)
Definition signed_atom := (bool * 'I_n)%type.

Let term (f : signed_atom -> R) (i : 'I_n) := weight i * ((f (true, i) + f (false, i)) / 2).
Definition weighted_mean f : R := (\sum_i term f i)%R.

(** If f does not depend on the sign, its mean is a plain weighted sum. *)
Lemma mean_of_even f (value : nat -> R) :
  (forall sign (i : 'I_n), f (sign, i) = value i) -> weighted_mean f = total n (fun i => weight i * value i).
Proof.
  move=> even; rewrite total_is_sum; apply: eq_bigr => i _.
  by rewrite /term !even; congr (_ * _); lra.
Qed.

(** The two properties of a mean. *)
Lemma weighted_mean_constant a : weighted_mean (fun _ => a) = a.
Proof.
  rewrite (@mean_of_even _ (fun _ => a)) // total_is_sum.
  by rewrite -(mulr_suml _ _ (fun i : 'I_n => weight i)) -total_is_sum distribution.2 mul1r.
Qed.

Lemma weighted_mean_monotone a f g h :
  (forall w, f w <= a * g w + h w) -> weighted_mean f <= a * weighted_mean g + weighted_mean h.
Proof.
  move=> below.
  have term_below (i : 'I_n) : term f i <= a * term g i + term h i.
    have := at_index distribution.1 i.
    by have := below (true, i); have := below (false, i); rewrite /term; nra.
  apply/RleP.
  rewrite RplusE RmultE mulr_sumr -big_split; apply: Num.Theory.ler_sum => i _.
  exact/RleP/term_below.
Qed.

Definition finite_chance : chance := {|
  outcome := signed_atom;
  E := weighted_mean;
  E_constant := weighted_mean_constant;
  E_monotone := fun a f g h _ _ _ _ => @weighted_mean_monotone a f g h
|}.

(** Every outcome has a positive chance: a function that is never negative and has mean 0 is 0 everywhere. *)
Lemma no_outcome_is_negligible f : (forall w, 0 <= f w) -> weighted_mean f = 0 -> forall w, f w = 0.
Proof.
  move=> f_ge0 /Num.Theory.psumr_eq0P terms_vanish [sign i].
  have term_ge0 j : 0 <= term f j.
    have := at_index distribution.1 j.
    by have := f_ge0 (true, j); have := f_ge0 (false, j); rewrite /term; nra.
  have : term f i = 0 by apply: terms_vanish => // j _; apply/RleP/term_ge0.
  have := at_index distribution.1 i.
  by have := f_ge0 (true, i); have := f_ge0 (false, i); rewrite /term; case: sign; nra.
Qed.

End Atoms.

(** * Atoms with the right second moments are a [law] *)

(** The paper also assumes that E x = 0. No theorem needs that, but every example here has it. *)
Definition centred {values : symbols} (X : law) :=
  forall u, E (fun w : Omega X => dot (sample w) u) = 0.

Section FiniteLaw.
Context {values : symbols}.
Variables (weights : seq R) (atoms : seq (seq R)).
Let n := size weights.
Let atom := entries atoms.
Let moment j l := total n (fun i => nth 0 weights i * (atom i j * atom i l)).

(** What has to be checked of the numbers: the weights, ‖x‖² ≤ b, E xᵀx = diag(λ), and x in its range. *)
Record atoms_fit : Prop := {
  weights_fit : is_distribution weights;
  lengths_fit : all_below n (fun i => total d (fun j => atom i j * atom i j) <= b);
  moments_fit : all_below d (fun j => all_below d (fun l => moment j l = diagonal (lambda \o S) j l));
  range_fits : all_below n (fun i => all_below d (fun j => lambda j.+1 = 0 -> atom i j = 0))
}.
Hypothesis fit : atoms_fit.

Definition signed_sample (w : signed_atom weights) : 'rV[R]_d :=
  table 1 d (fun _ j => (if w.1 then 1 else -1) * atom w.2 j).

(** With the identity for its eigenvectors, Σ is diag(λ). *)
Lemma diagonal_spectrum : with_spectrum (1%:M)%R lambda = table d d (diagonal (lambda \o S)).
Proof. by rewrite /with_spectrum trmx1 mul1mx mulmx1 table_diagonal. Qed.

(** xᵀx for atom number i. *)
Let outer i := table d d (fun j l => atom i j * atom i l).

(** The four assumptions of a [law]. *)
Lemma identity_orthonormal : orthonormal (1%:M : 'M[R]_d)%R.
Proof. by rewrite /orthonormal trmx1 mulmx1. Qed.

Lemma finite_second_moments A :
  weighted_mean (fun w => quadratic A (signed_sample w)) = trace_product A (with_spectrum (1%:M)%R lambda).
Proof.
  have Sigma_by_atoms : with_spectrum (1%:M)%R lambda = (\sum_(i < n) nth 0 weights i *: outer i)%R.
    apply/matrixP => j l; rewrite diagonal_spectrum summxE mxE.
    rewrite -(at_index (at_index (moments_fit fit) j) l) /moment total_is_sum.
    by apply: eq_bigr => i _; rewrite !mxE.
  rewrite (@mean_of_even _ _ (fun i => trace_product A (outer i))).
  - rewrite Sigma_by_atoms /trace_product mulmx_sumr raddf_sum total_is_sum.
    by apply: eq_bigr => i _; rewrite /= -scalemxAr mxtraceZ.
  - move=> sign i; rewrite /quadratic -trace_outer; congr (mxtrace (mulmx A _)).
    apply/matrixP => j l; rewrite outer_entry !mxE /= -RmultE.
    by case: sign; lra.
Qed.

Lemma finite_sample_bounded w : norm2 (signed_sample w) <= b.
Proof.
  apply: Rle_trans (at_index (lengths_fit fit) w.2); apply: Req_le.
  rewrite /norm2 table_dot !total_is_sum; apply: eq_bigr => j _.
  by move: (atom _ _) => ?; case: w.1; lra.
Qed.

Lemma finite_sample_in_range w (j : 'I_d) : lambda (j + 1) = 0 -> dot (signed_sample w) (row j (1%:M)%R) = 0.
Proof.
  rewrite addn1 => /(at_index (at_index (range_fits fit) w.2) j) atom_vanishes.
  rewrite -[signed_sample w](row_id ord0) -gram_entry trmx1 mulmx1 mxE.
  by rewrite atom_vanishes Rmult_0_r.
Qed.

Definition finite_law : law := {|
  Omega := finite_chance (weights_fit fit);
  sample := signed_sample;
  eigenvectors := (1%:M)%R;
  eigenvectors_orthonormal := identity_orthonormal;
  second_moments := finite_second_moments;
  sample_bounded := finite_sample_bounded;
  sample_in_range := finite_sample_in_range
|}.

(** The random sign gives it the mean 0. *)
Lemma finite_law_centred : centred finite_law.
Proof.
  move=> u; apply: big1 => i _ /=.
  have -> : signed_sample (false, i) = (- signed_sample (true, i))%R.
    by apply/matrixP => ? j; rewrite !mxE /= -RoppE; lra.
  by rewrite dotNl -RoppE Rplus_opp_r /Rdiv Rmult_0_l Rmult_0_r.
Qed.

(** Its Σ, its top eigenvectors and its U as tables, for [calculate]. *)
Lemma finite_Sigma : Sigma finite_law = table d d (diagonal (lambda \o S)).
Proof. exact: diagonal_spectrum. Qed.

Lemma finite_top : top finite_law = table k d (diagonal (fun _ => 1)).
Proof. by rewrite /top /first_rows mulmx1 table_first_rows. Qed.

Lemma finite_U : U finite_law = projector_on (table k d (diagonal (fun _ => 1))).
Proof. by rewrite /U finite_top. Qed.

End FiniteLaw.
