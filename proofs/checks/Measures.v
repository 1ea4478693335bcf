(** Definitions.v asks little of a mean E. This file shows that the usual one qualifies: every probability
    measure is a [chance], and every bounded random vector with the eigenvalues λ is a [law].

    A [chance] gives a mean to every function, measurable or not. So E is the outer integral,

        E f = inf { ∫ g dP : g is integrable, and f ≤ g }.

    On a bounded measurable function it is the integral. Measures and integrals are MathComp-Analysis's:
    \int[P]_w (f w)%:E is ∫ f dP, and x%:E is x as an extended real number. *)

From Coq Require Import Reals.
From mathcomp Require Import all_ssreflect all_algebra boolp classical_sets functions reals ereal Rstruct.
From mathcomp Require Import measure lebesgue_measure lebesgue_integral.
From Krasulina Require Import Definitions Vectors.
Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope classical_set_scope.
Local Open Scope ring_scope.

(** Coq's real numbers R, with the structure that MathComp-Analysis needs. *)
Local Notation real := real_realType.

Section Measure.

(** P is a probability measure on the measurable space T. *)
Context (display : measure_display) (T : measurableType display).
Variable P : {measure set T -> \bar real}.
Hypothesis total_mass : P setT = 1%E.
Implicit Types (f g h : T -> real) (a m n : real).

(** * Integrals *)

(** f is integrable, and ∫ f dP = m. *)
Definition has_integral f m := P.-integrable setT (EFin \o f) /\ (\int[P]_w (f w)%:E = m%:E)%E.

(** ∫ a dP = a. *)
Lemma integral_of_constant a : has_integral (fun _ => a) a.
Proof.
  split; last by rewrite (integral_cst P measurableT a%:E) total_mass mule1.
  split; first by apply/EFin_measurable_fun; apply: measurable_fun_cst.
  by rewrite (integral_cst P measurableT `|a|%:E) total_mass mule1 ltey.
Qed.

(** The integral is linear. *)
Lemma integral_linear a f g m n :
  has_integral f m -> has_integral g n -> has_integral (fun w => a * f w + g w) (a * m + n).
Proof.
  move=> [f_integrable f_value] [g_integrable g_value].
  have af_integrable := integrablerM measurableT a f_integrable.
  split; first exact: (integrableD measurableT af_integrable g_integrable).
  rewrite (integralD measurableT af_integrable g_integrable).
  by rewrite (integralM measurableT f_integrable) f_value g_value.
Qed.

(** So it passes through a finite linear combination. *)
Lemma integral_of_combination I (indices : seq I) (a m : I -> real) (f : I -> T -> real) :
  (forall i, has_integral (f i) (m i)) ->
  has_integral (fun w => \sum_(i <- indices) a i * f i w) (\sum_(i <- indices) a i * m i).
Proof.
  move=> each; elim: indices => [|i others IH].
  - under eq_fun do rewrite big_nil.
    by rewrite big_nil; apply: integral_of_constant.
  - under eq_fun do rewrite big_cons.
    by rewrite big_cons; apply: integral_linear.
Qed.

(** It is monotone. *)
Lemma integral_monotone f g m n : has_integral f m -> has_integral g n -> (forall w, f w <= g w) -> m <= n.
Proof.
  move=> f_integral g_integral below.
  have [_ difference] := integral_linear (-1) f_integral g_integral.
  rewrite -subr_ge0 addrC -mulN1r -lee_fin -difference.
  by apply: integral_ge0 => w _; rewrite lee_fin mulN1r addrC subr_ge0.
Qed.

(** [bounded], in MathComp's notation. *)
Lemma bounded_norm f : bounded f <-> exists M : real, forall w, `|f w| <= M.
Proof.
  split=> -[M within]; exists M => w; have := within w; rewrite ler_norml.
  - by case=> /RleP-> /RleP.
  - by case/andP=> /RleP above /RleP below.
Qed.

(** A bounded measurable function has an integral. *)
Lemma bounded_has_integral f : bounded f -> measurable_fun setT f -> exists m, has_integral f m.
Proof.
  move=> /bounded_norm[M within] f_measurable.
  have f_integrable : P.-integrable setT (EFin \o f).
    apply: (le_integrable measurableT _ _ (integral_of_constant M).1); first exact/EFin_measurable_fun.
    by move=> w _; rewrite lee_fin (le_trans (within w)) ?ler_norm.
  exists (fine (\int[P]_w (f w)%:E)); split=> //.
  rewrite fineK // fin_num_abs; apply: le_lt_trans f_integrable.2.
  exact: le_abse_integral f_integrable.1.
Qed.

(** * The outer integral *)

Definition outer_integral f : real := inf [set m | exists2 g, has_integral g m & forall w, f w <= g w].

(** It is at most the integral of any function above f. *)
Lemma outer_integral_le f g m :
  bounded f -> has_integral g m -> (forall w, f w <= g w) -> outer_integral f <= m.
Proof.
  move=> [M within] g_integral below.
  apply: inf_lb; last by exists g.
  exists (- M) => n [h h_integral f_below_h].
  apply: integral_monotone (integral_of_constant _) h_integral _ => w.
  exact/(le_trans _ (f_below_h w))/RleP/(within w).1.
Qed.

(** It is the greatest number with that property. *)
Lemma le_outer_integral f a :
  bounded f -> (forall g m, has_integral g m -> (forall w, f w <= g w) -> a <= m) -> a <= outer_integral f.
Proof.
  move=> [M within] lower_bound.
  apply: lb_le_inf => [|m [g]]; last exact: lower_bound.
  exists M, (fun _ => M); first exact: integral_of_constant.
  by move=> w; apply/RleP/(within w).2.
Qed.

(** So it is the integral, where that exists. *)
Lemma outer_is_integral f m : bounded f -> has_integral f m -> outer_integral f = m.
Proof.
  move=> f_bounded f_integral; apply/eqP.
  rewrite eq_le (outer_integral_le f_bounded f_integral) //=.
  by apply: le_outer_integral => // g n; apply: integral_monotone.
Qed.

(** The first property of a mean: E a = a. *)
Lemma outer_constant a : outer_integral (fun _ => a) = a.
Proof.
  apply: outer_is_integral (integral_of_constant a).
  by apply/bounded_norm; exists `|a|.
Qed.

(** The second: if g ≤ g′ and h ≤ h′, then E f ≤ a ∫ g′ + ∫ h′. Take the infimum over h′, and then over g′. *)
Lemma outer_monotone a f g h :
  Rle 0 a -> bounded f -> bounded g -> bounded h ->
  (forall w, Rle (f w) (a * g w + h w)) ->
  Rle (outer_integral f) (a * outer_integral g + outer_integral h).
Proof.
  move=> /RleP a_ge0 f_bounded g_bounded h_bounded below; apply/RleP.
  have over_h g' m : has_integral g' m -> (forall w, a * g w <= a * g' w) ->
      outer_integral f - outer_integral h <= a * m.
    move=> g'_integral g_below; rewrite ler_subl_addr -ler_subl_addl.
    apply: le_outer_integral => // h' n h'_integral h_below; rewrite ler_subl_addl.
    apply: outer_integral_le (integral_linear a g'_integral h'_integral) _ => // w.
    exact/(le_trans _ (ler_add (g_below w) (h_below w)))/RleP/below.
  suff : outer_integral f - outer_integral h <= a * outer_integral g by rewrite ler_subl_addr.
  have : 0 <= a by [].
  rewrite le0r => /orP[/eqP a_is_0 | a_gt0].
  - by apply: over_h (integral_of_constant _) _ => w; rewrite a_is_0 !mul0r.
  - rewrite -ler_pdivr_mull //; apply: le_outer_integral => // g' m g'_integral g_below.
    by rewrite ler_pdivr_mull //; apply: over_h g'_integral _ => w; rewrite ler_pmul2l.
Qed.

(** * A probability measure is a [chance] *)

Definition chance_of_measure : chance := {|
  outcome := T;
  E := outer_integral;
  E_constant := outer_constant;
  E_monotone := outer_monotone
|}.

(** Its outcomes are the points of T, and E f = ∫ f dP for every bounded measurable f. *)
Theorem measure_is_chance :
  outcome chance_of_measure = T /\
  forall f, bounded f -> measurable_fun setT f -> ((@E chance_of_measure f)%:E = \int[P]_w (f w)%:E)%E.
Proof.
  split=> // f f_bounded f_measurable.
  have [m f_integral] := bounded_has_integral f_bounded f_measurable.
  by rewrite /= (outer_is_integral f_bounded f_integral) f_integral.2.
Qed.

(** * A bounded random vector is a [law] *)

Context {values : symbols}.

(** The random vector x is measurable, and ‖x‖² ≤ b. Its entry number j is written x w 0 j. *)
Variable x : T -> 'rV[real]_d.
Hypothesis x_measurable : forall j, measurable_fun setT (fun w => x w 0 j).
Hypothesis x_bounded : forall w, Rle (norm2 (x w)) b.

(** ∫ xⱼxₗ dP is the entry (j, l) of Oᵀ diag(λ) O, for an orthogonal O, and x lies in that matrix's range. *)
Variable O : 'M[real]_d.
Hypothesis O_orthonormal : orthonormal O.
Hypothesis x_moments : forall j l, (\int[P]_w (x w 0 j * x w 0 l)%:E = (with_spectrum O lambda j l)%:E)%E.
Hypothesis x_in_range : forall w (i : 'I_d), lambda (i + 1) = 0 -> dot (x w) (row i O) = 0.

(** |xⱼxₗ| ≤ b. *)
Lemma product_le w j l : `|x w 0 j * x w 0 l| <= b.
Proof.
  have square_le i : `|x w 0 i| * `|x w 0 i| <= b.
    have /RleP := x_bounded w; apply: le_trans.
    rewrite -normrM -expr2 ger0_norm ?sqr_ge0 // /norm2 dot_sum (bigD1 i) //= ler_addl.
    by apply: sumr_ge0 => other _; rewrite -expr2 sqr_ge0.
  rewrite normrM; have /orP[j_smaller | l_smaller] := le_total `|x w 0 j| `|x w 0 l|.
  - exact/(le_trans _ (square_le l))/ler_wpmul2r.
  - exact/(le_trans _ (square_le j))/ler_wpmul2l.
Qed.

(** So xⱼxₗ is integrable. *)
Lemma product_has_integral j l : has_integral (fun w => x w 0 j * x w 0 l) (with_spectrum O lambda j l).
Proof.
  have product_bounded : bounded (fun w => x w 0 j * x w 0 l).
    by apply/bounded_norm; exists b => w; apply: product_le.
  have product_measurable := measurable_funM (@x_measurable j) (@x_measurable l).
  by have [_ [integrable _]] := bounded_has_integral product_bounded product_measurable.
Qed.

(** E xAxᵀ = tr(AΣ), since both sides are the same combination of the moments. *)
Lemma measure_second_moments A :
  outer_integral (fun w => quadratic A (x w)) = trace_product A (with_spectrum O lambda).
Proof.
  have by_entries M : \tr (A *m M) = \sum_pair A pair.1 pair.2 * M pair.2 pair.1.
    by rewrite -(pair_bigA _ (fun j l => A j l * M l j)); apply: eq_bigr => j _; rewrite mxE.
  have expanded w : quadratic A (x w) = \sum_pair A pair.1 pair.2 * (x w 0 pair.2 * x w 0 pair.1).
    by rewrite /quadratic -trace_outer by_entries; apply: eq_bigr => pair _; rewrite outer_entry.
  under eq_fun do rewrite expanded.
  rewrite /trace_product by_entries; apply: outer_is_integral.
  - apply/bounded_norm; exists (\sum_pair `|A pair.1 pair.2| * b) => w.
    apply: le_trans (ler_norm_sum _ _ _) _; apply: ler_sum => pair _.
    by rewrite normrM ler_wpmul2l ?product_le.
  - by apply: integral_of_combination => pair; apply: product_has_integral.
Qed.

Definition law_of_measure : law := {|
  Omega := chance_of_measure;
  sample := x;
  eigenvectors := O;
  eigenvectors_orthonormal := O_orthonormal;
  second_moments := measure_second_moments;
  sample_bounded := x_bounded;
  sample_in_range := x_in_range
|}.

(** Under the assumptions above there is a law X on the outcomes T, whose sample is x, whose eigenvectors are
    the rows of O, and whose mean is the integral. *)
Theorem measure_is_law :
  let X := law_of_measure in
  outcome (Omega X) = T /\
  @sample _ X = x /\
  eigenvectors X = O /\
  forall f, bounded f -> measurable_fun setT f -> ((@E (Omega X) f)%:E = \int[P]_w (f w)%:E)%E.
Proof. by do 3!split=> //; apply: measure_is_chance.2. Qed.

End Measure.
