(** Inequalities between real numbers: quotients, exponentials, Hoeffding's lemma, and real powers. *)

From Coq Require Import Reals Lra Psatz ssreflect.
From Coquelicot Require Import Coquelicot.
Local Open Scope R_scope.

(** [positive] proves 0 < e or 0 ≤ e by taking e apart into sums, products, quotients and exponentials. *)
Ltac positive :=
  first
    [ assumption
    | lra
    | apply exp_pos
    | left; apply exp_pos
    | apply pow2_ge_0
    | apply pos_INR
    | apply pow_lt; positive
    | apply pow_le; positive
    | apply Rinv_0_lt_compat; positive
    | left; apply Rinv_0_lt_compat; positive
    | apply Rmult_lt_0_compat; positive
    | apply Rmult_le_pos; positive
    | apply Rplus_le_le_0_compat; positive ].

(** * Quotients and logarithms *)

(** Clearing a positive divisor, on either side. *)
Lemma div_le_iff x y z : 0 < z -> x / z <= y <-> x <= y * z.
Proof. exact: Rle_div_l. Qed.

Lemma le_div_iff x y z : 0 < z -> x <= y / z <-> x * z <= y.
Proof. by move=> z_gt0; symmetry; apply: Rle_div_r. Qed.

(** A quotient grows with its dividend, and falls with its divisor. *)
Lemma div_le_div x x' y y' : 0 <= x' -> x <= x' -> 0 < y' <= y -> x / y <= x' / y'.
Proof.
  move=> x'_ge0 dividends divisors.
  apply: (Rle_trans _ (x' / y)); first by apply: Rmult_le_compat_r => //; positive.
  by apply: Rmult_le_compat_l => //; apply: Rinv_le_contravar; lra.
Qed.

(** ln(1/δ) = −ln δ. *)
Lemma ln_reciprocal x : 0 < x -> ln (1 / x) = - ln x.
Proof. by move=> x_gt0; rewrite ln_div ?ln_1; lra. Qed.

(** The logarithm increases. *)
Lemma ln_monotone x y : 0 < x -> x <= y -> ln x <= ln y.
Proof. exact: ln_le. Qed.

(** * The exponential *)

(** It increases. *)
Lemma exp_monotone x y : x <= y -> exp x <= exp y.
Proof. by case=> [/exp_increasing | ->]; lra. Qed.

(** So it is at least 1 from 0 on. *)
Lemma exp_ge1 x : 0 <= x -> 1 <= exp x.
Proof. by rewrite -exp_0; apply: exp_monotone. Qed.

(** It lies above its tangent at any point a. *)
Lemma exp_tangent a x : exp a * (1 + (x - a)) <= exp x.
Proof.
  have -> : exp x = exp a * exp (x - a) by rewrite -exp_plus; f_equal; lra.
  by have := exp_pos a; have := exp_ineq1_le (x - a); nra.
Qed.

(** (1 − a)ᵗ ≤ exp(−ta). *)
Lemma geometric_le_exp f a t : 0 <= f <= 1 - a -> f ^ t <= exp (- INR t * a).
Proof.
  move=> f_range; elim: t => [|t IH]; first by rewrite /= Ropp_0 Rmult_0_l exp_0; lra.
  have -> : - INR (S t) * a = - a + - INR t * a by rewrite S_INR; ring.
  have tangent := exp_ineq1_le (- a).
  by rewrite exp_plus /=; apply: Rmult_le_compat; positive.
Qed.

(** * Hoeffding's lemma, before the mean is taken

    On [−h, h], exp y lies under its chord cosh h + y·sinh(h)/h. The chord is linear in y, so its mean needs
    only the mean of y. *)

(** A function with a derivative that is not negative after 0 does not fall there. *)
Lemma nondecreasing f f' h :
  0 < h -> (forall x, is_derive f x (f' x)) -> (forall x, 0 < x -> 0 <= f' x) -> f 0 <= f h.
Proof.
  move=> h_gt0 derivative rising.
  have [x _ | x [mean_value [x_gt0 _]]] := MVT_cor2 f f' 0 h h_gt0; first exact/is_derive_Reals.
  by have := rising x x_gt0; nra.
Qed.

(** sinh h ≤ h·cosh h. *)
Lemma sinh_le h : 0 < h -> 0 <= h * cosh h - sinh h.
Proof.
  pose f x := x * cosh x - sinh x.
  move=> h_gt0; suff : f 0 <= f h by rewrite /f sinh_0; lra.
  apply: (nondecreasing f (fun x => x * sinh x)) => // x.
  - by rewrite /f /cosh /sinh; auto_derive => //; field.
  - by have := exp_monotone (- x) x; rewrite /sinh; nra.
Qed.

(** cosh h ≤ exp(h²/2). *)
Lemma cosh_le_exp h : 0 < h -> cosh h <= exp (h ^ 2 / 2).
Proof.
  pose f x := - cosh x / exp (x ^ 2 / 2).
  move=> h_gt0; have : f 0 <= f h.
    apply: (nondecreasing f (fun x => (x * cosh x - sinh x) / exp (x ^ 2 / 2))) => // x.
    - have := exp_pos (x ^ 2 / 2); rewrite /f /cosh /sinh /= /Rdiv => ?.
      by auto_derive; [lra | field; lra].
    - by move=> /sinh_le ?; positive.
  rewrite /f cosh_0 (_ : 0 ^ 2 / 2 = 0) ?exp_0; last lra.
  by move/(le_div_iff _ _ _ (exp_pos _)); lra.
Qed.

(** cosh h ≤ 1 + (h/2) sinh h. *)
Lemma cosh_le_sinh h : 0 < h -> cosh h <= 1 + h / 2 * sinh h.
Proof.
  pose f x := x / 2 * sinh x - cosh x.
  move=> h_gt0; suff : f 0 <= f h by rewrite /f cosh_0; lra.
  apply: (nondecreasing f (fun x => (x * cosh x - sinh x) / 2)) => // x.
  - by rewrite /f /cosh /sinh; auto_derive => //; field.
  - by move/sinh_le; lra.
Qed.

(** The chord rises, and lies above the exponential. *)
Lemma chord_rises h : 0 < h -> 0 <= sinh h / h.
Proof. by have := exp_monotone (- h) h; rewrite /sinh => ? ?; positive. Qed.

Lemma exp_le_chord h y : 0 < h -> - h <= y <= h -> exp y <= cosh h + sinh h / h * y.
Proof.
  move=> h_gt0 y_range.
  have -> : cosh h + sinh h / h * y = (h * cosh h + sinh h * y) / h by field; lra.
  apply/le_div_iff => //.
  have at_right := exp_tangent y h.
  have at_left := exp_tangent y (- h).
  have : 0 <= (h + y) * (exp h - exp y * (1 + (h - y))) by positive.
  have : 0 <= (h - y) * (exp (- h) - exp y * (1 + (- h - y))) by positive.
  by rewrite /cosh /sinh; lra.
Qed.

(** If |y| ≤ h and E y ≤ 0, this gives E exp y ≤ exp(h²/2). *)
Lemma hoeffding h : 0 < h ->
  exists2 a, 0 <= a & forall y, - h <= y <= h -> exp y <= exp (h ^ 2 / 2) + a * y.
Proof.
  move=> h_gt0; exists (sinh h / h); first exact: chord_rises.
  move=> y /(exp_le_chord _ _ h_gt0).
  by have := cosh_le_exp h h_gt0; lra.
Qed.

(** If y² ≤ 2m and E y ≤ −m, this gives E exp y ≤ 1. *)
Lemma hoeffding_with_drift m : 0 <= m ->
  exists2 a, 0 <= a & forall y, y ^ 2 <= 2 * m -> exp y <= 1 + a * (y + m).
Proof.
  case=> [m_gt0 | <-]; last first.
    exists 0 => [|y y_small]; first lra.
    have -> : y = 0 by nra.
    by rewrite exp_0; lra.
  pose h := sqrt (2 * m).
  have h_gt0 : 0 < h by apply: sqrt_lt_R0; lra.
  have h_squared : h * h = 2 * m by apply: sqrt_sqrt; lra.
  exists (sinh h / h) => [|y y_small]; first exact: chord_rises.
  have /(exp_le_chord _ _ h_gt0) : - h <= y <= h by nra.
  have : sinh h / h * m = h / 2 * sinh h.
    by rewrite (_ : m = h * h / 2); [field | ]; lra.
  by have := cosh_le_sinh h h_gt0; lra.
Qed.

(** * Real powers *)

(** 1 to any power is 1. *)
Lemma Rpower_one p : Rpower 1 p = 1.
Proof. by rewrite /Rpower ln_1 Rmult_0_r exp_0. Qed.

(** A power of a number in (0, 1] falls with its exponent. *)
Lemma Rpower_le_square x p : 0 < x <= 1 -> 2 <= p -> Rpower x p <= x ^ 2.
Proof.
  move=> [x_gt0 x_le1] p_ge2.
  have := ln_le _ _ x_gt0 x_le1; rewrite ln_1 -Rpower_pow // => ln_le0.
  by apply: exp_monotone => /=; nra.
Qed.

(** A power of a number from 1 on is at least 1. *)
Lemma Rpower_ge1 x p : 1 <= x -> 0 <= p -> 1 <= Rpower x p.
Proof. by move=> x_ge1 p_ge0; rewrite -(Rpower_O x); [apply: Rle_Rpower | ]; lra. Qed.

(** Bernoulli's inequality, for an exponent in [0, 1] and for one from 1 on. *)
Lemma bernoulli_concave x p : 0 < x -> 0 <= p <= 1 -> Rpower x p <= 1 + p * (x - 1).
Proof.
  move=> x_gt0 p_range.
  have := exp_tangent (p * ln x) (ln x); have := exp_tangent (p * ln x) 0.
  rewrite exp_0 exp_ln // -/(Rpower x p) => at_1 at_x.
  have : 0 <= (1 - p) * (1 - Rpower x p * (1 + (0 - p * ln x))) by positive.
  have : 0 <= p * (x - Rpower x p * (1 + (ln x - p * ln x))) by positive.
  lra.
Qed.

Lemma bernoulli_convex x p : 0 < x -> 1 <= p -> 1 + p * (x - 1) <= Rpower x p.
Proof.
  move=> x_gt0 p_ge1.
  have := exp_tangent (ln x) (p * ln x); have := exp_tangent (ln x) 0.
  rewrite exp_0 exp_ln // -/(Rpower x p) => at_1 at_power.
  have : 0 <= (p - 1) * (1 - x * (1 + (0 - ln x))) by positive.
  lra.
Qed.

(** exp(−p/n) ≤ (n/(n + 1))^p: what turns a step's factor into a power of ρ. *)
Lemma exp_le_Rpower n p : 0 < n -> 0 <= p -> exp (- (p / n)) <= Rpower (n / (n + 1)) p.
Proof.
  move=> n_gt0 p_ge0; apply: exp_monotone.
  have inverse_gt0 : 0 < / n by positive.
  have -> : n / (n + 1) = 1 / (1 + / n) by field; lra.
  have : ln (1 + / n) <= / n.
    by rewrite -{2}(ln_exp (/ n)); apply: ln_le (exp_ineq1_le _); lra.
  by rewrite ln_reciprocal; nra.
Qed.
