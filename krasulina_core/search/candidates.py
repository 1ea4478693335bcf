"""A problem as plain numbers, and what a search is asked about it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..algorithms.rule import Rule
from ..data.atoms import Atoms
from ..data.laws import LAWS, Law
from ..data.spectrum import Spectrum
from ..data.starts import GaussianStart, Start, TiltedStart
from ..schedules import Constant, InverseTime, Schedule, TwoPhase
from ..simulation.problem import Problem
from ..verification.claims import Changes, RunClaim

ATOMS = "atoms"
SCHEDULES: dict[str, Callable[..., Schedule]] = {
    each.name: each for each in (Constant, InverseTime, TwoPhase)
}

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Candidate:
    """Each field is a config key, so that a command can state the problem.

    `eigenvalues` are the positive ones, and `atoms` are mapped so as to have them (see `Atoms.with_spectrum`). The
    start is a `TiltedStart`, or a Gaussian one if there are no `shares`. So a seed fixes only what is sampled.
    """

    k: int = 1
    rows: int = 1
    d: int = 2
    eigenvalues: Numbers = (1.0,)
    law: str = "signs"
    atoms: tuple[Numbers, ...] = ()
    weights: Numbers = ()
    shares: Numbers = (1.0,)
    distance: float = 0.25
    schedule: str = Constant.name
    parameters: Mapping[str, Any] = field(default_factory=lambda: {"eta": 0.1})
    tau: float = 0.5
    delta: float = 0.1
    steps: int = 1

    @classmethod
    def restored(cls, plain: Mapping[str, Any]) -> "Candidate":
        """From `asdict`, by way of JSON."""
        lists: dict[str, Any] = {name: tuple(plain[name]) for name in ("eigenvalues", "weights", "shares")}
        return cls(**{**plain, **lists, "atoms": tuple(map(tuple, plain["atoms"]))})

    def but(self, **changed: Any) -> "Candidate":
        return replace(self, **changed)

    def with_parameters(self, **changed: float) -> "Candidate":
        return replace(self, parameters={**self.parameters, **changed})

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @cached_property
    def data(self) -> Law:
        return _law(self.law, self.eigenvalues, self.d, self.k, self.atoms, self.weights)

    @property
    def start(self) -> Start:
        return TiltedStart(self.rows, self.distance, self.shares) if self.shares else GaussianStart(self.rows)

    @property
    def largest_sine(self) -> float:
        """max sin²θᵢ at a tilted start."""
        return self.distance * max(self.shares) / sum(self.shares) if self.shares else 0.5

    @property
    def size(self) -> float:
        """What a step size is measured against: b, or tr Σ if the law is unbounded."""
        return self.data.b if math.isfinite(self.data.b) else self.data.spectrum.trace

    @property
    def gap(self) -> float:
        return self.data.spectrum.gap


@lru_cache(maxsize=64)
def _law(
    name: str, eigenvalues: Numbers, d: int, k: int, atoms: tuple[Numbers, ...], weights: Numbers
) -> Law:
    spectrum = Spectrum(np.array(eigenvalues), d, k)
    if name == ATOMS:
        return Atoms.with_spectrum(np.array(atoms), np.array(weights), spectrum)
    return LAWS[name](spectrum)


@dataclass(frozen=True)
class OwnSchedule:
    """A user's schedule. `make` takes its parameters as keywords, and raises an InputError if it rejects them."""

    name: str
    make: Callable[..., Schedule]
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Question:
    """Is there a problem on which `rule` breaks `claim`?

    Work is counted in seconds of a cost model and never timed, so that a seed fixes the result. `step_seconds`
    is that of one step of one trial, and `problem_seconds` is what an ordinary problem may take.
    """

    claim: RunClaim
    rule: Rule
    algorithm: str
    changes: Changes
    step_seconds: Callable[[Problem], float]
    problem_seconds: float
    own_schedule: OwnSchedule | None = None

    def schedule_of(self, candidate: Candidate) -> Schedule:
        own = self.own_schedule
        make = own.make if own and own.name == candidate.schedule else SCHEDULES[candidate.schedule]
        return make(**candidate.parameters)
