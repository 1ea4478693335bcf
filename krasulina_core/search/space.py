"""The problems that the search ranges over, and the moves that lead from one to another.

A jump draws one feature anew, often at a special value such as rank Σ = k, since hypotheses ask for those. A dial
turns one number by a given amount, on a logarithmic scale, so that a hypothesis can be solved for it.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..arrays import Floats
from ..data.laws import LAWS
from ..schedules import Constant, InverseTime, TwoPhase
from .candidates import ATOMS, SCHEDULES, Candidate, Numbers, Question

MOST_K, MOST_RANK, MOST_ROWS, MOST_D = 24, 128, 48, 10**6
# A rule that may leave the span of its data runs in all d dimensions.
MOST_FULL_D = 64
MOST_RANK_OF_ATOMS, LEAST_WEIGHT = 12, 1e-6
# These keep 1 − sin²θ, the gap and the like to ten digits, so that a claim's formula does not fail by rounding.
NEAREST, FARTHEST, LEAST_GAP, LEAST_EIGENVALUE = 1e-6, 1 - 1e-6, 1e-4, 1e-7
SCALES = 1e-6, 1e6
# A schedule's parameter that is given as a whole number, and is at least this, is taken to count steps.
LEAST_COUNT = 10

Jump = Callable[[Candidate], Candidate]
Dial = Callable[[Candidate, float], Candidate]
Option = TypeVar("Option")


def numbers(values: ArrayLike) -> Numbers:
    return tuple(np.asarray(values, dtype=np.float64).tolist())


def with_atoms(candidate: Candidate, atoms: ArrayLike, weights: ArrayLike) -> Candidate:
    return candidate.but(law=ATOMS, atoms=tuple(map(numbers, np.asarray(atoms))), weights=numbers(weights))


def with_shares(candidate: Candidate, shares: ArrayLike, largest_sine: float) -> Candidate:
    shares = np.asarray(shares) / np.max(shares)
    return candidate.but(shares=numbers(shares), distance=float(largest_sine * shares.sum()))


def with_eigenvalues(candidate: Candidate, head: ArrayLike, tail: ArrayLike) -> Candidate:
    """If their number changes, the extra rows stay as many, and so do the dimensions that the data leave empty."""
    eigenvalues, k = (*numbers(head), *numbers(tail)), np.size(head)
    d, rows = candidate.d + len(eigenvalues) - candidate.rank, candidate.rows + k - candidate.k
    return candidate.but(eigenvalues=eigenvalues, k=k, d=d, rows=rows)


def head_and_tail(candidate: Candidate) -> Sequence[Any]:
    return np.split(np.array(candidate.eigenvalues), [candidate.k])


def retuned(new: Candidate, old: Candidate) -> Candidate:
    """With steps that are to the new data what they were to the old: the same η₁b, and the same c·gap."""
    factors = {"eta": old.size / new.size, "c": old.gap / new.gap}
    factors["t0"] = factors["c"] / factors["eta"]
    if new.schedule not in SCHEDULES or new.parameters != old.parameters:
        return new
    return new.with_parameters(
        **{key: factors[key] * new.parameters[key] for key in factors.keys() & new.parameters}
    )


class Space:
    def __init__(self, question: Question, rng: np.random.Generator) -> None:
        self._rng, self._own = rng, question.own_schedule
        self._most_d = MOST_D if question.rule.stays_in_span else MOST_FULL_D
        # In the order in which a whole problem is drawn.
        self.jumps: dict[str, Jump] = {
            "k": self._new_k,
            "top eigenvalues": self._new_head,
            "rank": self._new_tail,
            "rows": self._new_rows,
            "d": self._new_d,
            "scale": self._new_scale,
            "law": self._new_law,
            "start": self._new_start,
            "tau": lambda candidate: candidate.but(tau=float(expit(rng.uniform(-3, 3)))),
            "delta": lambda candidate: candidate.but(delta=self.log_uniform(1e-3, 0.9)),
            "schedule": self._new_schedule,
        }

    def pick(self, options: Sequence[Option], odds: Sequence[float] | None = None) -> Option:
        edges = np.cumsum(odds or [1] * len(options))
        return options[int(np.searchsorted(edges, self._rng.random() * edges[-1], side="right"))]

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self._rng.uniform(math.log(low), math.log(high)))

    def draw(self) -> Candidate:
        candidate = Candidate()
        for jump in self.jumps.values():
            # Only a step size needs the law to be valid, and making it so takes time.
            candidate = jump(self.tidy(candidate) if jump == self._new_schedule else candidate)
        return candidate

    def dials(self, candidate: Candidate) -> dict[str, Dial]:
        """Those that move this problem. The schedule's come first."""
        dials: dict[str, Dial] = {
            f"schedule.{key}": partial(_turn_parameter, key)
            for key, value in candidate.parameters.items()
            if type(value) in (int, float)
        }
        if candidate.shares:
            dials["distance"] = lambda c, by: with_shares(c, c.shares, _turn_share(c.largest_sine, by))
        dials["basin"] = lambda c, by: c.but(tau=_turn_share(c.tau, by))
        dials["confidence"] = lambda c, by: c.but(delta=_turn_share(c.delta, by))
        dials["size"] = lambda c, by: c.but(eigenvalues=numbers(np.array(c.eigenvalues) * math.exp(by)))
        if candidate.k > 1:
            dials["condition"] = _turn_condition
        if candidate.rank > candidate.k:
            dials["tail"] = _turn_tail
        if candidate.law == ATOMS:
            dials["rarest weight"] = _turn_rarest_weight
        dials["dimension"] = lambda c, by: c.but(d=_turn_count(c.d, by))
        dials["row count"] = lambda c, by: c.but(rows=_turn_count(c.rows, by))
        dials["component count"] = lambda c, by: _resized(c, _turn_count(c.k, by), c.rank - c.k)
        if candidate.rank > candidate.k:
            dials["tail count"] = lambda c, by: _resized(c, c.k, _turn_count(c.rank - c.k, by))
        return dials

    def mutate(self, candidate: Candidate) -> Candidate:
        """One move: mostly a turn of a dial, by an amount of any size."""
        rng, dials = self._rng, self.dials(candidate)
        kind, by = self.pick(("dial", "jump", "shake"), (6, 2.5, 1.5)), self.log_uniform(0.2, 3)
        if kind == "dial":
            name = self.pick(
                list(dials), [2 if name.startswith(("schedule", "dist")) else 1 for name in dials]
            )
            moved = dials[name](candidate, by * rng.normal())
        elif kind == "jump":
            odds = [2 if name in ("law", "start", "schedule") else 1 for name in self.jumps]
            moved = self.pick(list(self.jumps.values()), odds)(candidate)
        else:
            moved = self._shaken(candidate, by / 2)
        moved = self.tidy(moved)
        return self.tidy(retuned(moved, candidate)) if rng.random() < 0.8 else moved

    def tidy(self, candidate: Candidate) -> Candidate:
        """A valid problem within the limits of the search, after a move that has changed only its own feature."""
        c = candidate
        eigenvalues = np.sort(c.eigenvalues)[::-1][: self._most_d]
        eigenvalues *= min(max(eigenvalues[0], SCALES[0]), SCALES[1]) / eigenvalues[0]
        eigenvalues[: c.k] = np.maximum(eigenvalues[: c.k], 10 * LEAST_EIGENVALUE * eigenvalues[0])
        least, most = LEAST_EIGENVALUE * eigenvalues[0], (1 - LEAST_GAP) * eigenvalues[c.k - 1]
        eigenvalues[c.k :] = np.clip(eigenvalues[c.k :], least, most)
        rows = min(max(c.rows, c.k), MOST_ROWS)
        c = c.but(
            eigenvalues=numbers(eigenvalues),
            rows=rows,
            d=min(max(c.d, len(eigenvalues), rows + 1), self._most_d),
            tau=min(max(c.tau, NEAREST), FARTHEST),
            delta=min(max(c.delta, 1e-12), FARTHEST),
        )
        return _tidy_start(self._tidy_atoms(c))

    def _tidy_atoms(self, c: Candidate) -> Candidate:
        if c.law != ATOMS or c.rank > MOST_RANK_OF_ATOMS:
            return c.but(law="spikes" if c.law == ATOMS else c.law, atoms=(), weights=()) if c.atoms else c
        atoms, weights = np.array(c.atoms)[:, : c.rank], np.maximum(c.weights, LEAST_WEIGHT * max(c.weights))
        atoms = np.hstack([atoms, np.zeros((len(atoms), c.rank - atoms.shape[1]))])
        # A sample of 0 is valid, but nobody would take it for a counterexample.
        if not (kept := atoms.any(axis=1)).any():
            return with_atoms(c, np.eye(c.rank), np.ones(c.rank))
        atoms, weights = atoms[kept], weights[kept]
        # An atom on an axis is added for each direction that the others miss.
        spanned = _rank(atoms)
        for axis in np.eye(c.rank)[::-1]:
            if spanned < c.rank and _rank(more := np.vstack([atoms, axis])) > spanned:
                atoms, weights, spanned = more, np.append(weights, weights.max()), spanned + 1
        if spanned < c.rank or len(atoms) > 2 * MOST_RANK_OF_ATOMS:
            atoms, weights = np.eye(c.rank), np.ones(c.rank)
        return with_atoms(c, atoms, weights)

    def _new_k(self, c: Candidate) -> Candidate:
        return _resized(c, self.pick((1, 2, 3, 4, 6, 8, 12), (25, 32, 20, 10, 6, 4, 3)), c.rank - c.k)

    def _new_head(self, c: Candidate) -> Candidate:
        head, tail = head_and_tail(c)
        # All equal, one weak, one strong, or spread out.
        ladder = np.linspace(0, 1, c.k)
        powers = self.pick((0 * ladder, ladder == 1, ladder > 0, ladder), (3, 2, 2, 3))
        new = head[0] / self.log_uniform(1, 100) ** powers
        return with_eigenvalues(c, new, tail * new[-1] / head[-1])

    def _new_tail(self, c: Candidate) -> Candidate:
        head, count = head_and_tail(c)[0], self.pick((0, 1, 2, 3, 6, 12, 30), (50, 20, 10, 7, 6, 4, 3))
        first, fall = expit(self._rng.uniform(-5, 3)), self.pick((1.0, self._rng.uniform(0.1, 1)))
        return with_eigenvalues(c, head, head[-1] * first * fall ** np.arange(count))

    def _new_rows(self, c: Candidate) -> Candidate:
        return c.but(rows=c.k + self.pick((0, 1, 2, 3, c.k, 8), (65, 12, 10, 5, 5, 3)))

    def _new_d(self, c: Candidate) -> Candidate:
        empty = self.pick((0, 1, c.rows, 10, 100, 1000), (12 if c.rank > c.k else 1, 2, 5, 2, 1, 1))
        return c.but(d=c.rank + empty)

    def _new_scale(self, c: Candidate) -> Candidate:
        largest = self.pick((1.0, self.log_uniform(1e-3, 1e3)))
        return c.but(eigenvalues=numbers(np.array(c.eigenvalues) / c.eigenvalues[0] * largest))

    def _new_law(self, c: Candidate) -> Candidate:
        rng = self._rng
        if rng.random() < 0.5:
            return c.but(law=self.pick(list(LAWS)))
        shape = c.rank + int(rng.integers(4)), c.rank
        atoms: Any = self.pick((np.eye(c.rank), rng.integers(-1, 2, shape), rng.standard_normal(shape)))
        if len(atoms) > c.rank and rng.random() < 0.5:
            atoms = atoms * 10 ** rng.uniform(-2, 0, (len(atoms), 1))
        decades = self.pick((1, 2, 3, 6), (3, 4, 2, 1))
        return with_atoms(c, atoms, 10 ** rng.uniform(-decades, 0, len(atoms)))

    def _new_start(self, c: Candidate) -> Candidate:
        rng, axes = self._rng, np.eye(c.k)
        if rng.random() < 0.12:
            return c.but(shares=())
        shares = self.pick((np.ones(c.k), axes[-1], axes[0], rng.random(c.k) ** 2), (3, 3, 2, 1))
        # Next to the solution the noise is all that there is to see, and only full-rank data have any.
        near, middling, far = rng.uniform(-14, -5), rng.uniform(-4, 3), rng.uniform(2, 10)
        return with_shares(
            c, shares, expit(self.pick((near, middling, far), (5 if c.rank > c.k else 2, 5, 1.5)))
        )

    def _new_schedule(self, c: Candidate) -> Candidate:
        if self._own and self._rng.random() < 0.4:
            c = c.but(schedule=self._own.name, parameters=self._own.parameters)
            for name, dial in self.dials(c).items():
                if name.startswith("schedule."):
                    c = dial(c, self.pick((0, 0.5, 2)) * self._rng.normal())
            return c
        relative = self.pick(
            (self.log_uniform(0.02, 4), self.log_uniform(1e-4, 100), 1, 2), (14, 4, 1.5, 0.5)
        )
        eta, numerator = relative / c.size, self.log_uniform(0.1, 20) / c.gap
        switch = math.ceil(self.log_uniform(0.1, 10) / (eta * c.gap))
        schedule = self.pick(
            (
                Constant(eta),
                InverseTime(numerator, max(numerator / eta - 1, 0.0)),
                TwoPhase(eta, switch, numerator),
            ),
            (2, 1.3, 0.7),
        )
        return c.but(schedule=schedule.name, parameters=schedule.parameters)

    def _shaken(self, c: Candidate, by: float) -> Candidate:
        """Noise on all the entries of one list."""

        def factors(like: Numbers) -> Any:
            return np.exp(by * self._rng.standard_normal(len(like)))

        part = self.pick(("eigenvalues", "shares", *("weights", "atoms") * 2 * bool(c.atoms)))
        if part == "atoms":
            return with_atoms(c, c.atoms + by * self._rng.standard_normal(np.shape(c.atoms)), c.weights)
        if part == "weights":
            return with_atoms(c, c.atoms, c.weights * factors(c.weights))
        if part == "shares" and c.shares:
            return with_shares(c, np.add(c.shares, 0.02) * factors(c.shares), c.largest_sine)
        return c.but(eigenvalues=numbers(c.eigenvalues * factors(c.eigenvalues)))


