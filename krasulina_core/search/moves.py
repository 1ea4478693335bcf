"""The two kinds of move from one problem to another, and the adjustments that exist.

A *redraw* draws one feature anew, such as the rank or the law. It often lands on a special value such as
rank Σ = k, since hypotheses ask for those. space.py has the redraws.

An *adjustment* changes one number by a given amount, on a logarithmic scale. So a hypothesis can be solved for
that amount.

A move changes only its own feature, and may leave the problem invalid. validity.py mends that.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from ..arrays import Floats
from .candidates import ATOMS, Candidate, numbers

# No move makes a longer list of eigenvalues. The search has lower limits of its own: see validity.py.
MOST_EIGENVALUES = 4096
# The limits of a schedule's parameters.
MOST_COUNTED_STEPS = 10**15
SMALLEST_PARAMETER = 1e-60
LARGEST_PARAMETER = 1e60
# The most of λ₁ that the common samples carry where the signal is rare.
SHORT_ATOMS_SHARE = 1e-4


@dataclass(frozen=True)
class Redraw:
    name: str  # the solver keeps its statistics under it, so no two moves share one
    apply: Callable[[Candidate], Candidate]
    odds: float = 1  # of being chosen for a random change, against the other redraws
    changes_schedule: bool = False


@dataclass(frozen=True)
class Adjustment:
    name: str
    apply: Callable[[Candidate, float], Candidate]  # takes the amount
    odds: float = 1
    changes_schedule: bool = False


Move = Redraw | Adjustment


def adjustments_of(candidate: Candidate) -> list[Adjustment]:
    """Those that can change this problem."""
    moves = [*schedule_adjustments(candidate), *parameter_adjustments(candidate)]
    if not candidate.random_start:
        moves.append(Adjustment("distance", _adjust_distance, odds=2))
    moves.append(BASIN)
    moves.append(Adjustment("chance of failure", _adjust_delta))
    moves.append(Adjustment("largest eigenvalue", _adjust_scale))
    if candidate.k > 1:
        moves.append(Adjustment("condition", _adjust_condition))
    if candidate.has_noise:
        moves.append(Adjustment("gap", _adjust_gap))
    if candidate.law == ATOMS:
        moves.append(Adjustment("rarest weight", _adjust_rarest_weight))
    moves.append(Adjustment("dimension", _adjust_d))
    moves.append(Adjustment("row count", _adjust_rows))
    moves.append(Adjustment("component count", _adjust_k))
    if candidate.has_noise:
        moves.append(Adjustment("tail count", _adjust_rank))
    return moves


def schedule_adjustments(candidate: Candidate) -> list[Adjustment]:
    """One for each numeric parameter of the problem's schedule."""
    return [
        Adjustment(f"schedule.{key}", partial(_adjust_parameter, key), odds=2, changes_schedule=True)
        for key in candidate.schedule.numeric_parameters
    ]


def parameter_adjustments(candidate: Candidate) -> list[Adjustment]:
    """One for each of the claim's own parameters."""
    return [
        Adjustment(f"parameters.{name}", partial(_adjust_claims_parameter, name), odds=2)
        for name, _ in candidate.parameters
    ]


def resized(candidate: Candidate, k: int, tail_count: int) -> Candidate:
    """With k top eigenvalues and so many others, in a spectrum of about the same shape."""
    k = min(k, MOST_EIGENVALUES)
    tail_count = min(tail_count, MOST_EIGENVALUES)
    return candidate.with_eigenvalues(_resampled(candidate.top, k), _resampled(candidate.tail, tail_count))


def with_rare_noise(candidate: Candidate) -> Candidate:
    """With a law whose noise comes in rare jolts, as large as any that b allows. Its variance hides that.

    Most samples lie on the top k axes. Each other direction j is drawn with a chance of about λⱼ/λₖ, at 45° to axis k.
    """
    k = candidate.k
    axes = np.eye(candidate.rank)
    atoms = np.vstack([axes[:k], axes[k - 1] + axes[k:], axes[k - 1] - axes[k:]])
    rare_weights = candidate.tail / candidate.top[-1] / 2
    return candidate.with_atoms(
        atoms, np.concatenate([candidate.top / candidate.top[-1], rare_weights, rare_weights])
    )


