"""From a problem on which a claim fails, or comes close, to a simple one: few dimensions, few atoms, round numbers.

Shrinking is greedy. It tries simpler problems in turn, and takes the first that meets the hypotheses and is still
about as bad for the claim. First it simplifies the structure, for as long as that succeeds. Then it rounds each
number once.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from ..schedules import Constant
from .candidates import ATOMS, Candidate, Numbers, numbers
from .explorer import Explorer
from .question import Question
from .reports import Tested
from .solver import Allowed

# The effort of each test.
EFFORT = 2
# The share of the budget that may go on the structure. The rest is kept for round numbers.
STRUCTURE_SHARE = 0.7
# A simpler problem must keep half of a failure's margin, or this margin, so that a short run can still show it.
SUFFICIENT_MARGIN = -1.0
# Where the claim does not fail, a simpler problem may have so much more margin.
MARGIN_ALLOWANCE = 0.05

# From a problem to simpler ones, the simplest first.
Simplification = Callable[[Candidate], Iterator[Candidate]]


def shrink(explorer: Explorer, original: Tested, budget: float) -> Tested:
    """The simplest problem found that is about as bad for the claim as the original."""
    shrinker = _Shrinker(explorer, original)
    while shrinker.improve(_simpler_structures, Allowed.STEP_SIZES_AND_BASIN, STRUCTURE_SHARE * budget):
        pass

    # Where other data or another start break a hypothesis, the step sizes and the basin may make up for it.
    for rounding in DATA_AND_START_ROUNDINGS:
        shrinker.improve(rounding, Allowed.STEP_SIZES_AND_BASIN, budget)

    # The simpler data may allow far larger steps, and so a far shorter run.
    shrinker.improve(partial(_larger_steps, explorer.question), Allowed.STEP_SIZES_AND_BASIN, budget)

    # τ, δ and all parameters come last, and then nothing may move: it would spoil a number that is round already.
    shrinker.improve(_round_tau, Allowed.NO_MOVE, budget)
    shrinker.improve(_round_delta, Allowed.NO_MOVE, budget)
    for key in shrinker.best.candidate.schedule.numeric_parameters:
        shrinker.improve(partial(_round_schedule_parameter, key), Allowed.NO_MOVE, budget)
    for name, _ in shrinker.best.candidate.parameters:
        shrinker.improve(partial(_round_claims_parameter, name), Allowed.NO_MOVE, budget)
    return shrinker.best


class _Shrinker:
    """Keeps the simplest problem so far in `best`."""

    def __init__(self, explorer: Explorer, original: Tested) -> None:
        self._explorer = explorer
        self._original = original
        self._tried: set[str] = set()
        self.best = original

    def improve(self, simplification: Simplification, repairs: Allowed, budget: float) -> bool:
        """Take the first of the simpler problems that is still as bad, and say whether there was one."""
        current = self.best.candidate
        for proposal in simplification(current):
            if self._explorer.work > budget:
                break
            simpler = self._explorer.space.make_valid(proposal)
            if simpler == current or simpler.problem_key in self._tried:
                continue
            self._tried.add(simpler.problem_key)

            tested = self._test(simpler, repairs)
            if tested is not None and self._is_as_bad(tested):
                self.best = tested
                return True
        return False

    def _test(self, simpler: Candidate, repairs: Allowed) -> Tested | None:
        """Test a simpler problem, with step sizes and a length that suit it. None if it cannot be tested."""
        current = self.best.candidate
        if repairs is not Allowed.NO_MOVE:
            simpler = simpler.with_step_sizes_like(current)
        repaired = self._explorer.meet(simpler, repairs)
        if repaired is None:
            return None
        return self._explorer.test(self._with_length(repaired), EFFORT)

    def _with_length(self, simpler: Candidate) -> Candidate:
        """An enumerated run keeps its few steps. A failure need not go far beyond the step that decides."""
        best = self.best
        if best.exact:
            return simpler
        if not best.fails and best.noisy_and_ran_to_end:
            return self._explorer.to_its_end(simpler)
        steps = min(best.candidate.steps, 3 * best.deciding_step) if best.fails else best.candidate.steps
        return self._explorer.question.with_length_like(simpler, best.candidate.but(steps=steps))

    def _is_as_bad(self, tested: Tested) -> bool:
        if self._original.fails:
            return tested.margin <= max(self._original.margin / 2, SUFFICIENT_MARGIN)
        # A problem that is shown as the closest must stay one to learn from.
        original = self._original
        if original.constant:
            allowed_fall = math.exp(MARGIN_ALLOWANCE + original.constant.standard_error)
            return (
                tested.constant is not None
                and tested.constant.estimate * allowed_fall >= original.constant.estimate
            )
        if original.is_close_in_the_noise and not tested.is_close_in_the_noise:
            return False
        if original.closest_after_moving is None:
            return tested.could_have_failed and tested.margin <= original.margin + MARGIN_ALLOWANCE
        if tested.closest_after_moving is None:
            return False
        allowed_factor = math.exp(MARGIN_ALLOWANCE + tested.closest_after_moving.standard_error)
        return tested.closest_after_moving.slack <= original.closest_after_moving.slack * allowed_factor


# ---- Simpler structures


def _simpler_structures(candidate: Candidate) -> Iterator[Candidate]:
    """The largest simplifications first. Some may leave the problem as it is."""
    top, tail = candidate.top, candidate.tail
    yield candidate.with_eigenvalues(top / top[0], tail / top[0])  # λ₁ = 1
    yield candidate.but(rows=candidate.k)
    yield from _shorter_tails(candidate)
    yield from _fewer_components(candidate)
    yield candidate.but(rows=candidate.rows - 1)
    yield from _fewer_dimensions(candidate)
    yield from _simpler_laws(candidate)
    yield from _simpler_atoms(candidate)
    yield from _constant_step(candidate)
    yield from _simpler_starts(candidate)
    yield candidate.with_eigenvalues(np.full(candidate.k, top[0]), tail * top[0] / top[-1])  # λ₁ = λₖ
    yield candidate.with_eigenvalues(top, np.full(len(tail), tail.max(initial=0)))  # a flat tail


def _shorter_tails(candidate: Candidate) -> Iterator[Candidate]:
    length = len(candidate.tail)
    for kept in 0, 1, length // 2, length * 3 // 4, max(length - 1, 0):
        yield candidate.with_eigenvalues(candidate.top, candidate.tail[:kept])


def _fewer_components(candidate: Candidate) -> Iterator[Candidate]:
    every = list(range(candidate.k))
    only_the_weakest = every[-1:]
    strongest_and_weakest = sorted({every[0], every[-1]})
    weaker_half = every[candidate.k // 2 :]
    all_but_the_strongest = every[1:]
    all_but_the_weakest = every[:-1]
    for kept in (
        only_the_weakest,
        strongest_and_weakest,
        weaker_half,
        all_but_the_strongest,
        all_but_the_weakest,
    ):
        if kept:
            yield _with_components(candidate, kept)


def _with_components(candidate: Candidate, kept: list[int]) -> Candidate:
    """With only these of the top k eigenvectors."""
    smaller = candidate.with_eigenvalues(candidate.top[kept], candidate.tail)
    if not candidate.random_start:
        shares = np.take(candidate.shares, kept)
        if not shares.any():
            shares = np.ones(len(kept))
        smaller = smaller.with_start(shares, candidate.largest_squared_sine)
    if candidate.atoms:
        columns = [*kept, *range(candidate.k, candidate.rank)]
        smaller = smaller.with_atoms(np.take(candidate.atoms, columns, axis=1), candidate.weights)
    return smaller


def _fewer_dimensions(candidate: Candidate) -> Iterator[Candidate]:
    """A d that is too small is raised to the least there can be when the problem is made valid."""
    d = candidate.d
    room_for_k_angles = candidate.rows + candidate.k
    for smaller in 0, room_for_k_angles, d // 10, d // 2, d * 3 // 4, d - 1:
        yield candidate.but(d=min(smaller, d))


def _simpler_laws(candidate: Candidate) -> Iterator[Candidate]:
    """Signs are the simplest law, and spikes the next."""
    for law in "signs", "spikes":
        if candidate.law == law:
            return
        yield candidate.but(law=law)


def _simpler_atoms(candidate: Candidate) -> Iterator[Candidate]:
    """With one atom less; or, if none can be spared, with the atoms on the axes."""
    if candidate.law != ATOMS:
        return
    atoms, weights = candidate.atoms, candidate.weights
    if len(atoms) > candidate.rank:
        for i in range(len(atoms)):
            yield candidate.with_atoms(np.delete(atoms, i, axis=0), np.delete(weights, i))
    else:
        yield candidate.with_atoms(np.eye(candidate.rank), sorted(weights, reverse=True))
        yield candidate.with_atoms(np.eye(candidate.rank), sorted(weights))


def _constant_step(candidate: Candidate) -> Iterator[Candidate]:
    """With the first step size throughout, as far as the usual names of parameters tell it; else with η = 1/b."""
    if candidate.schedule.is_constant:
        return
    # A user's parameter of the same name may be something else, such as a list or a negative power.
    positive = {key: value for key, value in candidate.schedule.numeric_parameters.items() if value > 0}
    if "eta" in positive:
        eta = positive["eta"]
    else:
        eta = positive.get("c", 1 / candidate.b_or_trace) / (positive.get("t0", 0) + 1)
    yield candidate.but(schedule=Constant(eta))


def _larger_steps(question: Question, candidate: Candidate) -> Iterator[Candidate]:
    """Up to η₁b = 0.1, and by a factor that is worth the change."""
    most = 0.1 / (question.first_step_size(candidate) * candidate.b_or_trace)
    for factor in most, math.sqrt(most):
        if factor > 100:
            yield candidate.but(schedule=candidate.schedule.rescaled(factor, 1))


def _simpler_starts(candidate: Candidate) -> Iterator[Candidate]:
    """With equal angles, or with all of Δ⁰ in the weakest or in the strongest eigenvector."""
    has_equal_angles = len(set(candidate.shares)) == 1
    if has_equal_angles:
        return
    yield candidate.with_start(np.ones(candidate.k), candidate.largest_squared_sine)
    if np.count_nonzero(candidate.shares) != 1:
        yield candidate.with_start(np.eye(candidate.k)[-1], candidate.largest_squared_sine)
        yield candidate.with_start(np.eye(candidate.k)[0], candidate.largest_squared_sine)


# ---- Round numbers


def _rounded(value: float, digits: int) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}")


def _rounder_numbers(value: float) -> list[float]:
    """Numbers of fewer digits than this one, the roundest first.

    They lie on both sides of it, since it may be on the edge of a hypothesis.
    """
    if value == 0:
        return []
    found: list[float] = []
    for digits in 1, 2, 3, 4:
        unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        below = _rounded(math.floor(value / unit) * unit, digits)
        above = _rounded(math.ceil(value / unit) * unit, digits)
        for neighbour in sorted({below, above}, key=lambda number: abs(number - value)):
            if neighbour == value:
                return found
            found.append(neighbour)
    return found


def _usual_or_rounder(value: float, usual: Iterable[float]) -> list[float]:
    """The usual values, and then rounder ones than this. Nothing, if it is the first usual one already."""
    usual = list(usual)
    return [] if value == usual[0] else [*usual, *_rounder_numbers(value)]


def _round_eigenvalues(candidate: Candidate) -> Iterator[Candidate]:
    """To one digit with λ₁ scaled to a power of ten; and then unscaled, to more and more digits."""
    eigenvalues = candidate.eigenvalues
    to_power_of_ten = 10.0 ** round(math.log10(eigenvalues[0])) / eigenvalues[0]
    for factor, digits in (to_power_of_ten, 1), (1, 1), (1, 2), (1, 3), (1, 4):
        yield candidate.but(eigenvalues=tuple(_rounded(factor * value, digits) for value in eigenvalues))
        if all(value == _rounded(value, digits) for value in eigenvalues):
            return


def _round_atoms(candidate: Candidate) -> Iterator[Candidate]:
    """To small whole numbers. Their scale does not matter, since the eigenvalues set it."""
    if not candidate.atoms:
        return
    for largest in 1, 3, 10, 100, 1000:
        # Adding 0 turns −0.0 into 0.0.
        atoms = np.rint(np.array(candidate.atoms) * largest / np.abs(candidate.atoms).max()) + 0.0
        yield candidate.with_atoms(atoms, candidate.weights)
        if (atoms == candidate.atoms).all():
            return


def _merge_atoms(candidate: Candidate) -> Iterator[Candidate]:
    """Rounding may have made some atoms equal, up to their signs."""
    if not candidate.atoms:
        return
    merged: dict[Numbers, float] = defaultdict(float)
    for atom, weight in zip(candidate.atoms, candidate.weights, strict=True):
        opposite = numbers(0.0 - np.array(atom))
        merged[max(atom, opposite)] += weight
    yield candidate.with_atoms(list(merged), list(merged.values()))


def _round_weights(candidate: Candidate) -> Iterator[Candidate]:
    """So that they sum to 1: the largest takes what the others leave."""
    if not candidate.atoms:
        return
    total = sum(candidate.weights)
    for digits in 1, 2, 3:
        weights = np.array([_rounded(weight / total, digits) for weight in candidate.weights])
        largest = weights.argmax()
        weights[largest] = round(1 - np.delete(weights, largest).sum(), 12)
        if weights.min() > 0:
            yield candidate.but(weights=numbers(weights))


def _round_shares(candidate: Candidate) -> Iterator[Candidate]:
    if candidate.random_start:
        return
    relative = np.array(candidate.shares) / max(candidate.shares)
    for decimals in 1, 2:
        yield candidate.but(shares=numbers(np.round(relative, decimals)))


def _round_distance(candidate: Candidate) -> Iterator[Candidate]:
    if candidate.random_start:
        return
    for distance in _usual_or_rounder(candidate.distance, usual=(0.5, 0.1, 0.9, 0.01, 0.99)):
        yield candidate.but(distance=distance)


def _round_tau(candidate: Candidate) -> Iterator[Candidate]:
    for tau in _usual_or_rounder(candidate.tau, usual=[Candidate.tau]):
        if tau < 1:
            yield candidate.but(tau=tau)


def _round_delta(candidate: Candidate) -> Iterator[Candidate]:
    for delta in _usual_or_rounder(candidate.delta, usual=[Candidate.delta]):
        if delta < 1:
            yield candidate.but(delta=delta)


def _round_schedule_parameter(key: str, candidate: Candidate) -> Iterator[Candidate]:
    value = candidate.schedule.parameters[key]
    for rounder in _rounder_numbers(value):
        yield candidate.with_schedule_parameter(key, int(rounder) if isinstance(value, int) else rounder)


def _round_claims_parameter(name: str, candidate: Candidate) -> Iterator[Candidate]:
    """The nearest power of ten, and then numbers of more digits."""
    value = dict(candidate.parameters)[name]
    for rounder in _usual_or_rounder(value, usual=[float(f"1e{round(math.log10(value))}")]):
        yield candidate.with_parameter(name, rounder)


DATA_AND_START_ROUNDINGS: tuple[Simplification, ...] = (
    _round_eigenvalues,
    _round_atoms,
    _merge_atoms,
    _simpler_laws,  # again, since merged atoms may be those of a built-in law
    _round_weights,
    _round_shares,
    _round_distance,
)
