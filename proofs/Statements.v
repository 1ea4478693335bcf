(** What is proved. The words that it uses are in Definitions.v, and it depends on no other file.

    Each result has the name of its claim in the suite. It says that its hypotheses imply its bound, for all
    values of the symbols, every run r and every number t of steps. `make proofs` checks that each result has
    a proof, and that each formula is the one that the suite computes.

    To read Coq: Rmin and Rmax are min and max, x ^ n has a whole exponent, Rpower x y has a real one, and
    sum_f 1 d f is f(1) + … + f(d). *)

From Coq Require Import Reals.
From Krasulina Require Import Definitions.
Local Open Scope R_scope.

(* A whole number may stand where a real one is expected. *)
Local Coercion INR : nat >-> R.

Section Statements.
Context {values : symbols}.

(** * Shared notation

    gap = λₖ − λₖ₊₁,   F = ‖Σ‖_F = √(λ₁² + … + λ_d²),   L = ln(1/δ),   ρ = (t₀ + 1)/(t₀ + t + 1). *)

Definition gap := lambda k - lambda (k + 1).
Definition F := sqrt (sum_f 1 d (fun i => lambda i ^ 2)).
Definition L := ln (1 / delta).
Definition rho (t : R) := (t0 + 1) / (t0 + t + 1).

(** rank Σ = k. *)
Definition rank_k := 0 < lambda k /\ lambda (k + 1) = 0.

(** The two schedules: ηₜ = η, and ηₜ = c/(t + t₀). *)
Definition constant_step (t : nat) := eta.
Definition decaying_step (t : nat) := c / (t + t0).

(** * Theorem 1 and Proposition 1 (Tang 2019, sections A.3 and D)

    Assume rank Σ = k, Δ⁰ ≤ (1 − τ)/2, and a constant step with

        0 ≤ η ≤ min{ (√2 − 1)/b,  2λₖτ / (16L(b + F)²/(1 − τ) + b(k + 1)λ₁) }.

    Proposition 1: then P(Gₜᶜ) ≤ δ.
    Theorem 1: if also η ≤ λₖτ/(λ₁b(k + 3)), then E[Δᵗ | Gₜ] ≤ exp(−tητλₖ)/(1 − δ).

    Sections B and D print 8 for 16, and Δ⁰ ≤ 1 − τ. Section A.3 lets the step vary under its limit.
    theorems/Theorem1.v proves those versions too. *)

Definition proposition1_largest_step :=
  Rmin ((sqrt 2 - 1) / b)
       (2 * lambda k * tau / (16 * L * (b + F) ^ 2 / (1 - tau) + b * (k + 1) * lambda 1)).

Definition proposition1_hypotheses :=
  rank_k /\ Delta0 <= (1 - tau) / 2 /\ 0 <= eta <= proposition1_largest_step.

Definition proposition1 : Prop :=
  proposition1_hypotheses ->
  forall (r : run constant_step) (t : nat),
    chance_of_escape r t <= delta.

Definition theorem1_largest_step :=
  Rmin proposition1_largest_step (lambda k * tau / (lambda 1 * b * (k + 3))).

Definition theorem1_hypotheses :=
  rank_k /\ Delta0 <= (1 - tau) / 2 /\ 0 <= eta <= theorem1_largest_step.

Definition theorem1_bound (t : R) :=
  exp (- t * eta * tau * lambda k) / (1 - delta).

Definition theorem1 : Prop :=
  theorem1_hypotheses ->
  forall (r : run constant_step) (t : nat),
    chance_of_escape r t <= delta /\
    mean_error_given_G r t <= theorem1_bound t.

(** * Theorem 2 and Proposition 4 (Tang 2019, sections G and H.2)

    Let β = 2c·gap·τ, C = kb + 2cb² + c²b³ and B = max{ 8(b + F)²k, Cλ₁(d − k) }.
    Assume gap > 0, δ ≤ 1/e, 0 < Δ⁰ ≤ (1 − τ)/2, and the step c/(t + t₀) with

        c ≥ 1/(gap·τ)   and   t₀ ≥ max{ 64Bc²L/(Δ⁰)², 1 }.

    Proposition 4: then P(Gₜᶜ) ≤ δ, for every t.
    Theorem 2: under the same hypotheses,

        E[Δᵗ | Gₜ] ≤ [ ρ²Δ⁰ + (cB/(gap·τ)) ((t₀ + 2)/(t₀ + 1))^(β + 1) / (t₀ + t + 1) ] / (1 − δ). *)

Definition beta := 2 * c * gap * tau.
Definition C := k * b + 2 * c * b ^ 2 + c ^ 2 * b ^ 3.
Definition B := Rmax (8 * (b + F) ^ 2 * k) (C * lambda 1 * (d - k)).