def _rank(atoms: Floats) -> int:
    sizes = np.linalg.svd(atoms, compute_uv=False)
    return int((sizes > 1e-4 * sizes[0]).sum())


def _tidy_start(c: Candidate) -> Candidate:
    """A start has k shares. Only d − k′ directions lie outside it, so no more of its angles are positive."""
    if not c.shares:
        return c
    sine, tilted = min(max(c.largest_sine, NEAREST), FARTHEST), sum(map(bool, c.shares))
    if len(c.shares) == c.k and tilted <= c.d - c.rows and math.isclose(sine, c.largest_sine, rel_tol=1e-13):
        return c
    shares = np.interp(np.linspace(0, 1, c.k), np.linspace(0, 1, len(c.shares)), c.shares)
    shares[np.argsort(shares, kind="stable")[: max(0, c.k - (c.d - c.rows))]] = 0
    shares[-1] += not shares.any()
    return with_shares(c, shares, sine)


def _resized(c: Candidate, k: int, beyond: int) -> Candidate:
    """With k top eigenvalues and so many others, in about the same shape."""

    def stretched(values: Any, count: int) -> Any:
        return values[np.linspace(len(values) - 1, 0, count).round().astype(int)[::-1]]

    head, tail = head_and_tail(c)
    k = min(k, MOST_K)
    return with_eigenvalues(c, stretched(head, k), stretched(tail, min(beyond, MOST_RANK - k)))


