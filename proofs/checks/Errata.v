(** Two of the paper's errata: each is stated as it is printed, and refuted.

    The numbers are those of the audit's saved counterexamples, in results/reference/audit/counterexamples/.
    tests/test_proofs_errata.py holds them to those files. docs/findings.md has the repairs.

    A statement is harder to refute the more it assumes. So each is given the paper's general
    assumptions, such as E x = 0, whether it needs them or not. *)

From Coq Require Import Reals Lra.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
From Krasulina Require Import Definitions Statements Vectors Step FiniteLaws RunsExist.
Set Implicit Arguments.
Unset Strict Implicit.
Local Open Scope R_scope.

(** * The statements as they are printed *)

Section Printed.
Context {values : symbols}.

(** P holds outside a set of outcomes whose chance is 0. *)
Definition almost_surely (Omega : chance) (P : Omega -> Prop) :=
  exists exception : Omega -> bool,
    E (fun w => if exception w then 1 else 0) = 0 /\ forall w, exception w = false -> P w.

(** Proposition 5, version V2 (Tang 2019, section H).

    Σ has full rank. A step of size η takes W to V, and their projectors are P and P⁺.
    Let C = kb + 2ηb² + η²b³. Then some random Z has E Z = 0 and |Z| ≤ 2(b + F)√Δ, and

        tr(UP⁺) ≥ tr(UP) + 2η·gap·Δ(1 − Δ) + 2ηZ − η²C·tr Σ(I − P). *)
Definition proposition5_v2_printed : Prop :=
  forall (X : law) (W : 'M[R]_(k', d)) (V : Omega X -> 'M[R]_(k', d)),
    standing_assumptions -> centred X -> 0 < lambda d -> 0 < gap -> 0 < eta ->
    orthonormal W -> (forall w, step eta (sample w) W (V w)) ->
    let Delta := distance (U X) W in
    let overlap (rows : 'M[R]_(k', d)) := trace_product (U X) (projector_on rows) in
    let C := INR k * b + 2 * eta * b ^ 2 + eta ^ 2 * b ^ 3 in
    let missed := trace_product (Sigma X) (1%:M - projector_on W)%R in
    exists Z : Omega X -> R,
      E Z = 0 /\
      almost_surely (fun w =>
        Rabs (Z w) <= 2 * (b + F) * sqrt Delta /\
        overlap (V w) >=
          overlap W + 2 * eta * gap * Delta * (1 - Delta) + 2 * eta * Z w - eta ^ 2 * C * missed).

(** The last step in the proof of Lemma 3 (sections C and C.1).

    Σ has rank k, and uᵢ is its eigenvector number i. Then, with a sum over i ≤ k,

        Σ λᵢ(1 − uᵢPuᵢᵀ)(1 − Δ) ≥ λₖΔ(1 − Δ).

    Coq counts rows from 0, so row i goes with λᵢ₊₁. *)
Definition lemma3_last_step_printed : Prop :=
  forall (X : law) (W : 'M[R]_(k', d)),
    standing_assumptions -> centred X -> rank_k -> orthonormal W ->
    let Delta := distance (U X) W in
    let term (i : 'I_k) := lambda i.+1 * (1 - quadratic (projector_on W) (row i (top X))) * (1 - Delta) in
    (\sum_i term i)%R >= lambda k * Delta * (1 - Delta).

End Printed.

(** * Counterexamples *)

(** The symbols of a counterexample with k′ = k. Neither statement reads Δ⁰, τ, δ, c or t₀. *)
Definition symbols_for (components : nat) (eigenvalues : seq R) (bound step_size : R) : symbols := {|
  d := size eigenvalues;
  k := components;
  k' := components;
  lambda := fun i => nth 0 eigenvalues i.-1;
  b := bound;
  eta := step_size;
  Delta0 := 0;
  tau := 1 / 2;
  delta := 1 / 2;
  c := 1;
  t0 := 1
|}.

(** Checks the standing assumptions of such symbols, for d ≤ 4. *)
Ltac check_standing :=
  split=> //=; try lra;
  case=> [|[|[|[|[|i]]]]] //= _; rewrite ?nth_nil; lra.

(** Where every outcome has a positive chance, "almost surely" is "always". *)
Lemma always weights (distribution : is_distribution weights) (P : finite_chance distribution -> Prop) :
  almost_surely P -> forall w, P w.
Proof.
  move=> [exception [negligible elsewhere]] w; apply: elsewhere.
  have indicator_ge0 any : 0 <= (if exception any then 1 else 0) by case: (exception any); lra.
  have := no_outcome_is_negligible distribution indicator_ge0 negligible w.
  by case: (exception w) => //; lra.
Qed.

(** At the solution Δ = 0, so Z = 0. The sample (9, −2) then loses more than the last term allows. *)
Section Proposition5.

Definition proposition5_v2_k := 1%N.
Definition proposition5_v2_eta := 1 / 500.
Definition proposition5_v2_atoms := [:: [:: 9; -2]; [:: 6; 1]].
Definition proposition5_v2_weights := [:: 1 / 4; 3 / 4].
Definition proposition5_v2_W := [:: [:: 1; 0]].

Local Instance proposition5_values : symbols :=
  symbols_for proposition5_v2_k [:: 189 / 4; 7 / 4] 85 proposition5_v2_eta.

(** The atoms have those eigenvalues and that b. *)
Lemma proposition5_atoms_fit : atoms_fit proposition5_v2_weights proposition5_v2_atoms.
Proof. by split; rewrite /is_distribution; arithmetic. Qed.

Let X := finite_law proposition5_atoms_fit.
Let solution : 'M[R]_(k', d) := table k' d (entries proposition5_v2_W).
Let V (w : Omega X) := next_iterate eta (sample w) solution.
Let first_atom : Omega X := (true, ord0).