def with_rare_signal(candidate: Candidate, b: float) -> Candidate:
    """With a law that has the same Σ, nearly all of it from rare samples with ‖x‖² = b. That must be over tr Σ.

    Axis i is drawn with a chance of λᵢ/b. All other samples are one short atom, which hardly moves the iterate.
    """
    axes = np.eye(candidate.rank)
    chances = np.array(candidate.eigenvalues) / b
    short = math.sqrt(SHORT_ATOMS_SHARE * chances[0]) * axes[0]
    return candidate.with_atoms(np.vstack([axes, short]), np.append(chances, 1 - chances.sum()))


def _resampled(values: Floats, count: int) -> Floats:
    """So many evenly spaced entries. The last is always among them, so that λₖ stays."""
    from_the_last = np.linspace(len(values) - 1, 0, count).round().astype(int)
    return np.asarray(values[from_the_last[::-1]])


def _shifted_share(share: float, amount: float) -> float:
    """A number in (0, 1) whose log-odds are larger by `amount`."""
    return float(expit(logit(share) + amount))


def _scaled_count(count: int, amount: float) -> int:
    """A positive whole number times e^amount. Any amount but 0 moves it by at least 1."""
    scaled = round(count * math.exp(amount))
    if scaled == count:
        scaled += int(np.sign(amount))
    return max(1, scaled)


def _adjust_parameter(key: str, candidate: Candidate, amount: float) -> Candidate:
    """One parameter of the schedule."""
    value = candidate.schedule.parameters[key]
    if candidate.schedule.counts_steps(key):
        return candidate.with_schedule_parameter(key, min(_scaled_count(value, amount), MOST_COUNTED_STEPS))
    if amount == 0:
        return candidate

    # No factor moves a value of 0, such as t₀ may have.
    adjusted = value * math.exp(amount) if value else max(math.expm1(amount), 0.0)
    if adjusted and not SMALLEST_PARAMETER < abs(adjusted) < LARGEST_PARAMETER:
        return candidate
    return candidate.with_schedule_parameter(key, adjusted)


def _adjust_claims_parameter(name: str, candidate: Candidate, amount: float) -> Candidate:
    return candidate.with_parameter(name, dict(candidate.parameters)[name] * math.exp(amount))


def _adjust_distance(candidate: Candidate, amount: float) -> Candidate:
    return candidate.with_start(candidate.shares, _shifted_share(candidate.largest_squared_sine, amount))


def _adjust_tau(candidate: Candidate, amount: float) -> Candidate:
    return candidate.but(tau=_shifted_share(candidate.tau, amount))


def _adjust_delta(candidate: Candidate, amount: float) -> Candidate:
    return candidate.but(delta=_shifted_share(candidate.delta, amount))


def _adjust_scale(candidate: Candidate, amount: float) -> Candidate:
    """All eigenvalues, by the same factor."""
    return candidate.but(eigenvalues=numbers(np.array(candidate.eigenvalues) * math.exp(amount)))


def _adjust_condition(candidate: Candidate, amount: float) -> Candidate:
    """λₖ stays, and ln(λ₁/λₖ) grows by the amount."""
    top = candidate.top
    log_ratios = np.log(top / top[-1])
    # The eigenvalues between keep their relative places. Equal ones have none, and are spread evenly.
    places = log_ratios / log_ratios[0] if log_ratios[0] > 1e-9 else np.linspace(1, 0, candidate.k)
    log_condition = max(log_ratios[0] + amount, 0)
    return candidate.with_eigenvalues(top[-1] * np.exp(places * log_condition), candidate.tail)


def _adjust_gap(candidate: Candidate, amount: float) -> Candidate:
    """λₖ₊₁/λₖ, with the rest of the tail in proportion."""
    top, tail = candidate.top, candidate.tail
    ratio = _shifted_share(tail[0] / top[-1], amount)
    return candidate.with_eigenvalues(top, tail / tail[0] * top[-1] * ratio)


def _adjust_rarest_weight(candidate: Candidate, amount: float) -> Candidate:
    weights = np.array(candidate.weights)
    weights[weights.argmin()] *= math.exp(amount)
    return candidate.but(weights=numbers(weights))


def _adjust_d(candidate: Candidate, amount: float) -> Candidate:
    return candidate.but(d=_scaled_count(candidate.d, amount))


def _adjust_rows(candidate: Candidate, amount: float) -> Candidate:
    return candidate.but(rows=_scaled_count(candidate.rows, amount))


def _adjust_k(candidate: Candidate, amount: float) -> Candidate:
    return resized(candidate, _scaled_count(candidate.k, amount), len(candidate.tail))


def _adjust_rank(candidate: Candidate, amount: float) -> Candidate:
    return resized(candidate, candidate.k, _scaled_count(len(candidate.tail), amount))


BASIN = Adjustment("basin", _adjust_tau)
