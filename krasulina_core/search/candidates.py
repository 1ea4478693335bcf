"""A problem that the search may try, and the question that is asked about it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import cost
from ..algorithms.rule import Rule
from ..arrays import Floats
from ..data.atoms import Atoms
from ..data.laws import LAWS, Law
from ..data.spectrum import Spectrum
from ..data.starts import GaussianStart, Start, TiltedStart
from ..errors import InputError
from ..schedules import BUILT_IN_SCHEDULES, Constant, Schedule
from ..simulation.enumeration import enumerable_steps
from ..simulation.problem import Problem
from ..simulation.streams import Streams
from ..verification.claims import Changes, RunClaim

# The name of a law on weighted atoms. Any other law's name is a key of LAWS.
ATOMS = "atoms"
# The first steps of a user's schedule are checked as soon as a problem is made with it.
CHECKED_STEPS = 10
# What a formula may raise on a problem that its author did not have in mind.
NO_VALUE = (InputError, ArithmeticError, ValueError)
# A rule is slow if a step of the simplest problem takes longer than this. Algorithm 1 takes 2e-9 seconds.
SLOW_STEP_SECONDS = 1e-7

Numbers = tuple[float, ...]


def numbers(values: ArrayLike) -> Numbers:
    """An array as a tuple of Python floats, which can be compared and saved."""
    return tuple(np.asarray(values, dtype=np.float64).tolist())


@dataclass(frozen=True)
class Candidate:
    """A problem, with the length of its run. Each field is a config key, so that a command can state it.

    Nothing in it is random: a seed fixes only the samples, and the starts if they are Gaussian. With a rule and
    random streams it makes the simulator's `Problem`: see `Question.problem_of`.
    """

    k: int = 1
    rows: int = 1  # k′
    d: int = 2
    eigenvalues: Numbers = (1.0,)  # the positive ones, largest first
    law: str = "signs"
    # For the law ATOMS. They are mapped linearly so as to have those eigenvalues: see `Atoms.with_spectrum`.
    atoms: tuple[Numbers, ...] = ()
    weights: Numbers = ()
    # How the start divides Δ⁰ = `distance` among the top k eigenvectors. With no shares the start is Gaussian.
    shares: Numbers = (1.0,)
    distance: float = 0.25
    schedule: Schedule = Constant(0.1)  # noqa: RUF009  it is frozen
    tau: float = 0.5
    delta: float = 0.1
    steps: int = 1

    # ---- What follows from the fields

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def top(self) -> Floats:
        """The top k eigenvalues."""
        return np.array(self.eigenvalues[: self.k])

    @property
    def tail(self) -> Floats:
        """The other positive eigenvalues."""
        return np.array(self.eigenvalues[self.k :])

    @property
    def has_noise(self) -> bool:
        """Whether Σ has more than k positive eigenvalues, so that samples move an iterate off the solution."""
        return self.rank > self.k

    @cached_property
    def data(self) -> Law:
        return _law(self.law, self.eigenvalues, self.d, self.k, self.atoms, self.weights)

    @property
    def b_or_trace(self) -> float:
        """What a step size is measured against: b, or tr Σ if the law is unbounded."""
        return self.data.b if math.isfinite(self.data.b) else self.data.spectrum.trace

    @property
    def gap(self) -> float:
        return self.data.spectrum.gap

    @property
    def random_start(self) -> bool:
        return not self.shares

    @property
    def start(self) -> Start:
        if self.random_start:
            return GaussianStart(self.rows)
        return TiltedStart(self.rows, self.distance, self.shares)

    @property
    def largest_squared_sine(self) -> float:
        """max sin²θᵢ at the start. For a random start it is ½, which a fixed start in its place then takes."""
        if self.random_start:
            return 0.5
        return self.distance * max(self.shares) / sum(self.shares)

    @property
    def problem_key(self) -> str:
        """Text that is the same for two candidates exactly if they differ in their steps at most."""
        return repr(self.but(steps=0))

    # ---- Changed copies

    def but(self, **changed: Any) -> "Candidate":
        """A copy with other values of some fields."""
        return replace(self, **changed)

    def with_schedule_parameter(self, key: str, value: float) -> "Candidate":
        return self.but(schedule=self.schedule.with_parameters(**{key: value}))

    def with_atoms(self, atoms: ArrayLike, weights: ArrayLike) -> "Candidate":
        rows = tuple(numbers(atom) for atom in np.asarray(atoms))
        return self.but(law=ATOMS, atoms=rows, weights=numbers(weights))

    def with_start(self, shares: ArrayLike, largest_squared_sine: float) -> "Candidate":
        """With a fixed start whose sin²θᵢ are in proportion to `shares`, and at most `largest_squared_sine`."""
        relative = np.asarray(shares) / np.max(shares)
        return self.but(shares=numbers(relative), distance=float(largest_squared_sine * relative.sum()))

    def with_eigenvalues(self, top: ArrayLike, tail: ArrayLike) -> "Candidate":
        """With another spectrum. If k or the rank changes, k′ − k and d − rank stay as they are."""
        eigenvalues = (*numbers(top), *numbers(tail))
        k = np.size(top)
        return self.but(
            eigenvalues=eigenvalues, k=k, rows=self.rows + k - self.k, d=self.d + len(eigenvalues) - self.rank
        )

    def with_step_sizes_like(self, before: "Candidate") -> "Candidate":
        """After a change of the data: with step sizes that keep η₁b and c·gap as they were `before`.

        A schedule that the change has touched is left alone.
        """
        if self.schedule != before.schedule:
            return self
        return self.but(
            schedule=self.schedule.rescaled(before.b_or_trace / self.b_or_trace, before.gap / self.gap)
        )

    # ---- As JSON, in checkpoints and in summary.json

    def plain(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "rows": self.rows,
            "d": self.d,
            "eigenvalues": self.eigenvalues,
            "law": self.law,
            "atoms": self.atoms,
            "weights": self.weights,
            "shares": self.shares,
            "distance": self.distance,
            "schedule": self.schedule.name,
            "parameters": dict(self.schedule.parameters),
            "tau": self.tau,
            "delta": self.delta,
            "steps": self.steps,
        }

    @classmethod
    def restored(cls, plain: Mapping[str, Any], own_schedule: Schedule | None) -> "Candidate":
        """The inverse of `plain`. JSON holds only the name of a user's schedule, so that is passed."""
        fields = dict(plain)
        parameters = fields.pop("parameters")
        if own_schedule and plain["schedule"] == own_schedule.name:
            fields["schedule"] = own_schedule.with_parameters(**parameters)
        else:
            fields["schedule"] = BUILT_IN_SCHEDULES[plain["schedule"]](**parameters)
        for name in "eigenvalues", "weights", "shares":
            fields[name] = tuple(plain[name])
        fields["atoms"] = tuple(tuple(atom) for atom in plain["atoms"])
        return cls(**fields)