(** W is orthonormal. *)
Lemma solution_orthonormal : orthonormal solution.
Proof. by rewrite /orthonormal /solution; calculate. Qed.

(** So V is a step from it. *)
Lemma steps (w : Omega X) : step eta (sample w) solution (V w).
Proof. exact: next_iterate_is_step solution_orthonormal. Qed.

(** On the first atom q = 81/62,500, and tr(UP) falls from 1 to 1/(1 + q). *)
Lemma overlap_after_first_atom : trace_product (U X) (projector_on (V first_atom)) = 62500 / 62581.
Proof.
  pose p := table 1 2 (entries [:: [:: 9; 0]]).
  pose r := table 1 2 (entries [:: [:: 0; -2]]).
  have part_in_rows : (sample first_atom *m solution^T *m solution)%R = p.
    by rewrite /= /signed_sample /solution /p; calculate.
  have residual : (sample first_atom - p)%R = r by rewrite /= /signed_sample /p /r; calculate.
  have p_length : norm2 p = 81 by rewrite /norm2 /p; calculate.
  have r_length : norm2 r = 4 by rewrite /norm2 /r; calculate.

  rewrite /projector_on (projector_update solution_orthonormal (steps first_atom)).
  rewrite part_in_rows residual p_length r_length GRing.expr2 [eta]/= /proposition5_v2_eta.
  set inverse := GRing.inv _.
  have -> : inverse = 62500 / 62581 by apply: GRing.mulr1_eq; arithmetic.
  by rewrite /trace_product finite_U /projector_on /solution /p /r; calculate.
Qed.

(** Every assumption is met, and no Z will do for the first atom. *)
Lemma proposition5_v2_fails : ~ proposition5_v2_printed.
Proof.
  have standing : standing_assumptions by check_standing.
  have [full_rank [has_gap eta_gt0]] : 0 < lambda d /\ 0 < gap /\ 0 < eta.
    by rewrite /gap /= /proposition5_v2_eta; lra.
  move=> /(_ X solution V standing (finite_law_centred _) full_rank has_gap eta_gt0).
  move=> /(_ solution_orthonormal steps)[Z [_ /always/(_ first_atom)]].

  have -> : distance (U X) solution = 0.
    by rewrite finite_U /distance /projector_on /solution; calculate.
  rewrite overlap_after_first_atom.
  have -> : trace_product (U X) (projector_on solution) = 1.
    by rewrite finite_U /trace_product /projector_on /solution; calculate.
  have -> : trace_product (Sigma X) (1%:M - projector_on solution)%R = 7 / 4.
    by rewrite finite_Sigma /trace_product /projector_on /solution; calculate.

  rewrite sqrt_0; move: (Z first_atom) => z.
  by rewrite /= /proposition5_v2_eta; split_Rabs; lra.
Qed.

End Proposition5.

(** W is orthogonal to both top eigenvectors, so Δ = 2. The inequality reads −5/2 ≥ −1. *)
Section Lemma3.

Definition lemma3_last_step_k := 2%N.
Definition lemma3_last_step_atoms := [:: [:: 0; 1; 0; 0]; [:: 2; 0; 0; 0]].
Definition lemma3_last_step_weights := [:: 1 / 2; 1 / 2].
Definition lemma3_last_step_W := [:: [:: 0; 0; 1; 0]; [:: 0; 0; 0; 1]].

Local Instance lemma3_values : symbols := symbols_for lemma3_last_step_k [:: 2; 1 / 2; 0; 0] 4 0.

(** The atoms have those eigenvalues and that b. *)
Lemma lemma3_atoms_fit : atoms_fit lemma3_last_step_weights lemma3_last_step_atoms.
Proof. by split; rewrite /is_distribution; arithmetic. Qed.

Let X := finite_law lemma3_atoms_fit.
Let far : 'M[R]_(k', d) := table k' d (entries lemma3_last_step_W).

(** Every assumption is met, and the inequality is not. *)
Lemma lemma3_last_step_fails : ~ lemma3_last_step_printed.
Proof.
  have standing : standing_assumptions by check_standing.
  have low_rank : rank_k by rewrite /rank_k; arithmetic.
  have far_orthonormal : orthonormal far by rewrite /orthonormal /far; calculate.
  move=> /(_ X far standing (finite_law_centred _) low_rank far_orthonormal).

  have -> : distance (U X) far = 2.
    by rewrite finite_U /distance /projector_on /far; calculate.
  cbv zeta; rewrite !big_ord_recl big_ord0.
  by rewrite finite_top /quadratic /projector_on /far; calculate.
Qed.

End Lemma3.

(** * The errata *)

(** Neither statement holds for all values of the symbols. *)
Theorem erratum_proposition5_v2 : ~ forall values : symbols, proposition5_v2_printed.
Proof. by move=> printed; apply: proposition5_v2_fails (printed _). Qed.

Theorem erratum_lemma3_last_step : ~ forall values : symbols, lemma3_last_step_printed.
Proof. by move=> printed; apply: lemma3_last_step_fails (printed _). Qed.
