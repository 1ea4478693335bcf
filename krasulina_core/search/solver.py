"""Changing a problem until it meets a claim's hypotheses, or lies on the edge of one.

A hypothesis is a black box: all that is known of it is its two sides at the problems tried. The solver takes one
unmet hypothesis at a time, and chooses a move for it. If that is an adjustment, it finds the amount by the secant
method on ln(left/right), which reaches equalities too. If it is a redraw, it just tries it.

It does not know which moves bear on which hypothesis. So it counts what each move has done so far, and prefers
those that have changed a hypothesis and helped to meet it.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..verification.claims import Hypothesis
from .candidates import Candidate
from .moves import (
    BASIN,
    Adjustment,
    Move,
    Redraw,
    adjustments_of,
    parameter_adjustments,
    schedule_adjustments,
)
from .space import Space

# The problems that may be evaluated on the way to one that meets the hypotheses.
MOST_EVALUATIONS = 60
SECANT_STEPS = 12
LARGEST_AMOUNT = 30
# How far inside a strict inequality its edge is taken to be, in logarithms.
STRICT_MARGIN = 1e-3
# The sign of `excess` where a relation is met.
INSIDE = {"<=": -1, "<": -1, "==": 0, ">=": 1, ">": 1}


class Allowed(Enum):
    """The moves by which the solver may change a problem."""

    ANY_MOVE = auto()
    STEP_SIZES_AND_BASIN = auto()  # and the claim's parameters: all that leaves the data and the start alone
    NO_MOVE = auto()


def excess(hypothesis: Hypothesis) -> float:
    """How far the left side is over the right: ln(left/right) where both are positive.

    It is NaN for a hypothesis that cannot be missed by more or less: a plain yes or no, or one with a side that
    is not finite.
    """
    left, right = hypothesis.left, hypothesis.right
    if not (hypothesis.has_numbers and math.isfinite(left) and math.isfinite(right)):
        return math.nan
    if left > 0 and right > 0:
        return math.log(left) - math.log(right)
    return math.asinh(left - right)


@dataclass(frozen=True)
class Evaluated:
    """A problem, with the claim's hypotheses on it."""

    candidate: Candidate
    hypotheses: Sequence[Hypothesis]

    @property
    def unmet(self) -> list[Hypothesis]:
        return [hypothesis for hypothesis in self.hypotheses if not hypothesis.met]

    @property
    def penalty(self) -> float:
        """What the solver minimises. Each unmet hypothesis adds between 1 and 2, by how far off it is."""
        distances = [abs(excess(hypothesis)) for hypothesis in self.unmet]
        return sum(2 if math.isnan(distance) else 2 - 1 / (1 + distance / 10) for distance in distances)

    def meets(self, name: str) -> bool:
        """Whether no hypothesis of this name is unmet."""
        return all(hypothesis.name != name for hypothesis in self.unmet)

    def excess_of(self, name: str) -> float:
        """The excess of the hypothesis of this name; NaN if this problem has none."""
        for hypothesis in self.hypotheses:
            if hypothesis.name == name:
                return excess(hypothesis)
        return math.nan