Definition theorem2_least_c := 1 / (gap * tau).
Definition theorem2_least_t0 := Rmax (64 * B * c ^ 2 * L / Delta0 ^ 2) 1.

Definition theorem2_hypotheses :=
  0 < gap /\ delta <= 1 / exp 1 /\ 0 < Delta0 <= (1 - tau) / 2 /\
  theorem2_least_c <= c /\ theorem2_least_t0 <= t0.

Definition proposition4 : Prop :=
  theorem2_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= delta.

Definition theorem2_bound (t : R) :=
  let transient := rho t ^ 2 * Delta0 in
  let noise := c * B / (gap * tau) * Rpower ((t0 + 2) / (t0 + 1)) (beta + 1) / (t0 + t + 1) in
  (transient + noise) / (1 - delta).

Definition theorem2 : Prop :=
  theorem2_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= delta /\
    mean_error_given_G r t <= theorem2_bound t.

(* The paper's statements end here. The rest are this project's own. *)

(** * Sharp Theorem 1 and Proposition 1

    Assume rank Σ = k, and a constant step with 0 ≤ ηb ≤ 2.
    If Δ⁰ ≤ 1 − τ, then P(Gₜᶜ) = 0.
    If Δ⁰ < 1, then E Δᵗ ≤ Δ⁰ [1 − η(2 − ηb)λₖ(1 − Δ⁰)]ᵗ. *)

Definition moderate_step := 0 <= eta /\ eta * b <= 2.

Definition proposition1_sharp_hypotheses :=
  rank_k /\ moderate_step /\ Delta0 <= 1 - tau.

Definition proposition1_sharp : Prop :=
  proposition1_sharp_hypotheses ->
  forall (r : run constant_step) (t : nat),
    chance_of_escape r t = 0.

Definition theorem1_sharp_hypotheses :=
  rank_k /\ moderate_step /\ Delta0 < 1.

Definition theorem1_sharp_bound (t : nat) :=
  Delta0 * (1 - eta * (2 - eta * b) * lambda k * (1 - Delta0)) ^ t.

Definition theorem1_sharp : Prop :=
  theorem1_sharp_hypotheses ->
  forall (r : run constant_step) (t : nat),
    mean_error r t <= theorem1_sharp_bound t.

(** * Theorem 1 from any start

    Assume rank Σ = k, a constant step with 0 ≤ ηb ≤ 2, and a start whose T⁰ = Σ tan²θ is finite.
    Let w = ηb·min(1, Δ⁰) and κ = min{ 2 − ηb, (2 − ηb + 2w)/(1 + w)² }.
    Then E Δᵗ ≤ y/(1 + y/k), where y = T⁰(1 − κηλₖ)ᵗ. *)

Definition kappa :=
  let w := eta * b * Rmin 1 Delta0 in
  Rmin (2 - eta * b) ((2 - eta * b + 2 * w) / (1 + w) ^ 2).

Definition theorem1_any_start_hypotheses :=
  rank_k /\ moderate_step.

Definition theorem1_any_start_bound (T0 : R) (t : nat) :=
  let y := T0 * (1 - kappa * eta * lambda k) ^ t in
  y / (1 + y / k).

Definition theorem1_any_start : Prop :=
  theorem1_any_start_hypotheses ->
  forall (r : run constant_step) (t : nat),
    let start := W r nil in
    no_right_angle (top (data r)) start = true ->
    mean_error r t <= theorem1_any_start_bound (squared_tangents (top (data r)) start) t.

(** * Sharp Theorem 2 and Proposition 4

    Let μ = 1 − τ − Δ⁰ and v = b²c²/t₀. Assume μ > 0, and the step c/(t + t₀) with c > 0 and t₀ > 0.
    If v < 4μ, then P(Gₜᶜ) ≤ exp(−2(μ − v/4)²/v).
    If t₀ ≥ b²c²·max(1, L)/μ², then P(Gₜᶜ) ≤ δ.
    If also β = 2c·gap·τ > 1, then E[Δᵗ | Gₜ] ≤ [ ρ^β Δ⁰ + c²b² / (4(β − 1)(t₀ + t + 1)) ] / (1 − δ). *)

Definition mu := 1 - tau - Delta0.
Definition v := b ^ 2 * c ^ 2 / t0.

(** μ − v/4, or 0 if that is negative. At 0, both bounds on P(Gₜᶜ) that use it are 1. *)
Definition net_margin := Rmax 0 (mu - v / 4).

Definition basin_hypotheses := 0 < mu /\ 0 < c /\ 0 < t0.

Definition proposition4_sharp_tail_hypotheses :=
  basin_hypotheses /\ v < 4 * mu.

Definition proposition4_sharp_tail_bound :=
  exp (- 2 * net_margin ^ 2 / v).

Definition proposition4_sharp_tail : Prop :=
  proposition4_sharp_tail_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= proposition4_sharp_tail_bound.

