(** What the theorems speak of. This file and Statements.v are all that a reader has to agree with.

    The comment above each definition says it in ordinary mathematics. To check one against its Coq:

      x : T                 x is of the kind T: R is a real number, nat a whole one, Prop a statement
      'rV[R]_d              a real row vector of length d
      'M[R]_(m, d)          a real m × d matrix; 'M[R]_d is square
      A *m B, a *: A        a product of matrices, and a number times a matrix
      A^T, \tr A, 1%:M      the transpose, the trace and the identity
      A i j, row i A        an entry and a row, counted from 0; i : 'I_d says 0 ≤ i < d
      f x y                 f(x, y)
      fun x => ...          the function x ↦ ...; an argument that is not used is written _
      n.+1, (...)%N         n + 1, and a formula in whole numbers
      P -> Q, P /\ Q        P implies Q; P and Q
      Record, Class         a list of objects, and of assumptions on them
      Fixpoint ... match    a definition by recursion, case by case
      Context, Variables    parameters of all the definitions down to the End of their Section

    Lines that begin with From, Set, Unset, Local or Arguments only load libraries and set notation.
    Vectors are rows here, so the paper's Wx is written x Wᵀ. *)

From Coq Require Import Reals.
From mathcomp Require Import all_ssreflect all_algebra Rstruct.
Set Implicit Arguments.
Unset Strict Implicit.

(** * Matrices, and Algorithm 1 *)

Section Matrices.
Local Open Scope ring_scope.

(** In this section the numbers K are any ordered field. Everywhere else they are the real numbers. *)
Context {K : realFieldType} {d : nat}.

(** ⟨u, v⟩ is the one entry of u vᵀ, and ‖u‖² = ⟨u, u⟩. *)
Definition dot (u v : 'rV[K]_d) : K := (u *m v^T) 0 0.
Definition norm2 (u : 'rV[K]_d) : K := dot u u.

(** x A xᵀ, and tr(AB). *)
Definition quadratic (A : 'M[K]_d) (x : 'rV[K]_d) : K := dot (x *m A) x.
Definition trace_product (A B : 'M[K]_d) : K := \tr (A *m B).

(** The rows of W are orthonormal: W Wᵀ = I. Then P = WᵀW projects on their span. *)
Definition orthonormal m (W : 'M[K]_(m, d)) := W *m W^T = 1%:M.
Definition projector_on m (W : 'M[K]_(m, d)) : 'M[K]_d := W^T *m W.

(** One step of Algorithm 1 takes W to V. With s = x Wᵀ and r = x − s W, the rows of V are any
    orthonormal basis of the row space of W + η sᵀr. The notation (V == A)%MS says "the same row space". *)
Definition step m (eta : K) (x : 'rV[K]_d) (W V : 'M[K]_(m, d)) :=
  let s := x *m W^T in
  let r := x - s *m W in
  let A := W + eta *: (s^T *m r) in
  orthonormal V /\ (V == A)%MS.

(** The error Δ = tr U − tr(UP). Here U will be the projector on the top k eigenvectors, so tr U = k. *)
Definition distance m (U : 'M[K]_d) (W : 'M[K]_(m, d)) : K :=
  \tr U - \tr (U *m projector_on W).

(** Qᵀ diag(λ₁, …, λ_d) Q: the matrix with these eigenvalues, whose eigenvectors are the rows of Q.
    Rows are counted from 0 and eigenvalues from 1, so row i goes with λᵢ₊₁. *)
Definition with_spectrum (Q : 'M[K]_d) (lambda : nat -> K) : 'M[K]_d :=
  Q^T *m diag_mx (\row_i lambda i.+1) *m Q.

(** The first k rows of Q. The k × d matrix pid_mx k is [I, 0]. *)
Definition first_rows (k : nat) (Q : 'M[K]_d) : 'M[K]_(k, d) := pid_mx k *m Q.

(** For the principal angles θ₁, …, θₖ from the rows of Y to those of W, the cos²θ are the eigenvalues of
    Y P Yᵀ. So none is a right angle if that matrix is invertible, which is written "\in unitmx".
    Then Σ tan²θ = tr((Y P Yᵀ)⁻¹ − I). *)
Section Angles.
Variables (k m : nat) (Y : 'M[K]_(k, d)) (W : 'M[K]_(m, d)).
Definition squared_cosines : 'M[K]_k := Y *m projector_on W *m Y^T.
Definition no_right_angle := squared_cosines \in unitmx.
Definition squared_tangents : K := \tr (invmx squared_cosines - 1%:M).
End Angles.

(** ‖Ux‖² ‖(I − U)x‖². *)
Definition cross_noise (U : 'M[K]_d) (x : 'rV[K]_d) : K :=
  norm2 (x *m U) * norm2 (x - x *m U).

End Matrices.

Local Open Scope R_scope.

(** * Probability *)

(** |f| ≤ M for some M. *)
Definition bounded (T : Type) (f : T -> R) := exists M, forall w, - M <= f w <= M.

(** A set of outcomes with a mean E. Only two properties of E are assumed: E a = a for a constant,
    and f ≤ a·f₁ + f₂ implies E f ≤ a·E f₁ + E f₂ for bounded functions and a ≥ 0.
    checks/Measures.v proves them for every probability measure. There E is the outer integral, which is the
    integral of a measurable function, and is defined for the others too. *)
Record chance := {
  outcome :> Type;
  E : (outcome -> R) -> R;
  E_constant : forall a, E (fun _ => a) = a;
  E_monotone : forall a f f1 f2,
    0 <= a -> bounded f -> bounded f1 -> bounded f2 ->
    (forall w, f w <= a * f1 w + f2 w) ->
    E f <= a * E f1 + E f2
}.

(** A history h is the list (seq) of the outcomes so far, and size h is their number.
    The empty one is nil, and w :: h is h followed by the outcome w.
    The mean of f over t independent outcomes is taken one outcome at a time, from the last to the first. *)
Fixpoint mean (Omega : chance) (t : nat) (f : seq Omega -> R) : R :=
  match t with
  | 0%N => f nil
  | earlier.+1 => mean earlier (fun h => E (fun w => f (w :: h)))
  end.

(** * The paper's symbols, its data, and a run *)

(** Every statement holds for all values of these. *)
Class symbols := {
  d : nat;            (* the dimension *)
  k : nat;            (* the number of components *)
  k' : nat;           (* the number of rows of W *)
  lambda : nat -> R;  (* the eigenvalues λ₁, λ₂, … of Σ *)
  b : R;              (* the bound on ‖x‖² *)
  Delta0 : R;         (* the error Δ⁰ of the start *)
  tau : R;            (* the basin is Δ ≤ 1 − τ *)
  delta : R;          (* the chance of leaving it that is allowed *)
  eta : R;            (* a constant step size *)
  c : R;              (* a decaying step size is c/(t + t₀) *)
  t0 : R
}.

Section Runs.
Context {values : symbols}.

(** What every statement assumes of the symbols. λ is continued by 0, so that λₖ₊₁ has a meaning at k = d. *)
Record standing_assumptions := {
  sizes : (1 <= k /\ k <= k' /\ k' <= d)%N;
  lambda_decreasing : forall i, (1 <= i)%N -> lambda (i + 1) <= lambda i;
  lambda_ends : forall i, (d < i)%N -> lambda i = 0;
  b_positive : 0 < b;
  tau_range : 0 < tau < 1;
  delta_range : 0 < delta < 1
}.

(** A random sample x with ‖x‖² ≤ b. Its mean need not be 0.
    Its matrix Σ = E xᵀx has the eigenvalues λ; that is said as E xAxᵀ = tr(AΣ) for every matrix A.
    Last, x lies in the range of Σ, as it does with probability 1 whatever its distribution. *)
Record law := {
  Omega : chance;
  sample : Omega -> 'rV[R]_d;
  eigenvectors : 'M[R]_d;
  Sigma := with_spectrum eigenvectors lambda;
  eigenvectors_orthonormal : orthonormal eigenvectors;
  second_moments : forall A, E (fun w => quadratic A (sample w)) = trace_product A Sigma;
  sample_bounded : forall w, norm2 (sample w) <= b;
  sample_in_range : forall w (i : 'I_d), lambda (i + 1) = 0 -> dot (sample w) (row i eigenvectors) = 0
}.

(** The top k eigenvectors, the projector U on them, and σ² = E ‖Ux‖² ‖(I − U)x‖².
    If λₖ = λₖ₊₁ they are not unique, and a statement holds for every choice. *)
Definition top (X : law) := first_rows k (eigenvectors X).
Definition U (X : law) := projector_on (top X).
Definition sigma2 (X : law) : R := E (fun w : Omega X => cross_noise (U X) (sample w)).

(** A run of Algorithm 1, whose step number t = 1, 2, … has the size [step_size t].
    W h is the iterate after the history h. checks/RunsExist.v proves that there is a run from every start. *)
Record run (step_size : nat -> R) := {
  assumptions : standing_assumptions;
  data : law;
  W : seq (Omega data) -> 'M[R]_(k', d);
  start_orthonormal : orthonormal (W nil);
  start_distance : distance (U data) (W nil) = Delta0;
  takes_steps : forall w h, step (step_size (size h).+1) (sample w) (W h) (W (w :: h))
}.
Arguments W {step_size} _ _.

(** * The quantities that the theorems bound, for a run r *)

Section Events.
Variables (step_size : nat -> R) (r : run step_size).

(** Δ after a history. *)
Definition Delta h : R := distance (U (data r)) (W r h).

(** The event Gₜ: Δ ≤ 1 − τ at the start, and after each step so far. Rleb is the test ≤. *)
Fixpoint G h : bool :=
  match h with
  | nil => Rleb (Delta h) (1 - tau)
  | _ :: earlier => Rleb (Delta h) (1 - tau) && G earlier
  end.

(** E Δᵗ, P(Gₜ), P(Gₜᶜ), and E[Δᵗ | Gₜ] = E[Δᵗ 1(Gₜ)] / P(Gₜ). *)
Definition mean_error t := mean t Delta.
Definition chance_of_staying t := mean t (fun h => if G h then 1 else 0).
Definition chance_of_escape t := mean t (fun h => if G h then 0 else 1).
Definition mean_error_given_G t := mean t (fun h => if G h then Delta h else 0) / chance_of_staying t.

End Events.
End Runs.

Arguments W {values step_size} _ _.
