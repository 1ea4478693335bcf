"""The problems that the search ranges over: how one is drawn or changed at random.

The odds and ranges of the draws are a matter of taste: they favour small problems, which are quick to test, and
special values, which hypotheses ask for. docs/search.md has the ranges in a table, and validity.py their limits.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit

from ..data.laws import LAWS
from ..schedules import Constant, InverseTime, Schedule, TwoPhase
from .candidates import NO_VALUE, Candidate, Numbers, numbers
from .moves import Redraw, adjustments_of, resized, schedule_adjustments, with_rare_noise
from .question import BROUGHT_SCHEDULE, Question
from .regimes import noise_floor
from .validity import NEAR_NOISE_FLOOR, ORDINARY, made_valid, with_parameters_in_range

Option = TypeVar("Option")


class Space:
    """Random problems for one question, and random changes to them.

    `prescribe` gives a problem the schedule that the claim suggests, if it suggests one.
    """

    def __init__(
        self,
        question: Question,
        rng: np.random.Generator,
        prescribe: Callable[[Candidate], Candidate] | None = None,
    ) -> None:
        self._rng = rng
        self._question = question
        self._own_schedule = question.own_schedule
        self.largest_sizes = ORDINARY

        # Both lists are in the order in which a whole problem is drawn.
        self._problem_redraws = [
            Redraw("k", self._redraw_k),
            Redraw("top eigenvalues", self._redraw_top),
            Redraw("rank", self._redraw_tail),
            Redraw("rows", self._redraw_rows),
            Redraw("d", self._redraw_d),
            Redraw("scale", self._redraw_scale),
            Redraw("law", self._redraw_law, odds=2),
            Redraw("start", self._redraw_start, odds=2),
            Redraw("tau", self._redraw_tau),
            Redraw("delta", self._redraw_delta),
            *[
                Redraw(f"{name} anew", partial(self._redraw_parameter, name))
                for name in question.claim.parameters
            ],
        ]
        self._schedule_redraws = [Redraw("schedule", self._redraw_schedule, odds=2, changes_schedule=True)]
        if prescribe:
            self._schedule_redraws.append(Redraw("schedule of the claim", prescribe, changes_schedule=True))
        if not question.varies_schedule:
            self._schedule_redraws = []
        # This one depends on the step size, which is known only once the hypotheses are met.
        to_the_floor = Redraw("start at the noise floor", self.start_at_noise_floor)
        self.redraws = [*self._problem_redraws, *self._schedule_redraws, to_the_floor]

    def pick(self, options: Sequence[Option], odds: Sequence[float] | None = None) -> Option:
        """One of the options, with chances in proportion to `odds`; by default, equal ones."""
        edges = np.cumsum(odds or [1] * len(options))
        return options[int(np.searchsorted(edges, self._rng.random() * edges[-1], side="right"))]

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self._rng.uniform(math.log(low), math.log(high)))

    def draw(self) -> Candidate:
        """A valid problem with every feature drawn anew. It need not meet the hypotheses."""
        candidate = Candidate()
        for redraw in self._problem_redraws:
            candidate = redraw.apply(candidate)
        # Step sizes are drawn in units of the law's b and gap, which only a valid problem has.
        candidate = self.make_valid(candidate)
        for redraw in self._schedule_redraws:
            candidate = redraw.apply(candidate)
        return candidate

    def mutate(self, candidate: Candidate) -> Candidate:
        """A valid problem one random move away: mostly an adjustment, by an amount of any size."""
        kind = self.pick(("adjust", "redraw", "perturb"), odds=(6, 2.5, 1.5))
        size = self.log_uniform(0.2, 3)
        if kind == "adjust":
            adjustments = adjustments_of(candidate)
            adjustment = self.pick(adjustments, [move.odds for move in adjustments])
            moved = adjustment.apply(candidate, size * self._rng.normal())
        elif kind == "redraw":
            moved = self.pick(self.redraws, [move.odds for move in self.redraws]).apply(candidate)
        else:
            moved = self._perturbed(candidate, size / 2)
        moved = self.make_valid(moved)

        # Mostly the step sizes follow the data, or a change of the data would be one of the step sizes too.
        if self._rng.random() < 0.8:
            return self.make_valid(moved.with_step_sizes_like(candidate))
        return moved

    def easier_neighbour(self, candidate: Candidate) -> Candidate:
        """A valid problem one move away that may well converge sooner: a smaller or easier one, at larger steps."""
        top, tail = candidate.top, candidate.tail
        easier = (
            resized(candidate, math.ceil(candidate.k / 3), math.ceil(len(tail) / 3)),
            candidate.with_eigenvalues(np.full(candidate.k, top[-1]), tail / 3),
            candidate.but(law="signs"),
            self.start_at_noise_floor(candidate),
            self.mutate(candidate),
        )
        moved = self.make_valid(self.pick(easier)).with_step_sizes_like(candidate)
        step_factor = self.pick((1, 3, 30))
        c_factor = self.pick((0.5, 1, 2))
        return moved.but(schedule=moved.schedule.rescaled(step_factor, c_factor))

    def make_valid(self, candidate: Candidate) -> Candidate:
        """A problem near this one that can be run, and is within the limits of the search."""
        question = self._question
        candidate = with_parameters_in_range(candidate, question.claim.parameters)
        if not question.varies_schedule:
            candidate = candidate.but(schedule=BROUGHT_SCHEDULE)
        return made_valid(candidate, self.largest_sizes, stays_in_span=question.rule.stays_in_span)

    # ---- The redraws

    def _redraw_k(self, candidate: Candidate) -> Candidate:
        k = self.pick((1, 2, 3, 4, 6, 8, 12), odds=(25, 32, 20, 10, 6, 4, 3))
        return resized(candidate, k, len(candidate.tail))

    def _redraw_top(self, candidate: Candidate) -> Candidate:
        """λᵢ = λ₁/conditionᵖ, where each eigenvalue has a power p between 0 and 1."""
        spread_out = np.linspace(0, 1, candidate.k)
        all_equal = np.zeros(candidate.k)
        one_weak = np.where(spread_out == 1, 1.0, 0.0)
        one_strong = np.where(spread_out > 0, 1.0, 0.0)
        powers = self.pick((all_equal, one_weak, one_strong, spread_out), odds=(3, 2, 2, 3))
        condition = self.log_uniform(1, 100)

        top = candidate.top[0] / condition**powers
        return candidate.with_eigenvalues(top, candidate.tail * top[-1] / candidate.top[-1])

    def _redraw_tail(self, candidate: Candidate) -> Candidate:
        """No tail at all, half of the time. Otherwise a flat or a geometric one."""
        count = self.pick((0, 1, 2, 3, 6, 12, 30), odds=(50, 20, 10, 7, 6, 4, 3))
        # These are log-odds of λₖ₊₁/λₖ. Only leaps can follow a problem with a narrow gap.
        usual = self._rng.uniform(-5, 3)
        narrow_gap = self._rng.uniform(3, 9)
        share_of_lambda_k = expit(self.pick((usual, narrow_gap), odds=(9, 1)))
        decay = self.pick((1.0, self._rng.uniform(0.1, 1)))
        tail = candidate.top[-1] * share_of_lambda_k * decay ** np.arange(count)
        return candidate.with_eigenvalues(candidate.top, tail)

    def _redraw_rows(self, candidate: Candidate) -> Candidate:
        extra_rows = self.pick((0, 1, 2, 3, candidate.k, 8), odds=(65, 12, 10, 5, 5, 3))
        return candidate.but(rows=candidate.k + extra_rows)

    def _redraw_d(self, candidate: Candidate) -> Candidate:
        # Data of rank k need empty dimensions, or a start could not lie outside their span.
        odds_of_none = 12 if candidate.has_noise else 1
        empty_dimensions = self.pick(
            (0, 1, candidate.rows, 10, 100, 1000), odds=(odds_of_none, 2, 5, 2, 1, 1)
        )
        return candidate.but(d=candidate.rank + empty_dimensions)

    def _redraw_scale(self, candidate: Candidate) -> Candidate:
        lambda_1 = self.pick((1.0, self.log_uniform(1e-3, 1e3)))
        relative = np.array(candidate.eigenvalues) / candidate.eigenvalues[0]
        return candidate.but(eigenvalues=numbers(relative * lambda_1))

    def _redraw_law(self, candidate: Candidate) -> Candidate:
        """A built-in law, or a few atoms with weights and lengths that may differ by orders of magnitude."""
        rng, rank = self._rng, candidate.rank
        if rng.random() < 0.5:
            return candidate.but(law=self.pick(list(LAWS)))
        if candidate.has_noise and rng.random() < 0.3:
            fainter = candidate.with_eigenvalues(candidate.top, candidate.tail * self.log_uniform(1e-3, 1))
            return with_rare_noise(fainter)

        shape = (rank + int(rng.integers(4)), rank)
        on_the_axes = np.eye(rank)
        on_a_grid = rng.integers(-1, 2, shape)
        anywhere = rng.standard_normal(shape)
        atoms: Any = self.pick((on_the_axes, on_a_grid, anywhere))
        # With only `rank` atoms, the eigenvalues and the weights fix their lengths.
        if len(atoms) > rank and rng.random() < 0.5:
            atoms = atoms * 10 ** rng.uniform(-2, 0, (len(atoms), 1))
        decades = self.pick((1, 2, 3, 6), odds=(3, 4, 2, 1))
        return candidate.with_atoms(atoms, weights=10 ** rng.uniform(-decades, 0, len(atoms)))

    def _redraw_start(self, candidate: Candidate) -> Candidate:
        """A Gaussian start, or a fixed one that is near the solution, far from it, or between."""
        rng, k = self._rng, candidate.k
        if rng.random() < 0.12:
            return candidate.but(shares=())

        equal = np.ones(k)
        in_the_weakest = np.eye(k)[-1]
        in_the_strongest = np.eye(k)[0]
        mixed = rng.random(k) ** 2
        shares = self.pick((equal, in_the_weakest, in_the_strongest, mixed), odds=(3, 3, 2, 1))

        # These are log-odds of the largest sin²θ.
        near = rng.uniform(-14, -5)
        between = rng.uniform(-4, 3)
        far = rng.uniform(2, 10)
        # Next to the solution the noise is all that there is to see, and only full-rank data have any.
        odds_of_near = 5 if candidate.has_noise else 2
        log_odds = self.pick((near, between, far), odds=(odds_of_near, 5, 1.5))
        return candidate.with_start(shares, expit(log_odds))

    def start_at_noise_floor(self, candidate: Candidate) -> Candidate:
        """With a start so near that the noise shows at once. A random start stays, as does one with no noise."""
        if candidate.random_start or not candidate.has_noise:
            return candidate
        try:
            floor = noise_floor(self._question, candidate)
        except NO_VALUE:  # A user's schedule rejects its parameters, or the claim's has no value.
            return candidate
        largest_squared_sine = min(floor * self.log_uniform(0.01, 1) / candidate.k, 0.1)
        return candidate.with_start(candidate.shares, max(largest_squared_sine, NEAR_NOISE_FLOOR))

    def _redraw_tau(self, candidate: Candidate) -> Candidate:
        return candidate.but(tau=float(expit(self._rng.uniform(-3, 3))))

    def _redraw_delta(self, candidate: Candidate) -> Candidate:
        return candidate.but(delta=self.log_uniform(1e-3, 0.9))

    def _redraw_parameter(self, name: str, candidate: Candidate) -> Candidate:
        """One of the claim's own parameters. A claim is likeliest to fail at an end of its range."""
        allowed = self._question.claim.parameters[name]
        anywhere = self.log_uniform(allowed.low, allowed.high)
        return candidate.with_parameter(
            name, self.pick((anywhere, allowed.low, allowed.high), odds=(8, 1, 1))
        )

    def _redraw_schedule(self, candidate: Candidate) -> Candidate:
        if self._own_schedule and self._rng.random() < 0.4:
            return self._with_own_schedule(candidate, self._own_schedule)

        # The first step, as ηb. Hypotheses often have their edge at 1 or at 2.
        usual = self.log_uniform(0.02, 4)
        extreme = self.log_uniform(1e-4, 100)
        eta = self.pick((usual, extreme, 1, 2), odds=(14, 4, 1.5, 0.5)) / candidate.b_or_trace
        c = self.log_uniform(0.1, 20) / candidate.gap
        switch = math.ceil(self.log_uniform(0.1, 10) / (eta * candidate.gap))

        schedules = (Constant(eta), InverseTime(c, t0=max(c / eta - 1, 0.0)), TwoPhase(eta, switch, c))
        return candidate.but(schedule=self.pick(schedules, odds=(2, 1.3, 0.7)))

    def _with_own_schedule(self, candidate: Candidate, schedule: Schedule) -> Candidate:
        """With the user's schedule. Each of its numbers is left as given, or changed a little, or much."""
        candidate = candidate.but(schedule=schedule)
        for adjustment in schedule_adjustments(candidate):
            size = self.pick((0, 0.5, 2))
            candidate = adjustment.apply(candidate, size * self._rng.normal())
        return candidate

    def _perturbed(self, candidate: Candidate, size: float) -> Candidate:
        """With noise of this size on all the entries of one of its lists."""

        def random_factors(like: Numbers) -> Any:
            return np.exp(size * self._rng.standard_normal(len(like)))

        lists = ["eigenvalues", "shares"]
        if candidate.atoms:
            # Listed twice, for twice the chance.
            lists += ["weights", "atoms", "weights", "atoms"]
        chosen = self.pick(lists)

        if chosen == "atoms":
            noise = size * self._rng.standard_normal(np.shape(candidate.atoms))
            return candidate.with_atoms(candidate.atoms + noise, candidate.weights)
        if chosen == "weights":
            return candidate.with_atoms(
                candidate.atoms, candidate.weights * random_factors(candidate.weights)
            )
        if chosen == "shares" and not candidate.random_start:
            # No factor would move a share of 0.
            shares = np.add(candidate.shares, 0.02) * random_factors(candidate.shares)
            return candidate.with_start(shares, candidate.largest_squared_sine)
        return candidate.but(
            eigenvalues=numbers(candidate.eigenvalues * random_factors(candidate.eigenvalues))
        )