Definition proposition4_sharp_least_t0 := b ^ 2 * c ^ 2 * Rmax 1 L / mu ^ 2.

Definition proposition4_sharp_hypotheses :=
  basin_hypotheses /\ proposition4_sharp_least_t0 <= t0.

Definition proposition4_sharp : Prop :=
  proposition4_sharp_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= delta.

Definition theorem2_sharp_hypotheses :=
  proposition4_sharp_hypotheses /\ 1 < beta.

Definition theorem2_sharp_bound (t : R) :=
  let transient := Rpower (rho t) beta * Delta0 in
  let noise := c ^ 2 * b ^ 2 / (4 * (beta - 1) * (t0 + t + 1)) in
  (transient + noise) / (1 - delta).

Definition theorem2_sharp : Prop :=
  theorem2_sharp_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= delta /\
    mean_error_given_G r t <= theorem2_sharp_bound t.

(** * Proposition 4 with the drift

    Let μ = 1 − τ − Δ⁰ and v = b²c²/t₀. Assume gap > 0, μ > 0, and the step c/(t + t₀) with c > 0 and t₀ > 0.
    Then P(Gₜᶜ) ≤ exp(−4·gap·(t₀ + 1)·max(0, μ − v/4)/(cb²)).
    If t₀ ≥ cb²(L + c·gap)/(4·gap·μ), then P(Gₜᶜ) ≤ δ. *)

Definition proposition4_drift_tail_hypotheses :=
  0 < gap /\ basin_hypotheses.

Definition proposition4_drift_tail_bound :=
  exp (- 4 * gap * (t0 + 1) * net_margin / (c * b ^ 2)).

Definition proposition4_drift_tail : Prop :=
  proposition4_drift_tail_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= proposition4_drift_tail_bound.

Definition proposition4_drift_least_t0 := c * b ^ 2 * (L + c * gap) / (4 * gap * mu).

Definition proposition4_drift_hypotheses :=
  0 < gap /\ basin_hypotheses /\ proposition4_drift_least_t0 <= t0.

Definition proposition4_drift : Prop :=
  proposition4_drift_hypotheses ->
  forall (r : run decaying_step) (t : nat),
    chance_of_escape r t <= delta.

(** * Theorem 2 with the true variance

    Let μ = 1 − τ − Δ⁰, v = b²c²/t₀ and β′ = 2c·gap. Let π (a chance, not 3.14…) be the lesser of the two
    exponential bounds on P(Gₜᶜ), the sharp one and the one with the drift.
    Assume k′ = k, μ > 0, β′ > 1, π < 1, and the step ηₜ = c/(t + t₀) with c > 0 and t₀ > 0.
    For any ε with η₁²b²/(2τ) ≤ ε ≤ 1, let K = 3/τ² + (1 + ε)²/ε and

        transient = ρ^β′ Δ⁰/(1 − Δ⁰),
        noise = (1 + ε)² ((t₀ + 2)/(t₀ + 1))^max(2, β′) c²σ² / ((β′ − 1)(t₀ + t + 1)),
        y = exp(Kv) (transient + noise)/(1 − π).

    Then P(Gₜᶜ) ≤ π, and E[Δᵗ | Gₜ] ≤ y/(1 + y). *)

Definition pi := Rmin proposition4_sharp_tail_bound proposition4_drift_tail_bound.
Definition beta' := 2 * c * gap.
Definition K (epsilon : R) := 3 / tau ^ 2 + (1 + epsilon) ^ 2 / epsilon.

Definition theorem2_variance_least_epsilon := (c / (t0 + 1)) ^ 2 * b ^ 2 / (2 * tau).

Definition theorem2_variance_hypotheses :=
  k' = k /\ basin_hypotheses /\ 1 < beta' /\ theorem2_variance_least_epsilon <= 1 /\ pi < 1.

Definition theorem2_variance_bound (sigma2 epsilon t : R) :=
  let transient := Rpower (rho t) beta' * Delta0 / (1 - Delta0) in
  let ratio := Rpower ((t0 + 2) / (t0 + 1)) (Rmax 2 beta') in
  let noise := (1 + epsilon) ^ 2 * ratio * c ^ 2 * sigma2 / ((beta' - 1) * (t0 + t + 1)) in
  let y := exp (K epsilon * v) * (transient + noise) / (1 - pi) in
  y / (1 + y).

Definition theorem2_variance : Prop :=
  theorem2_variance_hypotheses ->
  forall (r : run decaying_step) (t : nat) (epsilon : R),
    theorem2_variance_least_epsilon <= epsilon <= 1 ->
    chance_of_escape r t <= pi /\
    mean_error_given_G r t <= theorem2_variance_bound (sigma2 (data r)) epsilon t.

End Statements.
