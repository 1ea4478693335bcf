"""Moving a problem until it meets a claim's hypotheses, or lies on the edge of one.

Nothing is known of a hypothesis but its two sides at the problems tried. That is enough to solve it for a dial.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..verification.claims import Hypothesis
from .candidates import Candidate
from .space import Dial, Space, retuned

# The problems that may be looked at on the way to one that meets the hypotheses.
MOST_LOOKS = 60
SECANT_STEPS, LARGEST_TURN = 12, 30
# How far inside a strict inequality its edge is taken to be.
STRICT_MARGIN = 1e-3


def excess(hypothesis: Hypothesis) -> float:
    """How far the left side is over the right, in logarithms where both are positive; NaN if it is no amount."""
    left, right = hypothesis.left, hypothesis.right
    if not (hypothesis.has_numbers and math.isfinite(left) and math.isfinite(right)):
        return math.nan
    return math.log(left) - math.log(right) if left > 0 and right > 0 else math.asinh(left - right)


def _same(before: float, after: float) -> bool:
    return math.isclose(before, after, abs_tol=1e-9) or (math.isnan(before) and math.isnan(after))


@dataclass(frozen=True)
class Standing:
    """A problem with its hypotheses. One on which they cannot be evaluated has a single, unmet one that says so."""

    candidate: Candidate
    hypotheses: Sequence[Hypothesis]

    @property
    def unmet(self) -> list[Hypothesis]:
        return [each for each in self.hypotheses if not each.met]

    @property
    def shortfall(self) -> float:
        """Each unmet hypothesis counts between 1 and 2, by how far off it is."""
        distances = (abs(excess(each)) for each in self.unmet)
        return sum(2 if math.isnan(each) else 2 - 1 / (1 + each / 10) for each in distances)

    def excess_of(self, name: str) -> float:
        return next((excess(each) for each in self.hypotheses if each.name == name), math.nan)


class Solver:
    """It remembers which moves change which hypothesis, and which have helped, and tries those first."""

    def __init__(
        self, space: Space, hypotheses: Callable[[Candidate], Sequence[Hypothesis]], rng: np.random.Generator
    ) -> None:
        self._space, self._hypotheses, self._rng = space, hypotheses, rng
        self._tried: dict[str, Counter[str]] = defaultdict(Counter)
        self._helped: dict[str, Counter[str]] = defaultdict(Counter)
        # How often each move was made, and how often it changed each hypothesis, whichever it was made for.
        self._made: Counter[str] = Counter()
        self._changed: dict[str, Counter[str]] = defaultdict(Counter)
        self.looks = 0

    def look(self, candidate: Candidate) -> Standing:
        self.looks += 1
        return Standing(candidate, self._hypotheses(candidate))

    def meet(self, candidate: Candidate, only: tuple[str, ...] = ("",), depth: float = 0.0) -> Standing:
        """The nearest that it comes. `only` has the beginnings of the names of the moves that it may make.

        An inequality that was unmet ends on its edge, or inside it by `depth` in logarithms.
        """
        standing, last = self.look(candidate), self.looks + MOST_LOOKS
        while (unmet := standing.unmet) and self.looks < last:
            # What is no amount, such as the kind of schedule, often decides whether the others can be met.
            target = next((each for each in unmet if math.isnan(excess(each))), unmet[0])
            # A side that is NaN or infinite belongs to another kind of problem, which only a jump reaches.
            dials = self._space.dials(standing.candidate) if math.isfinite(target.left) else {}
            if not (names := [name for name in (*dials, *self._space.jumps) if name.startswith(only)]):
                break
            name = self._choose(target, names)
            if name in dials:
                moved = self._solve(standing, target, dials[name], depth)
            else:
                jumped = self._space.tidy(self._space.jumps[name](standing.candidate))
                moved = self.look(self._space.tidy(retuned(jumped, standing.candidate)))
            is_met = all(each.name != target.name for each in moved.unmet)
            # A move that trades one hypothesis for another is taken too, since the other may be easier to meet.
            better = moved.shortfall < standing.shortfall - 1e-9 or (
                is_met and len(moved.unmet) <= len(unmet)
            )
            self._learn(target, name, standing, moved, helped=is_met and len(moved.unmet) < len(unmet))
            # When stuck, so is any jump that does no harm: λ₁ = 3λₖ has no solution until k is over 1.
            stuck = name not in dials and self.looks > last - MOST_LOOKS / 2
            standing = (
                moved if better or (stuck and moved.shortfall <= standing.shortfall + 1e-9) else standing
            )
        return standing

    def press(self, standing: Standing) -> Standing:
        """Onto the edge of one of the inequalities, if that leaves all hypotheses met."""
        edges = [each for each in standing.hypotheses if abs(excess(each)) > 2 * STRICT_MARGIN]
        if not edges:
            return standing
        target, dials = self._space.pick(edges), self._space.dials(standing.candidate)
        for _ in range(3):
            name = self._choose(target, list(dials))
            moved = self._solve(standing, target, dials[name], 0.0)
            helped = abs(moved.excess_of(target.name)) < abs(excess(target)) / 2
            self._learn(target, name, standing, moved, helped)
            if helped:
                moved = self.meet(moved.candidate)
                return standing if moved.unmet else moved
        return standing

    def _learn(self, target: Hypothesis, move: str, before: Standing, after: Standing, helped: bool) -> None:
        self._made[move] += 1
        self._tried[target.name][move] += 1
        self._helped[target.name][move] += helped
        for each in after.hypotheses:
            self._changed[each.name][move] += not _same(before.excess_of(each.name), excess(each))

    def _choose(self, target: Hypothesis, moves: list[str]) -> str:
        tried, helped, changed = (
            counts[target.name] for counts in (self._tried, self._helped, self._changed)
        )

        def odds(move: str) -> float:
            # Most hypotheses are best met by the step sizes, which leaves the data as they were drawn.
            hope = 0.6 if move.startswith("schedule") else 0.15 if move in self._space.jumps else 0.3
            bearing = (changed[move] + 0.3) / (self._made[move] + 0.5) if target.has_numbers else 1
            return (bearing * (helped[move] + hope) / (tried[move] + 1)) ** 2

        return self._space.pick(moves, [odds(move) for move in moves])

    def _solve(self, standing: Standing, target: Hypothesis, dial: Dial, depth: float) -> Standing:
        """By the secant method. Most hypotheses are products of powers, and take one step of it."""

        def turned(by: float) -> Standing:
            return self.look(self._space.tidy(dial(standing.candidate, by)))

        if math.isnan(excess(target)):
            return turned(3 * self._rng.normal())
        inward = {"<=": -1, "<": -1, "==": 0, ">=": 1, ">": 1}[target.relation]
        aim = inward * max(depth, STRICT_MARGIN * (target.relation in ("<", ">")))
        best, least = standing, math.inf
        before, miss_before, by = 0.0, excess(target) - aim, self._space.pick((-0.5, 0.5))
        for step in range(SECANT_STEPS):
            moved = turned(by)
            miss = moved.excess_of(target.name) - aim
            if math.isnan(miss):
                break
            is_met = all(each.name != target.name for each in moved.unmet)
            if (rank := abs(miss) + 1e3 * (not is_met)) < least:
                best, least = moved, rank
            if abs(miss - miss_before) < 1e-13 or (is_met and step and abs(miss) < (1e-4 if aim else 1e-12)):
                break
            solution = by - miss * (by - before) / (miss - miss_before)
            before, miss_before, by = by, miss, min(max(solution, -LARGEST_TURN), LARGEST_TURN)
        return best