class Solver:
    """Solves for one claim's hypotheses, which `hypotheses_of` gives for any problem."""

    def __init__(
        self,
        space: Space,
        hypotheses_of: Callable[[Candidate], Sequence[Hypothesis]],
        rng: np.random.Generator,
    ) -> None:
        self._space = space
        self._hypotheses_of = hypotheses_of
        self._rng = rng
        self._experience = _Experience()
        self.evaluations = 0

    def meet(
        self, candidate: Candidate, allowed: Allowed = Allowed.ANY_MOVE, depth: float = 0.0
    ) -> Evaluated:
        """A problem near this one that meets the hypotheses; or else the one that came nearest to it.

        An inequality that was unmet ends on its edge, or inside it by `depth` in logarithms.
        """
        current = self._evaluate(candidate)
        first = self.evaluations
        while current.unmet and self.evaluations - first < MOST_EVALUATIONS:
            target = _first_to_solve(current.unmet)
            moves = self._moves(current.candidate, target, allowed)
            if not moves:
                break
            move = self._choose(target, moves)
            moved = self._make(move, current, target, depth)

            solved = moved.meets(target.name)
            helped = solved and len(moved.unmet) < len(current.unmet)
            self._experience.record(target, move, current, moved, helped)

            is_nearer = moved.penalty < current.penalty - 1e-9
            # A move that trades one hypothesis for another is taken too, since the other may be easier to meet.
            is_a_trade = solved and len(moved.unmet) <= len(current.unmet)
            # Once stuck, so is any redraw that does no harm: λ₁ = 3λₖ has no solution until k is over 1.
            is_stuck = self.evaluations - first > MOST_EVALUATIONS / 2
            is_harmless_redraw = isinstance(move, Redraw) and moved.penalty <= current.penalty + 1e-9
            if is_nearer or is_a_trade or (is_stuck and is_harmless_redraw):
                current = moved
        return current

    def move_to_an_edge(self, current: Evaluated) -> Evaluated:
        """From a problem that meets all hypotheses to one on the edge of an inequality, where failures are likeliest.

        If that cannot be done with all hypotheses still met, the problem is returned as it is.
        """
        with_room = [
            hypothesis for hypothesis in current.hypotheses if abs(excess(hypothesis)) > 2 * STRICT_MARGIN
        ]
        if not with_room:
            return current
        target = self._space.pick(with_room)
        adjustments = adjustments_of(current.candidate)
        for _ in range(3):
            move = self._choose(target, adjustments)
            moved = self._make(move, current, target, depth=0.0)
            helped = abs(moved.excess_of(target.name)) < abs(excess(target)) / 2
            self._experience.record(target, move, current, moved, helped)
            if helped:
                repaired = self.meet(moved.candidate)
                return current if repaired.unmet else repaired
        return current

    def _evaluate(self, candidate: Candidate) -> Evaluated:
        self.evaluations += 1
        return Evaluated(candidate, self._hypotheses_of(candidate))

    def _moves(self, candidate: Candidate, target: Hypothesis, allowed: Allowed) -> Sequence[Move]:
        """The moves that are allowed, and might meet the target."""
        # A side that is NaN or infinite belongs to another kind of problem, which only a redraw reaches.
        can_be_adjusted = math.isfinite(target.left)
        if allowed is Allowed.ANY_MOVE:
            adjustments = adjustments_of(candidate) if can_be_adjusted else []
            return [*adjustments, *self._space.redraws]
        if allowed is Allowed.STEP_SIZES_AND_BASIN and can_be_adjusted:
            return [*schedule_adjustments(candidate), *parameter_adjustments(candidate), BASIN]
        return []

    def _choose(self, target: Hypothesis, moves: Sequence[Move]) -> Move:
        return self._space.pick(moves, [self._experience.odds(target, move) for move in moves])

    def _make(self, move: Move, current: Evaluated, target: Hypothesis, depth: float) -> Evaluated:
        """The problem after a move that is meant to meet the target."""
        if isinstance(move, Adjustment):
            return self._solve_for_amount(move, current, target, depth)
        redrawn = self._space.make_valid(move.apply(current.candidate))
        return self._evaluate(self._space.make_valid(redrawn.with_step_sizes_like(current.candidate)))

    def _solve_for_amount(
        self, adjustment: Adjustment, current: Evaluated, target: Hypothesis, depth: float
    ) -> Evaluated:
        """The secant method. Most hypotheses are products of powers, and take one step of it."""

        def adjusted_by(amount: float) -> Evaluated:
            return self._evaluate(self._space.make_valid(adjustment.apply(current.candidate, amount)))

        if math.isnan(excess(target)):
            # There is no slope to follow, so only luck can help.
            return adjusted_by(3 * self._rng.normal())

        least_depth = STRICT_MARGIN if target.relation in ("<", ">") else 0.0
        wanted_excess = INSIDE[target.relation] * max(depth, least_depth)
        tolerance = 1e-4 if wanted_excess else 1e-12

        best = current
        least_error = math.inf
        last_amount = 0.0
        last_residual = excess(target) - wanted_excess
        amount = self._space.pick((-0.5, 0.5))
        for step in range(SECANT_STEPS):
            moved = adjusted_by(amount)
            residual = moved.excess_of(target.name) - wanted_excess
            if math.isnan(residual):
                break
            # Any problem that meets the target is better than any that does not.
            is_met = moved.meets(target.name)
            error = abs(residual) if is_met else abs(residual) + 1e3
            if error < least_error:
                best = moved
                least_error = error

            has_no_effect = abs(residual - last_residual) < 1e-13
            has_converged = step > 0 and is_met and abs(residual) < tolerance
            if has_no_effect or has_converged:
                break
            root = amount - residual * (amount - last_amount) / (residual - last_residual)
            last_amount = amount
            last_residual = residual
            amount = min(max(root, -LARGEST_AMOUNT), LARGEST_AMOUNT)
        return best


def _first_to_solve(unmet: Sequence[Hypothesis]) -> Hypothesis:
    """A plain yes or no, such as the kind of schedule, often decides whether the others can be met at all."""
    for hypothesis in unmet:
        if math.isnan(excess(hypothesis)):
            return hypothesis
    return unmet[0]


class _Experience:
    """What each move has done to each hypothesis so far. Both are known by their names."""

    def __init__(self) -> None:
        # How often a move was made, and how often it changed a hypothesis, whichever one it was made for.
        self._made: Counter[str] = Counter()
        self._changed: Counter[tuple[str, str]] = Counter()
        # How often a move was made for a hypothesis, and how often that helped.
        self._tried: Counter[tuple[str, str]] = Counter()
        self._helped: Counter[tuple[str, str]] = Counter()

    def record(
        self, target: Hypothesis, move: Move, before: Evaluated, after: Evaluated, helped: bool
    ) -> None:
        self._made[move.name] += 1
        self._tried[target.name, move.name] += 1
        if helped:
            self._helped[target.name, move.name] += 1
        for hypothesis in after.hypotheses:
            if _differ(before.excess_of(hypothesis.name), excess(hypothesis)):
                self._changed[hypothesis.name, move.name] += 1

    def odds(self, target: Hypothesis, move: Move) -> float:
        """The odds of choosing a move: the chance that it changes the target and helps, squared to favour the best."""
        pair = (target.name, move.name)
        # Most hypotheses are best met by the step sizes, which leaves the data as they were drawn.
        if move.changes_schedule:
            prior = 0.6
        elif isinstance(move, Adjustment):
            prior = 0.3
        else:
            prior = 0.15

        # A plain yes or no has no excess in which a change could be seen.
        relevance = (self._changed[pair] + 0.3) / (self._made[move.name] + 0.5) if target.has_numbers else 1
        return (relevance * (self._helped[pair] + prior) / (self._tried[pair] + 1)) ** 2


def _differ(before: float, after: float) -> bool:
    both_nan = math.isnan(before) and math.isnan(after)
    return not (both_nan or math.isclose(before, after, abs_tol=1e-9))