@lru_cache(maxsize=64)
def _law(
    name: str, eigenvalues: Numbers, d: int, k: int, atoms: tuple[Numbers, ...], weights: Numbers
) -> Law:
    """Cached, since most moves of the search leave the law as it is."""
    spectrum = Spectrum(np.array(eigenvalues), d, k)
    if name == ATOMS:
        return Atoms.with_spectrum(np.array(atoms), np.array(weights), spectrum)
    return LAWS[name](spectrum)


@dataclass(frozen=True)
class Question:
    """Is there a problem on which `rule` breaks `claim`?"""

    claim: RunClaim
    rule: Rule
    algorithm: str  # the rule's name
    changes: Changes
    # The unit of work: the seconds of the cost model that an ordinary test of one problem may take.
    test_seconds: float
    own_schedule: Schedule | None = None  # the user's, which is tried beside the built-in ones
    allows_leaps: bool = True

    @property
    def may_leap(self) -> bool:
        return self.allows_leaps and not self.claim.needs_single_steps

    @cached_property
    def rule_is_slow(self) -> bool:
        return cost.search_step_seconds(self.problem_of(Candidate(), Streams(0))) > SLOW_STEP_SECONDS

    def problem_of(self, candidate: Candidate, streams: Streams) -> Problem:
        """The candidate as something to simulate. A user's schedule may reject its parameters, by an InputError."""
        law = candidate.data
        candidate.schedule.require_valid(CHECKED_STEPS)
        return Problem(law, candidate.start, candidate.schedule, candidate.tau, streams, self.rule)

    def first_step_size(self, candidate: Candidate) -> float:
        """η₁. A rule with no step size moves about as fast as Algorithm 1 does at η = 1/b."""
        return float(candidate.schedule.at(1)) if self.rule.uses_step_size else 1 / candidate.b_or_trace

    def time_constant(self, candidate: Candidate) -> float:
        """1/(η₁·gap): the steps of the first size in which the slowest direction shrinks by a factor of e."""
        return max(1.0, 1 / max(self.first_step_size(candidate) * candidate.gap, 1e-90))

    def with_length_like(self, candidate: Candidate, before: Candidate) -> Candidate:
        """The candidate with a run of as many time constants as the problem `before` it had."""
        steps = before.steps * self.time_constant(candidate) / self.time_constant(before)
        return candidate.but(steps=max(1, round(steps)))

    def enumerable_steps(self, problem: Problem, seconds: float) -> int:
        """The longest run whose paths can all be followed in so many seconds; 0 unless the law is finite."""
        last_step = cost.search_step_seconds(problem) + cost.measure_seconds(problem, self.claim.measured_in)
        # The paths at least double at each step, so all earlier steps together cost no more than the last.
        return enumerable_steps(problem, seconds / (2 * last_step))
