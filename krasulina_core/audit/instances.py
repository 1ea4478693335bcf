"""What the two sides of an inequality are computed from.

An object here holds a batch of n instances, as floats in the search and as intervals in the confirmation.
A number that belongs to the instance has shape (n, 1), and one that depends on the sample has shape
(n, atoms), so that the two mix in plain arithmetic.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..data.spectrum import Spectrum
from ..schedules import Constant, InverseTime
from ..verification.claims import Hypothesis
from ..verification.setting import Setting

Numbers: TypeAlias = Any
"""An array of floats or of intervals."""


def total(values: Numbers) -> Numbers:
    """The sum of all that an array holds for each instance, with shape (n, 1)."""
    return values.reshape(len(values), -1).sum(axis=1, keepdims=True)


def dot(left: Numbers, right: Numbers) -> Numbers:
    return (left * right).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Instance:
    """Named positive numbers, read as `instance["tau"]`."""

    parameters: Mapping[str, Numbers]

    def __getitem__(self, name: str) -> Numbers:
        return self.parameters[name]

    def __len__(self) -> int:
        return len(next(iter(self.parameters.values())))

    def outline(self) -> dict[str, Numbers]:
        """The few numbers that tell a reader what kind of instance this is."""
        return dict(self.parameters)


@dataclass(frozen=True, eq=False)
class Step(Instance):
    """One step of Algorithm 1 from W, on a sample that is ±x[j] with probability weights[j].

    The coordinates are Σ's eigenvectors, largest eigenvalue first, so U keeps the first k of them.
    """

    k: int
    x: Numbers
    weights: Numbers
    W: Numbers

    def __len__(self) -> int:
        return len(self.x)

    def outline(self) -> dict[str, Numbers]:
        sizes = {"d": self.d, "k": self.k, "k′": self.rows, "rank": self.rank}
        return {**sizes, "Δ": self.distance, "b": self.b, **self.parameters}

    def mean(self, values: Numbers) -> Numbers:
        """The exact expectation over the sample."""
        return total(self.weights * values)

    @property
    def d(self) -> int:
        return int(self.W.shape[2])

    @property
    def rows(self) -> int:
        """k′."""
        return int(self.W.shape[1])

    @property
    def eta(self) -> Numbers:
        return self["eta"]

    @cached_property
    def b(self) -> Numbers:
        """The largest ‖x‖²."""
        return dot(self.x, self.x).max(axis=1, keepdims=True)

    @cached_property
    def eigenvalues(self) -> Numbers:
        return (self.weights[:, :, None] * self.x * self.x).sum(axis=1)

    @property
    def rank(self) -> Numbers:
        return total(self.eigenvalues > 0)

    @property
    def lambda_1(self) -> Numbers:
        return self.eigenvalues[:, [0]]

    @property
    def lambda_k(self) -> Numbers:
        return self.eigenvalues[:, [self.k - 1]]

    @property
    def gap(self) -> Numbers:
        return self.lambda_k - self.eigenvalues[:, [self.k]]

    @cached_property
    def frobenius(self) -> Numbers:
        return np.sqrt(total(self.eigenvalues**2))

    @cached_property
    def P(self) -> Numbers:
        return self.W.mT @ self.W

    @cached_property
    def missed(self) -> Numbers:
        """U(I − P), the part of the top k eigenvectors that W misses, as k rows."""
        return np.eye(self.k, self.d, dtype=int) - self.P[:, : self.k]

    @cached_property
    def distance(self) -> Numbers:
        """Δ = ‖U(I − P)‖², which rounding cannot make negative."""
        return total(self.missed**2)

    @cached_property
    def s(self) -> Numbers:
        return self.x @ self.W.mT

    @cached_property
    def p(self) -> Numbers:
        return self.s @ self.W

    @cached_property
    def r(self) -> Numbers:
        return self.x - self.p

    def through_u(self, left: Numbers, right: Numbers) -> Numbers:
        """leftᵀ U right."""
        return dot(left[..., : self.k], right[..., : self.k])

    @cached_property
    def g(self) -> Numbers:
        """pᵀUr."""
        return self.through_u(self.p, self.r)

    @cached_property
    def drift(self) -> Numbers:
        """Γ = E g."""
        return self.mean(self.g)

    @cached_property
    def q(self) -> Numbers:
        """η²‖s‖²‖r‖²."""
        return self.eta**2 * dot(self.s, self.s) * dot(self.r, self.r)

    @cached_property
    def gain(self) -> Numbers:
        """J = Δᵗ − Δᵗ⁺¹, in a closed form that does not subtract two nearly equal distances."""
        s, p, r = self.s, self.p, self.r
        second_order = dot(s, s) * self.through_u(r, r) - dot(r, r) * self.through_u(p, p)
        return (2 * self.eta * self.g + self.eta**2 * second_order) / (1 + self.q)

    @property
    def next_distance(self) -> Numbers:
        return self.distance - self.gain

    def apply(self, formula: Callable[[Setting], Any], **given: Numbers) -> Numbers:
        """A formula of `theory` on each instance, told this step's parameters and whatever else is `given`."""
        return self._stack([formula(setting) for setting in self._settings(given)])

    def assume(self, hypotheses: Callable[[Setting], Sequence[Hypothesis]]) -> list[Hypothesis]:
        """Hypotheses of `theory`, with a row for each instance in their sides."""
        return [
            replace(
                each[0], left=self._stack([h.left for h in each]), right=self._stack([h.right for h in each])
            )
            for each in zip(*map(hypotheses, self._settings({})), strict=True)
        ]

    def _settings(self, given: Mapping[str, Numbers]) -> Iterator[Setting]:
        """What a claim would be told about each instance. A parameter that the step lacks is NaN."""
        columns = {**self.parameters, **given}
        for n, eigenvalues in enumerate(self.eigenvalues):
            own = defaultdict(lambda: math.nan, {name: values[n, 0] for name, values in columns.items()})
            spectrum, distance = Spectrum(eigenvalues[eigenvalues > 0], self.d, self.k), self.distance[n, 0]
            schedule = InverseTime(own["c"], own["t0"]) if "c" in columns else Constant(own["eta"])
            yield Setting(
                spectrum, self.b[n, 0], self.rows, own["tau"], own["delta"], distance, distance, schedule
            )

    def _stack(self, values: Sequence[Any]) -> Numbers:
        return np.array(values, dtype=self.x.dtype).reshape(len(self), -1)
