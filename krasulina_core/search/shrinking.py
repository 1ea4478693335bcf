"""From a problem on which a claim fails, or comes close, to a simple one: few dimensions, few atoms, round numbers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..schedules import Constant
from .candidates import ATOMS, Candidate
from .explorer import Explorer, Tested
from .space import head_and_tail, numbers, retuned, with_atoms, with_eigenvalues, with_shares

EFFORT = 2
# A simpler problem must keep half the margin, or this much, so that a short run can still show the failure.
CLEAR = -1.0
# Where the claim does not fail, a simpler problem may have so much more margin.
NEARLY = 0.05
# The moves that may restore a hypothesis after the data or the start were made simpler.
REPAIRS = ("schedule.", "basin")


def shrink(explorer: Explorer, first: Tested, problems: float) -> Tested:
    """Greedily. Round numbers come last, and for them a part of the work is kept."""
    best, tried = first, set()

    def is_as_bad(tested: Tested) -> bool:
        if first.margin < 0:
            return tested.margin <= max(first.margin / 2, CLEAR)
        return tested.reached > 0 and tested.margin <= first.margin + NEARLY

    def improve(candidates: Iterator[Candidate], repairs: tuple[str, ...], limit: float) -> bool:
        nonlocal best
        old = best.candidate
        for candidate in map(explorer.space.tidy, candidates):
            if candidate == old or (key := repr(candidate.but(steps=0))) in tried or explorer.work > limit:
                continue
            tried.add(key)
            met = explorer.meet(retuned(candidate, old) if repairs else candidate, repairs)
            if met and not best.exact:
                met = explorer.with_like_steps(met, old.but(steps=min(old.steps, 3 * best.at)))
            if met and (tested := explorer.test(met, EFFORT)) and is_as_bad(tested):
                best = tested
                return True
        return False

    while improve(_smaller(best.candidate), REPAIRS, 0.7 * problems):
        pass
    for rounder in _roundings(best.candidate):
        improve(rounder(best.candidate), REPAIRS if rounder in DATA_ROUNDINGS else (), problems)
    return best


def _smaller(c: Candidate) -> Iterator[Candidate]:
    """The largest simplifications first."""
    head, tail = head_and_tail(c)
    yield with_eigenvalues(c, head / head[0], tail / head[0])
    yield c.but(rows=c.k)
    for count in 0, 1, len(tail) // 2, len(tail) * 3 // 4, len(tail) - 1:
        yield with_eigenvalues(c, head, tail[: max(count, 0)])
    for kept in [c.k - 1], [0, c.k - 1][-c.k :], range(c.k // 2, c.k), range(1, c.k), range(c.k - 1):
        if kept:
            yield _with_components(c, list(kept))
    yield c.but(rows=c.rows - 1)
    for d in 0, c.rows + c.k, c.d // 10, c.d // 2, c.d * 3 // 4, c.d - 1:
        yield c.but(d=min(d, c.d))
    yield from _simpler_laws(c)
    if c.law == ATOMS:
        for i in range(len(c.atoms) if len(c.atoms) > c.rank else 0):
            yield with_atoms(c, np.delete(c.atoms, i, axis=0), np.delete(c.weights, i))
        if len(c.atoms) == c.rank:
            yield with_atoms(c, np.eye(c.rank), sorted(c.weights, reverse=True))
            yield with_atoms(c, np.eye(c.rank), sorted(c.weights))
    if c.schedule != Constant.name:
        first = c.parameters.get("eta") or c.parameters.get("c", 1 / c.size) / (c.parameters.get("t0", 0) + 1)
        yield c.but(schedule=Constant.name, parameters={"eta": first})
    if len(set(c.shares)) > 1 or not c.shares:
        yield with_shares(c, np.ones(c.k), c.largest_sine)
        if np.count_nonzero(c.shares) != 1:
            yield with_shares(c, np.eye(c.k)[-1], c.largest_sine)
            yield with_shares(c, np.eye(c.k)[0], c.largest_sine)
    yield with_eigenvalues(c, np.full(c.k, head[0]), tail * head[0] / head[-1])
    yield with_eigenvalues(c, head, np.full(len(tail), tail.max(initial=0)))


def _simpler_laws(c: Candidate) -> Iterator[Candidate]:
    return (c.but(law=law) for law in {"signs": [], "spikes": ["signs"]}.get(c.law, ["signs", "spikes"]))


def _with_components(c: Candidate, kept: list[int]) -> Candidate:
    """With only some of the top k directions."""
    head, tail = head_and_tail(c)
    smaller = with_eigenvalues(c, head[kept], tail)
    if c.shares:
        shares = np.take(c.shares, kept)
        smaller = with_shares(smaller, shares if shares.any() else shares + 1, c.largest_sine)
    return (
        with_atoms(smaller, np.take(c.atoms, [*kept, *range(c.k, c.rank)], axis=1), c.weights)
        if c.atoms
        else smaller
    )


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _neighbours(value: float) -> list[float]:
    """Round numbers on both sides of it, the roundest first, since it may lie on the edge of a hypothesis."""
    found = []
    for digits in (1, 2, 3, 4) if value else ():
        unit = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        near = {rounded(way(value / unit) * unit, digits) for way in (math.floor, math.ceil)}
        found += sorted(near, key=lambda each: abs(each - value))
    # Nothing is rounder than itself.
    return found[: found.index(value)] if value in found else found


def _round_eigenvalues(c: Candidate) -> Iterator[Candidate]:
    power = 10.0 ** round(math.log10(c.eigenvalues[0]))
    for scale, digits in (power / c.eigenvalues[0], 1), (1, 1), (1, 2), (1, 3), (1, 4):
        yield c.but(eigenvalues=tuple(rounded(scale * each, digits) for each in c.eigenvalues))
        if all(each == rounded(each, digits) for each in c.eigenvalues):
            return


def _round_weights(c: Candidate) -> Iterator[Candidate]:
    """So that they sum to 1: the largest takes what the others leave."""
    for digits in (1, 2, 3) if c.atoms else ():
        weights = np.array([rounded(each / sum(c.weights), digits) for each in c.weights])
        weights[weights.argmax()] = round(1 - np.delete(weights, weights.argmax()).sum(), 12)
        if weights.min() > 0:
            yield c.but(weights=numbers(weights))


def _round_atoms(c: Candidate) -> Iterator[Candidate]:
    """To whole numbers. Their scale is that of the eigenvalues, whatever it is here."""
    for largest in (1, 3, 10, 100, 1000) if c.atoms else ():
        atoms = np.rint(np.array(c.atoms) * largest / np.abs(c.atoms).max()) + 0.0
        yield with_atoms(c, atoms, c.weights)
        if (atoms == c.atoms).all():
            return


def _merge_atoms(c: Candidate) -> Iterator[Candidate]:
    """Rounding may have made some of them equal, up to their signs."""
    weights: dict[tuple[float, ...], float] = defaultdict(float)
    for atom, weight in zip(c.atoms, c.weights, strict=True):
        weights[max(atom, numbers(0.0 - np.array(atom)))] += weight
    if weights:
        yield with_atoms(c, list(weights), list(weights.values()))


def _round_shares(c: Candidate) -> Iterator[Candidate]:
    for digits in (1, 2) if c.shares else ():
        yield c.but(shares=numbers(np.round(np.array(c.shares) / max(c.shares), digits)))


def _round_distance(c: Candidate) -> Iterator[Candidate]:
    if c.shares:
        usual = [0.5, 0.1, 0.9, 0.01, 0.99] * (c.distance != 0.5)
        yield from (c.but(distance=each) for each in [*usual, *_neighbours(c.distance)])


DATA_ROUNDINGS = (
    _round_eigenvalues,
    _round_atoms,
    _merge_atoms,
    _simpler_laws,
    _round_weights,
    _round_shares,
    _round_distance,
)


def _roundings(candidate: Candidate) -> Iterator[Callable[[Candidate], Iterator[Candidate]]]:
    def of_key(key: str, usual: float) -> Callable[[Candidate], Iterator[Candidate]]:
        def options(c: Candidate) -> Iterator[Candidate]:
            values = [usual, *_neighbours(getattr(c, key))] * (getattr(c, key) != usual)
            return (c.but(**{key: each}) for each in values if each < 1)

        return options

    def of_parameter(key: str, kind: Any) -> Callable[[Candidate], Iterator[Candidate]]:
        return lambda c: (c.with_parameters(**{key: kind(each)}) for each in _neighbours(c.parameters[key]))

    yield from DATA_ROUNDINGS
    yield of_key("tau", Candidate.tau)
    yield of_key("delta", Candidate.delta)
    for key, value in candidate.parameters.items():
        if type(value) in (int, float):
            yield of_parameter(key, type(value))