def _turn_share(share: float, by: float) -> float:
    return float(expit(logit(share) + by))


def _turn_count(count: int, by: float) -> int:
    """Any turn moves it by 1 at least."""
    turned = round(count * math.exp(by))
    return max(1, turned if turned != count else count + int(np.sign(by)))


def _turn_parameter(key: str, c: Candidate, by: float) -> Candidate:
    value = c.parameters[key]
    if isinstance(value, int) and (value >= LEAST_COUNT or c.schedule in SCHEDULES):
        return c.with_parameters(**{key: min(_turn_count(value, by), 10**15)})
    turned = value * math.exp(by) if value else max(math.expm1(by), 0.0)
    return c.with_parameters(**{key: turned}) if by and (not turned or 1e-30 < abs(turned) < 1e30) else c


def _turn_condition(c: Candidate, by: float) -> Candidate:
    """λₖ stays, and ln(λ₁/λₖ) grows by so much."""
    head, tail = head_and_tail(c)
    heights = np.log(head / head[-1])
    shape = heights / heights[0] if heights[0] > 1e-9 else np.linspace(1, 0, c.k)
    return with_eigenvalues(c, head[-1] * np.exp(shape * max(heights[0] + by, 0)), tail)


def _turn_tail(c: Candidate, by: float) -> Candidate:
    head, tail = head_and_tail(c)
    return with_eigenvalues(c, head, tail / tail[0] * head[-1] * _turn_share(tail[0] / head[-1], by))


def _turn_rarest_weight(c: Candidate, by: float) -> Candidate:
    weights = np.array(c.weights)
    weights[weights.argmin()] *= math.exp(by)
    return c.but(weights=numbers(weights))
